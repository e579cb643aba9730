// Command sysbench measures dbdyno beside sysbench, with the same command lines, on a server that it starts itself.
// With -point-selects it measures only those, in short turns, and also beside pgbench and an earlier dbdyno.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"log"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

type options struct {
	engine, sysbench, pgbench           string
	builds                              rig.Builds
	schedule                            rig.Schedule
	tables, tableSize, threads, seconds int
	pointSelectThreads                  rig.Counts
}

func main() {
	o := options{schedule: rig.Schedule{Rounds: 9, Turns: 1, Window: time.Second, Warmup: time.Second}}
	flag.StringVar(&o.engine, "engine", "postgres", "postgres or mariadb")
	o.builds.AddFlags()
	o.schedule.AddFlags()
	flag.StringVar(&o.sysbench, "sysbench", "/usr/bin/sysbench", "sysbench's `binary`")
	flag.StringVar(&o.pgbench, "pgbench", "/usr/bin/pgbench", "pgbench's `binary`")
	flag.IntVar(&o.tables, "tables", 4, "tables")
	flag.IntVar(&o.tableSize, "table-size", 100_000, "rows in each")
	flag.IntVar(&o.threads, "threads", 8, "threads")
	flag.IntVar(&o.seconds, "time", 3, "seconds of each run")
	flag.Var(&o.pointSelectThreads, "point-selects",
		"measure only point selects, at a `list` of numbers of threads; -before, -pgbench, -turns, -window and -warmup"+
			" are for this")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	if err := errors.Join(o.builds.Resolve(), rig.ResolvePrograms(&o.sysbench), o.schedule.Check()); err != nil {
		return err
	}
	if o.seconds < 1 {
		return errors.New("-time must be above 0")
	}
	b := &benchmark{options: o, figures: rig.Figures{}}
	if len(o.pointSelectThreads) > 0 {
		return b.startPointSelects()
	}
	if o.builds.Before.Binary != "" {
		return errors.New("-before needs -point-selects")
	}
	return rig.WithServer(o.engine, b.run)
}
