// Command builds measures the client's CPU for a transaction in two builds of dbdyno. The two run at the same time, on
// two databases of one server, so that the machine's drift falls on both alike.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"path/filepath"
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
	builds         [2]build
	workload       []string // its name and its options
	rounds         int
	warmup, window time.Duration

	server *rig.Server
	urls   [2]string
	rig.Figures
}

func main() {
	b := &benchmark{builds: [2]build{{name: "before"}, {name: "after"}}, Figures: rig.Figures{}}
	flag.StringVar(&b.engine, "engine", "postgres", "postgres or mariadb")
	flag.StringVar(&b.builds[0].binary, "before", "", "the `binary` of one build")
	flag.StringVar(&b.builds[1].binary, "after", "", "the `binary` of the other")
	workload := flag.String("workload", "tpcc --warehouses 5", "the workload, with the `options` of its size")
	flag.IntVar(&b.rounds, "rounds", 10, "runs of each build")
	flag.DurationVar(&b.warmup, "warmup", 2*time.Second, "time before each window")
	flag.DurationVar(&b.window, "window", 10*time.Second, "time measured in each run")
	flag.Parse()
	b.workload = strings.Fields(*workload)
	if err := b.run(); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) run() error {
	if err := rig.Programs(&b.builds[0].binary, &b.builds[1].binary); err != nil {
		return err
	}
	if b.rounds < stats.MinRuns {
		return fmt.Errorf("-rounds must be %d or more", stats.MinRuns)
	}
	return rig.Report(b.engine, func(ctx context.Context, server *rig.Server) (string, error) {
		b.server = server
		if err := b.load(ctx); err != nil {
			return "", err
		}
		for round := range b.rounds {
			if err := b.runBoth(ctx, round); err != nil {
				return "", err
			}
		}
		return b.table(), nil
	})
}

// dbdyno runs a verb on the workload.
func (b *benchmark) dbdyno(ctx context.Context, binary, verb, url string, flags ...string) ([]byte, error) {
	args := append([]string{verb, "--db", url}, b.workload...)
	return rig.Workshop{Binary: binary, Directory: b.server.Directory}.Do(ctx, append(args, flags...)...)
}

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
		if _, err := b.dbdyno(ctx, b.builds[0].binary, "load", b.urls[i]); err != nil {
			return err
		}
	}
	return nil
}

// runBoth gives each build the other database than it had in the round before, and lets the other start first.
func (b *benchmark) runBoth(ctx context.Context, round int) error {
	var results [2]result.Result
	var group errgroup.Group
	for place, url := range b.urls {
		index := (place + round) % 2
		group.Go(func() error {
			out := filepath.Join(b.server.Directory, fmt.Sprint("result-", round, "-", place))
			output, err := b.dbdyno(ctx, b.builds[index].binary, "run", url, "--json", "--out", out,
				"--terminals", "5", "--warmup", b.warmup.String(), "--duration", b.window.String())
			return errors.Join(err, json.Unmarshal(output, &results[index]))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for index, r := range results {
		b.Record(clientCPU, b.builds[index].name, 100*r.Client.CPUPerTransaction)
		b.Record(roundTrips, b.builds[index].name, 100*r.Client.RoundTrips)
	}
	return nil
}

func (b *benchmark) table() string {
	before, after := b.builds[0].name, b.builds[1].name
	cpu := stats.ComparePaired(b.Figures[rig.Figure{Quantity: clientCPU, Of: before}], b.Figures[rig.Figure{Quantity: clientCPU, Of: after}])
	return b.Table([]rig.Quantity{clientCPU, roundTrips}, []string{before, after}) +
		fmt.Sprintf("\nClient CPU, after against before: %.3f (%.3f to %.3f)\n", cpu.Ratio, cpu.Interval.Low, cpu.Interval.High)
}
