// Package workload says what a workload provides, keeps the registry of workloads, and loads, checks and drops the
// data of any.
//
// A workload registers a Definition, which makes a Workload from the user's options. The Workload opens its Data in a
// database, the Data makes the Mix of one run, and the Mix makes the Terminals. All else is optional:
//
//	Workload: Loadable, Varied, Lookalike, Divisible, Pacer, Procedural
//	Mix:      Ledger, Paced, Rechecker
//	Terminal: Bulk
package workload

import (
	"context"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Workload is a benchmark, with the user's options for it.
type Workload interface {
	Name() string
	// Catalog returns the statements of a run on data of the given size.
	Catalog(dialect engine.Dialect, isolation db.Isolation, loaded Size) *db.Catalog
	// Describe sets the settings that are the workload's own, for a run on data of the given size.
	// Options without a key of their own go in Settings.Options.
	Describe(settings *result.Settings, loaded Size)
	// Open reads what the first so many sets of tables say of themselves, and compares it with the options.
	// A workload without tables gets 0 sets.
	Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (Data, error)
}

// Data is what a workload found in a database.
type Data interface {
	// NewMix refuses a plan that the data is not fit for.
	NewMix(plan Plan) (Mix, error)

	Describe() result.Data
	Size() Size
	// CheckRows fails, with a usage error, if the tables were seen to lack rows that a run needs.
	CheckRows() error
	// Conditions returns the consistency conditions, of which there may be none.
	Conditions(depth Depth) []Condition
}

// NoTables has all the methods of Data but NewMix, for a workload without tables to embed.
type NoTables struct{}

// Describe implements Data.
func (NoTables) Describe() result.Data { return result.Data{LoadedBy: result.LoadedByOther} }

// Size implements Data.
func (NoTables) Size() Size { return Size{} }

// CheckRows implements Data.
func (NoTables) CheckRows() error { return nil }

// Conditions implements Data.
func (NoTables) Conditions(Depth) []Condition { return nil }

// Plan is what a Mix needs to know of its run.
type Plan struct {
	// Terminals counts the terminals of the whole run, of which this process has a Part.
	Terminals int
	Part      result.Part
	// Start is the same for all parts of a run, and differs from run to run.
	Start     time.Time
	Seed      uint64
	Isolation db.Isolation
	Classify  func(error) engine.Class
	// Now gives the times that transactions store.
	Now func() time.Time
}

// Mix is the transactions of one run.
type Mix interface {
	// Types names the transaction types.
	Types() []string
	// Counters names the entries of Outcome.Counters.
	Counters() []string
	Catalog() *db.Catalog
	// Terminal returns one of this process's terminals, counted from 0.
	Terminal(number int) Terminal
}

// Ledger is a Mix whose commits the database counts too. It counts the transactions of the run's headline metric.
type Ledger interface {
	// ReadLedger returns a number that each such commit of this part of the run raises by one.
	ReadLedger(ctx context.Context, conn db.Conn) (int64, error)
	// FindLosses finds the acknowledged commits that the database lacks, once all terminals have stopped.
	FindLosses(ctx context.Context, conn db.Conn) (result.Losses, error)
}

// Terminal is one client. It is used by one goroutine at a time.
type Terminal interface {
	// Draw chooses the next transaction and its input, and returns the index of its type.
	Draw() int
	// Execute runs the transaction that was drawn. After a failure it can be called again, with the same input.
	Execute(session *db.Session) (Outcome, error)
}

// Bulk is a Terminal whose transactions are rows, many of which it stores at once.
type Bulk interface {
	// Most returns how many rows the next Execute can store.
	Most() int
	// Take sets how many rows the next Execute stores.
	Take(count int)
}

// Outcome describes a transaction that completed.
type Outcome struct {
	RolledBack bool // as the workload intended
	Counters   [7]uint16
}
