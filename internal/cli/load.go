package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/usage"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const maxWarehouses = 1_000_000

// dataFlags are shared by a load and a run.
type dataFlags struct {
	warehouses int
	seed       uint64
}

func (f *dataFlags) register(command *cobra.Command, warehousesHelp, seedHelp string) {
	command.Flags().IntVar(&f.warehouses, "warehouses", 0, warehousesHelp)
	command.Flags().Uint64Var(&f.seed, "seed", 0, seedHelp)
}

func (f *dataFlags) check(p *problems, flags *pflag.FlagSet) {
	within(p, flags, "warehouses", f.warehouses, 1, maxWarehouses)
}

type loadFlags struct {
	replace     bool
	workers     int
	layout      engine.Layout
	tablespaces []string
	time        string
}

func (f *loadFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.replace, "replace", false, "drop the workload's tables first")
	workersFlag(command, &f.workers, "connections that load at once")
	flags.BoolVar(&f.layout.ForeignKeys, "foreign-keys", false, "add foreign keys")
	flags.IntVar(&f.layout.FillFactor, "fill-factor", 0, "fill table pages to this `percent`")
	flags.IntVar(&f.layout.Partitions, "partitions", 0, "hash partitions by warehouse")
	flags.StringSliceVar(&f.tablespaces, "tablespace", nil, "`[TABLE=]NAME` of a tablespace, for one table or all; repeatable")
	flags.StringVar(&f.layout.TableOptions, "table-options", "", "`SQL` to end each CREATE TABLE with")
	flags.StringVar(&f.time, "load-time", "", "the `TIME` that loaded rows get, in RFC 3339 (default now)")
}

func (f *loadFlags) resolve(p *problems, flags *pflag.FlagSet, data dataFlags, e *engine.Engine, w workload.Workload) workload.Request {
	within(p, flags, "workers", f.workers, 1, maxWorkers)
	within(p, flags, "fill-factor", f.layout.FillFactor, 10, 100)
	within(p, flags, "partitions", f.layout.Partitions, 1, 8192)
	request := workload.Request{
		Spec: workload.Spec{
			Size: workload.Size{Warehouses: defaultsFor(e).warehouses}, Seed: 1,
			Time: time.Now().UTC().Truncate(time.Second), Layout: f.layout,
		},
		Given:   workload.Given{Size: flags.Changed("warehouses"), Seed: flags.Changed("seed"), Time: f.time != ""},
		Replace: f.replace, Workers: f.workers,
	}
	if request.Given.Size {
		request.Spec.Size.Warehouses = data.warehouses
	}
	if request.Given.Seed {
		request.Spec.Seed = data.seed
	}
	if request.Given.Time {
		at, err := time.Parse(time.RFC3339, f.time)
		if err != nil || at.UTC().Year() < 1971 || at.UTC().Year() > 9999 {
			p.addf("--load-time %q: give a time after 1970, as in 2026-01-31T12:00:00Z", f.time)
		}
		request.Spec.Time = at.UTC().Truncate(time.Second)
	}
	request.Spec.Layout.Tablespaces = tablespaces(p, f.tablespaces, w.Tables())
	request.Given.Layout = request.Spec.Layout.Flags() != ""
	return request
}

// tablespaces reads entries of the form NAME or TABLE=NAME, where a table may go without its prefix.
func tablespaces(p *problems, entries []string, tables []*db.Table) map[string]string {
	spaces := map[string]string{}
	names := []string{engine.AllTables}
	for _, table := range tables {
		names = append(names, table.Name)
	}
	for _, entry := range entries {
		table, space, forOne := strings.Cut(entry, "=")
		if !forOne {
			table, space = engine.AllTables, entry
		}
		i := slices.IndexFunc(names, func(name string) bool {
			_, short, _ := strings.Cut(name, "_")
			return table != "" && (name == table || short == table)
		})
		switch {
		case i < 0:
			p.addf("--tablespace %q: the tables are %s", entry, strings.Join(names[1:], ", "))
		case space == "" || strings.ContainsRune(space, 0):
			p.addf("--tablespace %q: name a tablespace", entry)
		case spaces[names[i]] != "":
			p.addf("--tablespace %q: %s is already to go to %q", entry, names[i], spaces[names[i]])
		default:
			spaces[names[i]] = space
		}
	}
	return spaces
}

func (a *app) loadCommand() *cobra.Command {
	var target targetFlags
	var data dataFlags
	var load loadFlags
	command := a.workloadCommand(&cobra.Command{
		Use:   "load WORKLOAD",
		Short: "Create and fill a workload's tables, or resume a load",
		Example: "  dbdyno load tpcc --db postgres://bench@localhost/bench --warehouses 100\n" +
			"  dbdyno load tpcc --engine postgres --partitions 8 --fill-factor 80 --dry-run",
	}, &target, false)
	data.register(command, "warehouses to load (default 10, on SQLite 2)", "the seed of the rows (default 1)")
	load.register(command)
	aliases(command, map[string]string{"threads": "workers", "terminals": "workers"})
	command.RunE = func(command *cobra.Command, _ []string) error {
		var p problems
		w, chosen := plainWorkload(), target.resolve(&p, a.Env, false)
		data.check(&p, command.Flags())
		request := load.resolve(&p, command.Flags(), data, chosen.engine, w)
		plan := planLoad(&p, chosen.engine, w, request)
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		if target.dryRun {
			return output(a, plan, plan.text())
		}
		database, err := engine.Create(command.Context(), chosen.Target)
		if err != nil {
			return err
		}
		loaded, err := a.load(command.Context(), database, w, request)
		if err != nil {
			return err
		}
		return output(a, &loadDocument{w.Name(), database.Name, loaded.Spec.Size.Warehouses, loaded.Spec.Seed, loaded.Spec.Time,
			loaded.Resumed, loaded.Workers, loaded.Rows, loaded.Elapsed.Seconds()}, describeLoad(loaded)+"\n")
	}
	return command
}

type loadDocument struct {
	Workload   string    `json:"workload"`
	Engine     string    `json:"engine"`
	Warehouses int       `json:"warehouses"`
	Seed       uint64    `json:"seed"`
	LoadedAt   time.Time `json:"loaded_at"`
	Resumed    bool      `json:"resumed"`
	Workers    int       `json:"workers"`
	Rows       int64     `json:"rows"`
	Seconds    float64   `json:"seconds"`
}

func (a *app) load(ctx context.Context, database *engine.Database, w workload.Workload, request workload.Request) (workload.Loaded, error) {
	request.Progress = &workload.Progress{}
	stop := a.console.WatchLoad(request.Progress)
	loaded, err := workload.Load(ctx, database, w, request)
	stop()
	if err != nil && request.Progress.TotalRows.Load() > 0 && !a.temporary {
		a.advice = "What was stored is kept. Run the command again, without --replace, to resume."
	}
	return loaded, err
}

func describeLoad(loaded workload.Loaded) string {
	verb, row := "Loaded", "row"
	if loaded.Resumed {
		verb, row = "Resumed and finished the load of", "more row"
	}
	return fmt.Sprintf("%s %s: %s in %.1f s, with %s.", verb, report.Count(loaded.Spec.Size.Warehouses, "warehouse"),
		report.Count(loaded.Rows, row), loaded.Elapsed.Seconds(), report.Count(loaded.Workers, "worker"))
}
