package workload

import (
	"iter"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Loadable is a Workload that has tables, and can fill them. Its data is one or more sets of tables that have nothing
// to do with each other, which users know as --tables.
type Loadable interface {
	Workload
	// Family is the same for all workloads whose tables have the same names.
	Family() string
	// Sets returns how many sets the user asked for, or 0 for all that are loaded.
	Sets() int
	// Tables lists the tables of one set, parents first. Sets count from 1. The names do not depend on the Spec.
	// From the second set on, they have its number after their first letters. A workload with only one set may
	// ignore set, and then refuses option.Tables with RefuseOptions in its Definition.New.
	Tables(set int, spec Spec) []*db.Table
	// PlanLoad sets the size in a request, and whatever else the workload's options decide about its tables and rows.
	PlanLoad(request *Request, defaults LoadDefaults)
	// Chunks divides the rows of a load.
	Chunks(spec Spec) iter.Seq[Chunk]
	// CompletionRows returns the rows that describe a load. They are stored last, so that no tool takes a partial load
	// for a whole one, and have no estimate.
	CompletionRows(spec Spec) []Chunk
}

// Spec decides every row of a load, and how the rows are stored. An unfinished load keeps it in its journal.
type Spec struct {
	Size   Size          `json:"size"`
	Seed   uint64        `json:"seed"`
	Time   time.Time     `json:"time"`
	Layout engine.Layout `json:"layout"`
	// Keys is the distribution of a column, for a workload that draws one.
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

// LoadDefaults is what the default size of a load may depend on.
type LoadDefaults struct {
	// Embedded is true if the database runs inside dbdyno.
	Embedded bool
	// Terminals is how many will run on the data.
	Terminals int
}

// Varied is a Loadable whose tables have other columns if another tool, or another workload of its family, loaded them.
type Varied interface {
	// Variants returns those forms of the tables of one set.
	Variants(set int) []*db.Table
}

// Lookalike is a Loadable that another tool loads under other names.
type Lookalike interface {
	// Recognise says whose tables are among the names, or returns the empty string.
	Recognise(names map[string]bool) string
}

// Divisible is a Workload whose shards each need a part of the data.
type Divisible interface {
	// CheckShards refuses a number of shards that data of the given size is too small for.
	CheckShards(size Size, shards int) error
}

// HasTables reports whether a workload has anything to load or drop.
func HasTables(w Workload) bool {
	_, ok := w.(Loadable)
	return ok
}

// PlanLoad calls Loadable.PlanLoad, and does nothing for a workload without tables.
func PlanLoad(w Workload, request *Request, defaults LoadDefaults) {
	if loadable, ok := w.(Loadable); ok {
		loadable.PlanLoad(request, defaults)
	}
}

// CheckShards refuses, with a usage error, a load that would be too small for a run with that many shards.
func CheckShards(w Workload, size Size, shards int) error {
	if divisible, ok := w.(Divisible); ok {
		return divisible.CheckShards(size, shards)
	}
	return nil
}

// Sets returns how many sets of tables the user asked for, or 0 for all that are loaded.
func Sets(w Workload) int {
	if loadable, ok := w.(Loadable); ok {
		return loadable.Sets()
	}
	return 0
}

// TablesOfSet lists the tables of one set, counted from 1. A workload without tables has none.
func TablesOfSet(w Workload, set int, spec Spec) []*db.Table {
	if loadable, ok := w.(Loadable); ok {
		return loadable.Tables(set, spec)
	}
	return nil
}

// AllTables lists the tables of all sets of a load.
func AllTables(w Workload, spec Spec) []*db.Table {
	var tables []*db.Table
	for set := range spec.Size.Sets() {
		tables = append(tables, TablesOfSet(w, set+1, spec)...)
	}
	return tables
}

// tablesUpTo lists the tables of the first so many sets, where only their names and columns matter.
func tablesUpTo(w Workload, sets int) []*db.Table {
	return AllTables(w, Spec{Size: Size{Tables: sets}})
}

// FirstTable returns the name of a workload's first table, or "" if it has none.
// Two workloads run on the same tables if that name is the same.
func FirstTable(w Workload) string {
	tables := TablesOfSet(w, 1, Spec{})
	if len(tables) == 0 {
		return ""
	}
	return tables[0].Name
}
