package tpcc

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

type orderStatusSQL struct{ readCustomer, readLastOrder, readLines *db.Statement }

func prepareOrderStatus(c *db.Catalog, dialect engine.Dialect) orderStatusSQL {
	return orderStatusSQL{
		readCustomer: c.Read("read the asking customer",
			"SELECT c_balance, c_first, c_middle, c_last FROM bmsql_customer"+
				" WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?",
			db.KindMoney, db.KindText, db.KindText, db.KindText),
		readLastOrder: c.Read("read the last order",
			"SELECT o_id, o_entry_d, o_carrier_id FROM bmsql_oorder"+
				" WHERE o_w_id = ? AND o_d_id = ? AND o_c_id = ?"+
				" ORDER BY o_id DESC"+dialect.LimitClause(1),
			db.KindInt, db.KindTime, db.KindInt),
		readLines: c.Read("read order lines",
			"SELECT ol_i_id, ol_supply_w_id, ol_quantity, ol_amount, ol_delivery_d FROM bmsql_order_line"+
				" WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id = ? ORDER BY ol_number",
			db.KindInt, db.KindInt, db.KindInt, db.KindMoney, db.KindTime),
	}
}

// orderStatus is clause 2.6.
type orderStatus struct {
	// The input.
	customer customerChoice

	// The display is in the rows of the statements, or in the answer of the procedure.
	customerID                      int64
	customerRow, orderRow, lineRows db.Result
	answer                          []db.Value
}

func (o *orderStatus) draw(t *terminal) {
	district := t.drawDistrict()
	o.customer = t.drawCustomer(t.warehouse, district)
}

func (o *orderStatus) execute(s *db.Session, set *tableSet, _ time.Time) (workload.Outcome, error) {
	sql := &set.orderStatus
	choice := &o.customer
	warehouse := db.Int(choice.warehouse)
	district := db.Int(choice.district)
	var outcome workload.Outcome
	outcome.Counters[countStatusesByName] = oneIf(choice.byName())
	if set.calls != nil {
		return outcome, o.call(s, set.calls)
	}

	s.BeginRead()
	customer, err := choice.resolve(s, set)
	if err != nil {
		return outcome, err
	}

	o.customerID = customer.N
	o.customerRow = s.Do(sql.readCustomer, warehouse, district, customer)
	o.orderRow = s.Do(sql.readLastOrder, warehouse, district, customer)
	if err := s.Wait(); err != nil {
		return outcome, err
	}
	if o.customerRow.Rows() == 0 {
		return outcome, missingCustomer(choice.warehouse, choice.district, customer.N)
	}
	if o.orderRow.Rows() == 0 {
		return outcome, missingInDistrict("bmsql_oorder", choice.warehouse, choice.district, "customer", customer.N)
	}

	order := o.orderRow.Row(0)[0]
	o.lineRows = s.Do(sql.readLines, warehouse, district, order)
	if err := s.Commit(); err != nil {
		return outcome, err
	}
	if o.lineRows.Rows() == 0 {
		return outcome, missingLines(choice.warehouse, choice.district, order.N)
	}
	return outcome, nil
}
