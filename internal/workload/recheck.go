package workload

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Rechecker is a Mix whose statements may not notice that the tables have lost rows.
type Rechecker interface {
	// Recheck says what the tables lack after the run, or returns the empty string.
	Recheck(ctx context.Context, conn db.Conn) (string, error)
}

// Recheck finds out whether the tables still have the rows with which a run began.
func Recheck(ctx context.Context, database *engine.Database, mix Mix) finding.List {
	rechecker, ok := mix.(Rechecker)
	if !ok {
		return nil
	}

	shortfall, err := withWatchdog(ctx, database, nil, func(ctx context.Context) (shortfall string, err error) {
		err = withRetries(ctx, database, func(conn db.Conn) (err error) {
			shortfall, err = rechecker.Recheck(ctx, conn)
			return err
		})
		return shortfall, err
	})

	var findings finding.List
	switch {
	case err != nil:
		findings.Addf(result.TopicMissedRows, finding.Warning,
			"whether the tables kept their rows to the end of the run is not known: %v", err)
	case shortfall != "":
		findings.Addf(result.TopicMissedRows, finding.Error, "the tables lost rows during the run: %s", shortfall)
	}
	return findings
}
