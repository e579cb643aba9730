// Command modes measures dbdyno's TPC-C, with procedures and pipelined, beside an earlier dbdyno, a peer's procedures
// under pgbench, and go-tpc. It starts a server for each. It prints its figures as Markdown; docs/performance.md
// describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The modes that are measured, as --mode takes them.
const (
	procedures = "procedures"
	pipelined  = "pipelined"
)

type options struct {
	engine                string
	builds                rig.Builds
	schedule              rig.Schedule
	modes                 []string
	goTPC, pgbench        string
	peers                 []peerSQL
	warehouses, terminals int
	manyTerminals         int
	manyTerminalsTime     time.Duration
}

func main() {
	o := options{
		schedule: rig.Schedule{Rounds: 7, Turns: 6, Window: 500 * time.Millisecond, Warmup: 15 * time.Second},
		modes:    []string{procedures, pipelined},
	}
	flag.StringVar(&o.engine, "engine", "postgres", "postgres or mariadb")
	o.builds.AddFlags()
	o.schedule.AddFlags()
	flag.Func("modes", "a `list` of dbdyno's modes (default procedures,pipelined)", o.setModes)
	flag.StringVar(&o.goTPC, "go-tpc", "", "go-tpc's `binary`")
	flag.StringVar(&o.pgbench, "pgbench", "/usr/bin/pgbench", "pgbench's `binary`")
	flag.Func("peer-sql", "a `directory` with a peer's setup.sql, and its scripts for pgbench as NAME.WEIGHT.sql;"+
		" may be repeated", o.addPeer)
	flag.IntVar(&o.warehouses, "warehouses", 10, "warehouses")
	flag.IntVar(&o.terminals, "terminals", 10, "terminals")
	flag.IntVar(&o.manyTerminals, "crowd", 300, "terminals at which to measure dbdyno's memory; 0 for no such run")
	flag.DurationVar(&o.manyTerminalsTime, "crowd-time", 20*time.Second, "length of that run, once it is under way")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func (o *options) setModes(list string) error {
	o.modes = strings.Split(list, ",")
	for _, mode := range o.modes {
		if !slices.Contains([]string{procedures, pipelined}, mode) {
			return fmt.Errorf("%q is neither %s nor %s", mode, procedures, pipelined)
		}
	}
	return nil
}

func (o *options) addPeer(directory string) error {
	peer, err := readPeerSQL(directory)
	o.peers = append(o.peers, peer)
	return err
}

func (o *options) resolve() error {
	var programs []*string
	if o.goTPC != "" {
		programs = append(programs, &o.goTPC)
	}
	if len(o.peers) > 0 {
		if db.Scheme(o.engine) != db.Postgres {
			return errors.New("-peer-sql needs -engine postgres")
		}
		programs = append(programs, &o.pgbench)
	}
	return errors.Join(o.builds.Resolve(), rig.ResolvePrograms(programs...), o.schedule.Check())
}

func run(o options) error {
	if err := o.resolve(); err != nil {
		return err
	}
	ctx, stop := rig.UntilSignal()
	defer stop()

	b := &benchmark{options: o, figures: rig.Figures{}}
	defer b.removeServers()
	return b.run(ctx)
}
