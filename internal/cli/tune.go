package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/measure"
)

type tuneFlags struct {
	experimentFlags
	goal            record.Goal
	budget, latency time.Duration
}

func (a *app) tuneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tune [WORKLOAD]",
		Short: "Search for better settings within a time, and confirm the winner on fresh runs",
		Long: "It starts from the suggested settings, and leaves the server as it was. --set and --config hold for all trials.\n" +
			"Your own settings stand unless a gain over them is confirmed, and those for replicas, limits and security always do.",
		Example: "  dbdyno tune tpcc --server pg --budget 1h\n" +
			"  dbdyno tune tpcc --server pg --budget 4h --max-latency 50ms --keep terminals\n" +
			"  dbdyno tune tpcc --server pg --dry-run > space.toml",
	}
	f, own := &tuneFlags{}, newFlags()
	own.DurationVar(&f.budget, "budget", time.Hour, "the time for all of it, the confirming included")
	own.DurationVar(&f.latency, "max-latency", 0, "the most that the 99th percentile of New-Order, or of sysbench's transaction, may be")
	own.StringVar(&f.goal.Space, "space", "", "search the space in the TOML `FILE`; --dry-run prints the built-in one")
	own.StringSliceVar(&f.goal.Keep, "keep", nil, "leave this `KEY` of the space as it starts; repeatable")
	own.BoolVar(&f.goal.HostKnobs, "host-knobs", false, "search the machine's knobs too")
	f.register(a, command, own, "rounds that confirm the winner (default 3 to 8, by the budget)")
	for name, help := range map[string]string{"unsafe": "allow settings that give up durability", "duration": "each trial's window (default 1/120 of the budget, from 2s to 5m)",
		"warmup": "time before each window (default half of it)", "terminals": "the terminals to start from (default 10)", "memory": "the `SIZE` of memory that the server may use (default all)"} {
		command.Flags().Lookup(name).Usage = help
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := f.plan(command, args)
		if err != nil {
			return usage.Mark(err)
		}
		r, err := a.newResolver(p, f.target.dryRun)
		if err != nil {
			return usage.Mark(err)
		}
		r.resumed = f.resume != ""
		return r.tune(command.Context(), f.run.out)
	}
	return command
}

func (f *tuneFlags) plan(command *cobra.Command, args []string) (plan record.Plan, err error) {
	var p problems
	if f.repeat != 0 && f.repeat < stats.MinRuns {
		p.addf("--repeat %d: it takes %d rounds to confirm anything", f.repeat, stats.MinRuns)
	}
	if f.resume != "" {
		plan, err = f.resumed(command, args)
		return plan, errors.Join(append(p, err)...)
	}
	if f.budget <= 0 || f.budget > measure.LongestRun || f.latency < 0 {
		p.addf("--budget and --max-latency: give times above 0s and up to a year")
	}
	goal, options := f.goal, f.options(command, args)
	goal.BudgetSeconds, goal.MaxLatency, goal.Unsafe, goal.Memory = f.budget.Seconds(), f.latency.Seconds()*1000, f.setup.unsafe, f.setup.memory
	delete(options, "unsafe")
	if options["server"] != "" || options["config"] != "" || f.setup.stock { // whose own settings are not suggested
		delete(options, "memory")
	}
	if goal.Space != "" {
		goal.Space, err = filepath.Abs(goal.Space)
	}
	if options["server"]+options["engine"] == "" || options["engine"] == string(db.SQLite) {
		p.addf("tuning restarts the server, so it needs one that dbdyno manages: name it with --server, or have --engine make one")
	}
	if options["rate"]+options["rate-limit"] != "" {
		p.addf("--rate and --rate-limit: tuning is for throughput, which these would fix")
	}
	if f.work.paced.on {
		p.addf("--paced: tuning is for throughput, which keying and think times would fix; `dbdyno sweep --paced --search-warehouses` finds the most that pass")
	}
	window := cmp.Or(f.run.options.Duration, experiment.Window(f.budget))
	if options["transactions"] == "" {
		options["duration"] = window.String()
	}
	options["warmup"] = cmp.Or(options["warmup"], (window / 2).String())
	return record.Plan{Options: options, Repeat: f.repeat, Goal: &goal}, errors.Join(append(p, err)...)
}

