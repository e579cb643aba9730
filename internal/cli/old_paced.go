package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// pacedFlags give tpcc's terminals keying and think times.
type pacedFlags struct {
	on          bool
	connections int
	pacing      result.Pacing
	homes       [2]int
	// dependent is the flags that need --paced.
	dependent *pflag.FlagSet
}

func (f *pacedFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.on, "paced", false, "ten terminals a warehouse, with TPC-C's keying and think times")
	f.dependent = newFlags()
	flagtype.Int(f.dependent, &f.connections, "connections", 0, 1, 1_000_000, "the connections that paced terminals share (default 10 to 64 by their load, on SQLite 1)")
	flagtype.Float(f.dependent, &f.pacing.KeyingMultiplier, "keying-time-multiplier", 1, 0, 1000, "scale their keying times")
	flagtype.Float(f.dependent, &f.pacing.ThinkMultiplier, "think-time-multiplier", 1, 0, 1000, "scale their think times")
	flagtype.Int(f.dependent, &f.pacing.PerWarehouse, "terminals-per-warehouse", tpcc.SpecifiedPacing().PerWarehouse, 1, 10_000, "how many of them each warehouse has")
	flagtype.Parsed(f.dependent, &f.homes, "warehouse-range", "give them only to the warehouses `FROM-TO`", parseWarehouseRange)
	flags.AddFlagSet(f.dependent)
}

func parseWarehouseRange(text string) ([2]int, error) {
	from, to, err := record.ParseRange(text)
	return [2]int{from, to}, err
}

// resolve gives the workload's options their pacing, if they are to have any.
func (f *pacedFlags) resolve(p *problems, flags *pflag.FlagSet, o *tpcc.Options) {
	if !f.on {
		return
	}
	if flags.Changed("home") && o.Home != tpcc.FixedHome {
		p.addf("--home %s with --paced: a paced terminal keeps its warehouse; leave --home out", o.Home)
	}
	if o.Warehouses > 0 && f.homes[1] > o.Warehouses {
		p.addf("--warehouse-range %d-%d: the run has %d warehouses", f.homes[0], f.homes[1], o.Warehouses)
	}
	f.pacing.FirstHome, f.pacing.LastHome = f.homes[0], f.homes[1]
	o.Home, o.Pacing = tpcc.FixedHome, &f.pacing
}

// shape makes a run a paced one, if it is to be.
func (f *pacedFlags) shape(p *problems, flags *pflag.FlagSet, j *job) {
	if !f.on {
		if name := firstChanged(f.dependent); name != "" {
			p.addf("--%s goes with --paced; without that, each of the --terminals has a connection and never pauses", name)
		}
		return
	}
	var s result.Settings
	if j.workload.Describe(&s, j.load.Spec.Size); s.Pacing == nil {
		p.addf("--paced is for tpcc: %s has no keying and think times; --rate gives it a steady load", j.workload.Name())
		return
	}
	if j.run.Rate+j.run.RateLimit > 0 {
		p.addf("--rate and --rate-limit with --paced: keying and think times set the rate; change it with --warehouses or the multipliers")
	}
	if flags.Changed("terminals") && j.run.Terminals != s.Terminals {
		p.addf("--terminals %d with --paced: each warehouse has %d; set --warehouses, and the pool with --connections", j.run.Terminals, s.PerWarehouse)
	}
	if j.pace(f.connections); !flags.Changed("warmup") {
		j.run.Warmup = min(tpcc.LongestCycle(s.Pacing).Round(time.Second), option.LongestRun)
		j.run.Warmup = max(j.run.Warmup, defaultsFor(j.engine).warmup)
	}
	if !flags.Changed("duration") && !flags.Changed("transactions") {
		j.run.Duration = time.Minute // on SQLite too, where 10 s would hold a few transactions
	}
}

// largestPool is the most connections that a paced run takes unasked. Every server allows that many as it comes.
const largestPool = 64

// pace gives a run so many connections, or with 0 those that it turns out to need.
func (j *job) pace(connections int) {
	most := largestPool
	if j.engine != nil && j.engine.Embedded {
		most = 1
	}
	j.run.Paced, j.run.FitPool, j.run.Terminals = true, connections == 0, cmp.Or(connections, most)
}

// pacingFlags is the pacing of a run as flags. It leaves out what is as specified.
func pacingFlags(p *result.Pacing, connections int) given {
	flags, specified := given{"paced": {"true"}}, tpcc.SpecifiedPacing()
	set := func(name string, differs bool, value string) {
		if differs {
			flags[name] = []string{value}
		}
	}
	set("connections", connections > 0, strconv.Itoa(connections))
	set("keying-time-multiplier", p.KeyingMultiplier != specified.KeyingMultiplier, strconv.FormatFloat(p.KeyingMultiplier, 'f', -1, 64))
	set("think-time-multiplier", p.ThinkMultiplier != specified.ThinkMultiplier, strconv.FormatFloat(p.ThinkMultiplier, 'f', -1, 64))
	set("terminals-per-warehouse", p.PerWarehouse != specified.PerWarehouse, strconv.Itoa(p.PerWarehouse))
	set("warehouse-range", p.LastHome > 0, fmt.Sprint(p.FirstHome, "-", p.LastHome))
	return flags
}
