package tpcc

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// newOrderSQL reads and writes the lines of an order as sets. A list that is too long for an order is filled
// up by repeating its last entry, which keeps the number of prepared statements small.
type newOrderSQL struct {
	takeOrderID, readHead, readItems, insertOrder, insertNewOrder *db.Statement

	lockStock   [districtsPerWarehouse + 1]*db.Statement // by district
	updateStock [maxLines + 1]sizedStatement             // by number of rows
	insertLines [maxLines + 1]*db.Statement              // by number of rows
}

// sizedStatement is a statement with lists of the given size.
type sizedStatement struct {
	*db.Statement
	size int
}

// The positions of columns in the rows of readHead, readItems and lockStock.
const (
	headOrderID      = 0
	headDistrictTax  = 1
	headWarehouseTax = 2
	headDiscount     = 3

	itemPrice = 1
	itemData  = 3

	stockQuantity     = 1
	stockData         = 2
	stockDistrictInfo = 3
)

func inList(size int) string { return " IN (" + db.Repeat("?", ", ", size) + ")" }

func prepareNewOrder(c *db.Catalog, dialect engine.Dialect) newOrderSQL {
	sql := newOrderSQL{
		takeOrderID: c.Write("take an order id",
			"UPDATE bmsql_district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = ? AND d_id = ?"),
		readHead: c.Read("read district, warehouse and customer",
			"SELECT d_next_o_id - 1, d_tax, w_tax, c_discount, c_last, c_credit"+
				" FROM bmsql_district, bmsql_warehouse, bmsql_customer"+
				" WHERE d_w_id = ? AND d_id = ? AND w_id = d_w_id AND c_w_id = d_w_id AND c_d_id = d_id AND c_id = ?",
			db.KindInt, db.KindRate, db.KindRate, db.KindRate, db.KindText, db.KindText),
		readItems: c.Read("read items",
			"SELECT i_id, i_price, i_name, i_data FROM bmsql_item WHERE i_id"+inList(maxLines),
			db.KindInt, db.KindMoney, db.KindText, db.KindText),
		insertOrder: c.Write("insert the order",
			"INSERT INTO bmsql_oorder (o_w_id, o_d_id, o_id, o_c_id, o_ol_cnt, o_all_local, o_entry_d)"+
				" VALUES (?, ?, ?, ?, ?, ?, ?)"),
		insertNewOrder: c.Write("queue the order",
			"INSERT INTO bmsql_new_order (no_w_id, no_d_id, no_o_id) VALUES (?, ?, ?)"),
	}

	for district := 1; district <= districtsPerWarehouse; district++ {
		sql.lockStock[district] = c.Read("lock stock",
			"SELECT s_i_id, s_quantity, s_data, "+districtInfoColumn(district)+
				" FROM bmsql_stock"+dialect.ByPrimaryKey+
				" WHERE s_w_id = ? AND s_i_id"+inList(maxLines)+
				" ORDER BY s_i_id"+dialect.ForUpdate,
			db.KindInt, db.KindInt, db.KindText, db.KindText)
	}

	rows := 1
	for _, size := range []int{1, 7, 11, maxLines} {
		byItem := "CASE s_i_id " + db.Repeat("WHEN ? THEN ?", " ", size) + " ELSE 0 END"
		update := c.Write("update stock",
			"UPDATE bmsql_stock"+dialect.ByPrimaryKey+
				" SET s_quantity = "+byItem+", s_ytd = s_ytd + "+byItem+
				", s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + ?"+
				" WHERE s_w_id = ? AND s_i_id"+inList(size))
		for ; rows <= size; rows++ {
			sql.updateStock[rows] = sizedStatement{Statement: update, size: size}
		}
	}

	for lines := minLines - 1; lines <= maxLines; lines++ { // One line may be the unused item.
		sql.insertLines[lines] = c.Write("insert order lines",
			"INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_number,"+
				" ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_dist_info)"+
				" VALUES "+db.Repeat("(?, ?, ?, ?, ?, ?, ?, ?, ?)", ", ", lines))
	}
	return sql
}
