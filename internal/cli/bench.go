package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/usage"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (a *app) benchCommand() *cobra.Command {
	var target targetFlags
	var data dataFlags
	var run runFlags
	var load loadFlags
	command := a.workloadCommand(&cobra.Command{
		Use:   "bench [WORKLOAD]",
		Short: "Load if needed, run, check and report",
		Long:  "Load if needed, run, check and report. Without --db it runs TPC-C on SQLite, in a temporary file.",
		Example: "  dbdyno bench\n" +
			"  dbdyno bench --db postgres://bench@localhost/bench --warehouses 100 --terminals 64",
	}, &target, true)
	data.register(command, "warehouses (default those loaded, or else 10, on SQLite 2)", "the seed of rows and inputs (default 1, and a fresh one)")
	run.register(command, workload.Quick)
	load.register(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		var p problems
		ctx, chosen := command.Context(), target.resolve(&p, a.Env, true)
		data.check(&p, command.Flags())
		w, options := run.resolve(&p, command.Flags(), data, chosen.engine)
		request := load.resolve(&p, command.Flags(), data, chosen.engine, w)
		plan := planLoad(&p, chosen.engine, w, request)
		if err := errors.Join(p...); err != nil {
			return usage.Mark(err)
		}
		if target.dryRun {
			plan.Settings = planRun(chosen, w, options, request.Spec.Size)
			plan.Settings.ForeignKeys = request.Spec.Layout.ForeignKeys
			return output(a, plan, plan.text())
		}
		directory, err := run.claimDirectory(w, chosen.engine)
		if err != nil {
			return err
		}
		defer directory.Close()
		if !chosen.named {
			temporary, err := os.MkdirTemp("", "dbdyno-")
			if err != nil {
				return fmt.Errorf("make a temporary database: %w", err)
			}
			defer func() { _ = os.RemoveAll(temporary) }()
			chosen.Database, a.temporary = filepath.Join(temporary, w.Name()+".db"), true
		}
		database, err := engine.Create(ctx, chosen.Target)
		if err != nil {
			return err
		}
		if err := a.loadIfNeeded(ctx, database, w, request, options); err != nil {
			return err
		}
		return a.measure(ctx, database, w, options, directory, run.period)
	}
	return command
}

func (a *app) loadIfNeeded(ctx context.Context, database *engine.Database, w workload.Workload, request workload.Request, options measure.Options) error {
	if needed, err := workload.NeedsLoad(ctx, database, w, request); err != nil || !needed {
		return err
	}
	if _, err := measure.Preflight(ctx, database, w, options); err != nil {
		return err
	}
	a.console.Printf("Loading %s into %s", w.Name(), database.Target)
	loaded, err := a.load(ctx, database, w, request)
	if err == nil {
		a.console.Printf("%s", describeLoad(loaded))
	}
	return err
}
