package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

type benchmark struct {
	options
	rig.Figures
	server *rig.Server
}

// The tools.
const (
	peer      = "sysbench"
	serial    = "dbdyno, serial"
	pipelined = "dbdyno, pipelined"
)

const (
	pointSelect, readOnly, readWrite = "oltp_point_select", "oltp_read_only", "oltp_read_write"

	prepareSeconds rig.Quantity = "prepare, s"
)

func tps(script string) rig.Quantity { return rig.Quantity(script + ", TPS") }
func cpu(script string) rig.Quantity { return rig.Quantity(script + ", client µs a transaction") }

// command gives every tool the same options. The password is that of a throw-away server.
func (b *benchmark) command(ctx context.Context, tool, script, action string) *exec.Cmd {
	args := map[string][]string{peer: {b.sysbench}, serial: {b.dbdyno, "sysbench"}, pipelined: {b.dbdyno, "sysbench", "--mode=pipelined"}}[tool]
	driver := "mysql"
	if b.server.IsPostgres() {
		driver = "pgsql"
	}
	target := b.server.Database.Target
	for _, option := range []string{"host=127.0.0.1", fmt.Sprint("port=", b.server.Port), "user=" + target.User, "password=" + testbed.Password, "db=" + target.Database} {
		args = append(args, "--"+driver+"-"+option)
	}
	command := rig.Command(ctx, b.server.Directory, append(args, "--db-driver="+driver, fmt.Sprint("--tables=", b.tables),
		fmt.Sprint("--table-size=", b.tableSize), fmt.Sprint("--threads=", b.threads), fmt.Sprint("--time=", b.seconds), script, action))
	command.Env = append(command.Env, "PGSSLMODE=disable")
	return command
}

func (b *benchmark) run(ctx context.Context) error {
	loaders, tools := []string{peer, serial}, []string{peer, serial, pipelined}
	for round := range b.rounds {
		for _, tool := range loaders {
			if err := b.prepare(ctx, tool, round == 0 && tool == peer); err != nil {
				return fmt.Errorf("prepare with %s: %w", tool, err)
			}
		}
		for _, script := range []string{pointSelect, readOnly, readWrite} {
			for i, tool := range tools {
				var err error
				if i == 0 || script == readWrite {
					err = b.startAfresh(ctx)
				}
				if err == nil && (script != pointSelect || tool != pipelined) { // one statement is no pipeline
					err = b.measure(ctx, tool, script)
				}
				if err != nil {
					return fmt.Errorf("run %s with %s: %w", script, tool, err)
				}
			}
		}
		// The order turns round, so that a machine that slows down favours no tool.
		slices.Reverse(loaders)
		slices.Reverse(tools)
	}
	return nil
}

// prepare times a load. The tables that it keeps are those of every run.
func (b *benchmark) prepare(ctx context.Context, tool string, keep bool) error {
	if err := b.server.Restore(ctx, rig.Empty); err != nil {
		return err
	}
	start := time.Now()
	if output, err := b.command(ctx, tool, readWrite, "prepare").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	b.Record(prepareSeconds, tool, time.Since(start).Seconds())
	if !keep {
		return nil
	}
	if err := b.server.Tidy(ctx); err != nil {
		return err
	}
	return b.server.Save(ctx, peer)
}

func (b *benchmark) startAfresh(ctx context.Context) error {
	if err := b.server.Restore(ctx, peer); err != nil {
		return err
	}
	return b.server.Prewarm(ctx)
}

var transactions = regexp.MustCompile(`transactions: +(\d+) +\(([\d.]+) per sec`)

// measure reads the same line of each tool's summary, and takes its CPU time from the kernel.
func (b *benchmark) measure(ctx context.Context, tool, script string) error {
	command := b.command(ctx, tool, script, "run")
	output, err := command.CombinedOutput()
	match := transactions.FindSubmatch(output)
	if err != nil || match == nil {
		return fmt.Errorf("%v\n%s", command.ProcessState, output)
	}
	count, _ := strconv.ParseFloat(string(match[1]), 64)
	rate, _ := strconv.ParseFloat(string(match[2]), 64)
	b.Record(tps(script), tool, rate)
	b.Record(cpu(script), tool, float64((command.ProcessState.UserTime()+command.ProcessState.SystemTime()).Microseconds())/count)
	return nil
}

func (b *benchmark) table() string {
	var text strings.Builder
	tools := []string{peer, serial, pipelined}
	fmt.Fprintf(&text, "%s %s, %d tables of %d rows, %d threads, %d rounds of %d s\n\n%s\n%s\n",
		b.server.Database.Name, b.server.Database.Version, b.tables, b.tableSize, b.threads, b.rounds, b.seconds,
		b.Table([]rig.Quantity{tps(pointSelect), tps(readOnly), tps(readWrite), prepareSeconds}, tools),
		b.Table([]rig.Quantity{cpu(pointSelect), cpu(readOnly), cpu(readWrite)}, tools))
	for _, tool := range tools[1:] {
		for _, script := range []string{pointSelect, readOnly, readWrite} {
			if script != pointSelect || tool != pipelined {
				fmt.Fprintf(&text, "%s, %s, against sysbench: %.2f\n", tool, script, b.Median(tps(script), tool)/b.Median(tps(script), peer))
			}
		}
	}
	fmt.Fprintf(&text, "Speed of prepare against sysbench: %.2f\n", b.Median(prepareSeconds, peer)/b.Median(prepareSeconds, serial))
	return text.String()
}
