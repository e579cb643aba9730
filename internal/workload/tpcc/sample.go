package tpcc

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The large tables are not counted. In some districts, spread over the warehouses in use, a few rows of each table
// are looked up by their keys. Every set gets one district at least.
const (
	sampledDistricts = 100
	idsPerTable      = 5
)

// sampleRows returns a row that the tables lack, or nil.
func (d *data) sampleRows(ctx context.Context, database *engine.Database, conn db.Conn) (*missingRowError, error) {
	for set := 1; set <= d.options.Tables; set++ {
		missing, err := d.sampleSet(ctx, conn, set)
		switch {
		case database.Classify(err) == engine.Forbidden: // Then no run can begin, and its error lists all the rights.
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("look for the tables' rows: %w", err)
		case missing != nil:
			missing.table = inSet(set, missing.table)
			return missing, nil
		}
		if err := d.sampleHistory(ctx, database, conn, set); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (d *data) sampleSet(ctx context.Context, conn db.Conn, set int) (*missingRowError, error) {
	districts := d.options.Warehouses * districtsPerWarehouse
	samples := min(max(sampledDistricts/d.options.Tables, 1), districts)
	random := workload.NewRandom(1, "sample", set)

	for i := range samples {
		index := random.Between(i*districts/samples, (i+1)*districts/samples-1)
		if i == samples-1 { // A load that was cut short lacks the last district.
			index = districts - 1
		}
		key := districtKey{
			set:       set,
			warehouse: index/districtsPerWarehouse + 1,
			district:  index%districtsPerWarehouse + 1,
		}
		missing, err := d.sampleDistrict(ctx, conn, random, key)
		if missing != nil || err != nil {
			return missing, err
		}
	}
	return nil, nil
}

// lookup looks for rows of one table, by the last column of their key.
type lookup struct {
	from string
	// filter is the conditions on the other columns of the key, each followed by AND.
	filter  string
	column  string
	ids     []int
	missing func(id int) *missingRowError
}

// sql returns a query for the ids that exist, each after a tag.
func (l lookup) sql(tag int) string {
	ids := make([]string, len(l.ids))
	for i, id := range l.ids {
		ids[i] = strconv.Itoa(id)
	}
	return fmt.Sprintf("SELECT %d, %s FROM %s WHERE %s%s IN (%s)",
		tag, l.column, l.from, l.filter, l.column, strings.Join(ids, ", "))
}

// spreadIDs draws an id from each of a few equal stretches up to the last.
func spreadIDs(random *workload.Random, last int) []int {
	ids := make([]int, idsPerTable)
	for i := range ids {
		ids[i] = random.Between(i*last/idsPerTable+1, (i+1)*last/idsPerTable)
	}
	return ids
}

func (d *data) drawLookups(random *workload.Random, warehouse, district int) []lookup {
	itemIDs := append(spreadIDs(random, items), items)
	orderIDs := spreadIDs(random, ordersPerDistrict)
	customerIDs := spreadIDs(random, customersPerDistrict)
	byKey := d.dialect.ByPrimaryKey
	inDistrict := func(prefix string) string {
		return fmt.Sprintf("%sw_id = %d AND %sd_id = %d AND ", prefix, warehouse, prefix, district)
	}

	return []lookup{
		{from: "bmsql_item", column: "i_id", ids: itemIDs, missing: missingItem},
		{
			from:    "bmsql_stock" + byKey,
			filter:  fmt.Sprintf("s_w_id = %d AND ", warehouse),
			column:  "s_i_id",
			ids:     itemIDs,
			missing: func(id int) *missingRowError { return missingStock(warehouse, id) },
		},
		{
			from:    "bmsql_customer" + byKey,
			filter:  inDistrict("c_"),
			column:  "c_id",
			ids:     customerIDs,
			missing: func(id int) *missingRowError { return missingCustomer(warehouse, district, int64(id)) },
		},
		{
			from:   "bmsql_oorder" + byKey,
			filter: inDistrict("o_"),
			column: "o_id",
			ids:    orderIDs,
			missing: func(id int) *missingRowError {
				return missingInDistrict("bmsql_oorder", warehouse, district, "order", int64(id))
			},
		},
		{
			from:    "bmsql_order_line" + byKey,
			filter:  inDistrict("ol_") + "ol_number = 1 AND ",
			column:  "ol_o_id",
			ids:     orderIDs,
			missing: func(id int) *missingRowError { return missingLines(warehouse, district, int64(id)) },
		},
	}
}

// Deliveries may rightly have emptied a district's queue. But if its last order is still undelivered, that order has
// to be in the queue. unqueuedQuery finds it if it is not.
const (
	unqueuedTag   = "-1"
	unqueuedQuery = "SELECT " + unqueuedTag + ", o_id FROM bmsql_oorder%[1]s" +
		" WHERE o_w_id = %[2]d AND o_d_id = %[3]d AND o_carrier_id IS NULL" +
		" AND o_id = (SELECT MAX(o_id) FROM bmsql_oorder%[1]s WHERE o_w_id = %[2]d AND o_d_id = %[3]d)" +
		" AND NOT EXISTS (SELECT 1 FROM bmsql_new_order WHERE no_w_id = %[2]d AND no_d_id = %[3]d AND no_o_id = o_id)"
)

// sampleDistrict makes one query, which sees one snapshot and so is right during another client's run too.
func (d *data) sampleDistrict(
	ctx context.Context, conn db.Conn, random *workload.Random, key districtKey,
) (*missingRowError, error) {
	lookups := d.drawLookups(random, key.warehouse, key.district)
	var queries []string
	for tag, l := range lookups {
		queries = append(queries, l.sql(tag))
	}
	queries = append(queries, fmt.Sprintf(unqueuedQuery, d.dialect.ByPrimaryKey, key.warehouse, key.district))
	rows, err := conn.Query(ctx, inSet(key.set, strings.Join(queries, " UNION ALL ")))
	if err != nil {
		return nil, err
	}

	for tag, l := range lookups {
		for _, id := range l.ids {
			want := db.Row{strconv.Itoa(tag), strconv.Itoa(id)}
			if !slices.ContainsFunc(rows, func(row db.Row) bool { return slices.Equal(row, want) }) {
				return l.missing(id), nil
			}
		}
	}
	for _, row := range rows {
		if row[0] == unqueuedTag {
			order, err := strconv.ParseInt(row[1], 10, 64)
			return missingInDistrict("bmsql_new_order", key.warehouse, key.district, "undelivered order", order), err
		}
	}
	return nil, nil
}

// sampleHistory only warns, since no transaction reads that table. For the same reason the user may lack the right.
func (d *data) sampleHistory(ctx context.Context, database *engine.Database, conn db.Conn, set int) error {
	table := inSet(set, "bmsql_history")
	hasRows, err := engine.Exists(ctx, conn, "SELECT 1 FROM "+table+d.dialect.LimitClause(1))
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
