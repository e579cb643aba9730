// Package sysbench is sysbench's database workloads: the same tables, statements and options.
package sysbench

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Name is one of the workloads.
type Name string

// The workloads.
const (
	ReadOnly       Name = "oltp_read_only"
	ReadWrite      Name = "oltp_read_write"
	WriteOnly      Name = "oltp_write_only"
	PointSelect    Name = "oltp_point_select"
	UpdateIndex    Name = "oltp_update_index"
	UpdateNonIndex Name = "oltp_update_non_index"
	Insert         Name = "oltp_insert"
	Delete         Name = "oltp_delete"
	RandomPoints   Name = "select_random_points"
	RandomRanges   Name = "select_random_ranges"
	BulkInsert     Name = "bulk_insert"
)

// Names lists the workloads.
func Names() []Name {
	return []Name{
		ReadOnly, ReadWrite, WriteOnly, PointSelect, UpdateIndex, UpdateNonIndex, Insert, Delete,
		RandomPoints, RandomRanges, BulkInsert,
	}
}

// Known reports whether there is such a workload.
func (n Name) Known() bool { return slices.Contains(Names(), n) }

// isTransaction reports whether the workload's statements stand between BEGIN and COMMIT.
func (n Name) isTransaction() bool { return n == ReadOnly || n == ReadWrite || n == WriteOnly }

// readsByK reports whether the workload looks for values of k, and not for ids.
func (n Name) readsByK() bool { return n == RandomPoints || n == RandomRanges }

// Workload is one of sysbench's scripts with some options.
type Workload struct {
	name    Name
	options Options
}

var _ interface {
	workload.Loadable
	workload.Varied
} = (*Workload)(nil)

// New returns a workload.
func New(name Name, options Options) *Workload { return &Workload{name: name, options: options} }

// Name implements workload.Workload.
func (w *Workload) Name() string { return string(w.name) }

// Catalog implements workload.Workload.
func (w *Workload) Catalog(dialect engine.Dialect, _ db.Isolation, loaded workload.Size) *db.Catalog {
	return w.newMix(dialect, w.usedSize(loaded), workload.Plan{}).catalog
}

// Describe implements workload.Workload.
func (w *Workload) Describe(settings *result.Settings, loaded workload.Size) {
	size := w.usedSize(loaded)
	settings.TableSize = size.TableSize
	if w.name == BulkInsert {
		settings.Tables = settings.Terminals
		return
	}
	settings.Tables = size.Tables
	settings.Keys = new(w.options.Keys)
	settings.Script = w.options.usedBy(w.name)
}

// Family implements workload.Loadable.
func (w *Workload) Family() string { return "sbtest" }

// Sets implements workload.Loadable. A set is one table.
func (w *Workload) Sets() int { return w.options.Tables }

// PlanLoad implements workload.Loadable.
func (w *Workload) PlanLoad(request *workload.Request, defaults workload.LoadDefaults) {
	usual := workload.Size{Tables: 1, TableSize: workload.DefaultTableSize}
	if w.name == BulkInsert {
		usual.Tables = defaults.Terminals // Each terminal has a table of its own.
	}
	request.Given.Size = w.givenSize()
	request.Spec.Size = request.Given.Size.Or(usual)
	w.applyLayout(request)
}

// applyLayout applies the options that decide the tables and their rows to a load that has its size.
func (w *Workload) applyLayout(request *workload.Request) {
	spec := &request.Spec
	spec.Keys = new(w.options.Keys)
	spec.Layout.LooseKey = w.options.Secondary
	spec.Layout.NoIndexes = !w.options.CreateSecondary
	spec.Layout.NoSequence = !w.options.AutoInc

	// These workloads begin with empty tables, where their own ids cannot meet loaded ones.
	if w.name == BulkInsert || (w.name == Insert && !w.options.AutoInc) {
		spec.Size.TableSize = 0
		request.Given.Size.TableSize = 0
	}
}

func (w *Workload) givenSize() workload.Size {
	return workload.Size{Tables: w.options.Tables, TableSize: w.options.TableSize}
}

// usedSize returns how much of the loaded data a run works on.
func (w *Workload) usedSize(loaded workload.Size) workload.Size {
	size := w.givenSize().Or(loaded)
	switch w.name {
	case RandomPoints, RandomRanges:
		size.Tables = 1
	case BulkInsert:
		size.TableSize = 0
	case Insert:
		size.TableSize = cmp.Or(size.TableSize, workload.DefaultTableSize) // It only bounds k.
	default:
	}
	return size
}
