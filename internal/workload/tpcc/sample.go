package tpcc

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The large tables are not counted. In so many districts, spread over the warehouses in use, a few rows of each table
// are looked up by their keys. Every set gets one district at least.
const sampledDistricts, idsPerTable = 100, 5

// CheckRows implements workload.Data.
func (d *data) CheckRows() error {
	if d.lacking != nil {
		return usage.Mark(fmt.Errorf("the tables lack rows: %w"+reload, d.lacking))
	}
	return nil
}

// sampleRows returns a row that the tables lack, or nil.
func (d *data) sampleRows(ctx context.Context, database *engine.Database, conn db.Conn) (*missingRowError, error) {
	districts := d.options.Warehouses * districtsPerWarehouse
	count := min(max(sampledDistricts/d.options.Tables, 1), districts)
	for set := 1; set <= d.options.Tables; set++ {
		r := workload.NewRandom(1, "sample", set)
		for i := range count {
			place := r.Between(i*districts/count, (i+1)*districts/count-1)
			if i == count-1 { // a load that was cut short lacks the last
				place = districts - 1
			}
			lacking, err := d.sampleDistrict(ctx, conn, r, set, place/districtsPerWarehouse+1, place%districtsPerWarehouse+1)
			switch {
			case database.Classify(err) == engine.Forbidden: // then no run can begin, and its error lists all the rights
				return nil, nil
			case err != nil:
				return nil, fmt.Errorf("look for the tables' rows: %w", err)
			case lacking != nil:
				lacking.table = inSet(set, lacking.table)
				return lacking, nil
			}
		}
		if err := d.sampleHistory(ctx, database, conn, set); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// probe looks for rows of one table, by the last column of their key.
type probe struct {
	from, where, column string
	ids                 []int
	missing             func(id int) *missingRowError
}

func (d *data) probes(r *workload.Random, warehouse, district int) []probe {
	spread := func(last int) []int {
		ids := make([]int, idsPerTable)
		for i := range ids {
			ids[i] = r.Between(i*last/idsPerTable+1, (i+1)*last/idsPerTable)
		}
		return ids
	}
	within := func(prefix string) string {
		return fmt.Sprintf("%sw_id = %d AND %[1]sd_id = %[3]d AND ", prefix, warehouse, district)
	}
	byKey, itemIDs, orders := d.dialect.ByPrimaryKey, append(spread(items), items), spread(ordersPerDistrict)
	return []probe{
		{"bmsql_item", "", "i_id", itemIDs, missingItem},
		{"bmsql_stock" + byKey, fmt.Sprintf("s_w_id = %d AND ", warehouse), "s_i_id", itemIDs,
			func(id int) *missingRowError { return missingStock(warehouse, id) }},
		{"bmsql_customer" + byKey, within("c_"), "c_id", spread(customersPerDistrict),
			func(id int) *missingRowError { return missingCustomer(warehouse, district, int64(id)) }},
		{"bmsql_oorder" + byKey, within("o_"), "o_id", orders,
			func(id int) *missingRowError {
				return inDistrict("bmsql_oorder", warehouse, district, "order", int64(id))
			}},
		{"bmsql_order_line" + byKey, within("ol_") + "ol_number = 1 AND ", "ol_o_id", orders,
			func(id int) *missingRowError { return missingLines(warehouse, district, int64(id)) }},
	}
}

// sampleDistrict makes one query, which sees one snapshot and so is right during another's run too.
func (d *data) sampleDistrict(ctx context.Context, conn db.Conn, r *workload.Random, set, warehouse, district int,
) (*missingRowError, error) {
	probes := d.probes(r, warehouse, district)
	var queries []string
	for i, p := range probes {
		list := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.ids), "[]"), " ", ", ")
		queries = append(queries, fmt.Sprintf("SELECT %d, %s FROM %s WHERE %s%[2]s IN (%[5]s)", i, p.column, p.from, p.where, list))
	}
	// Deliveries may rightly have emptied the queue. But if the last order is still undelivered, it has to be there.
	const unqueued = "SELECT -1, o_id FROM bmsql_oorder%s WHERE o_w_id = %d AND o_d_id = %d AND o_carrier_id IS NULL" +
		" AND o_id = (SELECT MAX(o_id) FROM bmsql_oorder%[1]s WHERE o_w_id = %[2]d AND o_d_id = %[3]d)" +
		" AND NOT EXISTS (SELECT 1 FROM bmsql_new_order WHERE no_w_id = %[2]d AND no_d_id = %[3]d AND no_o_id = o_id)"
	queries = append(queries, fmt.Sprintf(unqueued, d.dialect.ByPrimaryKey, warehouse, district))
	rows, err := conn.Query(ctx, inSet(set, strings.Join(queries, " UNION ALL ")))
	if err != nil {
		return nil, err
	}
	for i, p := range probes {
		for _, id := range p.ids {
			want := db.Row{strconv.Itoa(i), strconv.Itoa(id)}
			if !slices.ContainsFunc(rows, func(row db.Row) bool { return slices.Equal(row, want) }) {
				return p.missing(id), nil
			}
		}
	}
	for _, row := range rows {
		if row[0] == "-1" {
			order, err := strconv.ParseInt(row[1], 10, 64)
			return inDistrict("bmsql_new_order", warehouse, district, "undelivered order", order), err
		}
	}
	return nil, nil
}

// sampleHistory only warns, since no transaction reads that table. For the same reason the user may have no right to.
func (d *data) sampleHistory(ctx context.Context, database *engine.Database, conn db.Conn, set int) error {
	table := inSet(set, "bmsql_history")
	hasRows, err := engine.Exists(ctx, conn, "SELECT 1 FROM "+table+d.dialect.First(1))
	switch {
	case database.Classify(err) == engine.Forbidden:
	case err != nil:
		return fmt.Errorf("look for the rows of %s: %w", table, err)
	case !hasRows:
		d.description.Findings.Addf(result.TopicMissedRows, finding.Warning,
			"%s is empty, so the data is smaller than that of a load", table)
	}
	return nil
}
