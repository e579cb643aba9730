package cli

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/workload"
)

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
