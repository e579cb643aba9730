package tpcc

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// condition is one of clause 3.3.2, as a comparison of terms within each group of rows.
//
// Its query adds the terms up with UNION ALL and GROUP BY. Unlike a join, that also finds a row whose parent
// is missing, and leaves a planner with stale statistics no way to go wrong.
type condition struct {
	rule   string
	keys   []string // name the groups
	terms  []term
	broken string // is true of a group that breaks the rule; %[1]s is the first term, and so on
	money  bool
	// scansHistory marks a condition that reads the whole history, which has no index by warehouse.
	scansHistory bool
}

// term is an aggregate of one table. It counts as 0 for a group without rows.
type term struct {
	label, aggregate, from string
	keys                   []string // the first is the warehouse
}

func (d *data) conditions() []condition {
	const differ = "%[1]s <> %[2]s"
	on := func(from string, keys ...string) func(depth int, label, aggregate string) term {
		return func(depth int, label, aggregate string) term { return term{label, aggregate, from, keys[:depth]} }
	}
	warehouse := on("bmsql_warehouse", "w_id")
	district := on("bmsql_district", "d_w_id", "d_id")
	customer := on("bmsql_customer", "c_w_id", "c_d_id", "c_id")
	order := on("bmsql_oorder", "o_w_id", "o_d_id", "o_id")
	newOrder := on("bmsql_new_order", "no_w_id", "no_d_id", "no_o_id")
	line := on("bmsql_order_line", "ol_w_id", "ol_d_id", "ol_o_id")
	history := on("bmsql_history", "h_w_id", "h_d_id")
	payments := on("bmsql_history", "h_c_w_id", "h_c_d_id", "h_c_id")(3, "sum(h_amount)", "SUM(h_amount)")
	delivered := on("bmsql_oorder JOIN bmsql_order_line ON ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id AND ol_delivery_d IS NOT NULL",
		"o_w_id", "o_d_id", "o_c_id")(3, "delivered sum(ol_amount)", "SUM(ol_amount)")
	warehouses, districts := []string{"warehouse"}, []string{"warehouse", "district"}
	orders, customers := []string{"warehouse", "district", "order"}, []string{"warehouse", "district", "customer"}
	undelivered := order(3, "without o_carrier_id", "COUNT(*) - COUNT(o_carrier_id)")
	// BenchmarkSQL's loader starts c_delivery_cnt at 1.
	deliveries := customer(2, "deliveries", "SUM(c_delivery_cnt)")
	if !d.isOwn() {
		deliveries.aggregate += " - COUNT(*)"
	}
	return []condition{
		{rule: "w_ytd = sum(d_ytd)", keys: warehouses, money: true, broken: differ,
			terms: []term{warehouse(1, "w_ytd", "SUM(w_ytd)"), district(1, "sum(d_ytd)", "SUM(d_ytd)")}},
		{rule: "d_next_o_id - 1 = max(o_id) = max(no_o_id)", keys: districts, broken: differ + " OR (%[3]s <> 0 AND %[1]s <> %[3]s)",
			terms: []term{district(2, "d_next_o_id - 1", "MAX(d_next_o_id) - 1"), order(2, "max(o_id)", "MAX(o_id)"), newOrder(2, "max(no_o_id)", "MAX(no_o_id)")}},
		{rule: "a district's new orders have no gaps", keys: districts, broken: differ,
			terms: []term{newOrder(2, "max(no_o_id) - min(no_o_id) + 1", "MAX(no_o_id) - MIN(no_o_id) + 1"), newOrder(2, "new orders", "COUNT(*)")}},
		{rule: "sum(o_ol_cnt) = a district's order lines", keys: districts, broken: differ,
			terms: []term{order(2, "sum(o_ol_cnt)", "SUM(o_ol_cnt)"), line(2, "order lines", "COUNT(*)")}},
		{rule: "an order lacks a carrier exactly if it is a new order", keys: orders, broken: differ,
			terms: []term{undelivered, newOrder(3, "new orders", "COUNT(*)")}},
		{rule: "o_ol_cnt = an order's lines", keys: orders, broken: differ,
			terms: []term{order(3, "o_ol_cnt", "SUM(o_ol_cnt)"), line(3, "order lines", "COUNT(*)")}},
		{rule: "a line lacks a delivery date exactly if its order lacks a carrier", keys: orders,
			broken: "(%[1]s = 0 AND %[2]s > 0) OR (%[1]s > 0 AND %[3]s > 0)",
			terms: []term{undelivered, line(3, "lines without a date", "COUNT(*) - COUNT(ol_delivery_d)"),
				line(3, "lines with one", "COUNT(ol_delivery_d)")}},
		{rule: "w_ytd = sum(h_amount)", keys: warehouses, money: true, broken: differ, scansHistory: true,
			terms: []term{warehouse(1, "w_ytd", "SUM(w_ytd)"), history(1, "sum(h_amount)", "SUM(h_amount)")}},
		{rule: "d_ytd = sum(h_amount)", keys: districts, money: true, broken: differ, scansHistory: true,
			terms: []term{district(2, "d_ytd", "SUM(d_ytd)"), history(2, "sum(h_amount)", "SUM(h_amount)")}},
		{rule: "c_balance = delivered sum(ol_amount) - sum(h_amount)", keys: customers, money: true, scansHistory: true,
			broken: "%[1]s <> %[2]s - %[3]s", terms: []term{customer(3, "c_balance", "SUM(c_balance)"), delivered, payments}},
		// As the specification words it, without the deliveries, this holds only until the first Delivery.
		{rule: "orders - new orders = 2100 + deliveries", keys: districts, broken: "%[1]s - %[2]s <> " + strconv.Itoa(deliveredAtLoad) + " + %[3]s",
			terms: []term{order(2, "orders", "COUNT(*)"), newOrder(2, "new orders", "COUNT(*)"), deliveries}},
		{rule: "c_balance + c_ytd_payment = delivered sum(ol_amount)", keys: customers, money: true, broken: differ,
			terms: []term{customer(3, "c_balance + c_ytd_payment", "SUM(c_balance + c_ytd_payment)"), delivered}},
	}
}

