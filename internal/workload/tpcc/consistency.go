package tpcc

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// quickConditions is how many of the conditions a quick check tests.
const quickConditions = 4

// grouping is how finely a condition groups rows. Its value is the number of key columns.
type grouping int

const (
	byWarehouse grouping = 1
	byDistrict  grouping = 2
	byID        grouping = 3 // of an order or a customer
)

// condition is one of clause 3.3.2, as a comparison of terms within each group of rows.
//
// Its query adds the terms up with UNION ALL and GROUP BY. Unlike a join, that also finds a row whose parent
// is missing, and leaves a planner with stale statistics no way to go wrong.
type condition struct {
	rule     string
	grouping grouping
	// idNoun says what the id is of, for a condition that groups byID.
	idNoun string
	terms  []term
	// foreignTerms, if set, take the place of terms for data that another tool loaded.
	foreignTerms []term
	// brokenIf is true of a group that breaks the rule. In it, $1 stands for the first term, and so on.
	brokenIf string
	isMoney  bool
	// scansHistory marks a condition that reads the whole history, which has no index by warehouse.
	scansHistory bool
}

// source is a table or a join, with its columns for the warehouse, the district and the id.
type source struct {
	from string
	keys []string
}

// term is an aggregate of one source. It counts as 0 for a group without rows.
type term struct {
	source
	label, aggregate string
}

func (s source) term(label, aggregate string) term {
	return term{source: s, label: label, aggregate: aggregate}
}

var (
	warehouseRows = source{from: "bmsql_warehouse", keys: []string{"w_id"}}
	districtRows  = source{from: "bmsql_district", keys: []string{"d_w_id", "d_id"}}
	customerRows  = source{from: "bmsql_customer", keys: []string{"c_w_id", "c_d_id", "c_id"}}
	orderRows     = source{from: "bmsql_oorder", keys: []string{"o_w_id", "o_d_id", "o_id"}}
	newOrderRows  = source{from: "bmsql_new_order", keys: []string{"no_w_id", "no_d_id", "no_o_id"}}
	lineRows      = source{from: "bmsql_order_line", keys: []string{"ol_w_id", "ol_d_id", "ol_o_id"}}

	historyByPayee    = source{from: "bmsql_history", keys: []string{"h_w_id", "h_d_id"}}
	historyByCustomer = source{from: "bmsql_history", keys: []string{"h_c_w_id", "h_c_d_id", "h_c_id"}}

	deliveredLinesByCustomer = source{
		from: "bmsql_oorder JOIN bmsql_order_line" +
			" ON ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id AND ol_delivery_d IS NOT NULL",
		keys: []string{"o_w_id", "o_d_id", "o_c_id"},
	}
)

// The terms that several conditions have.
var (
	warehouseYTD    = warehouseRows.term("w_ytd", "SUM(w_ytd)")
	received        = historyByPayee.term("sum(h_amount)", "SUM(h_amount)")
	orderCount      = orderRows.term("orders", "COUNT(*)")
	newOrderCount   = newOrderRows.term("new orders", "COUNT(*)")
	lineCount       = lineRows.term("order lines", "COUNT(*)")
	undelivered     = orderRows.term("without o_carrier_id", "COUNT(*) - COUNT(o_carrier_id)")
	deliveredAmount = deliveredLinesByCustomer.term("delivered sum(ol_amount)", "SUM(ol_amount)")
)

const termsDiffer = "$1 <> $2"

