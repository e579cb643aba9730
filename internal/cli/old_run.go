package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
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

var isolationLevels = []db.Isolation{db.ReadCommitted, db.RepeatableRead, db.Serializable, db.ServerDefault}

type runFlags struct {
	options measure.Options
	out     string
	period  time.Duration
	watch   watchFlags
}

func (f *runFlags) register(command *cobra.Command, check workload.Depth) {
	flags, o := command.Flags(), &f.options
	o.Mode, o.Statements, o.Isolation, o.Check = db.Pipelined, db.Prepared, db.ReadCommitted, check
	flags.IntVar(&o.Terminals, "terminals", 0, "concurrent clients, also --threads (default 10, on SQLite 1)")
	flags.DurationVar(&o.Duration, "duration", 0, "the window to measure (default 60s, on SQLite 10s)")
	flags.Int64Var(&o.Transactions, "transactions", 0, "measure this many transactions, in place of a time")
	flags.DurationVar(&o.Warmup, "warmup", 0, "time before the window (default 15s, on SQLite 2s, paced 30s)")
	flags.Float64Var(&o.Rate, "rate", 0, "an open loop of `N` transactions a second")
	flags.Float64Var(&o.RateLimit, "rate-limit", 0, "slow the closed loop to `N` transactions a second; 0 for no limit")
	choiceFlag(command, &o.Mode, "mode", "how statements are sent", db.Pipelined, db.Serial)
	choiceFlag(command, &o.Statements, "statements", "their form", db.Prepared, db.AsText)
	choiceFlag(command, &o.Isolation, "isolation", "level", isolationLevels...)
	retryErrorsFlag(flags, &o.RetriedErrors)
	choiceFlag(command, &o.Check, "check", "consistency conditions after the run", workload.Quick, workload.Full, workload.NoCheck)
	clientCPUsFlag(flags, &o.CPUs)
	flags.StringVar(&f.out, "out", "", "the result's `DIR` (default a new one in ./dbdyno-results)")
	flags.DurationVar(&f.period, "report-interval", time.Second, "time between progress lines; 0s for none")
	f.watch.register(flags)
	aliases(command, map[string]string{"threads": "terminals"})
}

func clientCPUsFlag(flags *pflag.FlagSet, cpus *idset.Set) {
	flagtype.Parsed(flags, cpus, "client-cpus", "run the terminals on this `LIST` of CPUs, or on those of a saved host plan", func(text string) (idset.Set, error) {
		if err := needLinux("keeping to CPUs", "leave it out"); err != nil {
			return nil, err
		}
		cpus, err := parseClientCPUs(text)
		if online := kernel.Live.Set(topology.CPUDirectory + "/online"); err == nil && len(cpus.Minus(online)) > 0 {
			err = fmt.Errorf("the online CPUs are %s", cmp.Or(online.String(), "not known here"))
		}
		return cpus, err
	})
}

func (f *runFlags) resolve(p *problems, flags *pflag.FlagSet, work *workloadFlags, j *job) {
	o, usual := f.options, defaultsFor(j.engine)
	within(p, flags, "terminals", o.Terminals, 1, 1_000_000)
	within(p, flags, "transactions", o.Transactions, 1, 1<<53)
	if !flags.Changed("terminals") {
		o.Terminals = usual.terminals
	}
	switch {
	case flags.Changed("duration") && flags.Changed("transactions"):
		p.addf("--duration and --transactions: give a time or a count, not both")
	case flags.Changed("duration") && (o.Duration <= 0 || o.Duration > option.LongestRun):
		p.addf("--duration %v: give a time above 0s and up to a year", o.Duration)
	case !flags.Changed("duration") && !flags.Changed("transactions"):
		o.Duration = usual.duration
	}
	if !flags.Changed("warmup") {
		o.Warmup = usual.warmup
	}
	if o.Warmup < 0 || o.Warmup > option.LongestRun {
		p.addf("--warmup %v: give a time from 0s up to a year", o.Warmup)
	}
	if inRange := o.Rate >= 0.001 && o.Rate <= 1e9; flags.Changed("rate") && !inRange {
		p.addf("--rate %g: give a number from 0.001 to a billion", o.Rate)
	}
	if inRange := o.RateLimit >= 0.001 && o.RateLimit <= 1e9; o.RateLimit != 0 && (!inRange || o.Rate != 0) {
		p.addf("--rate-limit %g: give a number from 0.001 to a billion, and no --rate", o.RateLimit)
	}
	if j.workload.Name() == string(sysbench.BulkInsert) && o.Rate+o.RateLimit > 0 {
		p.addf("--rate and --rate-limit: %w", sysbench.ErrBulkRate)
	}
	if f.period < 0 || f.period%time.Second != 0 {
		p.addf("--report-interval %v: give whole seconds", f.period)
	}
	// A seed that is made up stays short, and exact in any reader of JSON.
	if o.Seed = work.seed; !flags.Changed("seed") {
		o.Seed = uint64(rand.Uint32())
	}
	o.CheckWorkers = defaultWorkers()
	j.run, j.out, j.period, j.given = o, f.out, f.period, givenFlags(flags)
	work.paced.shape(p, flags, j)
	p.add(f.watch.resolve(j, flags.Changed("client-ssh")))
}

