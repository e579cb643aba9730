package result

import (
	"sync/atomic"
	"time"
)

// LoadProgress is how far a load has got. The loader writes it, and a display may read it while the load runs.
// It is never stored.
type LoadProgress struct {
	// Rows counts toward TotalRows, by the chunks' estimates. SkippedRows of them were stored by an earlier load.
	Rows, SkippedRows, TotalRows atomic.Int64
	// Chunks counts the chunks of rows that were committed.
	Chunks atomic.Int64
	// Storing is true while there are rows to store.
	Storing atomic.Bool
	// Steps counts the statements that build indexes and statistics. TotalSteps is 0 until the rows are in.
	Steps, TotalSteps atomic.Int64
	// Awaited is what the load is waiting for, if anything.
	Awaited atomic.Pointer[string]
	// StillSince is when the load last got further, if that is some seconds ago.
	StillSince atomic.Pointer[time.Time]
	// Dropped names the old tables and sequences, once they are gone.
	Dropped atomic.Pointer[[]string]
}
