package result

import (
	"cmp"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Size is how much data a workload has: a number of sets of its tables, and the size of each set.
// Format 1 has keys of their own for the sizes of TPC-C and sysbench. Every other workload uses Scale.
type Size struct {
	Tables     int   `json:"tables,omitempty"` // sets
	Warehouses int   `json:"warehouses,omitempty"`
	TableSize  int   `json:"table_size,omitempty"` // rows
	Scale      Scale `json:"scale,omitzero"`
}

// Scale is the size of a set of tables in a unit of the workload's own.
type Scale struct {
	Count int `json:"count"`
	// Unit is a noun in the singular, such as "branch". Plural is needed unless an s makes it.
	Unit   string `json:"unit"`
	Plural string `json:"plural,omitempty"`
}

func (s Scale) String() string {
	return humanize.Comma(int64(s.Count)) + " " + english.PluralWord(s.Count, s.Unit, s.Plural)
}

// PlainLayout is the Data.Layout of tables that were loaded without any table option.
const PlainLayout = "e3b0c44298fc1c14"

// Sets returns the number of sets, which is 1 unless the size says more.
func (s Size) Sets() int { return max(s.Tables, 1) }

// Units returns the warehouses, rows or other units in all sets together. It orders the sizes of one workload.
func (s Size) Units() int { return s.Sets() * (s.Warehouses + s.TableSize + s.Scale.Count) }

// Or fills in what is zero from another size.
func (s Size) Or(other Size) Size {
	return Size{
		Tables:     cmp.Or(s.Tables, other.Tables),
		Warehouses: cmp.Or(s.Warehouses, other.Warehouses),
		TableSize:  cmp.Or(s.TableSize, other.TableSize),
		Scale:      cmp.Or(s.Scale, other.Scale),
	}
}

// Max returns the smallest size that holds both sizes.
func (s Size) Max(other Size) Size {
	s.Tables = max(s.Tables, other.Tables)
	s.Warehouses = max(s.Warehouses, other.Warehouses)
	s.TableSize = max(s.TableSize, other.TableSize)
	if other.Scale.Count > s.Scale.Count {
		s.Scale = other.Scale
	}
	return s
}

func (s Size) String() string {
	scale := s.Scale
	if s.Warehouses > 0 {
		scale = Scale{Count: s.Warehouses, Unit: "warehouse"}
	}

	switch {
	case s == Size{}:
		return "no tables"
	case scale.Count > 0 && s.Tables > 1:
		return counted(s.Tables, "set") + " of " + scale.String()
	case scale.Count > 0:
		return scale.String()
	case s.TableSize > 0:
		return counted(s.Sets(), "table") + " of " + counted(s.TableSize, "row")
	default:
		return counted(s.Sets(), "table")
	}
}

// Size returns how much data the run was set to work on.
func (s Settings) Size() Size {
	return Size{Tables: s.Tables, Warehouses: s.Warehouses, TableSize: s.TableSize, Scale: s.Scale}
}

// UsedSize says in words how much data a run worked on, and is empty if the run has no size.
// It gives no number of rows that the tables were not seen to have.
func (r *Result) UsedSize() string {
	size := r.Settings.Size()
	switch {
	case size == Size{}:
		return ""
	case r.Data.LoadedBy == "" || size.TableSize <= r.Data.TableSize:
		return size.String()
	default:
		return counted(size.Sets(), "table") + " with keys up to " + humanize.Comma(int64(size.TableSize))
	}
}

func counted(count int, noun string) string { return Scale{Count: count, Unit: noun}.String() }