// allConditions is in the order of the clause.
var allConditions = []condition{
	{
		rule:     "w_ytd = sum(d_ytd)",
		grouping: byWarehouse,
		terms:    []term{warehouseYTD, districtRows.term("sum(d_ytd)", "SUM(d_ytd)")},
		brokenIf: termsDiffer,
		isMoney:  true,
	},
	{
		rule:     "d_next_o_id - 1 = max(o_id) = max(no_o_id)",
		grouping: byDistrict,
		terms: []term{
			districtRows.term("d_next_o_id - 1", "MAX(d_next_o_id) - 1"),
			orderRows.term("max(o_id)", "MAX(o_id)"),
			newOrderRows.term("max(no_o_id)", "MAX(no_o_id)"),
		},
		brokenIf: "$1 <> $2 OR ($3 <> 0 AND $1 <> $3)",
	},
	{
		rule:     "a district's new orders have no gaps",
		grouping: byDistrict,
		terms: []term{
			newOrderRows.term("max(no_o_id) - min(no_o_id) + 1", "MAX(no_o_id) - MIN(no_o_id) + 1"),
			newOrderCount,
		},
		brokenIf: termsDiffer,
	},
	{
		rule:     "sum(o_ol_cnt) = a district's order lines",
		grouping: byDistrict,
		terms:    []term{orderRows.term("sum(o_ol_cnt)", "SUM(o_ol_cnt)"), lineCount},
		brokenIf: termsDiffer,
	},
	{
		rule:     "an order lacks a carrier exactly if it is a new order",
		grouping: byID,
		idNoun:   "order",
		terms:    []term{undelivered, newOrderCount},
		brokenIf: termsDiffer,
	},
	{
		rule:     "o_ol_cnt = an order's lines",
		grouping: byID,
		idNoun:   "order",
		terms:    []term{orderRows.term("o_ol_cnt", "SUM(o_ol_cnt)"), lineCount},
		brokenIf: termsDiffer,
	},
	{
		rule:     "a line lacks a delivery date exactly if its order lacks a carrier",
		grouping: byID,
		idNoun:   "order",
		terms: []term{
			undelivered,
			lineRows.term("lines without a date", "COUNT(*) - COUNT(ol_delivery_d)"),
			lineRows.term("lines with one", "COUNT(ol_delivery_d)"),
		},
		brokenIf: "($1 = 0 AND $2 > 0) OR ($1 > 0 AND $3 > 0)",
	},
	{
		rule:         "w_ytd = sum(h_amount)",
		grouping:     byWarehouse,
		terms:        []term{warehouseYTD, received},
		brokenIf:     termsDiffer,
		isMoney:      true,
		scansHistory: true,
	},
	{
		rule:         "d_ytd = sum(h_amount)",
		grouping:     byDistrict,
		terms:        []term{districtRows.term("d_ytd", "SUM(d_ytd)"), received},
		brokenIf:     termsDiffer,
		isMoney:      true,
		scansHistory: true,
	},
	{
		rule:     "c_balance = delivered sum(ol_amount) - sum(h_amount)",
		grouping: byID,
		idNoun:   "customer",
		terms: []term{
			customerRows.term("c_balance", "SUM(c_balance)"),
			deliveredAmount,
			historyByCustomer.term("sum(h_amount)", "SUM(h_amount)"),
		},
		brokenIf:     "$1 <> $2 - $3",
		isMoney:      true,
		scansHistory: true,
	},
	{
		// As the specification words it, without the deliveries, this holds only until the first Delivery.
		rule:     "orders - new orders = 2100 + deliveries",
		grouping: byDistrict,
		terms:    []term{orderCount, newOrderCount, customerRows.term("deliveries", "SUM(c_delivery_cnt)")},
		// BenchmarkSQL's loader starts c_delivery_cnt at 1.
		foreignTerms: []term{
			orderCount,
			newOrderCount,
			customerRows.term("deliveries", "SUM(c_delivery_cnt) - COUNT(*)"),
		},
		brokenIf: "$1 - $2 <> " + strconv.Itoa(deliveredAtLoad) + " + $3",
	},
	{
		rule:     "c_balance + c_ytd_payment = delivered sum(ol_amount)",
		grouping: byID,
		idNoun:   "customer",
		terms: []term{
			customerRows.term("c_balance + c_ytd_payment", "SUM(c_balance + c_ytd_payment)"),
			deliveredAmount,
		},
		brokenIf: termsDiffer,
		isMoney:  true,
	},
}