// Conditions covers every loaded warehouse, whichever of them a run uses.
func (d *data) Conditions(depth workload.Depth) []workload.Condition {
	all := d.conditions()
	all = all[:map[workload.Depth]int{workload.Quick: 4, workload.Full: len(all)}[depth]]
	conditions := make([]workload.Condition, len(all))
	for i, c := range all {
		conditions[i] = workload.Condition{Number: i + 1, Rule: c.rule, Explain: func(row db.Row) string {
			place := c.explain(row[1:], d.dialect.ScaledIntegers)
			if d.options.Tables > 1 {
				place = "set " + row[0] + ", " + place
			}
			return place
		}}
		// A warehouse at a time keeps the groups in a server's memory.
		warehouses, step := d.description.Warehouses, 1
		if c.scansHistory {
			step = (warehouses + 15) / 16
		}
		for set := 1; set <= d.options.Tables; set++ {
			for first := 1; first <= warehouses; first += step {
				conditions[i].Queries = append(conditions[i].Queries, c.query(set, warehouseRange(first, first+step-1, warehouses)))
			}
		}
	}
	return conditions
}

// warehouseRange leaves the first and the last range open, so that no stray row escapes.
func warehouseRange(first, last, warehouses int) string {
	switch {
	case first == 1 && last >= warehouses:
		return "IS NOT NULL"
	case first == 1:
		return fmt.Sprint("<= ", last)
	case last >= warehouses:
		return fmt.Sprint(">= ", first)
	default:
		return fmt.Sprintf("BETWEEN %d AND %d", first, last)
	}
}

func (c condition) query(set int, warehouses string) string {
	var keys, sums, branches []string
	for i := range c.keys {
		keys = append(keys, fmt.Sprint("k", i))
	}
	broken := c.broken
	for i, t := range c.terms {
		sums = append(sums, fmt.Sprintf("SUM(t%d)", i))
		broken = strings.ReplaceAll(broken, fmt.Sprintf("%%[%d]s", i+1), sums[i])
		var columns []string
		for k, key := range t.keys {
			columns = append(columns, key+" AS "+keys[k])
		}
		for other := range c.terms {
			value := "0"
			if other == i {
				value = "COALESCE(" + t.aggregate + ", 0)"
			}
			columns = append(columns, fmt.Sprintf("%s AS t%d", value, other))
		}
		branches = append(branches, fmt.Sprintf("SELECT %s FROM %s WHERE %s %s GROUP BY %s",
			strings.Join(columns, ", "), t.from, t.keys[0], warehouses, strings.Join(t.keys, ", ")))
	}
	return fmt.Sprintf("SELECT %d, %s, %s FROM (%s) terms GROUP BY %[2]s HAVING %[5]s ORDER BY %[2]s",
		set, strings.Join(keys, ", "), strings.Join(sums, ", "), inSet(set, strings.Join(branches, " UNION ALL ")), broken)
}

func (c condition) explain(row db.Row, scaledIntegers bool) string {
	var place, values []string
	for i, key := range c.keys {
		place = append(place, key+" "+row[i])
	}
	for i, t := range c.terms {
		value := row[len(c.keys)+i]
		if cents, err := strconv.ParseInt(value, 10, 64); err == nil && c.money && scaledIntegers {
			value = db.Money(cents).String()
		}
		values = append(values, t.label+" = "+value)
	}
	return strings.Join(place, ", ") + ": " + strings.Join(values, ", ")
}