// prepareRun claims what a run needs besides its database, before any work is done. The caller must call end.
func (a *app) prepareRun(ctx context.Context, j *job) (directory *result.Directory, end func(), err error) {
	if directory, err = a.claimDirectory(j.out, j.resultName()); err != nil {
		return nil, nil, err
	}
	endWatch, err := a.prepareWatch(ctx, j)
	if err != nil {
		directory.Close()
		return nil, nil, err
	}
	return directory, func() { endWatch(); directory.Close() }, nil
}

func defaultDirectory(what string) string {
	return filepath.Join("dbdyno-results", time.Now().Format("20060102-150405")+"-"+what)
}

// resultName ends the name of the directory that a run gets without --out.
func (j *job) resultName() string {
	what := j.workload.Name() + "-" + j.engine.Name
	if part := j.run.Part; part.Count > 0 {
		what += fmt.Sprintf("-shard%dof%d", part.Index, part.Count)
	}
	return what
}

// claimDirectory makes the directory that --out names, or else a new one for that kind of result. It does so before
// any work is done that the directory could not hold.
func (a *app) claimDirectory(out, what string) (*result.Directory, error) {
	if out != "" {
		if record.Exists(out) {
			return nil, usage.Mark(fmt.Errorf("%s holds a sweep or a tuning; name another directory with --out", out))
		}
		if err := a.mayReplace(filepath.Join(out, result.ReportFile), export.IsReport); err != nil {
			return nil, err
		}
	}
	path := cmp.Or(out, defaultDirectory(what))
	directory, err := result.Create(path)
	for n := 2; out == "" && errors.Is(err, fs.ErrExist) && n < 1000; n++ {
		directory, err = result.Create(fmt.Sprint(path, "-", n))
	}
	switch {
	case errors.Is(err, result.ErrNameTaken):
		return nil, usage.Mark(fmt.Errorf("%w; move it, or name another directory with --out", err))
	case errors.Is(err, fs.ErrExist):
		return nil, usage.Mark(fmt.Errorf("%s already holds a result; name another directory with --out", path))
	case err != nil:
		return nil, fmt.Errorf("the result directory: %w; mend that, or name another with --out", err)
	default:
		return directory, nil
	}
}

// leavePage ends a command that has stored a result.
func (a *app) leavePage(r *result.Result, directory *result.Directory) {
	if r.Window.Seconds > 1800 { // which takes seconds to read
		a.console.Printf("Writing %s", result.ReportFile)
	}
	a.console.Printf("%s", a.writePage(directory.Path, func(w io.Writer) error { return page.Results(w, []string{directory.Path}) }))
}

// show prints a result, and returns errFault if it is invalid.
func (a *app) show(r *result.Result) error {
	if err := output(a, r, report.Summary(r, report.NewConsole(a.Stdout, false).Width())); err != nil || r.Verdict.Valid {
		return err
	}
	return errFault
}
