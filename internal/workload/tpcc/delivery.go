package tpcc

import (
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

var errNoLines = errors.New("an order has no lines")

type deliverySQL struct{ lockOldest, dequeue, setCarrier, stampLines, readOrder, creditCustomer *db.Statement }

func prepareDelivery(c *db.Catalog, dialect engine.Dialect) deliverySQL {
	const order = " WHERE o_w_id = ? AND o_d_id = ? AND o_id = ?"
	return deliverySQL{
		lockOldest: c.Read("lock the oldest new order",
			"SELECT no_o_id FROM bmsql_new_order WHERE no_w_id = ? AND no_d_id = ? ORDER BY no_o_id LIMIT 1"+dialect.ForDelete, db.KindInt),
		dequeue:    c.Write("delete the new order", "DELETE FROM bmsql_new_order WHERE no_w_id = ? AND no_d_id = ? AND no_o_id = ?"),
		setCarrier: c.Write("set the carrier", "UPDATE bmsql_oorder SET o_carrier_id = ?"+order),
		stampLines: c.Write("date the order lines",
			"UPDATE bmsql_order_line SET ol_delivery_d = ? WHERE ol_w_id = ? AND ol_d_id = ? AND ol_o_id = ?"),
		// The customer is joined to see that it exists, since COMMIT goes out together with its update.
		readOrder: c.Read("sum the order",
			"SELECT c_id, (SELECT SUM(ol_amount) FROM bmsql_order_line WHERE ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id)"+
				" FROM bmsql_oorder, bmsql_customer"+order+" AND c_w_id = o_w_id AND c_d_id = o_d_id AND c_id = o_c_id",
			db.KindInt, db.KindMoney),
		creditCustomer: c.Write("credit the customer",
			"UPDATE bmsql_customer SET c_balance = c_balance + ?, c_delivery_cnt = c_delivery_cnt + 1 WHERE c_w_id = ? AND c_d_id = ? AND c_id = ?"),
	}
}

// delivery is the deferred part of clause 2.7, as one database transaction.
type delivery struct {
	warehouse, carrier int

	delivered []deliveredOrder
}

type deliveredOrder struct {
	district, id            db.Value
	dequeued, stamped, read db.Result
}

func (d *delivery) draw(t *terminal) { d.warehouse, d.carrier = t.warehouse, t.Between(1, 10) }

func (d *delivery) execute(s *db.Session, all *statements, now time.Time) (workload.Outcome, error) {
	sql := &all.delivery
	warehouse := db.Int(d.warehouse)
	var outcome workload.Outcome

	s.Begin()
	var oldest [districtsPerWarehouse]db.Result
	for i := range oldest {
		oldest[i] = s.Do(sql.lockOldest, warehouse, db.Int(i+1))
	}
	if err := s.Wait(); err != nil {
		return outcome, err
	}
	d.delivered = d.delivered[:0]
	for i, found := range oldest {
		if found.Rows() == 0 {
			continue // only this district is skipped (clause 2.7.4.2)
		}
		order := deliveredOrder{district: db.Int(i + 1), id: found.Row(0)[0]}
		order.dequeued = s.Do(sql.dequeue, warehouse, order.district, order.id)
		s.Do(sql.setCarrier, db.Int(d.carrier), warehouse, order.district, order.id).Expect(1)
		order.stamped = s.Do(sql.stampLines, db.Time(now), warehouse, order.district, order.id)
		order.read = s.Do(sql.readOrder, warehouse, order.district, order.id).Expect(1)
		d.delivered = append(d.delivered, order)
	}
	if err := s.Wait(); err != nil {
		return outcome, err
	}
	for _, order := range d.delivered {
		if order.dequeued.Rows() != 1 {
			return outcome, db.ErrConflict // another Delivery took the same order
		}
		if order.stamped.Rows() == 0 {
			return outcome, errNoLines
		}
		row := order.read.Row(0)
		s.Do(sql.creditCustomer, row[1], warehouse, order.district, row[0]).Expect(1)
	}
	outcome.Counters[countOrdersDelivered] = uint8(len(d.delivered))
	outcome.Counters[countSkippingDeliveries] = count(len(d.delivered) < districtsPerWarehouse)
	return outcome, s.Commit()
}
