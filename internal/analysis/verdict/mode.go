package verdict

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// lighterMode returns the mode that would take fewer round trips than the run's, or "" if there is none.
func lighterMode(r *result.Result) db.Mode {
	mode := db.Mode(r.Settings.Mode)
	switch {
	case r.Settings.Bridged: // A JDBC driver takes one statement at a time.
		return ""
	case mode == db.Serial && r.Client.RoundTrips > 1:
		return db.Pipelined
	case mode == db.Pipelined && r.Client.ProceduresAvailable:
		return db.Procedures
	default:
		return ""
	}
}
