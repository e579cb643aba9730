// Command tpcc measures dbdyno beside go-tpc and BenchmarkSQL, on a server that it starts itself.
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
	engine                        string
	dbdyno, goTPC, benchmarkSQL   string
	jar                           string
	rounds, warehouses, terminals int
	loads                         int // the number of rounds that begin with timed loads
	manyTerminals                 int
	largeWarehouses               int
	warmup, window                time.Duration
}

// bridged reports whether dbdyno runs through its JDBC bridge. Then go-tpc is left out.
func (o options) bridged() bool { return o.jar != "" }

func main() {
	var o options
	flag.StringVar(&o.engine, "engine", "postgres", "postgres or mariadb")
	flag.StringVar(&o.dbdyno, "dbdyno", "", "dbdyno's `binary`")
	flag.StringVar(&o.goTPC, "go-tpc", "", "go-tpc's `binary`")
	flag.StringVar(&o.benchmarkSQL, "benchmarksql", "",
		"a built BenchmarkSQL's `directory`, with a JDBC driver for the server in lib/")
	flag.StringVar(&o.jar, "jdbc-jar", "",
		"measure only dbdyno's bridge beside BenchmarkSQL, with the `jar` that BenchmarkSQL has")
	flag.IntVar(&o.rounds, "rounds", 3, "rounds of runs")
	flag.IntVar(&o.loads, "loads", 3, "how many of the rounds begin with timed loads")
	flag.IntVar(&o.warehouses, "warehouses", 10, "warehouses")
	flag.IntVar(&o.terminals, "terminals", 10, "terminals")
	flag.DurationVar(&o.warmup, "warmup", 20*time.Second, "time before each window")
	flag.DurationVar(&o.window, "window", 20*time.Second, "time measured in each run")
	flag.IntVar(&o.manyTerminals, "crowd", 300, "terminals at which to measure memory; 0 for no such run")
	flag.IntVar(&o.largeWarehouses, "large-load", 0, "warehouses of one more load, to measure its memory")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) error {
	programs := []*string{&o.dbdyno, &o.benchmarkSQL}
	if o.bridged() {
		programs = append(programs, &o.jar)
	} else {
		programs = append(programs, &o.goTPC)
	}
	if err := rig.ResolvePrograms(programs...); err != nil {
		return err
	}
	if o.rounds < 1 || o.loads < 1 || o.window <= 0 {
		return errors.New("-rounds, -loads and -window must be above 0")
	}
	b := &benchmark{options: o, figures: rig.Figures{}}
	return rig.WithServer(o.engine, b.run)
}
