package tpcc

import (
	"io"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// unreliableConn loses the connection before a call is sent, or after it has been answered.
type unreliableConn struct {
	db.Conn
	losesCall, losesAnswer bool
}

func (c *unreliableConn) Exchange(batch *db.Batch) (int, error) {
	if c.losesCall {
		return 0, &db.LostError{Cause: io.EOF}
	}
	done, err := c.Conn.Exchange(batch)
	if c.losesAnswer {
		return 0, &db.LostError{Cause: io.EOF}
	}
	return done, err
}

func TestOrdersWhoseCallGotNoAnswerAreFoundByTheirInput(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		s := &recordedSite{site: newMiniatureSite(t, bed, engine.Layout{})}
		s.run = s.newMix(db.Procedures, workload.Plan{}).(*run)
		conn := s.connect(s.run.catalog)
		enter := func(order *newOrder, fault unreliableConn) {
			fault.Conn = conn
			_, _ = order.execute(db.NewSession(&fault, s.run.catalog, db.Procedures), s.run.sets[0], testNow)
		}

		// An earlier run with the same seed has placed an order with the same input.
		_, err := plainOrder(2, 5).place(db.NewSession(conn, s.run.catalog, db.Procedures), s.run.sets[0],
			testNow.AddDate(0, 0, -1))
		testbed.Require(t, err)
		s.record, err = NewRecord(t.Context(), s.Conn, s.run)
		testbed.Require(t, err)
		s.record.Follow(s.run)

		enter(plainOrder(1, 5), unreliableConn{losesAnswer: true}) // No terminal sees the run's first number.
		enter(plainOrder(2, 5), unreliableConn{losesCall: true})
		enter(plainOrder(3, 5), unreliableConn{})
		enter(orderWithUnusedItem(4), unreliableConn{})
		enter(orderWithUnusedItem(5), unreliableConn{losesAnswer: true})
		orders := result.Orders{
			Acknowledged: 1, RolledBack: 1, CutOff: 1, InFlight: 2, InFlightPresent: 1,
			QuantityOrdered: 10, QuantityTaken: 10,
		}
		s.expect(0, 1, orders)

		// The server loses the acknowledged order, and an unknown commit takes its number.
		s.Query("DELETE FROM bmsql_order_line WHERE ol_o_id = 3003", "DELETE FROM bmsql_new_order WHERE no_o_id = 3003",
			"DELETE FROM bmsql_oorder WHERE o_id = 3003",
			"UPDATE bmsql_district SET d_next_o_id = 3003 WHERE d_w_id = 1 AND d_id = 3")
		enter(plainOrder(6, 5), unreliableConn{losesAnswer: true})
		orders.Lost = 1
		orders.LostExamples = examplesOf(3003)
		orders.InFlight = 3
		orders.InFlightPresent = 2
		orders.QuantityTaken = 15
		s.expect(1, 2, orders)

		// The server keeps an order that it said it had rolled back.
		s.Query("INSERT INTO bmsql_oorder (o_w_id, o_d_id, o_id, o_c_id, o_ol_cnt, o_all_local)"+
			" VALUES (1, 3, 3004, 2, 5, 1)",
			"INSERT INTO bmsql_order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id, ol_quantity)"+
				" SELECT 1, 3, 3004, i_id - 3, i_id, 1, 1 FROM bmsql_item WHERE i_id BETWEEN 4 AND 7")
		orders.UndonePresent = 1
		orders.UndoneExamples = examplesOf(3004)
		orders.QuantityOrdered = 14
		s.expect(1, 2, orders)
	})
}
