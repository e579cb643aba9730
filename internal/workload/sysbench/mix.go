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

func repeat(op operation, count int) []step {
	if count == 0 {
		return nil
	}
	return []step{{operation: op, count: count}}
}

// steps returns a workload's transaction.
func (o *Options) steps(name Name) []step {
	switch name {
	case ReadOnly:
		return o.readSteps()
	case ReadWrite:
		return slices.Concat(o.readSteps(), o.writeSteps())
	case WriteOnly:
		return o.writeSteps()
	case PointSelect:
		return repeat(selectPoint, 1)
	case UpdateIndex:
		return repeat(updateIndexed, o.IndexUpdates)
	case UpdateNonIndex:
		return repeat(updateOther, o.NonIndexUpdates)
	case Insert:
		return repeat(insertRow, 1)
	case Delete:
		return repeat(deleteRow, 1)
	case RandomPoints:
		return repeat(selectPoints, 1)
	case RandomRanges:
		return repeat(selectRanges, 1)
	case BulkInsert:
		return repeat(insertBulk, 1)
	default:
		return nil
	}
}

func (o *Options) readSteps() []step {
	points := repeat(selectPoint, o.PointSelects)
	if !o.RangeSelects {
		return points
	}
	return slices.Concat(
		points,
		repeat(selectRange, o.SimpleRanges),
		repeat(sumRange, o.SumRanges),
		repeat(orderRange, o.OrderRanges),
		repeat(distinctRange, o.DistinctRanges),
	)
}

func (o *Options) writeSteps() []step {
	return slices.Concat(
		repeat(updateIndexed, o.IndexUpdates),
		repeat(updateOther, o.NonIndexUpdates),
		repeat(reinsertRow, o.DeleteInserts),
	)
}

// tableSQL is the statements on one table, by operation.
type tableSQL [operationCount]*db.Statement

// mix is what the terminals of one process share.
type mix struct {
	*Workload
	plan    workload.Plan
	dialect engine.Dialect
	size    workload.Size
	// data is nil for a mix that is only asked for its catalog.
	data *data
	// idSalt decides the ids of oltp_insert, if the server does not number the rows.
	idSalt uint32

	steps   []step
	catalog *db.Catalog
	tables  []tableSQL
}

var _ workload.Rechecker = (*mix)(nil)

func (w *Workload) newMix(dialect engine.Dialect, size workload.Size, plan workload.Plan) *mix {
	m := &mix{
		Workload: w,
		plan:     plan,
		dialect:  dialect,
		size:     size,
		idSalt:   uint32(plan.Start.UnixMicro()), // With the seed, a second run would insert the same ids.
		steps:    w.options.steps(w.name),
		catalog:  db.NewCatalog(w.controls(dialect)),
		tables:   make([]tableSQL, size.Sets()),
	}
	for i := range m.tables {
		table := tableName(i + 1)
		for _, step := range m.steps {
			if step.operation == reinsertRow {
				m.tables[i][deleteRow] = m.prepare(deleteRow, table)
			}
			m.tables[i][step.operation] = m.prepare(step.operation, table)
		}
	}
	return m
}

// controls follows sysbench, which sends a plain BEGIN, also to a server that needs none, and also before reads.
func (w *Workload) controls(dialect engine.Dialect) db.Controls {
	controls := dialect.Controls
	controls.Autocommit = !w.name.isTransaction() || w.options.SkipTrx
	controls.BeginRead = "BEGIN"
	if controls.Begin == "" || w.name == ReadOnly {
		controls.Begin = controls.BeginRead
	}
	return controls
}

// prepare adds an operation's statement to the catalog. Rows are fetched and dropped, as sysbench does.
func (m *mix) prepare(op operation, table string) *db.Statement {
	c := m.catalog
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
		statement := c.Write("insert a row", m.insertSQL(table))
		statement.AsText = true
		return statement
	case selectPoints:
		points := db.Repeat("?", ", ", m.options.RandomPoints)
		return c.Read("select by k", "SELECT id, k, c, pad FROM "+table+" WHERE k IN ("+points+")")
	case selectRanges:
		ranges := db.Repeat("k BETWEEN ? AND ?", " OR ", m.options.NumberOfRanges)
		return c.Read("count by k", "SELECT count(k) FROM "+table+" WHERE "+ranges, db.KindInt)
	default:
		return c.WriteHead("insert rows", "INSERT INTO "+table+" VALUES")
	}
}

func (m *mix) insertSQL(table string) string {
	id := "?"
	if m.options.AutoInc {
		id = strings.ReplaceAll(m.dialect.NewID, "%s", table)
	}
	if id == "" {
		return "INSERT INTO " + table + " (k, c, pad) VALUES (?, ?, ?)"
	}
	return fmt.Sprintf("INSERT INTO %s (id, k, c, pad) VALUES (%s, ?, ?, ?)", table, id)
}

func (m *mix) Types() []string      { return []string{strings.TrimPrefix(string(m.name), "oltp_")} }
func (m *mix) Counters() []string   { return counterNames }
func (m *mix) Catalog() *db.Catalog { return m.catalog }

func (m *mix) Terminal(numberInPart int) workload.Terminal {
	ofEarlierParts, _ := m.plan.Part.Of(m.plan.Terminals)
	number := ofEarlierParts + numberInPart
	if m.name == BulkInsert {
		return &bulkTerminal{statement: m.tables[number][insertBulk], lastID: m.data.lastIDs[number]}
	}

	low := 1
	high := m.size.TableSize
	if m.name.readsByK() { // Each terminal has its own part of the values.
		low = number * m.size.TableSize / m.plan.Terminals
		high = (number + 1) * m.size.TableSize / m.plan.Terminals
	}
	random := workload.NewRandom(m.plan.Seed, "terminal", number)
	return &terminal{
		Random:       random,
		mix:          m,
		drawKey:      newKeys(random, m.options.Keys, low, high),
		insertNumber: uint32(number),
	}
}
