package sysbench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// operation is a kind of statement.
type operation uint8

const (
	selectPoint operation = iota
	selectRange
	sumRange
	orderRange
	distinctRange
	updateIndexed
	updateOther
	deleteRow
	reinsertRow // after a deleteRow of the same id
	insertRow
	selectPoints
	selectRanges
	insertBulk
	operationCount
)

// step is an operation that a transaction repeats on one table.
type step struct {
	operation operation
	count     int
}

// steps is a workload's transaction.
func (o *Options) steps(name Name) []step {
	reads := []step{{selectPoint, o.PointSelects}}
	if o.RangeSelects {
		reads = append(reads, step{selectRange, o.SimpleRanges}, step{sumRange, o.SumRanges},
			step{orderRange, o.OrderRanges}, step{distinctRange, o.DistinctRanges})
	}
	writes := []step{{updateIndexed, o.IndexUpdates}, {updateOther, o.NonIndexUpdates}, {reinsertRow, o.DeleteInserts}}
	return slices.DeleteFunc(map[Name][]step{
		ReadOnly: reads, ReadWrite: slices.Concat(reads, writes), WriteOnly: writes,
		PointSelect: {{selectPoint, 1}}, UpdateIndex: writes[:1], UpdateNonIndex: writes[1:2],
		Insert: {{insertRow, 1}}, Delete: {{deleteRow, 1}},
		RandomPoints: {{selectPoints, 1}}, RandomRanges: {{selectRanges, 1}}, BulkInsert: {{insertBulk, 1}},
	}[name], func(s step) bool { return s.count == 0 })
}

// script implements workload.Script.
type script struct {
	*Workload
	plan    workload.Plan
	dialect engine.Dialect
	size    workload.Size
	data    *data  // nil for a script that is only asked for its catalog
	firstID uint32 // from which oltp_insert counts, if the server does not

	steps   []step
	catalog *db.Catalog
	tables  [][operationCount]*db.Statement
}

func (w *Workload) newScript(dialect engine.Dialect, size workload.Size, plan workload.Plan) *script {
	// sysbench sends a plain BEGIN, also to a server that needs none, and also before reads.
	controls := dialect.Controls
	controls.BeginRead, controls.Autocommit = "BEGIN", !w.name.isTransaction() || bool(w.options.SkipTrx)
	if controls.Begin == "" || w.name == ReadOnly {
		controls.Begin = controls.BeginRead
	}
	s := &script{Workload: w, plan: plan, dialect: dialect, size: size, steps: w.options.steps(w.name), catalog: db.NewCatalog(controls)}
	s.firstID = uint32(plan.Start.UnixMicro()) // and not the seed, or a second run would insert the same ids
	s.tables = make([][operationCount]*db.Statement, size.Sets())
	for i := range s.tables {
		for _, step := range s.steps {
			if step.operation == reinsertRow {
				s.tables[i][deleteRow] = s.add(deleteRow, tableName(i+1))
			}
			s.tables[i][step.operation] = s.add(step.operation, tableName(i+1))
		}
	}
	return s
}

// add adds an operation's statement. Rows are fetched and dropped, as sysbench does.
func (s *script) add(op operation, table string) *db.Statement {
	c, o := s.catalog, &s.options
	inRange := " FROM " + table + " WHERE id BETWEEN ? AND ?"
	switch op {
	case selectPoint:
		return c.Read("select a row", "SELECT c FROM "+table+" WHERE id=?")
	case selectRange:
		return c.Read("select a range", "SELECT c"+inRange)
	case sumRange:
		return c.Read("sum a range", "SELECT SUM(k)"+inRange)
	case orderRange:
		return c.Read("order a range", "SELECT c"+inRange+" ORDER BY c")
	case distinctRange:
		return c.Read("select distinct values", "SELECT DISTINCT c"+inRange+" ORDER BY c")
	case updateIndexed:
		return c.Write("update k", "UPDATE "+table+" SET k=k+1 WHERE id=?")
	case updateOther:
		return c.Write("update c", "UPDATE "+table+" SET c=? WHERE id=?")
	case deleteRow:
		return c.Write("delete a row", "DELETE FROM "+table+" WHERE id=?")
	case reinsertRow:
		return c.Write("insert the row again", "INSERT INTO "+table+" (id, k, c, pad) VALUES (?, ?, ?, ?)")
	case insertRow:
		statement := c.Write("insert a row", s.insertSQL(table))
		statement.AsText = true
		return statement
	case selectPoints:
		return c.Read("select by k", "SELECT id, k, c, pad FROM "+table+" WHERE k IN ("+db.Repeat("?", ", ", o.RandomPoints)+")")
	case selectRanges:
		return c.Read("count by k",
			"SELECT count(k) FROM "+table+" WHERE "+db.Repeat("k BETWEEN ? AND ?", " OR ", o.NumberOfRanges), db.KindInt)
	default:
		return c.WriteHead("insert rows", "INSERT INTO "+table+" VALUES")
	}
}

func (s *script) insertSQL(table string) string {
	id := "?"
	if s.options.AutoInc {
		id = strings.ReplaceAll(s.dialect.NewID, "%s", table)
	}
	if id == "" {
		return "INSERT INTO " + table + " (k, c, pad) VALUES (?, ?, ?)"
	}
	return fmt.Sprintf("INSERT INTO %s (id, k, c, pad) VALUES (%s, ?, ?, ?)", table, id)
}

func (s *script) Types() []string {
	return []string{strings.TrimPrefix(string(s.name), "oltp_")}
}

func (s *script) Counters() []string   { return counterNames }
func (s *script) Catalog() *db.Catalog { return s.catalog }

func (s *script) Terminal(number int) workload.Terminal {
	before, _ := s.plan.Part.Of(s.plan.Terminals)
	if number += before; s.name == BulkInsert {
		return &bulkTerminal{statement: s.tables[number][insertBulk], last: s.data.lastIDs[number]}
	}
	t := &terminal{script: s, Random: workload.NewRandom(s.plan.Seed, "terminal", number), inserted: uint32(number)}
	low, high := 1, s.size.TableSize
	if s.name.readsByK() { // each terminal has a part of its own
		low, high = number*high/s.plan.Terminals, (number+1)*high/s.plan.Terminals
	}
	t.drawKey = newKeys(t.Random, s.options.Keys, low, high)
	return t
}
