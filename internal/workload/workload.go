// Package workload says what a workload has to provide, and loads, checks and drops the data of any.
package workload

import (
	"context"
	"iter"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Workload is a benchmark, with the user's options for it. Its data is one or more sets of tables that have
// nothing to do with each other, which users know as --tables.
type Workload interface {
	Name() string
	// Family is the same for all workloads whose tables have the same names.
	Family() string
	// Sets is how many sets the user asked for, or 0 for all that are loaded.
	Sets() int
	// Tables lists the tables of one set, parents first. Sets count from 1. The names do not depend on the Spec.
	// From the second set on, they have its number after their first letters.
	Tables(set int, spec Spec) []*db.Table
	// Chunks divides the rows of a load.
	Chunks(spec Spec) iter.Seq[Chunk]
	// CompletionRows is the rows that describe a load. They are stored last, so that no tool takes a partial load for whole,
	// and have no estimate.
	CompletionRows(spec Spec) []Chunk
	// Catalog is the statements of a run on data of the given size.
	Catalog(dialect engine.Dialect, isolation db.Isolation, loaded Size) *db.Catalog
	// Describe sets the settings that are the workload's own, for a run on data of the given size.
	Describe(settings *result.Settings, loaded Size)
	// Open reads what the first so many sets say of themselves, and compares it with the options.
	Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (Data, error)
}

// Lookalike is a Workload that another tool loads under other names.
type Lookalike interface {
	// Recognise says whose tables are among the names, or returns the empty string.
	Recognise(names map[string]bool) string
}

// Spec decides every row of a load, and how the rows are stored.
type Spec struct {
	Size   Size          `json:"size"`
	Seed   uint64        `json:"seed"`
	Time   time.Time     `json:"time"`
	Layout engine.Layout `json:"layout"`
	// Keys is the distribution of a column, for a workload that has such a one.
	Keys *result.Keys `json:"keys,omitempty"`
}

// Chunk is rows of one table that are stored in one transaction.
// They depend on nothing but the Spec, the table and the number.
type Chunk struct {
	Table  *db.Table
	Number int
	// Estimate is about how many rows there are.
	Estimate int64
	Rows     db.Rows
}

// Data is a workload's loaded tables.
type Data interface {
	Describe() result.Data
	Size() Size
	// CheckRows fails, with a usage error, if the tables were seen to lack rows that a run needs.
	CheckRows() error
	// NewMix refuses a plan that the data is not fit for.
	NewMix(plan Plan) (Mix, error)
	Conditions(depth Depth) []Condition
}

// Plan is what a script needs to know of its run.
type Plan struct {
	// Terminals is those of the whole run, of which this process has a Part. Script.Terminal counts only its own.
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
	// Types names the transaction types, and Counters the entries of Outcome.Counters.
	Types() []string
	Counters() []string
	Catalog() *db.Catalog
	// Terminal returns the terminal with the given number, counted from 0.
	Terminal(number int) Terminal
}

// Ledger is a Script whose New-Orders the database counts too.
type Ledger interface {
	// ReadLedger returns a number that each New-Order committed by this part of the run raises by one.
	ReadLedger(ctx context.Context, conn db.Conn) (int64, error)
	// FindLosses finds the acknowledged New-Orders that the database lacks, once all terminals have stopped.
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
	// Most is how many the next Execute may store, and Take tells it how many to.
	Most() int
	Take(count int)
}

// Outcome is a transaction that completed.
type Outcome struct {
	RolledBack bool // as the workload intended
	Counters   [7]uint16
}

// UsedSize is result.Result.UsedSize.
func UsedSize(r *result.Result) string { return r.UsedSize() }
