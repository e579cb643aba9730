package tpcc

import (
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18()) }

var testNow = time.Date(2026, 6, 7, 8, 9, 10, 0, time.UTC)

// site is a loaded database, with a connection to look at it.
type site struct{ testbed.ConnectedDatabase }

func load(t *testing.T, database *engine.Database, w workload.Workload, layout engine.Layout) {
	t.Helper()
	request := workload.Request{Spec: testSpec, Workers: 2}
	request.Spec.Layout = layout
	if _, err := workload.Load(t.Context(), database, w, request); err != nil {
		t.Fatal(err)
	}
}

func newMiniatureSite(t *testing.T, bed testbed.Bed, layout engine.Layout) site {
	t.Helper()
	database := bed.NewDatabase(t)
	load(t, database, miniature{Workload: New(Options{})}, layout)
	return site{ConnectedDatabase: testbed.Connected(t, database)}
}

// newWholeSite returns a private copy of two whole warehouses.
func newWholeSite(t *testing.T, bed testbed.Bed) site {
	t.Helper()
	database := bed.NewLoaded(t, "tpcc-2", func(database *engine.Database) {
		load(t, database, New(Options{}), engine.Layout{})
	})
	return site{ConnectedDatabase: testbed.Connected(t, database)}
}

// in returns the site for use in a subtest.
func (s site) in(t *testing.T) site {
	s.T = t
	return s
}

// open takes the data even if it lacks rows, as a miniature does.
func (s site) open() workload.Data {
	s.T.Helper()
	opened, err := New(Options{Home: RandomHome, Mix: DefaultMix()}).Open(s.T.Context(), s.Database, s.Conn, 1)
	if err != nil {
		s.T.Fatal(err)
	}
	opened.(*data).missingRow = nil
	return opened
}

func (s site) newMix(mode db.Mode, plan workload.Plan) workload.Mix {
	s.T.Helper()
	plan.Terminals = 1
	plan.Isolation = db.ReadCommitted
	plan.Classify = s.Classify
	opened := s.open().(*data)
	opened.options.Procedures = mode == db.Procedures
	mix, err := opened.NewMix(plan)
	if err != nil {
		s.T.Fatal(err)
	}
	return mix
}

func (s site) connect(catalog *db.Catalog) db.Conn {
	s.T.Helper()
	testbed.Require(s.T, workload.ProvideRoutines(s.T.Context(), s.Database, s.Conn, catalog))
	conn := testbed.Connect(s.T, s.Database, engine.Session{Isolation: db.ReadCommitted})
	if err := conn.Prepare(s.T.Context(), catalog); err != nil {
		s.T.Fatal(err)
	}
	return conn
}

// readTable returns rows in the order of their keys. It leaves out the ids of the history, which a rollback uses up.
func (s site) readTable(table *db.Table, where string) string {
	s.T.Helper()
	columns := strings.TrimPrefix(table.ColumnList(), "hist_id, ")
	return s.Query("SELECT " + columns + " FROM " + table.Name + where + " ORDER BY " + strings.Join(table.Key, ", "))
}

// dump returns every row.
func (s site) dump() string {
	s.T.Helper()
	var text strings.Builder
	for _, table := range newSchema(1).tables() {
		text.WriteString(s.readTable(table, "") + "\n")
	}
	return text.String()
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// miniature has the real tables with few rows: 20 items, 5 customers a district, and no orders.
type miniature struct{ *Workload }

var miniatureRows = map[string]int{
	"bmsql_warehouse": 1,
	"bmsql_district":  10,
	"bmsql_item":      20,
	"bmsql_stock":     20,
	"bmsql_customer":  5,
}

func (m miniature) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	return func(yield func(workload.Chunk) bool) {
		for chunk := range m.Workload.Chunks(spec) {
			count := miniatureRows[chunk.Table.Name]
			if count == 0 {
				continue
			}
			chunk.Rows = firstRows(chunk.Rows, count)
			if chunk.Table.Name == "bmsql_customer" {
				chunk.Rows = inEveryDistrict(chunk.Rows)
			}
			if !yield(chunk) {
				return
			}
		}
	}
}

func firstRows(rows db.Rows, count int) db.Rows {
	return func(yield func([]db.Value) bool) {
		taken := 0
		for row := range rows {
			taken++
			if !yield(row) || taken == count {
				return
			}
		}
	}
}

// inEveryDistrict repeats each customer for all districts.
func inEveryDistrict(customers db.Rows) db.Rows {
	return func(yield func([]db.Value) bool) {
		for row := range customers {
			for district := 1; district <= districtsPerWarehouse; district++ {
				row[1] = db.Int(district)
				if !yield(row) {
					return
				}
			}
		}
	}
}
