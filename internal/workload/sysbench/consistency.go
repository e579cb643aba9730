package sysbench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// idsPerQuery keeps a query short, and tells closely where rows are missing.
const idsPerQuery = 100_000

// Conditions implements workload.Data. That no row is missing is left to the full check, since a run
// samples the ids before it begins, and counts the rows that it does not find.
func (d *data) Conditions(depth workload.Depth) []workload.Condition {
	pattern := func(groups int) string { return "'" + db.Repeat(strings.Repeat("_", groupLength), "-", groups) + "'" }
	form := workload.Condition{Number: 1, Rule: "each row has sysbench's form", Explain: func(row db.Row) string {
		return fmt.Sprintf("%s, id %s: k = %s, c = %q, pad = %q", row[0], row[1], row[2], row[3], row[4])
	}}
	columns, broken := "RTRIM(c), RTRIM(pad)", "k < 0 OR RTRIM(c) NOT LIKE "+pattern(cGroups)+" OR RTRIM(pad) NOT LIKE "+pattern(padGroups)
	if d.name == BulkInsert {
		form.Rule, columns, broken = "k = id", "0", "k <> id"
		form.Explain = func(row db.Row) string { return fmt.Sprintf("%s, id %s: k = %s", row[0], row[1], row[2]) }
	}
	for i := range d.lastIDs {
		form.Queries = append(form.Queries, fmt.Sprintf("SELECT '%s', id, k, %s FROM %[1]s WHERE %[3]s", tableName(i+1), columns, broken))
	}
	if depth == workload.Quick || d.name == Delete || d.name == BulkInsert || d.rows == 0 || d.scattered || (d.name == Insert && d.label.format == 0) {
		return []workload.Condition{form}
	}
	return []workload.Condition{form, d.noRowMissing()}
}

func (d *data) noRowMissing() workload.Condition {
	whole := workload.Condition{Number: 2, Rule: "each id of the load has a row", Explain: func(row db.Row) string {
		text := fmt.Sprintf("%s, ids %s to %s: %s have no row", row[0], row[1], row[2], row[3])
		i := slices.IndexFunc(d.lacking, func(s tableSample) bool { return s.table == row[0] })
		if i >= 0 && d.lacking[i].gaps() != "" {
			text += "; " + d.lacking[i].gaps()
		}
		return text
	}}
	size := d.used(d.Size()).TableSize
	for i := range d.lastIDs {
		for first := 1; first <= size; first += idsPerQuery {
			last := min(first+idsPerQuery-1, size)
			whole.Queries = append(whole.Queries, fmt.Sprintf("SELECT '%s', %d, %d, %d - COUNT(DISTINCT id) FROM %[1]s"+
				" WHERE id BETWEEN %[2]d AND %[3]d HAVING COUNT(DISTINCT id) < %[4]d", tableName(i+1), first, last, last-first+1))
		}
	}
	return whole
}
