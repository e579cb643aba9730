// Command paced measures what paced terminals cost the client: memory, CPU, and how late their transactions begin.
// The terminals, their timers, the inputs, the pool and the stored intervals are those of a real run.
// Only the connections are fakes, which answer at once.
//
//	go run ./bench/paced -warehouses 100000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// The targets, for a million terminals on two cores.
const (
	maxMemory      = 1e9
	maxP99Lateness = 10 * time.Millisecond
)

// figures is what one run shows.
type figures struct {
	result *result.Result
	setUp  time.Duration
	// lateness is the time from when a transaction was due until its connection began it, whatever held it up.
	lateness result.Latencies
}

func main() {
	config := runner.Config{Paced: true, Mode: db.Pipelined}
	warehouses := flag.Int("warehouses", 100_000, "warehouses, of ten terminals each")
	flag.IntVar(&config.Terminals, "connections", 64, "connections that they share")
	flag.DurationVar(&config.Warmup, "warmup", 5*time.Second, "time before the window")
	flag.DurationVar(&config.Duration, "duration", time.Minute, "the window")
	flag.Parse()
	if *warehouses < 1 || config.Terminals < 1 || config.Warmup < 0 || config.Duration <= 0 {
		log.Fatal("give numbers and times above 0")
	}

	measured, err := measure(context.Background(), config, *warehouses)
	if err != nil {
		log.Fatal(err)
	}
	if err := measured.report(config.Terminals); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, config runner.Config, warehouses int) (*figures, error) {
	w := tpcc.New(tpcc.Options{Home: tpcc.FixedHome, Mix: tpcc.DefaultMix(), Pacing: new(tpcc.SpecifiedPacing())})
	mix, err := newIdleMix(ctx, w, warehouses)
	if err != nil {
		return nil, err
	}
	temporary, err := os.MkdirTemp("", "dbdyno-paced-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	directory, err := result.Create(filepath.Join(temporary, "result"))
	if err != nil {
		return nil, err
	}
	defer directory.Close()

	f := &figures{result: &result.Result{TransactionTypes: mix.Types()}}
	config.OnSample = func(sample *runner.Sample) { f.lateness.Record(sample.Begun - sample.Due) }
	began := time.Now()
	terminals, err := runner.Connect(ctx, config, mix, idleServer{})
	if err != nil {
		return nil, err
	}
	defer terminals.Close()
	f.setUp = time.Since(began)

	summary := result.NewSummary()
	var storeErr error
	terminals.Run(ctx, time.Now(), func(interval *result.Interval) {
		summary.Add(interval)
		if storeErr == nil {
			storeErr = directory.Append(interval)
		}
	})
	w.Describe(&f.result.Settings, workload.Size{Tables: 1, Warehouses: warehouses})
	summary.Fill(f.result)
	return f, storeErr
}

// report prints the figures, and fails if they miss a target.
func (f *figures) report(connections int) error {
	r := f.result
	memory := runner.PeakRSS(0)
	late := f.lateness.Percentiles()

	fmt.Printf("%s over %d connections on %d CPUs, set up in %.2f s\n",
		wording.Count(r.Settings.Terminals, "terminal"), connections, runtime.GOMAXPROCS(0), f.setUp.Seconds())
	fmt.Printf("throughput  %s transactions a second, %.2f%% efficiency\n",
		wording.Figure(r.Throughput.TPS), tpcc.Grade(r).Efficiency.Percent)
	fmt.Printf("memory      %.0f MB at most\n", float64(memory)/(1<<20))
	fmt.Printf("CPU         %.2f cores, %.1f µs a transaction\n", r.Client.CoresUsed, r.Client.CPUPerTransaction)
	fmt.Printf("start late  p50 %.3f ms, p99 %.3f ms, p99.9 %.3f ms, max %.3f ms\n",
		late.P50, late.P99, late.P999, late.Max)

	if memory >= maxMemory || f.lateness.Percentile(99) >= maxP99Lateness {
		return errors.New("that misses the targets of 1 GB, and 10 ms at the 99th percentile")
	}
	return nil
}