// Conditions implements workload.Data. It covers every loaded warehouse, whichever of them a run uses.
func (d *data) Conditions(depth workload.Depth) []workload.Condition {
	chosen := allConditions
	switch depth {
	case workload.NoCheck:
		return nil
	case workload.Quick:
		chosen = chosen[:quickConditions]
	case workload.Full:
	}

	conditions := make([]workload.Condition, len(chosen))
	for i, c := range chosen {
		if c.foreignTerms != nil && !d.isLoadedByDbdyno() {
			c.terms = c.foreignTerms
		}
		conditions[i] = workload.Condition{
			Number:  i + 1,
			Rule:    c.rule,
			Queries: d.queriesOf(c),
			Explain: func(row db.Row) string { return d.explain(c, row) },
		}
	}
	return conditions
}

// queriesOf takes a warehouse at a time, which keeps the groups in a server's memory.
func (d *data) queriesOf(c condition) []string {
	const maxHistoryScans = 16
	warehouses := d.description.Warehouses
	step := 1
	if c.scansHistory {
		step = (warehouses + maxHistoryScans - 1) / maxHistoryScans
	}

	var queries []string
	for set := 1; set <= d.options.Tables; set++ {
		for first := 1; first <= warehouses; first += step {
			queries = append(queries, c.query(set, warehousePredicate(first, first+step-1, warehouses)))
		}
	}
	return queries
}

// warehousePredicate leaves the first and the last range open, so that no stray row escapes.
func warehousePredicate(first, last, warehouses int) string {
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

// query returns the set, the keys and the terms of each group that breaks the rule.
func (c condition) query(set int, predicate string) string {
	var keys, sums, branches []string
	for i := range c.grouping {
		keys = append(keys, fmt.Sprint("k", i))
	}
	brokenIf := c.brokenIf
	for i := range c.terms {
		sum := fmt.Sprintf("SUM(t%d)", i)
		sums = append(sums, sum)
		brokenIf = strings.ReplaceAll(brokenIf, fmt.Sprint("$", i+1), sum)
		branches = append(branches, c.branch(i, predicate))
	}

	keyList := strings.Join(keys, ", ")
	return fmt.Sprintf("SELECT %d, %s, %s FROM (%s) terms GROUP BY %s HAVING %s ORDER BY %s",
		set, keyList, strings.Join(sums, ", "), inSet(set, strings.Join(branches, " UNION ALL ")),
		keyList, brokenIf, keyList)
}

// branch returns the part of the union that has one term, and 0 for the others.
func (c condition) branch(index int, predicate string) string {
	t := c.terms[index]
	keys := t.keys[:c.grouping]

	var columns []string
	for i, key := range keys {
		columns = append(columns, fmt.Sprintf("%s AS k%d", key, i))
	}
	for i := range c.terms {
		value := "0"
		if i == index {
			value = "COALESCE(" + t.aggregate + ", 0)"
		}
		columns = append(columns, fmt.Sprintf("%s AS t%d", value, i))
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s %s GROUP BY %s",
		strings.Join(columns, ", "), t.from, keys[0], predicate, strings.Join(keys, ", "))
}

// explain puts a row of a condition's query into words.
func (d *data) explain(c condition, row db.Row) string {
	set := row[0]
	keys := row[1 : 1+c.grouping]
	sums := row[1+c.grouping:]

	var group []string
	if d.options.Tables > 1 {
		group = append(group, "set "+set)
	}
	nouns := []string{"warehouse", "district", c.idNoun}
	for i, key := range keys {
		group = append(group, nouns[i]+" "+key)
	}

	var values []string
	for i, t := range c.terms {
		value := sums[i]
		if cents, err := strconv.ParseInt(value, 10, 64); err == nil && c.isMoney && d.dialect.ScaledIntegers {
			value = db.Money(cents).String()
		}
		values = append(values, t.label+" = "+value)
	}
	return strings.Join(group, ", ") + ": " + strings.Join(values, ", ")
}
