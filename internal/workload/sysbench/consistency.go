package sysbench

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// idsPerQuery keeps a query short, and tells closely where rows are missing.
const idsPerQuery = 100_000

// Conditions implements workload.Data. That no row is missing is left to the full check, since a run
// samples the ids before it begins, and counts the rows that it does not find.
func (d *data) Conditions(depth workload.Depth) []workload.Condition {
	if d.name == BulkInsert {
		return []workload.Condition{d.kEqualsID()}
	}
	if depth == workload.Quick || !d.shouldHaveEveryID() {
		return []workload.Condition{d.rowsHaveForm()}
	}
	return []workload.Condition{d.rowsHaveForm(), d.noRowMissing()}
}

// shouldHaveEveryID reports whether the ids of the load are known, and the workload leaves them all.
func (d *data) shouldHaveEveryID() bool {
	mayHaveAddedRows := d.name == Insert && !d.label.exists()
	return d.name != Delete && d.rows > 0 && !d.scattered && !mayHaveAddedRows
}

func (d *data) kEqualsID() workload.Condition {
	return workload.Condition{
		Number:  1,
		Rule:    "k = id",
		Queries: d.selectFromEach("0", "k <> id"),
		Explain: func(row db.Row) string { return fmt.Sprintf("%s, id %s: k = %s", row[0], row[1], row[2]) },
	}
}

func (d *data) rowsHaveForm() workload.Condition {
	pattern := func(groups int) string { return "'" + db.Repeat(strings.Repeat("_", groupLength), "-", groups) + "'" }
	broken := "k < 0 OR RTRIM(c) NOT LIKE " + pattern(cGroups) + " OR RTRIM(pad) NOT LIKE " + pattern(padGroups)
	return workload.Condition{
		Number:  1,
		Rule:    "each row has sysbench's form",
		Queries: d.selectFromEach("RTRIM(c), RTRIM(pad)", broken),
		Explain: func(row db.Row) string {
			return fmt.Sprintf("%s, id %s: k = %s, c = %q, pad = %q", row[0], row[1], row[2], row[3], row[4])
		},
	}
}

// selectFromEach returns a query on each table, for its name, the id, k and further columns.
func (d *data) selectFromEach(columns, where string) []string {
	queries := make([]string, len(d.lastIDs))
	for i := range queries {
		table := tableName(i + 1)
		queries[i] = fmt.Sprintf("SELECT '%s', id, k, %s FROM %s WHERE %s", table, columns, table, where)
	}
	return queries
}

func (d *data) noRowMissing() workload.Condition {
	const query = "SELECT '%[1]s', %[2]d, %[3]d, %[4]d - COUNT(DISTINCT id) FROM %[1]s" +
		" WHERE id BETWEEN %[2]d AND %[3]d HAVING COUNT(DISTINCT id) < %[4]d"

	condition := workload.Condition{Number: 2, Rule: "each id of the load has a row", Explain: d.explainMissingRows}
	rows := d.usedSize(d.Size()).TableSize
	for i := range d.lastIDs {
		for first := 1; first <= rows; first += idsPerQuery {
			last := min(first+idsPerQuery-1, rows)
			condition.Queries = append(condition.Queries, fmt.Sprintf(query, tableName(i+1), first, last, last-first+1))
		}
	}
	return condition
}

func (d *data) explainMissingRows(row db.Row) string {
	table := row[0]
	text := fmt.Sprintf("%s, ids %s to %s: %s have no row", table, row[1], row[2], row[3])
	for _, sample := range d.incomplete {
		if gaps := sample.describeGaps(); sample.table == table && gaps != "" {
			return text + "; " + gaps
		}
	}
	return text
}
