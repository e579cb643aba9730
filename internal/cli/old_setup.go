package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/server"
)

// placementFlags say where and how a server runs.
type placementFlags struct {
	server.Placement
	own              *pflag.FlagSet
	bind, interleave idset.Set
}

func parseNodes(text string) (idset.Set, error) {
	if text != "all" {
		return idset.Parse(text)
	}
	machine, err := topology.ReadCPUs(kernel.Live)
	if err != nil {
		return nil, nil //nolint:nilerr // no server runs on such a machine, but --ssh sends the word itself
	}
	return machine.MemoryNodes(), nil
}

func (f *placementFlags) register(flags *pflag.FlagSet) {
	f.own = newFlags()
	flagtype.Parsed(f.own, &f.CPUs, "cpus", "run on this `LIST` of CPUs, as in 0-27,32-59, or on those of a saved host plan", parseDatabaseCPUs)
	flagtype.Parsed(f.own, &f.bind, "numa-bind", "take memory only from this `LIST` of nodes", parseNodes)
	flagtype.Parsed(f.own, &f.interleave, "numa-interleave", "spread memory over this `LIST` of nodes, or all", parseNodes)
	flagtype.Int(f.own, &f.OpenFiles, "open-files", 0, 64, 1<<30, "the limit on open files (default the hard limit)")
	flagtype.Parsed(f.own, &f.LockedMemory, "locked-memory", "the limit on locked memory: a `SIZE`, or unlimited", func(text string) (bytesize.Size, error) {
		if text == "unlimited" {
			return server.Unlimited, nil
		}
		return bytesize.Parse(text)
	})
	f.own.BoolVar(&f.HugePages, "huge-pages", false, "keep the page cache in reserved huge pages, or fail")
	f.own.StringArrayVar(&f.Environment, "env", nil, "`NAME=VALUE` in the server's environment; repeatable")
	f.own.StringArrayVar(&f.Preload, "preload", nil, "preload the library in `FILE`; repeatable")
	f.own.StringVar(&f.RunFrom, "run-from", "", "run a copy of the program from `DIR`, on a tmpfs with huge pages")
	flags.AddFlagSet(f.own)
}

// over returns a placement with what the user gave in place of its own. An empty value takes a part away.
func (f *placementFlags) over(p server.Placement) (server.Placement, error) {
	if len(f.bind) > 0 && len(f.interleave) > 0 {
		return p, usage.Mark(errors.New("--numa-bind and --numa-interleave: memory has one policy"))
	}
	policy := func(policy server.Policy, nodes idset.Set) func() {
		return func() {
			if len(nodes) > 0 {
				p.Policy, p.Nodes = policy, nodes
			} else if p.Policy == policy {
				p.Policy, p.Nodes = "", nil
			}
		}
	}
	list := func(values []string) []string {
		if len(values) == 1 && values[0] == "" {
			return nil
		}
		return values
	}
	for name, take := range map[string]func(){
		"cpus": func() { p.CPUs = f.CPUs }, "numa-bind": policy(server.Bind, f.bind), "numa-interleave": policy(server.Interleave, f.interleave),
		"open-files": func() { p.OpenFiles = f.OpenFiles }, "locked-memory": func() { p.LockedMemory = f.LockedMemory },
		"huge-pages": func() { p.HugePages = f.HugePages }, "run-from": func() { p.RunFrom = f.RunFrom },
		"env": func() { p.Environment = list(f.Environment) }, "preload": func() { p.Preload = list(f.Preload) },
	} {
		if f.own.Changed(name) {
			take()
		}
	}
	return p, nil
}

// setupFlags say what a new server is like.
type setupFlags struct {
	own                *pflag.FlagSet
	directory, account string
	sources            server.Sources
	stock, unsafe      bool
	memory             bytesize.Size
	placement          placementFlags
	// An experiment has found its program already, and its dry run may be for another machine.
	program *installed.Program
	root    kernel.Root
}

func setFlag(flags *pflag.FlagSet, settings *[]string) {
	flags.StringArrayVar(settings, "set", nil, "a server's setting, as `KEY=VALUE`; repeatable")
}

func (f *setupFlags) register(flags *pflag.FlagSet) {
	f.own = newFlags()
	binDirFlag(f.own, &f.directory)
	f.own.StringVar(&f.sources.File, "config", "", "take the settings from `FILE`, in place of the suggested ones")
	setFlag(f.own, &f.sources.Set)
	f.own.BoolVar(&f.stock, "stock", false, "leave the vendor's defaults, in place of the suggested settings")
	f.own.BoolVar(&f.unsafe, "unsafe", false, "suggest settings that give up durability")
	memoryFlag(f.own, &f.memory, "suggest settings for this `SIZE` of memory (default all)")
	f.own.StringVar(&f.account, "user", "", "the system's `USER` to run as, when root starts it (default nobody)")
	f.placement.register(f.own)
	flags.AddFlagSet(f.own)
}

// request finds the program and composes the settings of a server whose log will be in a directory.
func (a *app) request(ctx context.Context, f *setupFlags, engine db.Scheme, inputs suggest.Inputs, directory string) (request server.Request, err error) {
	if err := needLinux("a temporary server", "name a running database with --db, in place of --engine"); err != nil {
		return request, err
	}
	// An observer's sizes are no suggestions: it gets them whatever else it has.
	observer := engine == db.OceanBase
	suggests := !f.stock && f.sources.File == "" && !observer
	if observer && f.unsafe {
		return request, usage.Mark(errors.New("--unsafe: OceanBase has no setting that gives up durability"))
	} else if !suggests && !observer && (f.unsafe || f.memory > 0) {
		return request, usage.Mark(errors.New("--unsafe and --memory shape the suggested settings, which --stock and --config leave out; use --set"))
	}
	request.Account = f.account
	if request.Placement, err = f.placement.over(server.Placement{}); err != nil {
		return request, err
	}
	if f.program != nil {
		request.Program = *f.program
	} else if request.Program, err = findProgram(ctx, engine, f.directory); err != nil {
		return request, err
	}
	inputs.Engine, inputs.Version, inputs.Memory, inputs.Unsafe = engine, request.Program.Version, cmp.Or(f.memory, inputs.Memory), f.unsafe
	sources := f.sources
	if request.Load = inputs; suggests {
		sources.Suggested = suggest.For(request.Placement.ResourcesOn(cmp.Or(f.root, kernel.Live), inputs, directory))
	}
	request.Settings, err = a.compose(ctx, request.Program, sources)
	return request, err
}

// findProgram takes a wrong --bin-dir for bad usage, and a missing package for a failure.
func findProgram(ctx context.Context, engine db.Scheme, directory string) (installed.Program, error) {
	program, err := installed.Find(ctx, engine, directory, installed.Version{})
	return program, markIf(directory != "" || !slices.Contains(server.Engines(), engine), err)
}

func (a *app) compose(ctx context.Context, program installed.Program, sources server.Sources) (server.Settings, error) {
	settings, findings, err := server.Compose(ctx, program, sources)
	if err == nil {
		a.printFindings(findings)
	}
	return settings, err
}

func (a *app) printFindings(findings conffile.Findings) {
	for _, finding := range findings {
		a.console.Printf("%s", report.Plain(finding.String()))
	}
}
