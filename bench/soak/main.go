// Command soak watches dbdyno's memory, open files and threads over a long run or a long sweep, on a PostgreSQL server
// of its own. It prints them for each fifth of the time. docs/performance.md has the tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

const (
	memory  rig.Quantity = "Resident memory, MB"
	files   rig.Quantity = "Open files"
	threads rig.Quantity = "Threads"
	parts                = 5
)

// sample is the process at one moment.
type sample map[rig.Quantity]float64

func main() {
	binary := flag.String("dbdyno", "", "dbdyno's `binary`")
	window := flag.Duration("run", 30*time.Minute, "the `time` to run for")
	trials := flag.Int("sweep", 0, "in place of a run, sweep this `number` of trials, a multiple of 4")
	flag.Parse()
	load := "load tpcc --server db --warehouses 2"
	watched := fmt.Sprint("run tpcc --server db --terminals 10 --rate 50 --warmup 0s --duration ", *window)
	if *trials > 0 {
		load = "load oltp_read_write --server db"
		watched = fmt.Sprint("sweep oltp_read_write --server db --vary terminals=1,2,4,8 --rate-limit 50 --warmup 0s --duration 1s --repeat ", *trials/4)
	}
	if err := soak(*binary, load, watched); err != nil {
		log.Fatal(err)
	}
}

func soak(binary, load, watched string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	w, err := rig.OpenWorkshop(binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if _, err := w.DoAll(ctx, strings.Fields("server create db --engine postgres --stock"), strings.Fields(load)); err != nil {
		return err
	}
	command := rig.Command(ctx, w.Directory, append([]string{w.Binary}, strings.Fields(watched)...))
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	began := time.Now()
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	var samples []sample
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			if s, ok := read(command.Process.Pid); ok {
				samples = append(samples, s)
			}
		case err := <-ended:
			fmt.Printf("dbdyno %s\ntook %s\n\n%s", watched, time.Since(began).Round(time.Second), table(samples))
			return err
		}
	}
}

// read is false for a process that has ended.
func read(pid int) (sample, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return nil, false
	}
	stat, statErr := p.Stat()
	open, openErr := p.FileDescriptorsLen()
	s := sample{memory: float64(stat.ResidentMemory()) / float64(bytesize.MB), files: float64(open), threads: float64(stat.NumThreads)}
	return s, statErr == nil && openErr == nil && stat.RSS > 0
}

func table(samples []sample) string {
	figures := rig.Figures{}
	var rows []string
	for part := range parts {
		row := fmt.Sprintf("%d–%d%%", part*100/parts, (part+1)*100/parts)
		rows = append(rows, row)
		for _, s := range samples[part*len(samples)/parts : (part+1)*len(samples)/parts] {
			for quantity, value := range s {
				figure := rig.Figure{Quantity: quantity, Of: row}
				figures[figure] = append(figures[figure], value)
			}
		}
	}
	return figures.Table([]rig.Quantity{memory, files, threads}, rows)
}
