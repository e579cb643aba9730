package tpcc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The cardinalities of clause 4.2.2.
const (
	items                 = 100_000
	districtsPerWarehouse = 10
	customersPerDistrict  = 3000
	ordersPerDistrict     = 3000
	deliveredAtLoad       = 2100 // orders of each district
	minLines              = 5
	maxLines              = 15
)

// schema has BenchmarkSQL's names and column order. Where BenchmarkSQL has the specification's least widths,
// which unpaced runs overflow within hours, totals and counters are wider here.
type schema struct {
	warehouse, district, item, customer, history, order, newOrder, stock, orderLine, config *db.Table
}

// tables lists parents first, and otherwise larger tables later. The configuration comes last, so that it is
// the first to be dropped.
func (s *schema) tables() []*db.Table {
	return []*db.Table{
		s.warehouse, s.district, s.item, s.customer, s.history, s.order, s.newOrder, s.stock, s.orderLine, s.config,
	}
}

// inSet turns SQL on the first set, which has BenchmarkSQL's own names, into SQL on another set.
func inSet(set int, sql string) string {
	if set == 1 {
		return sql
	}
	return strings.ReplaceAll(sql, "bmsql_", "bmsql"+strconv.Itoa(set)+"_")
}

func newSchema(set int) *schema {
	s := &schema{}
	s.addWarehouses()
	s.addCustomers()
	s.addStock()
	s.addOrders()
	s.addConfig()
	if set == 1 {
		return s
	}

	for _, table := range s.tables() {
		table.Name = inSet(set, table.Name)
		table.Sequence = inSet(set, table.Sequence)
		for i, index := range table.Indexes {
			table.Indexes[i].Name = inSet(set, index.Name)
		}
		for i := range table.ForeignKeys { // InnoDB's constraints have one namespace for all tables.
			table.ForeignKeys[i].Name += strconv.Itoa(set)
		}
	}
	return s
}

func (s *schema) addWarehouses() {
	s.warehouse = &db.Table{
		Name: "bmsql_warehouse",
		Columns: slices.Concat(
			[]db.Column{key("w_id"), total("w_ytd"), rate("w_tax"), varchar("w_name", 10)},
			address("w_"),
		),
		Key:         []string{"w_id"},
		PartitionBy: "w_id",
	}
	s.district = &db.Table{
		Name: "bmsql_district",
		Columns: slices.Concat(
			[]db.Column{
				key("d_w_id"), key("d_id"),
				total("d_ytd"), rate("d_tax"), integer("d_next_o_id"), varchar("d_name", 10),
			},
			address("d_"),
		),
		Key:         []string{"d_w_id", "d_id"},
		PartitionBy: "d_w_id",
		ForeignKeys: []db.ForeignKey{reference("d_warehouse_fkey", s.warehouse, "d_w_id")},
	}
}

func (s *schema) addCustomers() {
	s.customer = &db.Table{
		Name: "bmsql_customer",
		Columns: slices.Concat(
			[]db.Column{
				key("c_w_id"), key("c_d_id"), key("c_id"),
				rate("c_discount"), char("c_credit", 2), varchar("c_last", 16), varchar("c_first", 16),
				money("c_credit_lim", 12), total("c_balance"), total("c_ytd_payment"),
				counter("c_payment_cnt"), counter("c_delivery_cnt"),
			},
			address("c_"),
			[]db.Column{char("c_phone", 16), timestamp("c_since"), char("c_middle", 2), varchar("c_data", 500)},
		),
		Key:         []string{"c_w_id", "c_d_id", "c_id"},
		PartitionBy: "c_w_id",
		Indexes: []db.Index{
			{Name: "bmsql_customer_idx1", Columns: []string{"c_w_id", "c_d_id", "c_last", "c_first"}},
		},
		ForeignKeys: []db.ForeignKey{reference("c_district_fkey", s.district, "c_w_id", "c_d_id")},
	}
	s.history = &db.Table{
		Name: "bmsql_history",
		Columns: []db.Column{
			{Name: "hist_id", Type: db.BigInt, NotNull: true},
			integer("h_c_id"), integer("h_c_d_id"), integer("h_c_w_id"), integer("h_d_id"), integer("h_w_id"),
			timestamp("h_date"), money("h_amount", 6), varchar("h_data", 24),
		},
		Key:         []string{"hist_id"},
		PartitionBy: "h_w_id",
		Sequence:    "bmsql_hist_id_seq",
		ForeignKeys: []db.ForeignKey{
			reference("h_customer_fkey", s.customer, "h_c_w_id", "h_c_d_id", "h_c_id"),
			reference("h_district_fkey", s.district, "h_w_id", "h_d_id"),
		},
	}
}

