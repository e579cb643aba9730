package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/recipes"
)

type sweepFlags struct {
	experimentFlags
	vary               []string
	file, recipe, root string
	changeHost         bool
	ablate             bool
	capacity           capacityFlags
}

func (a *app) sweepCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sweep [WORKLOAD]",
		Short: "Run several configurations in turn, again and again, and compare them",
		Long:  "A key to vary is any flag, or workload, set.NAME, env.NAME, host.KNOB, cores or nodes.",
		Example: "  dbdyno sweep --server pg --vary terminals=1,4,16 --vary set.work_mem=4MB,64MB\n" +
			"  dbdyno sweep --server pg --ablate --config tuned.conf --host-plan plan.json\n" +
			"  dbdyno sweep --server pg --paced --search-warehouses 100-2000 --duration 5m\n" +
			"  dbdyno sweep --recipe mariadb --dry-run",
	}
	f, own := &sweepFlags{}, newFlags()
	own.StringArrayVar(&f.vary, "vary", nil, "try each value of `KEY=A,B,C`; several make a grid")
	own.StringVar(&f.file, "plan", "", "take the experiment from the TOML in `FILE`; flags override it")
	own.StringVar(&f.recipe, "recipe", "", "or from the built-in plan `NAME`; see dbdyno recipe list")
	own.BoolVar(&f.changeHost, "change-host", false, "let a recipe set the machine's knobs for the time of each trial")
	own.StringVar(&f.root, "root", "", "make a dry run for the snapshot of another machine's sys and proc in `DIR`")
	own.BoolVar(&f.ablate, "ablate", false, "show what each group of changes in --config and --host-plan contributes")
	f.capacity.register(own)
	f.register(a, command, own, fmt.Sprintf("runs of each point (default %d)", experiment.DefaultRepeat))
	// Each point holds these against its machine, which with --root is not this one.
	anywhere := newFlags()
	flagtype.Parsed(anywhere, new(idset.Set), "client-cpus", "", parseClientCPUs)
	command.Flag("client-cpus").Value = anywhere.Lookup("client-cpus").Value
	_ = command.RegisterFlagCompletionFunc("recipe", cobra.FixedCompletions(recipes.Names(), cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := f.plan(command, args)
		if err != nil {
			return usage.Mark(err)
		}
		r, err := a.newResolver(p, f.target.dryRun)
		if err == nil {
			r.root, err = f.machine()
		}
		if err == nil {
			err = r.size()
		}
		if err != nil {
			return usage.Mark(err)
		}
		r.resumed = f.resume != ""
		if p.Capacity != nil {
			return r.findCapacity(command.Context(), f.run.out)
		}
		return r.sweep(command.Context(), f.run.out)
	}
	return command
}

// machine is the one to plan for.
func (f *sweepFlags) machine() (kernel.Root, error) {
	if f.own.Changed("root") && (f.root == "" || !f.target.dryRun) {
		return "", errors.New("--root names the snapshot of a machine, on which nothing can run; give its directory, and --dry-run")
	} else if f.root == "" {
		return kernel.Live, nil
	}
	if _, err := topology.ReadCPUs(kernel.Root(f.root)); err != nil {
		return "", fmt.Errorf("--root: %w", err)
	}
	return kernel.Root(f.root), nil
}

// written is the plan of a file or a recipe, or else an empty one.
func (f *sweepFlags) written() (record.Plan, error) {
	switch {
	case f.own.Changed("recipe") && f.file != "":
		return record.Plan{}, errors.New("--plan and --recipe: give one; `dbdyno recipe show` prints a recipe as a plan")
	case f.own.Changed("recipe"):
		recipe, err := recipes.Find(f.recipe)
		if err != nil {
			return record.Plan{}, err
		}
		return record.ParsePlan(recipe.Name, recipe.Plan)
	case f.file != "":
		return record.ReadPlan(f.file)
	default:
		return record.Plan{}, nil
	}
}

