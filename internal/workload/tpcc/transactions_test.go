package tpcc

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The expected values in this file are worked out from clauses 2.4 to 2.8, and not taken from the code's output.

const stockQuery = "SELECT s_w_id, s_i_id, s_quantity, s_ytd, s_order_cnt, s_remote_cnt FROM bmsql_stock" +
	" WHERE s_order_cnt > 0 ORDER BY 1, 2"

func TestNewOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.change("UPDATE bmsql_stock SET s_quantity = 15 WHERE s_w_id = 1 AND s_i_id IN (4, 5, 6)")
		s.change("UPDATE bmsql_stock SET s_quantity = 30 WHERE s_w_id = 2")
		s.change("UPDATE bmsql_item SET i_data = 'xORIGINALx' WHERE i_id IN (4, 5)")
		s.change("UPDATE bmsql_stock SET s_data = 'plain' WHERE s_i_id = 4")
		order := orderOf(
			lineOf(6, 1, 4), lineOf(5, 1, 6), lineOf(9, 2, 7), lineOf(4, 1, 5), lineOf(6, 1, 3), lineOf(9, 1, 1))
		outcome := s.run(order)

		s.expect(stockQuery,
			"1|4|10|5|1|0",  // exactly 10 are left: no restock
			"1|5|100|6|1|0", // 15 - 6 + 91
			"1|6|99|7|2|0",  // twice in the order: 15 - 4 = 11, then 11 - 3 + 91
			"1|9|49|1|1|0",
			"2|9|23|7|1|1") // the remote line takes from the supplier
		s.expect("SELECT d_w_id, d_id, d_next_o_id FROM bmsql_district WHERE d_next_o_id <> 3001", "1|3|3002")
		s.expect("SELECT * FROM bmsql_oorder", "1|3|3001|2||6|0|2026-06-07 08:09:10")
		s.expect("SELECT * FROM bmsql_new_order", "1|3|3001")
		s.expect("SELECT ol_number, ol_i_id, ol_supply_w_id, ol_quantity, ol_amount FROM bmsql_order_line, bmsql_stock"+
			" WHERE ol_w_id = 1 AND ol_d_id = 3 AND ol_o_id = 3001 AND ol_delivery_d IS NULL"+
			" AND s_w_id = ol_supply_w_id AND s_i_id = ol_i_id AND ol_dist_info = s_dist_03 ORDER BY 1",
			"1|6|1|4|$30.00", "2|5|1|6|$37.50", "3|9|2|7|$78.75", "4|4|1|5|$25.00", "5|6|1|3|$22.50", "6|9|1|1|$11.25")

		if order.total != 188_60 || order.orderID != 3001 { // 205.00 × (1 - 0.2) × (1 + 0.1 + 0.05)
			t.Errorf("order %d has the total %d", order.orderID, order.total)
		}
		if outcome.RolledBack || outcome.Counters[countLines] != 6 || outcome.Counters[countRemoteLines] != 1 {
			t.Errorf("the outcome is %+v", outcome)
		}
		for i, line := range order.lines {
			if line.isOriginal != (line.item == 5) {
				t.Errorf("line %d has the wrong brand", i+1)
			}
		}
	})
}

func TestNewOrderOfEveryLength(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		for lines := 5; lines <= 15; lines++ {
			s.run(plainOrder(1, lines))
		}

		var want []string
		for item := 1; item <= 15; item++ {
			orders := min(11, 16-item)
			want = append(want, fmt.Sprintf("1|%d|%d|%d|%[3]d|0", item, 50-orders, orders))
		}
		s.expect(stockQuery, want...)
		s.expect("SELECT COUNT(*), MIN(o_all_local), SUM(o_ol_cnt), (SELECT COUNT(*) FROM bmsql_order_line)"+
			" FROM bmsql_oorder",
			"11|1|110|110")
	})
}

// rowCounter notes how many rows each statement touched.
type rowCounter struct {
	db.Conn
	rows map[string]int
}

func (c rowCounter) Exchange(batch *db.Batch) (int, error) {
	done, err := c.Conn.Exchange(batch)
	for _, call := range batch.Calls {
		c.rows[call.Statement.Name] += call.Rows
	}
	return done, err
}

