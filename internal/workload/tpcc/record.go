package tpcc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Record is every New-Order of some runs, for the durability test of clause 3.5.4. Unlike a book it grows, by 24 bytes an order.
type Record struct {
	book    *book // for the places
	begun   time.Time
	next    []uint32 // each district's d_next_o_id at first
	stock   int64    // and sum(s_ytd)
	entries []entries
}

type entries struct {
	sync.Mutex
	list []entry
}

type entry struct {
	content digest
	at      time.Duration
	id      uint32
	fate    fate
}

// NewRecord notes where the data of a script of this workload stands.
func NewRecord(ctx context.Context, conn db.Conn, of workload.Mix) (r *Record, err error) {
	b := of.(*script).book
	r = &Record{book: b, begun: time.Now(), entries: make([]entries, len(b.tallies))}
	if r.next, err = b.readNextOrders(ctx, conn); err != nil {
		return nil, err
	}
	r.stock, err = r.readStock(ctx, conn)
	return r, err
}

// Follow has a script's orders recorded. It must be on the same data as the first.
func (r *Record) Follow(of workload.Mix) { of.(*script).book.record = r }

func (r *Record) add(at place, e entry) {
	district := &r.entries[r.book.index(at)]
	e.at = time.Since(r.begun)
	district.Lock()
	district.list = append(district.list, e)
	district.Unlock()
}

// readStock is the quantity that has ever been ordered, by the stock's account. No consistency condition covers that.
func (r *Record) readStock(ctx context.Context, conn db.Conn) (total int64, err error) {
	for set := range len(r.entries) / districtsPerWarehouse / r.book.warehouses {
		var sum int64
		if err := db.QueryInts(ctx, conn, inSet(set+1, "SELECT COALESCE(SUM(s_ytd), 0) FROM bmsql_stock"), &sum); err != nil {
			return 0, fmt.Errorf("read the stock: %w", err)
		}
		total += sum
	}
	return total, nil
}

// comparison is a record's with the database.
type comparison struct {
	result.Orders
	oldestLoss time.Duration
}

// Compare looks for each recorded order in the database, and for each of the database's new orders in the record.
// No terminal may be running. A loss is dated back from the time of the crash.
func (r *Record) Compare(ctx context.Context, conn db.Conn, crashed time.Time) (result.Orders, error) {
	c := comparison{oldestLoss: math.MaxInt64}
	next, err := r.book.readNextOrders(ctx, conn)
	for i := 0; i < len(r.entries) && err == nil; i++ {
		c.LostEarlier += max(int64(r.next[i])-max(int64(next[i]), 1), 0)
		err = r.compareDistrict(ctx, conn, i, &c)
	}
	if err == nil {
		c.QuantityTaken, err = r.readStock(ctx, conn)
		c.QuantityTaken -= r.stock
	}
	if c.Lost > 0 {
		c.LostSeconds = max(crashed.Sub(r.begun)-c.oldestLoss, 0).Seconds()
	}
	return c.Orders, err
}

func (r *Record) compareDistrict(ctx context.Context, conn db.Conn, index int, c *comparison) error {
	const page = 2000 // orders
	at, rest := r.book.place(index), r.entries[index].list
	slices.SortFunc(rest, func(a, b entry) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.fate, b.fate)) })
	first := r.next[index]
	if len(rest) > 0 {
		first = min(first, rest[0].id)
	}
	for last := uint32(0); last < math.MaxInt32; first = last + 1 {
		if last = first + page - 1; len(rest) == 0 || rest[len(rest)-1].id <= last {
			last = math.MaxInt32
		}
		orders, err := readOrders(ctx, conn, r.book.dialect, at, first, last)
		if err != nil {
			return err
		}
		for _, order := range orders {
			c.QuantityOrdered += order.quantity
		}
		for ; len(rest) > 0 && rest[0].id <= last; rest = rest[1:] {
			order, taken := orders[rest[0].id]
			present := taken && order.content == rest[0].content
			if c.count(at, rest[0], present); present {
				delete(orders, rest[0].id)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(orders)) {
			c.Unmatched++
			addExample(&c.UnmatchedExamples, at, id)
		}
	}
	return nil
}

func (c *comparison) count(at place, e entry, present bool) {
	*[]*int64{acknowledged: &c.Acknowledged, inDoubt: &c.InFlight, rolledBack: &c.RolledBack, cutOff: &c.CutOff}[e.fate]++
	switch {
	case e.fate == acknowledged && !present:
		c.Lost, c.oldestLoss = c.Lost+1, min(c.oldestLoss, e.at)
		addExample(&c.LostExamples, at, e.id)
	case e.fate == inDoubt && present:
		c.InFlightPresent++
	case e.fate > inDoubt && present:
		c.UndonePresent++
		addExample(&c.UndoneExamples, at, e.id)
	}
}

func addExample(examples *[]string, at place, id uint32) {
	if len(*examples) < result.MaxExamples {
		*examples = append(*examples, fmt.Sprintf("%s, order %d", at, id))
	}
}
