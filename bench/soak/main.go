// Command soak watches dbdyno's memory, open files and threads over a long run or a long sweep, on a PostgreSQL server
// of its own. It prints them for each fifth of the time. docs/performance.md has the tables.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

const (
	memory  rig.Quantity = "Resident memory, MB"
	files   rig.Quantity = "Open files"
	threads rig.Quantity = "Threads"
)

// parts is the number of rows into which the time is divided.
const parts = 5

// sample is the process at one moment.
type sample map[rig.Quantity]float64

// soak holds two command lines of dbdyno: one that loads the data, and one that is watched.
type soak struct{ load, watched string }

func main() {
	binary := flag.String("dbdyno", "", "dbdyno's `binary`")
	window := flag.Duration("run", 30*time.Minute, "the `time` to run for")
	trials := flag.Int("sweep", 0, "in place of a run, sweep this `number` of trials, a multiple of 4")
	flag.Parse()

	s := longRun(*window)
	if *trials > 0 {
		s = longSweep(*trials)
	}
	if err := rig.WithWorkspace(*binary, s.run); err != nil {
		log.Fatal(err)
	}
}

func longRun(window time.Duration) soak {
	return soak{
		load:    "load tpcc --server db --warehouses 2",
		watched: fmt.Sprintf("run tpcc --server db --terminals 10 --rate 50 --warmup 0s --duration %v", window),
	}
}

func longSweep(trials int) soak {
	const points = 4
	return soak{
		load: "load oltp_read_write --server db",
		watched: fmt.Sprintf("sweep oltp_read_write --server db --vary terminals=1,2,4,8 "+
			"--rate-limit 50 --warmup 0s --duration 1s --repeat %d", trials/points),
	}
}

// run prints the table even if the watched command fails or is interrupted.
func (s soak) run(ctx context.Context, w rig.Workspace) error {
	err := w.RunAll(ctx, strings.Fields("server create db --engine postgres --stock"), strings.Fields(s.load))
	if err != nil {
		return err
	}

	command := w.Command(ctx, strings.Fields(s.watched)...)
	command.Stdout = os.Stderr
	command.Stderr = os.Stderr
	var samples []sample
	began := time.Now()
	err = rig.RunWatched(command, time.Second, func(pid int) {
		if taken, ok := takeSample(pid); ok {
			samples = append(samples, taken)
		}
	})
	fmt.Printf("dbdyno %s\ntook %s\n\n%s", s.watched, time.Since(began).Round(time.Second), table(samples))
	return err
}

// takeSample returns false for a process that has ended.
func takeSample(pid int) (sample, bool) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, false
	}
	stat, err := process.Stat()
	if err != nil || stat.RSS == 0 {
		return nil, false
	}
	openFiles, err := process.FileDescriptorsLen()
	if err != nil {
		return nil, false
	}
	return sample{
		memory:  float64(stat.ResidentMemory()) / float64(bytesize.MB),
		files:   float64(openFiles),
		threads: float64(stat.NumThreads),
	}, true
}

func table(samples []sample) string {
	figures := rig.Figures{}
	var rows []string
	for part := range parts {
		row := fmt.Sprintf("%d–%d%%", part*100/parts, (part+1)*100/parts)
		rows = append(rows, row)

		start := part * len(samples) / parts
		end := (part + 1) * len(samples) / parts
		for _, taken := range samples[start:end] {
			for quantity, value := range taken {
				figures.Add(quantity, row, value)
			}
		}
	}
	return figures.Table([]rig.Quantity{memory, files, threads}, rows)
}
