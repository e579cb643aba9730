// Command diagnosis causes one limit after another on a real server, and prints what the verdict names each time.
// It fails if that is another limit. docs/diagnosis.md has the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

type benchmark struct {
	engine, binDir string
	keep           string // the directory for the results, if they are kept
	rounds         int
	window         time.Duration
	only           *regexp.Regexp

	workspace rig.Workspace
	server    *server.Server
}

func main() {
	b := &benchmark{}
	flag.StringVar(&b.engine, "engine", "postgres", "postgres, mysql or mariadb")
	flag.StringVar(&b.binDir, "bin-dir", "", "the `directory` of the server's programs")
	binary := flag.String("dbdyno", "", "dbdyno's `binary`")
	flag.StringVar(&b.keep, "keep", "", "keep the results in this absolute `directory`")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each case")
	flag.DurationVar(&b.window, "window", 10*time.Second, "time measured in each run")
	only := flag.String("only", "", "run the cases whose name matches this `pattern`")
	flag.Parse()
	b.only = regexp.MustCompile(*only)

	if err := rig.WithWorkspace(*binary, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) run(ctx context.Context, w rig.Workspace) error {
	b.workspace = w
	if err := b.prepare(ctx); err != nil {
		return err
	}

	fmt.Printf("%s\n\n| Cause | Expected | Named |\n|---|---|---|\n", b.server.Program)
	misdiagnosed := false
	for _, c := range cases {
		if !b.only.MatchString(c.name) {
			continue
		}
		named, err := b.runCase(ctx, c)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s | %s |\n", c.cause, c.limit, strings.Join(named, ", "))
		if slices.ContainsFunc(named, func(limit string) bool { return limit != string(c.limit) }) {
			misdiagnosed = true
		}
	}

	if misdiagnosed {
		return errors.New("a run was given another limit than its cause")
	}
	return nil
}

// prepare creates the server, loads both workloads, and takes the snapshot that each case starts from.
func (b *benchmark) prepare(ctx context.Context) error {
	err := b.workspace.RunAll(ctx,
		[]string{"server", "create", "db", "--engine", b.engine, "--bin-dir", b.binDir, "--warehouses=10"},
		strings.Fields("load tpcc --server db --warehouses 10"),
		strings.Fields("load oltp_read_only --server db --table-size 1000000"),
		strings.Fields("server snapshot db"),
	)
	if err != nil {
		return err
	}
	b.server, err = server.Open(filepath.Join(b.workspace.Directory, "db"))
	return err
}

// runCase causes a case's limit, and returns the limit that the verdict names in each round.
func (b *benchmark) runCase(ctx context.Context, c limitCase) (named []string, err error) {
	ctx, cancel := context.WithCancel(ctx) // which ends the proxy and the busy processes
	defer cancel()

	sources := server.Sources{Set: strings.Fields(c.settings[b.engine])}
	settings, _, err := server.Compose(ctx, b.server.Program, sources)
	if err != nil {
		return nil, err
	}
	if _, err := b.server.Restore(ctx, ""); err != nil {
		return nil, err
	}
	trial, err := b.server.Try(ctx, server.Variation{Settings: settings, Waits: c.waits})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, trial.End(ctx, false)) }()

	address := net.JoinHostPort(b.server.Listen, strconv.Itoa(b.server.Port))
	if c.answerDelay > 0 {
		address, err = testbed.StartDelayProxy(ctx, address, c.answerDelay)
		if err != nil {
			return nil, err
		}
	}
	for range c.busyPerCPU * runtime.NumCPU() {
		busy := rig.Command(ctx, b.workspace.Directory, []string{"sh", "-c", "while :; do :; done"})
		go func() { _ = busy.Run() }()
	}

	for round := range b.rounds {
		limit, err := b.diagnose(ctx, c, address, round)
		if err != nil {
			return nil, err
		}
		named = append(named, string(limit))
	}
	return named, nil
}

// diagnose runs one round of a case, on the server at an address.
func (b *benchmark) diagnose(ctx context.Context, c limitCase, address string, round int) (result.Limit, error) {
	url := fmt.Sprintf("%s://%s@%s/%s?sslmode=disable", b.server.Engine, server.User, address, server.Database)
	args := append(strings.Fields("run --json --warmup 5s "+c.args),
		"--duration", b.window.String(),
		"--password-file", b.server.File(server.PasswordFile),
		"--db", url,
	)
	if b.keep != "" {
		name := fmt.Sprintf("%s-%s-%d", b.engine, c.name, round+1)
		args = append(args, "--out", filepath.Join(b.keep, name))
	}

	r, err := b.workspace.RunForResult(ctx, args...)
	if err != nil {
		return "", fmt.Errorf("%s has no diagnosis: %w", c.name, err)
	}
	if r.Verdict.Diagnosis == nil {
		return "", fmt.Errorf("%s has no diagnosis", c.name)
	}
	return r.Verdict.Diagnosis.Limit, nil
}
