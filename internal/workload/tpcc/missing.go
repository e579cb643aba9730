package tpcc

import "fmt"

// missingRowError is a row that the workload needs, and that its table lacks. No transaction deletes such a row.
// The functions below name a table of the first set, and their callers change that for another set.
type missingRowError struct {
	table string
	key   string
}

func (e *missingRowError) Error() string { return e.table + " has no row for " + e.key }

// Kind is the same for all rows of a table, so that a run counts their errors together.
func (e *missingRowError) Kind() string { return e.table + " lacks a row" }

func missingDistrict(table string, warehouse, district int) *missingRowError {
	return &missingRowError{table: table, key: fmt.Sprintf("warehouse %d, district %d", warehouse, district)}
}

func missingDistrictOrWarehouse(warehouse, district int) *missingRowError {
	return missingDistrict("bmsql_district or bmsql_warehouse", warehouse, district)
}

func missingInDistrict(table string, warehouse, district int, noun string, id int64) *missingRowError {
	missing := missingDistrict(table, warehouse, district)
	missing.key += fmt.Sprintf(", %s %d", noun, id)
	return missing
}

func missingCustomer(warehouse, district int, id int64) *missingRowError {
	return missingInDistrict("bmsql_customer", warehouse, district, "customer", id)
}

func missingLines(warehouse, district int, order int64) *missingRowError {
	return missingInDistrict("bmsql_order_line", warehouse, district, "order", order)
}

func missingItem(item int) *missingRowError {
	return &missingRowError{table: "bmsql_item", key: fmt.Sprintf("item %d", item)}
}

func missingStock(warehouse, item int) *missingRowError {
	return &missingRowError{table: "bmsql_stock", key: fmt.Sprintf("warehouse %d, item %d", warehouse, item)}
}
