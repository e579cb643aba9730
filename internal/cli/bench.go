package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (a *app) benchCommand() *cobra.Command {
	var setup setupFlags
	v := &verb{standsAlone: true, load: &loadFlags{}, run: &runFlags{}, clients: &clientFlags{}}
	command := a.workloadCommand(&cobra.Command{
		Use:   "bench [WORKLOAD]",
		Short: "Load if needed, run, check and report",
		Long:  "The default is TPC-C on SQLite, in a temporary file. --engine makes a temporary server, and takes the flags of `server create`.",
		Example: "  dbdyno bench\n" +
			"  dbdyno bench --engine postgres\n" +
			"  dbdyno bench --db postgres://bench@db1/bench --warehouses 100 --terminals 64\n" +
			"  dbdyno bench oltp_read_write --db mysql://bench@db1/bench --tables 4",
	}, v, func(command *cobra.Command, j *job) error {
		request, err := a.temporaryServer(command, &setup, j)
		if err != nil {
			return err
		}
		return a.bench(command.Context(), j, request)
	})
	v.run.register(command, workload.Quick)
	v.load.register(command)
	v.clients.register(command.Flags())
	setup.register(command.Flags())
	setup.placement.own.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return command
}

// bench makes a temporary server if there is a request for one.
func (a *app) bench(ctx context.Context, j *job, request *server.Request) (err error) {
	if j.clients != nil {
		return a.onClients(ctx, j)
	}
	if j.dryRun {
		plan := planLoad(j)
		plan.Settings = planRun(j, j.load.Spec.Size).Settings
		plan.Settings.ForeignKeys = j.load.Spec.Layout.ForeignKeys
		return output(a, plan, plan.text())
	}
	directory, end, err := a.prepareRun(ctx, j)
	if err != nil {
		return err
	}
	defer end()
	work := func() error {
		database, err := engine.Create(ctx, j.Target)
		if err != nil {
			return err
		}
		if err := a.loadIfNeeded(ctx, database, j); err != nil {
			return err
		}
		return a.measure(ctx, database, j, directory, nil)
	}
	if request != nil {
		a.console.Printf("Creating a temporary %s server", request.Program)
		if j.server, err = server.CreateTemporary(ctx, *request); err != nil {
			return err
		}
		defer func() { err = cmp.Or(j.server.Discard(ctx), err) }()
		if j.Target, err = j.server.Target(); err != nil {
			return err
		}
		a.temporary = true
	} else if !j.named {
		temporary, remove, err := scratch.Make("", "")
		if err != nil {
			return fmt.Errorf("make a temporary database: %w", err)
		}
		defer remove()
		j.Database, a.temporary = filepath.Join(temporary, j.workload.Name()+".db"), true
	}
	return a.withServer(ctx, j, work)
}

func (a *app) loadIfNeeded(ctx context.Context, database *engine.Database, j *job) error {
	if needed, err := workload.NeedsLoad(ctx, database, j.workload, j.load); err != nil || !needed {
		return err
	}
	if _, err := measure.Preflight(ctx, database, j.workload.Catalog(database.Dialect, j.run.Isolation, j.load.Spec.Size), j.run.Fitted(j.workload, j.load.Spec.Size)); err != nil {
		return err
	}
	a.console.Printf("Loading %s into %s", j.workload.Name(), database.Target)
	loaded, err := a.fill(ctx, database, j)
	if err == nil {
		a.console.Printf("%s", describeLoad(loaded))
	}
	return err
}