func (s *schema) addStock() {
	s.item = &db.Table{
		Name: "bmsql_item",
		Columns: []db.Column{
			key("i_id"), varchar("i_name", 24), money("i_price", 5), varchar("i_data", 50), integer("i_im_id"),
		},
		Key: []string{"i_id"},
	}
	s.stock = &db.Table{
		Name: "bmsql_stock",
		Columns: []db.Column{
			key("s_w_id"), key("s_i_id"),
			integer("s_quantity"), counter("s_ytd"), counter("s_order_cnt"), counter("s_remote_cnt"),
			varchar("s_data", 50),
		},
		Key:         []string{"s_w_id", "s_i_id"},
		PartitionBy: "s_w_id",
		ForeignKeys: []db.ForeignKey{
			reference("s_warehouse_fkey", s.warehouse, "s_w_id"),
			reference("s_item_fkey", s.item, "s_i_id"),
		},
	}
	for district := 1; district <= districtsPerWarehouse; district++ {
		s.stock.Columns = append(s.stock.Columns, char(districtInfoColumn(district), 24))
	}
}

func (s *schema) addOrders() {
	s.order = &db.Table{
		Name: "bmsql_oorder",
		Columns: []db.Column{
			key("o_w_id"), key("o_d_id"), key("o_id"),
			integer("o_c_id"), integer("o_carrier_id"), integer("o_ol_cnt"), integer("o_all_local"),
			timestamp("o_entry_d"),
		},
		Key:         []string{"o_w_id", "o_d_id", "o_id"},
		PartitionBy: "o_w_id",
		Indexes: []db.Index{
			// This index finds a customer's last order.
			{Name: "bmsql_oorder_idx1", Columns: []string{"o_w_id", "o_d_id", "o_c_id", "o_id"}, Unique: true},
		},
		ForeignKeys: []db.ForeignKey{reference("o_customer_fkey", s.customer, "o_w_id", "o_d_id", "o_c_id")},
	}
	s.newOrder = &db.Table{
		Name:        "bmsql_new_order",
		Columns:     []db.Column{key("no_w_id"), key("no_d_id"), key("no_o_id")},
		Key:         []string{"no_w_id", "no_d_id", "no_o_id"},
		PartitionBy: "no_w_id",
		ForeignKeys: []db.ForeignKey{reference("no_order_fkey", s.order, "no_w_id", "no_d_id", "no_o_id")},
	}
	s.orderLine = &db.Table{
		Name: "bmsql_order_line",
		Columns: []db.Column{
			key("ol_w_id"), key("ol_d_id"), key("ol_o_id"), key("ol_number"), key("ol_i_id"),
			timestamp("ol_delivery_d"), money("ol_amount", 6), integer("ol_supply_w_id"), integer("ol_quantity"),
			char("ol_dist_info", 24),
		},
		Key:         []string{"ol_w_id", "ol_d_id", "ol_o_id", "ol_number"},
		PartitionBy: "ol_w_id",
		ForeignKeys: []db.ForeignKey{
			reference("ol_order_fkey", s.order, "ol_w_id", "ol_d_id", "ol_o_id"),
			reference("ol_stock_fkey", s.stock, "ol_supply_w_id", "ol_i_id"),
		},
	}
}

func (s *schema) addConfig() {
	s.config = &db.Table{
		Name:    "bmsql_config",
		Columns: []db.Column{{Name: "cfg_name", Type: db.Varchar, Size: 30, NotNull: true}, varchar("cfg_value", 50)},
		Key:     []string{"cfg_name"},
	}
}

// districtInfoColumn returns the name of the stock's column that belongs to a district.
func districtInfoColumn(district int) string { return fmt.Sprintf("s_dist_%02d", district) }

func key(name string) db.Column       { return db.Column{Name: name, Type: db.Integer, NotNull: true} }
func integer(name string) db.Column   { return db.Column{Name: name, Type: db.Integer} }
func counter(name string) db.Column   { return db.Column{Name: name, Type: db.BigInt} }
func timestamp(name string) db.Column { return db.Column{Name: name, Type: db.Timestamp} }
func total(name string) db.Column     { return money(name, 18) }
func rate(name string) db.Column      { return db.Column{Name: name, Type: db.Decimal, Size: 4, Scale: 4} }

func money(name string, digits int) db.Column {
	return db.Column{Name: name, Type: db.Decimal, Size: digits, Scale: 2}
}

func char(name string, size int) db.Column { return db.Column{Name: name, Type: db.Char, Size: size} }

func varchar(name string, size int) db.Column {
	return db.Column{Name: name, Type: db.Varchar, Size: size}
}

func address(prefix string) []db.Column {
	return []db.Column{
		varchar(prefix+"street_1", 20),
		varchar(prefix+"street_2", 20),
		varchar(prefix+"city", 20),
		char(prefix+"state", 2),
		char(prefix+"zip", 9),
	}
}

func reference(name string, parent *db.Table, columns ...string) db.ForeignKey {
	return db.ForeignKey{Name: name, Columns: columns, Parent: parent}
}
