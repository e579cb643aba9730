// Command builds measures the client's CPU for a transaction in two builds of dbdyno. The two run at the same time, on
// two databases of one server, so that the machine's drift falls on both alike.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	clientCPU  rig.Quantity = "Client µs per 100 transactions"
	roundTrips rig.Quantity = "Round trips per 100 transactions"
)

type build struct{ name, binary string }

type benchmark struct {
	engine         string
	before, after  build
	workload       []string // the workload's name and its options
	rounds         int
	warmup, window time.Duration

	server  *rig.Server
	urls    [2]string // of the two databases
	figures rig.Figures
}

func main() {
	b := &benchmark{before: build{name: "before"}, after: build{name: "after"}, figures: rig.Figures{}}
	flag.StringVar(&b.engine, "engine", "postgres", "postgres or mariadb")
	flag.StringVar(&b.before.binary, "before", "", "the `binary` of one build")
	flag.StringVar(&b.after.binary, "after", "", "the `binary` of the other")
	workload := flag.String("workload", "tpcc --warehouses 5", "the workload, with the `options` of its size")
	flag.IntVar(&b.rounds, "rounds", 10, "runs of each build")
	flag.DurationVar(&b.warmup, "warmup", 2*time.Second, "time before each window")
	flag.DurationVar(&b.window, "window", 10*time.Second, "time measured in each run")
	flag.Parse()
	b.workload = strings.Fields(*workload)

	if err := rig.ResolvePrograms(&b.before.binary, &b.after.binary); err != nil {
		log.Fatal(err)
	}
	if b.rounds < stats.MinRuns {
		log.Fatalf("-rounds must be %d or more", stats.MinRuns)
	}
	if err := rig.WithServer(b.engine, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) run(ctx context.Context, server *rig.Server) error {
	b.server = server
	if err := b.load(ctx); err != nil {
		return err
	}
	for round := range b.rounds {
		if err := b.runBoth(ctx, round); err != nil {
			return err
		}
	}
	_, err := fmt.Print(b.table())
	return err
}

func (b *benchmark) workspace(of build) rig.Workspace {
	return rig.Workspace{Binary: of.binary, Directory: b.server.Directory}
}

// args returns the arguments that run a verb on the workload.
func (b *benchmark) args(verb, url string, flags ...string) []string {
	return slices.Concat([]string{verb, "--db", url}, b.workload, flags)
}

// load makes both databases, and has the earlier build load them.
func (b *benchmark) load(ctx context.Context) error {
	if err := b.server.Restore(ctx, rig.Empty); err != nil {
		return err
	}
	for i := range b.urls {
		target, err := b.server.NewDatabase(ctx)
		if err != nil {
			return err
		}
		b.urls[i] = target.String()
		if _, err := b.workspace(b.before).Run(ctx, b.args("load", b.urls[i])...); err != nil {
			return err
		}
	}
	return nil
}

// runBoth runs one round. From one round to the next, the builds swap their databases and the order of their starts.
func (b *benchmark) runBoth(ctx context.Context, round int) error {
	builds := [2]build{b.before, b.after}
	var results [2]*result.Result
	var group errgroup.Group
	for database := range b.urls {
		i := (database + round) % 2
		group.Go(func() (err error) {
			results[i], err = b.runOne(ctx, builds[i], round, database)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for i, r := range results {
		b.figures.Record(clientCPU, builds[i].name, 100*r.Client.CPUPerTransaction)
		b.figures.Record(roundTrips, builds[i].name, 100*r.Client.RoundTrips)
	}
	return nil
}

func (b *benchmark) runOne(ctx context.Context, of build, round, database int) (*result.Result, error) {
	out := filepath.Join(b.server.Directory, fmt.Sprintf("result-%d-%d", round, database))
	args := b.args("run", b.urls[database],
		"--json",
		"--out", out,
		"--terminals", "5",
		"--warmup", b.warmup.String(),
		"--duration", b.window.String(),
	)
	return b.workspace(of).RunForResult(ctx, args...)
}

func (b *benchmark) table() string {
	table := b.figures.Table([]rig.Quantity{clientCPU, roundTrips}, []string{b.before.name, b.after.name})
	cpu := stats.ComparePaired(b.figures.Values(clientCPU, b.before.name), b.figures.Values(clientCPU, b.after.name))
	return fmt.Sprintf("%s\nClient CPU, after against before: %.3f (%.3f to %.3f)\n",
		table, cpu.Ratio, cpu.Interval.Low, cpu.Interval.High)
}
