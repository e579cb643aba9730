// Package tpcc is the workload derived from TPC-C. Clause numbers are those of revision 5.11.
package tpcc

import (
	"cmp"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Name is the workload's name.
const Name = "tpcc"

// The warehouses of a load for which the user gives no number.
const (
	defaultWarehouses         = 10
	defaultEmbeddedWarehouses = 2
)

// Home says how a transaction's home warehouse is chosen.
type Home string

// The ways to choose a home warehouse.
const (
	RandomHome Home = "random" // for each transaction
	FixedHome  Home = "fixed"  // for each terminal
)

// Options is the user's choices for a run.
type Options struct {
	// Tables and Warehouses are how many of the loaded sets to use, and how much of each; 0 means all.
	Tables, Warehouses int
	Home               Home
	Mix                Mix
	// Pacing is set for terminals that key and think. Their homes are fixed.
	Pacing *result.Pacing
	// Connections is the pool that paced terminals share, or 0 to fit it to their load.
	Connections int
	// Procedures has each transaction run as one call of a stored routine.
	Procedures bool
}

// Workload is TPC-C with some options.
type Workload struct{ options Options }

var _ interface {
	workload.Loadable
	workload.Varied
	workload.Lookalike
	workload.Divisible
	workload.Pacer
	workload.Procedural
} = (*Workload)(nil)

// New returns the workload.
func New(options Options) *Workload { return &Workload{options: options} }

// Name implements workload.Workload.
func (w *Workload) Name() string { return Name }

// Catalog implements workload.Workload.
func (w *Workload) Catalog(dialect engine.Dialect, isolation db.Isolation, loaded workload.Size) *db.Catalog {
	catalog, _ := w.options.prepareSets(dialect, isolation, cmp.Or(w.options.Tables, loaded.Sets()))
	return catalog
}

// Describe implements workload.Workload.
func (w *Workload) Describe(settings *result.Settings, loaded workload.Size) {
	settings.Tables = cmp.Or(w.options.Tables, loaded.Tables)
	settings.Warehouses = cmp.Or(w.options.Warehouses, loaded.Warehouses)
	settings.Home = string(w.options.Home)
	settings.Mix = w.options.Mix.Percentages()
	w.options.describePacing(settings)
}

// Family implements workload.Loadable.
func (w *Workload) Family() string { return Name }

// Sets implements workload.Loadable.
func (w *Workload) Sets() int { return w.options.Tables }

// Tables implements workload.Loadable.
func (w *Workload) Tables(set int, spec workload.Spec) []*db.Table {
	s := newSchema(set)
	s.history.LastID = int64(spec.Size.Warehouses) * districtsPerWarehouse * customersPerDistrict
	return s.tables()
}

// PlanLoad implements workload.Loadable.
func (w *Workload) PlanLoad(request *workload.Request, defaults workload.LoadDefaults) {
	usual := workload.Size{Tables: 1, Warehouses: defaultWarehouses}
	if defaults.Embedded {
		usual.Warehouses = defaultEmbeddedWarehouses
	}
	request.Given.Size = workload.Size{Tables: w.options.Tables, Warehouses: w.options.Warehouses}
	request.Spec.Size = request.Given.Size.Or(usual)
}

// CheckShards implements workload.Divisible.
func (w *Workload) CheckShards(size workload.Size, shards int) error {
	if size.Warehouses == 0 || size.Warehouses >= shards {
		return nil
	}
	return usage.Mark(spelling.Errorf("%d shards need a home warehouse each, and %d would be loaded; give more with %v",
		shards, size.Warehouses, WarehousesOption))
}

// Variants implements workload.Varied. Some versions and forks of BenchmarkSQL have no hist_id.
func (w *Workload) Variants(set int) []*db.Table {
	history := newSchema(set).history
	history.Columns = history.Columns[1:]
	return []*db.Table{history}
}

// Recognise implements workload.Lookalike.
func (w *Workload) Recognise(names map[string]bool) string {
	if names["warehouse1"] && names["new_orders1"] {
		return "the tables of sysbench-tpcc (warehouse1 and so on)," +
			" whose columns and rows are not those of the specification"
	}
	return ""
}