func (r *resolver) tune(ctx context.Context, out string) error {
	first, setups, err := r.setUpAll(ctx, []record.Point{{}})
	if err != nil {
		return err
	}
	setup := setups[0]
	preview, err := r.previewTuning(setup, out)
	if err != nil {
		return err
	}
	r.tuning = preview.Tuning
	if r.dryRun {
		return r.showSpace(setup, preview)
	}
	if err := needRoot(); r.plan.Goal.HostKnobs && err != nil {
		return usage.Mark(err)
	}
	prepare := func(directory string) (*record.Record, error) { return r.newRecord(directory, nil, first) }
	return r.conduct(ctx, "tune", out, first, prepare, func(lab *experiment.Runner) error { return r.runTuning(ctx, lab, setup) })
}

// previewTuning is the record that a tuning would begin with. It refuses a budget that is too small.
func (r *resolver) previewTuning(setup *experiment.Setup, out string) (*record.Record, error) {
	preview := &record.Record{Plan: r.plan}
	if err := experiment.BeginTuning(preview, setup, setup.Server, setup.Load.Spec.Size); err != nil {
		return nil, err
	}
	if record.Exists(out) { // which goes on as it was begun
		return preview, nil
	}
	if err := experiment.CheckSpace(preview, setup); err != nil {
		return nil, err
	}
	each, budget := setup.Run.Warmup+setup.Run.Duration, r.budget()
	least := experiment.FewestTrials - 2*stats.MinRuns + (1+len(preview.Points))*max(r.plan.Repeat, stats.MinRuns)
	if budget < time.Duration(least)*each {
		return nil, usage.Mark(fmt.Errorf("--budget %v: a tuning takes at least %d trials, and each measures for %v; "+
			"give it more, or shorten --duration and --warmup", budget, least, each))
	}
	return preview, nil
}

func (r *resolver) budget() time.Duration {
	return time.Duration(r.plan.Goal.BudgetSeconds * float64(time.Second))
}

func (r *resolver) showSpace(setup *experiment.Setup, preview *record.Record) error {
	each, start, space := setup.Run.Warmup+setup.Run.Duration, preview.Points[0].Values, preview.Tuning.Space
	text := fmt.Sprintf("# At most %d trials of %v, less the time for each one's restore and start.\n# The sizes are for %s.\n# It starts from %s\n\n",
		r.budget()/max(each, time.Second), each, setup.Load.Spec.Size, start)
	return output(r.app, &struct {
		Start record.Values `json:"start"`
		Space search.Space  `json:"space"`
	}{start, space}, text+space.Text())
}

// runTuning runs the trials and writes the recommended files.
func (r *resolver) runTuning(ctx context.Context, lab *experiment.Runner, setup *experiment.Setup) error {
	if err := lab.CheckOutcomePaths(setup); err != nil && !r.overwrite {
		return err
	}
	if err := lab.Tune(ctx, setup); err != nil {
		return err
	}
	// The server's file may have changed since, so what a finished tuning has written stays.
	if _, err := os.Lstat(lab.SettingsPath(setup)); err == nil && lab.Idle && !r.overwrite {
		r.advice = "The recommended settings are in " + lab.SettingsPath(setup)
		return nil
	}
	sweep := compare.SweepOf(lab.Record.Public(), lab.Directory) // a report may hide values that the file needs
	if err := lab.CheckOutcomePaths(setup); err != nil && !r.overwrite {
		return errors.New(err.Error()) // and no usage error, since the trials have run
	}
	paths, err := lab.WriteOutcome(setup, sweep.Tuning, r.tuning.Reveal(sweep.Tuning.Recommended.Values))
	if err == nil {
		r.advice = "The recommended settings are in " + strings.Join(paths, " and ")
	}
	return err
}
