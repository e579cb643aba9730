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
	server  *rig.Server
	figures rig.Figures
}

// The tools.
const (
	peer      = "sysbench"
	serial    = "dbdyno, serial"
	pipelined = "dbdyno, pipelined"
)

// The scripts.
const (
	pointSelect = "oltp_point_select"
	readOnly    = "oltp_read_only"
	readWrite   = "oltp_read_write"
)

var scripts = []string{pointSelect, readOnly, readWrite}

const prepareSeconds rig.Quantity = "prepare, s"

func tps(script string) rig.Quantity { return rig.Quantity(script + ", TPS") }
func cpu(script string) rig.Quantity { return rig.Quantity(script + ", client µs a transaction") }

// isMeasured is false for the pipelined point select, since one statement is no pipeline.
func isMeasured(tool, script string) bool { return tool != pipelined || script != pointSelect }

// program returns the start of a tool's command line.
func (b *benchmark) program(tool string) []string {
	switch tool {
	case serial:
		return b.builds.Current.Command("sysbench")
	case pipelined:
		return b.builds.Current.Command("sysbench", "--mode=pipelined")
	default:
		return []string{b.sysbench}
	}
}

// command prepares a run or a load that ends by itself.
func (b *benchmark) command(ctx context.Context, tool, script, action string) *exec.Cmd {
	args := slices.Concat(b.program(tool), b.commonOptions(b.threads, b.seconds), []string{script, action})
	return rig.Command(ctx, b.server.Directory, args)
}

// commonOptions returns the options that every tool gets. The password belongs to a throw-away server.
func (b *benchmark) commonOptions(threads, seconds int) []string {
	driver := "mysql"
	if b.server.IsPostgres() {
		driver = "pgsql"
	}
	target := b.server.Database.Target
	return []string{
		"--" + driver + "-host=127.0.0.1",
		"--" + driver + "-port=" + strconv.Itoa(b.server.Port),
		"--" + driver + "-user=" + target.User,
		"--" + driver + "-password=" + testbed.Password,
		"--" + driver + "-db=" + target.Database,
		"--db-driver=" + driver,
		"--tables=" + strconv.Itoa(b.tables),
		"--table-size=" + strconv.Itoa(b.tableSize),
		"--threads=" + strconv.Itoa(threads),
		"--time=" + strconv.Itoa(seconds),
	}
}

func (b *benchmark) run(ctx context.Context, server *rig.Server) error {
	b.server = server
	loaders := []string{peer, serial}
	tools := []string{peer, serial, pipelined}
	for round := range b.schedule.Rounds {
		for _, tool := range loaders {
			keepTables := round == 0 && tool == peer
			if err := b.prepare(ctx, tool, keepTables); err != nil {
				return fmt.Errorf("prepare with %s: %w", tool, err)
			}
		}
		for _, script := range scripts {
			if err := b.runScript(ctx, script, tools); err != nil {
				return err
			}
		}
		// The order turns round, so that a machine that slows down favours no tool.
		slices.Reverse(loaders)
		slices.Reverse(tools)
	}

	_, err := fmt.Print(b.table())
	return err
}

// prepare times a load. If it keeps the tables, every run starts from them.
func (b *benchmark) prepare(ctx context.Context, tool string, keepTables bool) error {
	if err := b.server.Restore(ctx, rig.Empty); err != nil {
		return err
	}
	start := time.Now()
	output, err := b.command(ctx, tool, readWrite, "prepare").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	b.figures.Record(prepareSeconds, tool, time.Since(start).Seconds())

	if !keepTables {
		return nil
	}
	if err := b.server.Vacuum(ctx); err != nil {
		return err
	}
	return b.server.Save(ctx, peer)
}

// runScript measures each tool in turn. The tools share one restore of the tables, unless the script writes.
func (b *benchmark) runScript(ctx context.Context, script string, tools []string) error {
	for i, tool := range tools {
		if i == 0 || script == readWrite {
			if err := b.restoreTables(ctx); err != nil {
				return fmt.Errorf("restore the tables for %s with %s: %w", script, tool, err)
			}
		}
		if !isMeasured(tool, script) {
			continue
		}
		if err := b.measure(ctx, tool, script); err != nil {
			return fmt.Errorf("run %s with %s: %w", script, tool, err)
		}
	}
	return nil
}

func (b *benchmark) restoreTables(ctx context.Context) error {
	if err := b.server.Restore(ctx, peer); err != nil {
		return err
	}
	return b.server.Prewarm(ctx)
}

var transactionsLine = regexp.MustCompile(`transactions: +(\d+) +\(([\d.]+) per sec`)

// measure reads the same line of each tool's summary, and takes the tool's CPU time from the kernel.
func (b *benchmark) measure(ctx context.Context, tool, script string) error {
	command := b.command(ctx, tool, script, "run")
	output, err := command.CombinedOutput()
	match := transactionsLine.FindStringSubmatch(string(output))
	if err != nil || match == nil {
		return fmt.Errorf("%v\n%s", command.ProcessState, output)
	}

	transactions, _ := strconv.ParseFloat(match[1], 64)
	rate, _ := strconv.ParseFloat(match[2], 64)
	cpuTime := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	b.figures.Record(tps(script), tool, rate)
	b.figures.Record(cpu(script), tool, float64(cpuTime.Microseconds())/transactions)
	return nil
}

func (b *benchmark) table() string {
	var text strings.Builder
	database := b.server.Database
	fmt.Fprintf(&text, "%s %s, %d tables of %d rows, %d threads, %d rounds of %d s\n\n",
		database.Name, database.Version, b.tables, b.tableSize, b.threads, b.schedule.Rounds, b.seconds)

	rows := []string{peer, serial, pipelined}
	speeds := []rig.Quantity{tps(pointSelect), tps(readOnly), tps(readWrite), prepareSeconds}
	costs := []rig.Quantity{cpu(pointSelect), cpu(readOnly), cpu(readWrite)}
	fmt.Fprintln(&text, b.figures.Table(speeds, rows))
	fmt.Fprintln(&text, b.figures.Table(costs, rows))

	for _, tool := range []string{serial, pipelined} {
		for _, script := range scripts {
			if isMeasured(tool, script) {
				ratio := b.figures.Ratio(tps(script), tool, peer)
				fmt.Fprintf(&text, "%s, %s, against sysbench: %.2f\n", tool, script, ratio)
			}
		}
	}
	fmt.Fprintf(&text, "Speed of prepare against sysbench: %.2f\n", b.figures.Ratio(prepareSeconds, peer, serial))
	return text.String()
}
