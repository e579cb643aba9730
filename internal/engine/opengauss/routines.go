package opengauss

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
)

// routines implements engine.Routines.
type routines struct{ postgres.Routines }

// Create does without the copy of a function's source in dbe_pldeveloper.gs_source, if the server fails at making it.
// Some builds of 6.0 do for every function.
func (r routines) Create(ctx context.Context, conn db.Conn, routine *db.Routine, earlier []engine.StoredRoutine) error {
	const spiConnectionFailure = "SP001"
	err := r.Routines.Create(ctx, conn, routine, earlier)
	if !db.RefusedWith(err, spiConnectionFailure) {
		return err
	}
	uncopied := postgres.Routines{Settings: []string{"SET LOCAL behavior_compat_options = 'skip_insert_gs_source'"}}
	return uncopied.Create(ctx, conn, routine, earlier)
}