func TestAnUnusedItemRollsBackAfterAllOtherWork(t *testing.T) {
	eachShopOfStatements(t, func(t *testing.T, s *shop) {
		before := s.dump()
		rows := map[string]int{}
		s.saboteur.Conn = rowCounter{Conn: s.saboteur.Conn, rows: rows}

		if outcome := s.run(orderWithUnusedItem(1)); !outcome.RolledBack || s.dump() != before {
			t.Errorf("the outcome is %+v, or the data changed", outcome)
		}
		want := map[string]int{"insert the order": 1, "queue the order": 1, "update stock": 4, "insert order lines": 4}
		for statement, count := range want {
			if rows[statement] != count {
				t.Errorf("%s touched %d rows, not %d", statement, rows[statement], count)
			}
		}
	})
}

func TestPayment(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		longData := strings.Repeat("x", 495)
		s.change("UPDATE bmsql_customer SET c_credit = 'BC', c_data = '" + longData + "' WHERE c_w_id = 2")
		local := &payment{warehouse: 1, district: 3, amount: 12_34, customer: customerByID(1, 3, 2)}
		s.run(local)
		if display := local.display(); display[24].N != -22_34 || display[25].Kind != db.KindNull {
			t.Errorf("the display shows %v", display)
		}
		outcome := s.run(&payment{warehouse: 1, district: 4, amount: 5000_00, customer: customerByID(2, 7, 5)})
		if outcome.Counters[countRemotePayments] != 1 || outcome.Counters[countPaymentsByName] != 0 {
			t.Errorf("the outcome is %+v", outcome)
		}

		const note = "5 7 2 4 1 5000.00 | "
		s.expect("SELECT w_ytd FROM bmsql_warehouse ORDER BY w_id", "$305012.34", "$300000.00")
		s.expect("SELECT d_w_id, d_id, d_ytd FROM bmsql_district WHERE d_ytd <> $30000.00 ORDER BY 2",
			"1|3|$30012.34",
			"1|4|$35000.00")
		s.expect("SELECT c_w_id, c_d_id, c_id, c_balance, c_ytd_payment, c_payment_cnt, c_data FROM bmsql_customer"+
			" WHERE c_payment_cnt > 1 ORDER BY 1",
			"1|3|2|$-22.34|$22.34|2|old",
			"2|7|5|$-5010.00|$5010.00|2|"+note+longData[:500-len(note)])
		s.expect("SELECT h_c_id, h_c_d_id, h_c_w_id, h_d_id, h_w_id, h_date, h_amount, h_data FROM bmsql_history"+
			" ORDER BY hist_id",
			"2|3|1|3|1|2026-06-07 08:09:10|$12.34|Depot    North",
			"5|7|2|4|1|2026-06-07 08:09:10|$5000.00|Depot    North")
	})
}

func TestANameMeansTheMiddleCustomer(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		// District d keeps the first d of the four.
		s.nameFourAlike()
		s.change("UPDATE bmsql_customer SET c_last = 'OTHER' WHERE c_first > SUBSTR('ABCDDDDDDD', c_d_id, 1)")
		for district := 1; district <= 4; district++ {
			s.run(paymentOf(district, customerByName(1, district)))
		}
		s.expect("SELECT c_d_id, c_id FROM bmsql_customer WHERE c_payment_cnt > 1 ORDER BY 1",
			"1|3", "2|3", "3|4", "4|4")
	})
}

func TestWideColumnsTakeDaysOfPayments(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.change("UPDATE bmsql_warehouse SET w_ytd = $99999999999999.99")
		s.change("UPDATE bmsql_district SET d_ytd = $99999999999999.99")
		s.change("UPDATE bmsql_customer" +
			" SET c_balance = $-99999999999999.99, c_ytd_payment = $99999999999999.99, c_payment_cnt = 2147483647")
		s.change("UPDATE bmsql_stock SET s_ytd = 2147483647, s_order_cnt = 2147483647, s_remote_cnt = 2147483647")
		s.change("INSERT INTO bmsql_history (hist_id) VALUES (3000000000)")

		s.run(paymentOf(3, customerByID(1, 3, 2)))
		order := plainOrder(1, 5)
		order.lines[0].supplier = 2
		s.run(order)
		s.expect("SELECT MAX(w_ytd), (SELECT MAX(s_remote_cnt) FROM bmsql_stock) FROM bmsql_warehouse",
			"$100000000000000.99|2147483648")
	})
}

func TestOrderStatusShowsTheLastOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.nameFourAlike()
		for i, customer := range []int{4, 4, 2} {
			order := plainOrder(i+1, 5+i)
			order.customer = customer
			s.run(order)
		}

		before := s.dump()
		status := &orderStatus{customer: customerByName(1, 3)}
		s.run(status)
		const want = "[4 -10.00 B OE SAME 3002 2026-06-07 08:09:10 NULL] [7 1 1 8.75 NULL]"
		display := status.display()
		got := fmt.Sprint(display[:8], display[8+5*5:]) // It leaves out five of the six lines.
		if got != want || s.dump() != before {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestDeliveryTakesTheOldestOrderOfEveryDistrict(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.placeOrders()
		outcome := s.run(&delivery{warehouse: 1, carrier: 7})
		if outcome.Counters[countOrdersDelivered] != 9 || outcome.Counters[countSkippingDeliveries] != 1 {
			t.Errorf("the outcome is %+v", outcome)
		}

		s.expect("SELECT no_o_id, COUNT(*) FROM bmsql_new_order GROUP BY no_o_id", "3002|9")
		s.expect("SELECT o_id, o_carrier_id, COUNT(*) FROM bmsql_oorder GROUP BY o_id, o_carrier_id ORDER BY 1",
			"3001|7|9", "3002||9")
		s.expect("SELECT ol_o_id, ol_delivery_d, COUNT(*) FROM bmsql_order_line"+
			" GROUP BY ol_o_id, ol_delivery_d ORDER BY 1",
			"3001|2026-06-07 08:09:10|45", "3002||45")
		s.expect("SELECT c_w_id, c_id, c_balance, c_delivery_cnt, COUNT(*) FROM bmsql_customer"+
			" WHERE c_delivery_cnt > 0 GROUP BY c_w_id, c_id, c_balance, c_delivery_cnt",
			"1|1|$8.75|1|9")

		outcome = s.run(&delivery{warehouse: 2, carrier: 7})
		if outcome.Counters[countOrdersDelivered] != 0 {
			t.Errorf("an empty warehouse gave %+v", outcome)
		}
	})
}

func TestStockLevelCountsDistinctItemsOfTwentyOrders(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.run(plainOrder(1, 5))  // the 21st from the end
		s.run(plainOrder(11, 5)) // the 20th
		for range 18 {
			s.run(plainOrder(6, 5))
		}
		last := plainOrder(16, 5)
		last.lines[0].supplier = 2 // It is the home's stock that counts.
		s.run(last)
		s.change("UPDATE bmsql_stock SET s_quantity = 1 WHERE s_w_id = 2 AND s_i_id <> 16")
		s.change("UPDATE bmsql_stock" +
			" SET s_quantity = CASE WHEN s_i_id IN (1, 2, 6, 11, 16) THEN 11 WHEN s_i_id = 7 THEN 12 ELSE 50 END" +
			" WHERE s_w_id = 1")

		level := &stockLevel{warehouse: 1, district: 3, threshold: 12}
		s.run(level)
		if level.lowStock != 3 {
			t.Errorf("%d items are low, not 6, 11 and 16", level.lowStock)
		}
	})
}

func TestFailingEachStatementLeavesTheDataUnchanged(t *testing.T) {
	eachShopOfStatements(t, func(t *testing.T, s *shop) {
		s.nameFourAlike()
		s.placeOrders()
		failed := map[string]bool{}
		for _, tx := range oneOfEachKind() {
			s.failEachCall(tx, failed)
		}
		for _, statement := range s.catalog.Statements {
			if !failed[statement.Name] && statement != s.saboteur.failing {
				t.Errorf("%s was never made to fail", statement.Name)
			}
		}
	})
}

