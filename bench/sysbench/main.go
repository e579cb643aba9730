// Command sysbench measures dbdyno beside sysbench, with the same command lines, on a server that it starts itself.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"log"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

type options struct {
	engine, dbdyno, sysbench                    string
	rounds, tables, tableSize, threads, seconds int
}

func main() {
	var o options
	flag.StringVar(&o.engine, "engine", "postgres", "postgres or mariadb")
	flag.StringVar(&o.dbdyno, "dbdyno", "", "dbdyno's `binary`")
	flag.StringVar(&o.sysbench, "sysbench", "/usr/bin/sysbench", "sysbench's `binary`")
	flag.IntVar(&o.rounds, "rounds", 9, "rounds of loads and runs")
	flag.IntVar(&o.tables, "tables", 4, "tables")
	flag.IntVar(&o.tableSize, "table-size", 100_000, "rows in each")
	flag.IntVar(&o.threads, "threads", 8, "threads")
	flag.IntVar(&o.seconds, "time", 3, "seconds of each run")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	if err := rig.ResolvePrograms(&o.dbdyno, &o.sysbench); err != nil {
		return err
	}
	if o.rounds < 1 || o.seconds < 1 {
		return errors.New("-rounds and -time must be above 0")
	}
	b := &benchmark{options: o, figures: rig.Figures{}}
	return rig.WithServer(o.engine, b.run)
}