func (f *sweepFlags) plan(command *cobra.Command, args []string) (p record.Plan, err error) {
	if f.resume != "" {
		return f.resumed(command, args)
	}
	if p, err = f.written(); err != nil {
		return p, err
	}
	p.ChangeHost = p.Fit && f.changeHost
	given := f.options(command, args)
	overridden := overriddenBy(given)
	for _, key := range overridden {
		delete(p.Options, key)
	}
	p.Options = p.Options.With(given)
	p.Repeat = cmp.Or(f.repeat, p.Repeat, experiment.DefaultRepeat)
	if f.own.Changed("ablate") {
		p.Ablate = f.ablate
	}
	var axes []record.Axis
	for _, text := range f.vary {
		axis, err := record.ParseAxis(text)
		if err != nil {
			return p, fmt.Errorf("--vary: %w", err)
		}
		axes = append(axes, axis)
	}
	p.Vary = append(slices.DeleteFunc(p.Vary, func(filed record.Axis) bool {
		return slices.Contains(overridden, filed.Key) || slices.ContainsFunc(axes, func(axis record.Axis) bool { return axis.Key == filed.Key })
	}), axes...)
	err = f.capacity.apply(&p)
	return p, err
}

// overriddenBy is the keys of a file that give way to some flags: their own, and those that they exclude.
func overriddenBy(given record.Values) (keys []string) {
	for key, value := range given {
		keys = append(keys, key)
		if value == "" {
			continue
		}
		for _, rivals := range [][]string{{"db", "server", "engine"}, {"duration", "transactions"}, {"rate", "rate-limit"}} {
			if slices.Contains(rivals, key) {
				keys = append(keys, rivals...)
			}
		}
	}
	if given["paced"] == "true" {
		keys = append(keys, "terminals")
	}
	return keys
}

// points is those of a sweep's plan.
func (r *resolver) points(ctx context.Context) ([]record.Point, error) {
	p := r.plan
	points, err := p.Points()
	if err != nil {
		return nil, err
	}
	for _, point := range points {
		for _, key := range append([]string{"seed", "replace"}, incidental...) {
			if _, varied := point.Values[key]; varied {
				return nil, fmt.Errorf("%s is the same for a whole sweep, and cannot be varied", key)
			}
		}
	}
	if !p.Ablate {
		return points, nil
	}
	if len(p.Variants) > 0 || p.Options["config"]+p.Options["host-plan"]+p.Options["host-tuning"] == "" {
		return nil, errors.New("--ablate takes apart the tuning in --config, --host-plan or --host-tuning, and makes the variants itself")
	}
	pt, err := r.read(points[0].Values)
	if err != nil {
		return nil, err
	}
	unsized := *r
	unsized.temporary = map[string]*server.Request{}
	_, whole, err := unsized.setUp(ctx, pt)
	if err == nil && len(whole.Groups()) == 0 {
		err = errors.New("--ablate: the tuning changes nothing")
	}
	if p.Variants = whole.Variants(); err != nil {
		return nil, err
	}
	return p.Points()
}

func (r *resolver) sweep(ctx context.Context, out string) error {
	points, err := r.points(ctx)
	if err != nil {
		return usage.Mark(err)
	}
	first, setups, err := r.setUpAll(ctx, points)
	if err != nil {
		return err
	}
	for i, setup := range slices.Backward(setups) {
		if setup == nil {
			points, setups = slices.Delete(points, i, i+1), slices.Delete(setups, i, i+1)
		} else {
			points[i].Digest, points[i].FormerDigests = setup.Digests()
		}
	}
	prepare := func(directory string) (*record.Record, error) {
		stored, err := r.newRecord(directory, points, first)
		if err == nil {
			experiment.Schedule(stored)
		}
		return stored, err
	}
	if !r.dryRun {
		return r.conduct(ctx, "sweep", out, first, prepare, func(lab *experiment.Runner) error { return lab.Sweep(ctx, setups) })
	}
	stored, err := prepare(out)
	if err != nil {
		return usage.Mark(err)
	}
	schedule := scheduleOf(stored, setups, r.root)
	return output(r.app, schedule, schedule.text())
}