// oneOfEachKind returns transactions that together take every path that sound data leads to.
func oneOfEachKind() []transaction {
	return []transaction{
		orderOf(lineOf(1, 1, 1), lineOf(1, 1, 2), lineOf(2, 2, 3), lineOf(3, 1, 4), lineOf(4, 1, 5)),
		orderWithUnusedItem(1),
		paymentOf(3, customerByID(1, 3, 2)),
		paymentOf(3, customerByName(2, 1)),
		&orderStatus{customer: customerByID(1, 3, 2)},
		&delivery{warehouse: 1, carrier: 1},
		&stockLevel{warehouse: 1, district: 3, threshold: 20},
	}
}

func orderWithUnusedItem(firstItem int) *newOrder {
	order := plainOrder(firstItem, minLines)
	order.lines[minLines-1].item = unusedItem
	return order
}

// failEachCall runs a transaction once for each of its calls, which then fails, and notes the names of those calls.
func (s *shop) failEachCall(tx transaction, failed map[string]bool) {
	s.T.Helper()
	before := s.dump()
	for call := 1; ; call++ {
		s.saboteur.countdown = call
		s.saboteur.replaced = ""
		err := s.try(tx)
		s.saboteur.countdown = 0
		name := s.saboteur.replaced
		if name == "" && err == nil {
			return // It has fewer calls, and has now run whole.
		}

		if _, isRefused := errors.AsType[*db.ServerError](err); !isRefused {
			s.T.Fatalf("%T with call %d (%s) failing gave %v", tx, call, name, err)
		}
		if err := s.session.Abort(); err != nil || s.dump() != before {
			s.T.Fatalf("%T with call %d (%s) failing changed the data, or gave %v", tx, call, name, err)
		}
		failed[name] = true
	}
}

// No server calls a write that finds no row an error, so the transactions have to notice.
func TestAMissingRowFailsBeforeTheCommit(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		s.placeOrders()
		s.change("DELETE FROM bmsql_stock WHERE s_i_id = 20")
		s.change("DELETE FROM bmsql_order_line WHERE ol_d_id = 9")
		nobodysOrder := plainOrder(1, 5)
		nobodysOrder.customer = 99
		nobody := customerByID(1, 3, 99)
		namedCustomer := customerChoice{warehouse: 1, district: 3, lastName: lastNames[0]}
		aDelivery := &delivery{warehouse: 1, carrier: 1}

		s.expectMissing(plainOrder(16, 5), "bmsql_stock has no row for warehouse 1, item 20")
		s.expectMissing(plainOrder(30, 5), "bmsql_item has no row for item 30")
		s.expectMissing(nobodysOrder, ", customer 99")
		s.expectMissing(aDelivery, "bmsql_order_line has no row for warehouse 1, district 9, order ")
		s.expectMissing(&orderStatus{customer: nobody},
			"bmsql_customer has no row for warehouse 1, district 3, customer 99")
		s.expectMissing(&orderStatus{customer: customerByID(1, 9, 1)}, "has no row for warehouse 1, district 9, ")
		s.expectMissing(&stockLevel{warehouse: 1, district: 11}, "has no row for warehouse 1, district 11")
		s.expectMissing(paymentOf(3, nobody), "district 3, customer 99")
		s.expectMissing(paymentOf(3, customerByName(1, 3)), "district 3, last name ")
		s.expectMissing(paymentOf(11, namedCustomer), "has no row for warehouse 1, district 11")
		if !s.Embedded { // The other engines enforce their foreign keys.
			return
		}

		s.change("DELETE FROM bmsql_customer WHERE c_d_id = 2")
		s.expectMissing(aDelivery, "bmsql_customer has no row for warehouse 1, district 2, the customer of order ")
		s.change("DELETE FROM bmsql_oorder WHERE o_d_id = 1")
		s.expectMissing(aDelivery, "bmsql_oorder has no row for warehouse 1, district 1, order ")
	})
}

func (s *shop) expectMissing(tx transaction, want string) {
	s.T.Helper()
	before := s.dump()
	if err := s.try(tx); !mentions(err, want) {
		s.T.Errorf("%+v gave %v, not %q", tx, err, want)
	}
	if err := s.session.Abort(); err != nil || s.dump() != before {
		s.T.Errorf("%+v changed the data, or its rollback gave %v", tx, err)
	}
}
