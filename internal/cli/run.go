package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/usage"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// defaults is what depends on the kind of database.
type defaults struct {
	warehouses, terminals int
	warmup, duration      time.Duration
}

func defaultsFor(e *engine.Engine) defaults {
	if e.Embedded {
		return defaults{warehouses: 2, terminals: 1, warmup: 2 * time.Second, duration: 10 * time.Second}
	}
	return defaults{warehouses: 10, terminals: 10, warmup: 15 * time.Second, duration: time.Minute}
}

const longestRun = 366 * 24 * time.Hour

type runFlags struct {
	options measure.Options
	home    tpcc.Home
	mix     string
	out     string
	period  time.Duration
}

func (f *runFlags) register(command *cobra.Command, check workload.Depth) {
	flags, o := command.Flags(), &f.options
	o.Mode, o.Isolation, o.Check, f.home = db.Pipelined, db.ReadCommitted, check, tpcc.RandomHome
	flags.IntVar(&o.Terminals, "terminals", 0, "concurrent clients, also --threads (default 10, on SQLite 1)")
	flags.DurationVar(&o.Duration, "duration", 0, "the window to measure (default 60s, on SQLite 10s)")
	flags.Int64Var(&o.Transactions, "transactions", 0, "measure this many transactions, in place of a time")
	flags.DurationVar(&o.Warmup, "warmup", 0, "time before the window (default 15s, on SQLite 2s)")
	flags.Float64Var(&o.Rate, "rate", 0, "an open loop of `N` transactions a second")
	choiceFlag(command, &o.Mode, "mode", "how statements are sent", db.Pipelined, db.Serial)
	choiceFlag(command, &o.Isolation, "isolation", "level", db.ReadCommitted, db.RepeatableRead, db.Serializable)
	choiceFlag(command, &f.home, "home", "a warehouse for each transaction, or each terminal", tpcc.RandomHome, tpcc.FixedHome)
	flags.StringVar(&f.mix, "mix", "", "`weights` of New-Order, Payment, Order-Status, Delivery, Stock-Level (default 44.2,43.2,4.2,4.2,4.2)")
	choiceFlag(command, &o.Check, "check", "consistency conditions after the run, 4 or 12", workload.Quick, workload.Full, workload.NoCheck)
	flags.StringVar(&f.out, "out", "", "the result's `DIR` (default a new one in ./dbdyno-results)")
	flags.DurationVar(&f.period, "report-interval", time.Second, "time between progress lines; 0s for none")
	aliases(command, map[string]string{"threads": "terminals"})
}

func (f *runFlags) resolve(p *problems, flags *pflag.FlagSet, data dataFlags, e *engine.Engine) (workload.Workload, measure.Options) {
	o, usual := f.options, defaultsFor(e)
	within(p, flags, "terminals", o.Terminals, 1, 1_000_000)
	within(p, flags, "transactions", o.Transactions, 1, 1<<53)
	if !flags.Changed("terminals") {
		o.Terminals = usual.terminals
	}
	switch {
	case flags.Changed("duration") && flags.Changed("transactions"):
		p.addf("--duration and --transactions: give a time or a count, not both")
	case flags.Changed("duration") && (o.Duration <= 0 || o.Duration > longestRun):
		p.addf("--duration %v: give a time above 0s and up to a year", o.Duration)
	case !flags.Changed("duration") && !flags.Changed("transactions"):
		o.Duration = usual.duration
	}
	if !flags.Changed("warmup") {
		o.Warmup = usual.warmup
	}
	if o.Warmup < 0 || o.Warmup > longestRun {
		p.addf("--warmup %v: give a time from 0s up to a year", o.Warmup)
	}
	if inRange := o.Rate >= 0.001 && o.Rate <= 1e9; flags.Changed("rate") && !inRange {
		p.addf("--rate %g: give a number from 0.001 to a billion", o.Rate)
	}
	if f.period < 0 || f.period%time.Second != 0 {
		p.addf("--report-interval %v: give whole seconds", f.period)
	}
	// A seed that is made up stays short, and exact in any reader of JSON.
	if o.Seed = data.seed; !flags.Changed("seed") {
		o.Seed = uint64(rand.Uint32())
	}
	o.CheckWorkers = defaultWorkers()
	mix := tpcc.DefaultMix()
	if flags.Changed("mix") {
		var err error
		if mix, err = tpcc.ParseMix(f.mix); err != nil {
			p.addf("--mix: %w", err)
		}
	}
	return tpcc.New(tpcc.Options{Warehouses: data.warehouses, Home: f.home, Mix: mix}), o
}

func (a *app) runCommand() *cobra.Command {
	var target targetFlags
	var data dataFlags
	var run runFlags
	command := a.workloadCommand(&cobra.Command{
		Use:   "run WORKLOAD",
		Short: "Measure a workload on loaded tables",
		Example: "  dbdyno run tpcc --db postgres://bench@localhost/bench --terminals 64 --duration 10m\n" +
			"  dbdyno run tpcc --db mysql://bench@localhost/bench --rate 2000",
	}, &target, false)
	data.register(command, "warehouses to use (default all that are loaded)", "the seed of the inputs (default a fresh one)")
	run.register(command, workload.NoCheck)
	command.RunE = func(command *cobra.Command, _ []string) error {
		var p problems
		chosen := target.resolve(&p, a.Env, false)
		data.check(&p, command.Flags())
		w, options := run.resolve(&p, command.Flags(), data, chosen.engine)
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		if target.dryRun {
			plan := &dryRun{Workload: w.Name(), Engine: chosen.engine.Name, Settings: planRun(chosen, w, options, workload.Size{})}
			return output(a, plan, plan.text())
		}
		directory, err := run.claimDirectory(w, chosen.engine)
		if err != nil {
			return err
		}
		defer directory.Close()
		database, err := engine.Open(command.Context(), chosen.Target)
		if err != nil {
			return err
		}
		return a.measure(command.Context(), database, w, options, directory, run.period)
	}
	return command
}

// claimDirectory makes the result directory before any work is done that it could not hold.
func (f *runFlags) claimDirectory(w workload.Workload, e *engine.Engine) (*result.Directory, error) {
	path := f.out
	if path == "" {
		path = filepath.Join("dbdyno-results", time.Now().Format("20060102-150405")+"-"+w.Name()+"-"+e.Name)
	}
	directory, err := result.Create(path)
	for n := 2; f.out == "" && errors.Is(err, fs.ErrExist) && n < 1000; n++ {
		directory, err = result.Create(fmt.Sprint(path, "-", n))
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, usage.Mark(fmt.Errorf("%s already holds a result; name another directory with --out", path))
	case err != nil:
		return nil, fmt.Errorf("make the result directory: %w; name another with --out", err)
	default:
		return directory, nil
	}
}

func (a *app) measure(ctx context.Context, database *engine.Database, w workload.Workload, options measure.Options,
	directory *result.Directory, period time.Duration,
) error {
	r, storeErr := measure.Run(ctx, database, w, options, directory, report.NewRunView(a.console, period))
	if r == nil {
		return storeErr
	}
	if !a.json {
		a.console.Printf("")
	}
	err := a.show(r)
	if storeErr != nil {
		return storeErr
	}
	a.console.Printf("Saved in %s", directory.Path)
	return err
}

// show prints a result, and returns errFault if it is invalid.
func (a *app) show(r *result.Result) error {
	if err := output(a, r, report.Summary(r, report.NewConsole(a.Stdout, false).Width())); err != nil || r.Verdict.Valid {
		return err
	}
	return errFault
}
