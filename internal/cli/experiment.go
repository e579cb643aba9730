package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/remote"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// experimentFlags are what sweep and tune share.
type experimentFlags struct {
	pointFlags
	// own is those that are not options of its points.
	own    *pflag.FlagSet
	repeat int
	resume string
}

func (f *experimentFlags) register(a *app, command *cobra.Command, own *pflag.FlagSet, repeatHelp string) {
	f.own = own
	flagtype.Int(own, &f.repeat, "repeat", 0, 1, record.MaxRepeat, repeatHelp)
	own.StringVar(&f.resume, "resume", "", "go on with the experiment in `DIR`")
	command.Flags().AddFlagSet(own)
	f.pointFlags.register(a, command)
}

// incidental is the options that may differ when an experiment is resumed.
var incidental = []string{"report-interval", "metrics-addr", "password-file"}

// options is the flags that the user gave, as values.
func (f *experimentFlags) options(command *cobra.Command, args []string) record.Values {
	values := record.Values{}
	for name, all := range givenFlags(command.Flags()) {
		switch {
		case f.own.Lookup(name) != nil || name == "out" || name == "json" || name == "dry-run":
		case name == "set" || name == "env":
			for _, assignment := range all {
				key, value, has := strings.Cut(assignment, "=")
				if value = cmp.Or(value, map[string]string{"set": "''"}[name]); !has {
					value = record.Bare
				}
				values[name+"."+strings.TrimSpace(key)] = value
			}
		case name == "preload":
			values[name] = strings.Join(all, ":")
		default:
			values[name] = strings.Join(all, ",")
		}
	}
	if len(args) > 0 {
		values[record.Workload] = args[0]
	}
	return values
}

// resumed is the stored plan of the experiment that --resume names.
func (f *experimentFlags) resumed(command *cobra.Command, args []string) (p record.Plan, err error) {
	stored, err := record.Read(f.resume)
	if err != nil {
		return p, fmt.Errorf("--resume: %w", err)
	}
	for name := range givenFlags(command.Flags()) {
		if !slices.Contains(append([]string{"resume", "repeat", "json", "dry-run"}, incidental...), name) || len(args) > 0 {
			return p, errors.New("--resume takes the plan that is stored, and beside it only --repeat, --json, --dry-run, --" + strings.Join(incidental, ", --"))
		}
	}
	if (stored.Plan.Goal != nil) != (command.Name() == "tune") {
		return p, fmt.Errorf("%s is not from `dbdyno %s`", f.resume, command.Name())
	}
	p = stored.Plan.MapValues(func(key, value string) string {
		if value == record.Hidden {
			err = fmt.Errorf("%s was not stored, since it may be a secret; run the first command again, with --out %s", key, f.resume)
		}
		return value
	})
	f.run.out, p.Options, p.Repeat = record.DirectoryOf(f.resume), p.Options.With(f.options(command, nil)), cmp.Or(f.repeat, p.Repeat)
	return p, err
}

// newResolver completes a plan from the environment, and reads the password, which may come from a pipe, once.
func (a *app) newResolver(p record.Plan, dryRun bool) (r *resolver, err error) {
	keys := map[string]bool{}
	p.MapValues(func(key, value string) string { keys[key] = true; return value })
	if !keys["db"] && !keys["server"] && !keys["props"] && !keys["engine"] && a.Getenv("DBDYNO_DB") != "" {
		p.Options["db"] = a.Getenv("DBDYNO_DB")
	}
	p.Options[record.Workload] = cmp.Or(p.Options[record.Workload], tpcc.Name)
	r = &resolver{app: a, plan: p.WithAbsolutePaths("."), dryRun: dryRun, root: kernel.Live, temporary: map[string]*server.Request{},
		programs: map[[3]string]installed.Program{}, composed: map[string]server.Settings{}, machines: map[string]*remote.Machine{}, said: map[string]bool{}}
	var credentials db.Target
	err = findPassword(&credentials, p.Options["password-file"], a.Env)
	r.password = credentials.Password
	return r, err
}

// setUpAll checks all points before anything is done, and reports each mistake once. A point that is left out has no setup.
func (r *resolver) setUpAll(ctx context.Context, points []record.Point) (first *job, setups []*experiment.Setup, err error) {
	var read []*point
	var p problems
	complain := func(err error) {
		if err != nil && !slices.ContainsFunc(p, func(other error) bool { return other.Error() == err.Error() }) {
			p.add(err)
		}
	}
	for _, each := range points {
		pt, err := r.read(each.Values)
		if complain(err); err == nil {
			size, most := pt.load.Spec.Size, &r.largest
			most.size = workload.Size{Tables: max(most.size.Tables, size.Tables), Warehouses: max(most.size.Warehouses, size.Warehouses), TableSize: max(most.size.TableSize, size.TableSize)}
			read, most.terminals = append(read, pt), max(most.terminals, pt.run.Terminals)
		}
	}
	if r.memory, r.layouts = r.boundMemory(read), layoutsOf(read); r.hours(read) > measure.LongestRun.Hours() {
		p.addf("the trials would take more than a year; shorten --duration and --warmup, or lower --repeat")
	}
	var taken idset.Set
	var unplaced []*experiment.Setup
	setups, causes := make([]*experiment.Setup, len(points)), make([]string, len(points))
	for i := 0; len(read) == len(points) && i < len(read); i++ {
		setup, _, err := r.setUp(ctx, read[i])
		if _, is := errors.AsType[unfitError](err); is && r.plan.Fit {
			causes[i], _, _ = strings.Cut(strings.Split(err.Error(), "\n")[0], "; plan again")
		} else if complain(err); err == nil {
			if setups[i] = setup; read[i].share.Cores+read[i].share.Nodes > 0 && len(setup.Run.CPUs) == 0 {
				taken, unplaced = taken.Union(setup.Variation.Placement.CPUs), append(unplaced, setup)
			}
		}
	}
	if len(p) > 0 {
		return nil, nil, usage.Mark(errors.Join(p...))
	}
	if r.noteLeftOut(points, causes); !slices.Contains(causes, "") {
		return nil, nil, usage.Mark(errors.New("that leaves no point to run"))
	}
	r.checkDisk(setups)
	// The client has the same CPUs at all points: those that none gives the database, if they are an eighth.
	if online := r.root.Set(topology.CPUDirectory + "/online"); len(taken) > 0 && sparesClient(online, taken) {
		r.clientCPUs = online.Minus(taken)
		for _, setup := range unplaced {
			setup.Run.CPUs = r.clientCPUs
		}
	} else if len(taken) > 0 {
		r.note(compare.TopicPlacement, "too few CPUs were left over for the client, so it shared the database's, and the more so at the points with many")
	}
	return read[0].job, setups, nil
}

// hours is the time of all warm-ups and windows.
func (r *resolver) hours(points []*point) (hours float64) {
	for _, pt := range points {
		hours += float64(r.plan.Repeat) * (pt.run.Warmup + pt.run.Duration).Hours()
	}
	return hours
}

// checkDisk only warns, since a file system may share blocks or compress them.
func (r *resolver) checkDisk(setups []*experiment.Setup) {
	need := experiment.TemporaryDisk(setups)
	if free, err := kernel.FreeSpace(os.TempDir()); err == nil && need > free && r.root == kernel.Live {
		r.say(fmt.Sprintf("warning: the temporary server and its snapshots may take %s, and %s has %s free; set TMPDIR to a larger disk, or load less", need, os.TempDir(), free))
	}
}

func sparesClient(online, taken idset.Set) bool { return 8*len(online.Minus(taken)) >= len(online) }
