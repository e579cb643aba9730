// Command paced measures what paced terminals cost the client: memory, CPU, and how late their transactions begin.
// The terminals, their timers, the inputs, the pool and the stored intervals are those of a run. The connection does nothing.
//
//	go run ./bench/paced -warehouses 100000
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// The targets, for a million terminals on two cores.
const (
	mostMemory = 1e9
	latest     = 10 * time.Millisecond
)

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
	if err := measure(context.Background(), config, *warehouses); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, config runner.Config, warehouses int) error {
	w := tpcc.New(tpcc.Options{Home: tpcc.FixedHome, Mix: tpcc.DefaultMix(), Pacing: new(tpcc.SpecifiedPacing())})
	script, err := idleScriptOf(ctx, w, warehouses)
	if err != nil {
		return err
	}
	temporary, err := os.MkdirTemp("", "dbdyno-paced-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	directory, err := result.Create(filepath.Join(temporary, "result"))
	if err != nil {
		return err
	}
	defer directory.Close()

	// From when a transaction was due until its connection began it, whatever held it up.
	var starts result.Latencies
	config.Watch = func(s *runner.Sample) { starts.Record(s.Begun - s.Due) }
	before := time.Now()
	terminals, err := runner.Connect(ctx, config, script, idleServer{})
	if err != nil {
		return err
	}
	defer terminals.Close()
	setUp, summary := time.Since(before), result.NewSummary()
	terminals.Run(ctx, time.Now(), func(interval *result.Interval) {
		summary.Add(interval)
		err = cmp.Or(err, directory.Append(interval))
	})
	if err != nil {
		return err
	}

	r := &result.Result{TransactionTypes: script.Types()}
	w.Describe(&r.Settings, workload.Size{Tables: 1, Warehouses: warehouses})
	summary.Fill(r)
	memory, late := runner.PeakRSS(0), starts.Percentiles()
	fmt.Printf("%s over %d connections on %d CPUs, set up in %.2f s\n", report.Count(r.Settings.Terminals, "terminal"), config.Terminals, runtime.GOMAXPROCS(0), setUp.Seconds())
	fmt.Printf("throughput  %s transactions a second, %.2f%% efficiency\n", report.Figure(r.Throughput.TPS), tpcc.Grade(r).Efficiency.Percent)
	fmt.Printf("memory      %.0f MB at most\n", float64(memory)/(1<<20))
	fmt.Printf("CPU         %.2f cores, %.1f µs a transaction\n", r.Client.CoresUsed, r.Client.CPUPerTransaction)
	fmt.Printf("start late  p50 %.3f ms, p99 %.3f ms, p99.9 %.3f ms, max %.3f ms\n", late.P50, late.P99, late.P999, late.Max)
	if memory >= mostMemory || starts.Percentile(99) >= latest {
		return errors.New("that misses the targets of 1 GB, and 10 ms at the 99th percentile")
	}
	return nil
}
