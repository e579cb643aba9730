package tpcc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// deliverySQL handles a group of districts in each statement. A district that is skipped gets the id 0, which
// no order or customer has.
type deliverySQL struct {
	lockOldest, dequeue, setCarrier, dateLines, sumOrders, creditCustomers *db.Statement
	// groupSize is all ten districts, or else one, whose number is then an argument.
	groupSize int
}

// The positions of the columns of sumOrders.
const (
	sumDistrict = 0
	sumCustomer = 1
	sumAmount   = 2
)

// forEachDistrict repeats an SQL fragment, with each district's number in it.
func forEachDistrict(format, separator string) string {
	fragments := make([]string, districtsPerWarehouse)
	for i := range fragments {
		fragments[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(fragments, separator)
}

// whereAllDistricts matches a key in each district. Each alternative has the whole key, so that no planner is tempted
// to read all of a warehouse.
func whereAllDistricts(prefix, id string) string {
	return " WHERE " + forEachDistrict("("+prefix+"w_id = ? AND "+prefix+"d_id = %d AND "+prefix+id+" = ?)", " OR ")
}

func whereOneDistrict(prefix, id string) string {
	return " WHERE " + prefix + "w_id = ? AND " + prefix + "d_id = ? AND " + prefix + id + " = ?"
}

// oldestOrderSQL returns a subquery for a district's oldest new order, as a format for forEachDistrict.
func oldestOrderSQL(dialect engine.Dialect) string {
	const fromQueue = " FROM bmsql_new_order WHERE no_w_id = ? AND no_d_id = %d"
	if dialect.ForDelete == "" { // The DELETE then finds out whether another Delivery took the order.
		return "(SELECT MIN(no_o_id)" + fromQueue + ") AS oldest%[1]d"
	}
	return "(SELECT no_o_id" + fromQueue + " ORDER BY no_o_id" + dialect.LimitClause(1) + dialect.ForDelete + ")"
}

func prepareDelivery(c *db.Catalog, dialect engine.Dialect) deliverySQL {
	groupSize := districtsPerWarehouse
	where := whereAllDistricts
	newBalance := "CASE c_d_id " + forEachDistrict("WHEN %d THEN c_balance + ?", " ") + " END"
	if dialect.ScansForOr {
		groupSize = 1
		where = whereOneDistrict
		newBalance = "c_balance + ?"
	}

	byKey := dialect.ByPrimaryKey
	return deliverySQL{
		groupSize: groupSize,
		lockOldest: c.Read("lock the oldest new orders",
			"SELECT "+forEachDistrict(oldestOrderSQL(dialect), ", ")+dialect.FromNothing,
			slices.Repeat([]db.Kind{db.KindInt}, districtsPerWarehouse)...),
		dequeue: c.Write("delete the new orders",
			"DELETE FROM bmsql_new_order"+where("no_", "o_id")),
		setCarrier: c.Write("set the carrier",
			"UPDATE bmsql_oorder"+byKey+" SET o_carrier_id = ?"+where("o_", "id")),
		dateLines: c.Write("date the order lines",
			"UPDATE bmsql_order_line"+byKey+" SET ol_delivery_d = ?"+where("ol_", "o_id")),
		// The customers are joined to see that they exist, since COMMIT goes out together with their update.
		sumOrders: c.Read("sum the orders",
			"SELECT o_d_id, c_id, (SELECT SUM(ol_amount) FROM bmsql_order_line"+
				" WHERE ol_w_id = o_w_id AND ol_d_id = o_d_id AND ol_o_id = o_id)"+
				" FROM bmsql_oorder"+byKey+
				dialect.JoinInOrder+"bmsql_customer ON c_w_id = o_w_id AND c_d_id = o_d_id AND c_id = o_c_id"+
				where("o_", "id"),
			db.KindInt, db.KindInt, db.KindMoney),
		creditCustomers: c.Write("credit the customers",
			"UPDATE bmsql_customer"+byKey+
				" SET c_delivery_cnt = c_delivery_cnt + 1, c_balance = "+newBalance+
				where("c_", "id")),
	}
}

// delivery is the deferred part of clause 2.7, as one database transaction.
type delivery struct {
	// The input.
	warehouse, carrier int

	// orders has what the result file would: the order of each district, or 0 where there was none.
	orders [districtsPerWarehouse]int64
}

// deliveredOrders is the state of one attempt at a Delivery. Its arrays are indexed by district, from 0.
type deliveredOrders struct {
	orders, customers [districtsPerWarehouse]int64
	amounts           [districtsPerWarehouse]db.Value
	// answers has an entry at the first district of each group.
	answers [districtsPerWarehouse]groupAnswers
}

// groupAnswers is what the statements on one group of districts returned.
type groupAnswers struct{ dequeued, carried, sums db.Result }

func (d *delivery) draw(t *terminal) {
	d.warehouse = t.warehouse
	d.carrier = t.Between(1, 10)
}

func (d *delivery) execute(s *db.Session, set *tableSet, now time.Time) (workload.Outcome, error) {
	var err error
	if set.calls != nil {
		err = d.call(s, set.calls, now)
	} else {
		err = d.deliver(s, &set.delivery, now)
	}

	var outcome workload.Outcome
	delivered := countNonZero(d.orders[:])
	outcome.Counters[countOrdersDelivered] = uint16(delivered)
	outcome.Counters[countSkippingDeliveries] = oneIf(delivered < districtsPerWarehouse)
	return outcome, err
}

func (d *delivery) deliver(s *db.Session, sql *deliverySQL, now time.Time) error {
	size := sql.groupSize
	var state deliveredOrders

	s.Begin()
	if err := d.lockOldest(s, sql, &state); err != nil {
		return err
	}

	for start := 0; start < districtsPerWarehouse; start += size {
		orders := state.orders[start : start+size]
		answers := &state.answers[start]
		answers.dequeued = s.Do(sql.dequeue, d.withKeys(s, start, orders)...)
		answers.carried = s.Do(sql.setCarrier, d.withKeys(s, start, orders, db.Int(d.carrier))...)
		s.Do(sql.dateLines, d.withKeys(s, start, orders, db.Time(now))...)
		answers.sums = s.Do(sql.sumOrders, d.withKeys(s, start, orders)...)
	}
	if err := s.Wait(); err != nil {
		return err
	}
	for start := 0; start < districtsPerWarehouse; start += size {
		if err := d.readSums(&state, start, size); err != nil {
			return err
		}
	}

	for start := 0; start < districtsPerWarehouse; start += size {
		args := d.withKeys(s, start, state.customers[start:start+size], state.amounts[start:start+size]...)
		s.Do(sql.creditCustomers, args...).Expect(state.answers[start].sums.Rows())
	}
	d.orders = state.orders
	return s.Commit()
}

// lockOldest finds the oldest new order of each district. If a district has none, only that district is skipped
// (clause 2.7.4.2).
func (d *delivery) lockOldest(s *db.Session, sql *deliverySQL, state *deliveredOrders) error {
	var warehouses [districtsPerWarehouse]db.Value
	for i := range warehouses {
		warehouses[i] = db.Int(d.warehouse)
	}
	oldest := s.Do(sql.lockOldest, warehouses[:]...).Expect(1)
	if err := s.Wait(); err != nil {
		return err
	}

	for i, order := range oldest.Row(0) {
		state.orders[i] = order.N // NULL gives 0.
		state.amounts[i] = db.Money(0)
	}
	return nil
}

// withKeys returns the leading arguments, followed by the key of each district of the group that begins at start.
func (d *delivery) withKeys(s *db.Session, start int, ids []int64, leading ...db.Value) []db.Value {
	args := append(s.NewArgs(), leading...)
	for _, id := range ids {
		args = append(args, db.Int(d.warehouse))
		if len(ids) == 1 {
			args = append(args, db.Int(start+1))
		}
		args = append(args, db.Int(id))
	}
	return args
}

// readSums checks the answers for one group of districts, and takes the customers and amounts from them.
func (d *delivery) readSums(state *deliveredOrders, start, size int) error {
	answers := state.answers[start]
	orders := state.orders[start : start+size]
	if answers.sums.Rows() < countNonZero(orders) {
		return d.missingOrder(start, orders, answers)
	}
	if answers.dequeued.Rows() != answers.sums.Rows() {
		return db.ErrConflict // Another Delivery took one of the same orders.
	}

	for i := range answers.sums.Rows() {
		row := answers.sums.Row(i)
		district := row[sumDistrict].N - 1
		if row[sumAmount].Kind == db.KindNull {
			return missingLines(d.warehouse, int(district)+1, state.orders[district])
		}
		state.customers[district] = row[sumCustomer].N
		state.amounts[district] = row[sumAmount]
	}
	return nil
}

// missingOrder names the first of a group's orders that was not found together with its customer.
func (d *delivery) missingOrder(start int, orders []int64, answers groupAnswers) error {
	unsummed := slices.Clone(orders)
	for i := range answers.sums.Rows() {
		district := int(answers.sums.Row(i)[sumDistrict].N) - 1
		unsummed[district-start] = 0
	}
	first := slices.IndexFunc(unsummed, func(order int64) bool { return order != 0 })

	district := start + first + 1
	if answers.carried.Rows() < countNonZero(orders) {
		return missingInDistrict("bmsql_oorder", d.warehouse, district, "order", orders[first])
	}
	return missingInDistrict("bmsql_customer", d.warehouse, district, "the customer of order", orders[first])
}

func countNonZero(ids []int64) int {
	count := 0
	for _, id := range ids {
		if id != 0 {
			count++
		}
	}
	return count
}
