package cli

import (
	"cmp"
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
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

type loadFlags struct {
	replace     bool
	workers     int
	layout      engine.Layout
	tablespaces []string
	time        string
	seed        uint64
}

func (f *loadFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.replace, "replace", false, "drop the workload's tables first")
	flags.IntVar(&f.workers, "workers", defaultWorkers(), "connections that load at once")
	flags.BoolVar(&f.layout.ForeignKeys, "foreign-keys", false, "add foreign keys")
	flags.IntVar(&f.layout.FillFactor, "fill-factor", 0, "fill table pages to this `percent`")
	flags.IntVar(&f.layout.Partitions, "partitions", 0, "hash partitions by warehouse, or by id")
	flags.StringSliceVar(&f.tablespaces, "tablespace", nil, "`[TABLE=]NAME` of a tablespace, for one table or all; repeatable")
	flags.StringVar(&f.layout.TableOptions, "table-options", "", "`SQL` to end each CREATE TABLE with")
	flags.Uint64Var(&f.seed, "load-seed", 0, "the seed of the rows, if it is not to be --seed")
	flags.StringVar(&f.time, "load-time", "", "the `TIME` that loaded rows get, in RFC 3339 (default now)")
}

func (f *loadFlags) resolve(p *problems, flags *pflag.FlagSet, work *workloadFlags, j *job) {
	within(p, flags, "workers", f.workers, 1, maxWorkers)
	within(p, flags, "fill-factor", f.layout.FillFactor, 10, 100)
	within(p, flags, "partitions", f.layout.Partitions, 1, 8192)
	request := &j.load
	*request = workload.Request{
		Spec:    workload.Spec{Seed: 1, Time: time.Now().UTC().Truncate(time.Second), Layout: f.layout},
		Given:   workload.Given{Size: work.size, Seed: flags.Changed("seed"), Time: f.time != ""},
		Replace: f.replace, Workers: f.workers,
	}
	if w, ok := j.workload.(*sysbench.Workload); ok {
		usual := workload.Size{Tables: 1, TableSize: sysbench.DefaultTableSize}
		if w.Name() == string(sysbench.BulkInsert) { // a table for each terminal, which a load alone knows as --threads
			if usual.Tables = cmp.Or(j.run.Terminals, defaultsFor(j.engine).terminals); j.run.Terminals == 0 && flags.Changed("workers") {
				usual.Tables = f.workers
			}
		}
		request.Spec.Size = work.size.Or(usual)
		w.Shape(request)
	} else {
		request.Spec.Size = work.size.Or(workload.Size{Tables: 1, Warehouses: defaultsFor(j.engine).warehouses})
	}
	if flags.Changed("load-seed") {
		request.Spec.Seed, request.Given.Seed = f.seed, true
	} else if request.Given.Seed {
		request.Spec.Seed = work.seed
	}
	if request.Given.Time {
		at, err := time.Parse(time.RFC3339, f.time)
		if err != nil || at.UTC().Year() < 1971 || at.UTC().Year() > 9999 {
			p.addf("--load-time %q: give a time after 1970, as in 2026-01-31T12:00:00Z", f.time)
		}
		request.Spec.Time = at.UTC().Truncate(time.Second)
	}
	if len(f.tablespaces) > maxTablespaces {
		p.addf("--tablespace has %d entries, and the limit is %d", len(f.tablespaces), maxTablespaces)
	}
	if errors.Join(*p...) != nil { // and so there may be absurdly many tables
		p.add(checkEngineHasLayout(j))
		return
	}
	request.Spec.Layout.Tablespaces = map[string]string{}
	if len(f.tablespaces) > 0 && workload.CheckSize(j.workload, request.Spec) == nil {
		request.Spec.Layout.Tablespaces = tablespaces(p, f.tablespaces, workload.AllTables(j.workload, request.Spec))
	}
	p.add(j.locateTablespaces())
	request.Given.Layout = request.Spec.Layout.Flags() != ""
	p.add(checkLayout(j))
}

// maxTablespaces bounds the entries of --tablespace, each of which is compared with every table.
const maxTablespaces = 200

// checkLayout finds out whether the load is within the limits, and the engine has its layout.
func checkLayout(j *job) error {
	return errors.Join(workload.CheckSize(j.workload, j.load.Spec), checkEngineHasLayout(j))
}

func checkEngineHasLayout(j *job) error {
	_, err := j.engine.Schema.Plan(nil, j.load.Spec.Layout)
	return err
}

// tablespaces reads entries of the form NAME or TABLE=NAME, where a table may go without its prefix,
// and then stands for that of each set.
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
		meant := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, short, _ := strings.Cut(name, "_")
			return table == "" || (name != table && short != table)
		})
		switch {
		case len(meant) == 0:
			p.addf("--tablespace %q: the tables are %s", entry, strings.Join(names[1:min(len(names), 11)], ", "))
		case space == "" || strings.ContainsRune(space, 0):
			p.addf("--tablespace %q: name a tablespace", entry)
		case spaces[meant[0]] != "":
			p.addf("--tablespace %q: %s is already to go to %q", entry, meant[0], spaces[meant[0]])
		default:
			for _, name := range meant {
				spaces[name] = space
			}
		}
	}
	return spaces
}

const resumeAdvice = "What was stored is kept. Run the command again, without --replace, to resume."

// fill makes a load, and shows its progress.
func (a *app) fill(ctx context.Context, database *engine.Database, j *job) (workload.Loaded, error) {
	request := j.load
	if err := measure.CheckDiskSpace(database, j.server, request.Spec.Size); err != nil {
		return workload.Loaded{}, err
	}
	request.Progress = &workload.Progress{}
	stop := a.console.WatchLoad(request.Progress)
	loaded, err := workload.Load(ctx, database, j.workload, request)
	stop()
	for _, note := range loaded.Notes {
		a.console.Printf("note: %s", note)
	}
	begun := request.Progress.TotalRows.Load() > 0 || errors.Is(err, workload.ErrStalled)
	if err != nil && begun && !a.temporary {
		a.advice = resumeAdvice
	}
	return loaded, err
}

func describeLoad(loaded workload.Loaded) string {
	verb, row := "Loaded", "row"
	pending := ""
	if loaded.Resumed {
		verb, row = "Resumed and finished the load of", "more row"
	}
	if loaded.Pending != "" {
		verb, pending = "Stored this shard's part of", "\nThe load is not whole yet: "+loaded.Pending+"."
	}
	return fmt.Sprintf("%s %s: %s in %.1f s, with %s.%s", verb, loaded.Spec.Size,
		report.Count(loaded.Rows, row), loaded.Elapsed.Seconds(), report.Count(loaded.Workers, "worker"), pending)
}
