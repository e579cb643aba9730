package tpcc

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// lyingConn ends a transaction in another way than it was asked to.
type lyingConn struct {
	db.Conn
	// instead runs in place of COMMIT or ROLLBACK.
	instead     *db.Statement
	losesAnswer bool
}

func (c *lyingConn) Exchange(batch *db.Batch) (int, error) {
	last := &batch.Calls[len(batch.Calls)-1]
	asked := last.Statement
	if c.instead == nil || (asked.SQL != "COMMIT" && asked.SQL != "ROLLBACK") {
		return c.Conn.Exchange(batch)
	}

	last.Statement = c.instead
	done, err := c.Conn.Exchange(batch)
	last.Statement = asked
	if err == nil && c.losesAnswer {
		return done - 1, &db.LostError{Cause: io.EOF}
	}
	return done, err
}

// recordedSite is a miniature database with a run whose orders are recorded.
type recordedSite struct {
	site
	run     *run
	record  *Record
	liar    *lyingConn
	session *db.Session
	orders  int
}

func eachRecordedSite(t *testing.T, test func(*testing.T, *recordedSite)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s := &recordedSite{site: newMiniatureSite(t, bed, engine.Layout{})}
		s.run = s.newMix(db.Pipelined, workload.Plan{}).(*run)
		record, err := NewRecord(t.Context(), s.Conn, s.run)
		if err != nil {
			t.Fatal(err)
		}
		record.Follow(s.run)

		s.record = record
		s.liar = &lyingConn{Conn: s.connect(s.run.catalog)}
		s.session = db.NewSession(s.liar, s.run.catalog, db.Pipelined)
		test(t, s)
	})
}

// enter places an order in district 3. The terminal is told one ending, and the server runs the given statement.
// Orders differ only in their items.
func (s *recordedSite) enter(told ending, serverRuns string) {
	s.T.Helper()
	s.orders++
	order := plainOrder(s.orders, minLines)
	if told == rolledBack {
		order.lines[minLines-1].item = unusedItem
	}
	for _, statement := range s.run.catalog.Statements {
		if statement.SQL == serverRuns {
			s.liar.instead = statement
		}
	}
	s.liar.losesAnswer = told == inDoubt

	_, err := order.execute(s.session, s.run.sets[0], testNow)
	if failed := err != nil; failed != (told == inDoubt) {
		s.T.Fatal(err)
	}
}

func (s *recordedSite) findLosses() result.Losses {
	s.T.Helper()
	losses, err := s.run.FindLosses(s.T.Context(), s.Conn)
	if err != nil {
		s.T.Fatal(err)
	}
	return losses
}

// expect compares what the end of a run finds, and what a crash test finds.
func (s *recordedSite) expect(lost, unknownFound int64, want result.Orders) {
	s.T.Helper()
	if losses := s.findLosses(); *losses.Lost != lost || losses.UnknownFound != unknownFound {
		s.T.Errorf("a run finds %+v", losses)
	}

	got, err := s.record.Compare(s.T.Context(), s.Conn, time.Now())
	got.LostSeconds = 0
	if err != nil || !reflect.DeepEqual(got, want) {
		s.T.Errorf("a crash test finds\n%+v, not\n%+v: %v", got, want, err)
	}
}

func examplesOf(ids ...int) []string {
	var examples []string
	for _, id := range ids {
		examples = append(examples, fmt.Sprint("warehouse 1, district 3, order ", id))
	}
	return examples
}

func TestUnknownCommitsAndReusedNumbersHideNoLoss(t *testing.T) {
	eachRecordedSite(t, func(_ *testing.T, s *recordedSite) {
		s.enter(acknowledged, "COMMIT")
		s.enter(rolledBack, "ROLLBACK")
		s.enter(inDoubt, "ROLLBACK")
		s.enter(acknowledged, "COMMIT") // It gets the number that both had.
		s.expect(0, 0, result.Orders{
			Acknowledged:    2,
			RolledBack:      1,
			InFlight:        1,
			QuantityOrdered: 10,
			QuantityTaken:   10,
		})

		// Each loss is made up for by an unknown commit, so all numbers are there, and the count is right.
		s.enter(acknowledged, "ROLLBACK")
		s.enter(inDoubt, "COMMIT")
		s.enter(acknowledged, "ROLLBACK")
		s.enter(acknowledged, "COMMIT")
		s.enter(inDoubt, "COMMIT")
		s.expect(2, 2, result.Orders{
			Acknowledged:    5,
			Lost:            2,
			LostExamples:    examplesOf(3003, 3004),
			RolledBack:      1,
			InFlight:        3,
			InFlightPresent: 2,
			QuantityOrdered: 25,
			QuantityTaken:   25,
		})
	})
}

func TestWhatShouldNotBeThereIsFound(t *testing.T) {
	eachRecordedSite(t, func(t *testing.T, s *recordedSite) {
		s.enter(rolledBack, "COMMIT")
		s.enter(inDoubt, "COMMIT")
		s.enter(acknowledged, "COMMIT")
		s.Query("DELETE FROM bmsql_order_line WHERE ol_o_id = 3002 AND ol_number = 5")
		s.Query("UPDATE bmsql_order_line SET ol_amount = ol_amount + 1 WHERE ol_o_id = 3003 AND ol_number = 1")
		s.Query("UPDATE bmsql_district SET d_next_o_id = 2990 WHERE d_w_id = 2 AND d_id = 10")
		s.expect(0, 0, result.Orders{
			Acknowledged:      1,
			Lost:              1,
			LostExamples:      examplesOf(3003),
			LostEarlier:       11,
			RolledBack:        1,
			UndonePresent:     1,
			UndoneExamples:    examplesOf(3001),
			InFlight:          1,
			Unmatched:         2,
			UnmatchedExamples: examplesOf(3002, 3003),
			QuantityOrdered:   13,
			QuantityTaken:     14,
		})

		// The others make up the count, so only the number that is acknowledged twice shows this loss.
		s.enter(acknowledged, "ROLLBACK")
		s.enter(acknowledged, "COMMIT")
		want := []string{"warehouse 1, district 3: 1, from about order 3004 on"}
		if losses := s.findLosses(); !slices.Equal(losses.LostExamples, want) {
			t.Errorf("%+v", losses)
		}
	})
}

// BenchmarkOrderLog measures what the order log adds to a New-Order.
func BenchmarkOrderLog(b *testing.B) {
	r := &run{Options: Options{Warehouses: 1000}, homes: 1000}
	r.startOrderLog(engine.Dialect{})
	log := r.orderLog
	order := plainOrder(1, 10)

	b.ReportAllocs()
	for b.Loop() {
		order.orderID++
		key := districtKey{
			set:       1,
			warehouse: int(order.orderID*7919%1000) + 1,
			district:  int(order.orderID%districtsPerWarehouse) + 1,
		}
		log.add(key, order, log.endingOf(workload.Outcome{}, nil), log.lastID(key))
	}
}
