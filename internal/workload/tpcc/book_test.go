package tpcc

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// liar does something else with the end of a transaction than it says.
type liar struct {
	db.Conn
	instead *db.Statement // runs in place of COMMIT or ROLLBACK
	silent  bool          // the answer is lost
}

func (c *liar) Exchange(batch *db.Batch) (int, error) {
	last := &batch.Calls[len(batch.Calls)-1]
	if name := last.Statement.SQL; c.instead == nil || (name != "COMMIT" && name != "ROLLBACK") {
		return c.Conn.Exchange(batch)
	}
	meant := last.Statement
	last.Statement = c.instead
	done, err := c.Conn.Exchange(batch)
	if last.Statement = meant; err == nil && c.silent {
		return done - 1, &db.LostError{Cause: io.EOF}
	}
	return done, err
}

// ledgered is a miniature database with a script whose orders are recorded.
type ledgered struct {
	site
	*script
	record  *Record
	conn    *liar
	session *db.Session
	orders  int
}

func eachLedgered(t *testing.T, test func(*testing.T, *ledgered)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		l := &ledgered{site: load(t, bed, miniature{New(Options{})}, engine.Layout{})}
		made, err := l.open(DefaultMix()).NewMix(workload.Plan{Terminals: 1, Isolation: db.ReadCommitted, Classify: l.Classify})
		if err == nil {
			l.record, err = NewRecord(t.Context(), l.admin, made)
		}
		if err != nil {
			t.Fatal(err)
		}
		l.record.Follow(made)
		l.script, l.conn = made.(*script), &liar{Conn: l.connect(made.Catalog())}
		l.session = db.NewSession(l.conn, made.Catalog(), db.Pipelined)
		test(t, l)
	})
}

// enter has the server end an order of district 3 in a way of its own. Orders differ only in their items.
func (l *ledgered) enter(told fate, server string) {
	l.t.Helper()
	l.orders++
	o := plainOrder(l.orders, minLines)
	if told == rolledBack {
		o.lines[minLines-1].item = unusedItem
	}
	for _, statement := range l.catalog.Statements {
		if statement.SQL == server {
			l.conn.instead, l.conn.silent = statement, told == inDoubt
		}
	}
	if _, err := o.execute(l.session, l.sets[0], testNow); (err != nil) != (told == inDoubt) {
		l.t.Fatal(err)
	}
}

func (l *ledgered) expect(lost, unknownFound int64, want result.Orders) {
	l.t.Helper()
	losses, err := l.FindLosses(l.t.Context(), l.admin)
	if err != nil || *losses.Lost != lost || losses.UnknownFound != unknownFound {
		l.t.Errorf("a run finds %+v: %v", losses, err)
	}
	got, err := l.record.Compare(l.t.Context(), l.admin, time.Now())
	if got.LostSeconds = 0; err != nil || !reflect.DeepEqual(got, want) {
		l.t.Errorf("a crash test finds\n%+v, not\n%+v: %v", got, want, err)
	}
}

func numbered(ids ...int) (names []string) {
	for _, id := range ids {
		names = append(names, fmt.Sprint("warehouse 1, district 3, order ", id))
	}
	return names
}

func TestUnknownCommitsAndReusedNumbersHideNoLoss(t *testing.T) {
	eachLedgered(t, func(_ *testing.T, l *ledgered) {
		l.enter(acknowledged, "COMMIT")
		l.enter(rolledBack, "ROLLBACK")
		l.enter(inDoubt, "ROLLBACK")
		l.enter(acknowledged, "COMMIT") // with the number of both
		l.expect(0, 0, result.Orders{Acknowledged: 2, RolledBack: 1, InFlight: 1, QuantityOrdered: 10, QuantityTaken: 10})

		// Each loss is made up for by an unknown commit, so all numbers are there, and the count is right.
		l.enter(acknowledged, "ROLLBACK")
		l.enter(inDoubt, "COMMIT")
		l.enter(acknowledged, "ROLLBACK")
		l.enter(acknowledged, "COMMIT")
		l.enter(inDoubt, "COMMIT")
		l.expect(2, 2, result.Orders{Acknowledged: 5, Lost: 2, LostExamples: numbered(3003, 3004), RolledBack: 1, InFlight: 3, InFlightPresent: 2,
			QuantityOrdered: 25, QuantityTaken: 25})
	})
}

func TestWhatShouldNotBeThereIsFound(t *testing.T) {
	eachLedgered(t, func(t *testing.T, l *ledgered) {
		l.enter(rolledBack, "COMMIT")
		l.enter(inDoubt, "COMMIT")
		l.enter(acknowledged, "COMMIT")
		l.query("DELETE FROM bmsql_order_line WHERE ol_o_id = 3002 AND ol_number = 5", "UPDATE bmsql_order_line SET ol_amount = ol_amount + 1 WHERE ol_o_id = 3003 AND ol_number = 1",
			"UPDATE bmsql_district SET d_next_o_id = 2990 WHERE d_w_id = 2 AND d_id = 10")
		l.expect(0, 0, result.Orders{Acknowledged: 1, Lost: 1, LostExamples: numbered(3003), LostEarlier: 11, RolledBack: 1, UndonePresent: 1, UndoneExamples: numbered(3001),
			InFlight: 1, Unmatched: 2, UnmatchedExamples: numbered(3002, 3003), QuantityOrdered: 13, QuantityTaken: 14})

		// The others make up the count, so only the number that is acknowledged twice shows this loss.
		l.enter(acknowledged, "ROLLBACK")
		l.enter(acknowledged, "COMMIT")
		if losses, err := l.FindLosses(t.Context(), l.admin); err != nil || strings.Join(losses.LostExamples, "") != "warehouse 1, district 3: 1, from about order 3004 on" {
			t.Errorf("%+v: %v", losses, err)
		}
	})
}

// BenchmarkBook is what the book adds to a New-Order.
func BenchmarkBook(b *testing.B) {
	s := &script{Options: Options{Warehouses: 1000}, homes: 1000}
	s.openBook(engine.Dialect{})
	o := plainOrder(1, 10)
	b.ReportAllocs()
	for b.Loop() {
		o.orderID++
		at := place{1, int(o.orderID*7919%1000) + 1, int(o.orderID%districtsPerWarehouse) + 1}
		s.book.note(at, o, s.book.fateOf(workload.Outcome{}, nil), s.book.last(at))
	}
}
