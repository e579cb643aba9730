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

// Workload is a benchmark, with the user's options for it.
type Workload interface {
	Name() string
	// Tables lists the tables, parents first.
	Tables() []*db.Table
	// Chunks divides the rows of a load.
	Chunks(spec Spec) iter.Seq[Chunk]
	// Seal is the rows that describe a load. They are stored last, so that no tool takes a partial load for whole,
	// and have no estimate.
	Seal(spec Spec) Chunk
	// Catalog is the statements that a run would prepare.
	Catalog(dialect engine.Dialect, isolation db.Isolation) *db.Catalog
	// Describe sets the settings that are the workload's own, for a run on data of the given size.
	Describe(settings *result.Settings, loaded Size)
	// Open reads what the tables say of themselves, and compares it with the options.
	Open(ctx context.Context, conn db.Conn, dialect engine.Dialect) (Data, error)
}

// Size is how much data there is.
type Size struct {
	Warehouses int `json:"warehouses,omitempty"`
}

// Spec decides every row of a load, and how the rows are stored.
type Spec struct {
	Size   Size          `json:"size"`
	Seed   uint64        `json:"seed"`
	Time   time.Time     `json:"time"`
	Layout engine.Layout `json:"layout"`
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
	Script(plan Plan) Script
	Conditions(depth Depth) []Condition
}

// Plan is what a script needs to know of its run.
type Plan struct {
	Terminals int
	Seed      uint64
	Isolation db.Isolation
	// Now gives the times that transactions store.
	Now func() time.Time
}

// Script is the transactions of one run.
type Script interface {
	// Types names the transaction types, and Counters the entries of Outcome.Counters.
	Types() []string
	Counters() []string
	Catalog() *db.Catalog
	// Terminal returns the terminal with the given number, counted from 0.
	Terminal(number int) Terminal
}

// Ledger is a Script whose New-Orders the database counts too.
type Ledger interface {
	// ReadLedger returns a number that each committed New-Order raises by one.
	ReadLedger(ctx context.Context, conn db.Conn) (int64, error)
}

// Terminal is one client. It is used by one goroutine at a time.
type Terminal interface {
	// Draw chooses the next transaction and its input, and returns the index of its type.
	Draw() int
	// Execute runs the transaction that was drawn. After a failure it can be called again, with the same input.
	Execute(session *db.Session) (Outcome, error)
}

// Outcome is a transaction that completed.
type Outcome struct {
	RolledBack bool // as the workload intended
	Counters   [7]uint8
}
