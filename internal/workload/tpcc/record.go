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

// Record keeps every New-Order of some runs, for the durability test of clause 3.5.4.
// Unlike the order log it grows, by 24 bytes an order.
type Record struct {
	// orderLog is that of the first run. It numbers the districts.
	orderLog *orderLog
	start    time.Time
	// firstIDs has each district's d_next_o_id at the start, and stockTaken has sum(s_ytd).
	firstIDs   []uint32
	stockTaken int64
	districts  []districtRecord
}

type districtRecord struct {
	mutex  sync.Mutex
	orders []recordedOrder
}

// recordedOrder has the id 0 if it is known by its input alone. content is then the digest of that.
type recordedOrder struct {
	content digest
	endedAt time.Duration // since the start of the record
	id      uint32
	ended   ending
}

// NewRecord notes where the data stands. The mix has to be one of this workload's.
func NewRecord(ctx context.Context, conn db.Conn, mix workload.Mix) (*Record, error) {
	log := mix.(*run).orderLog
	r := &Record{orderLog: log, start: time.Now(), districts: make([]districtRecord, len(log.tallies))}

	var err error
	r.firstIDs, err = log.readNextOrderIDs(ctx, conn)
	if err != nil {
		return nil, err
	}
	r.stockTaken, err = r.readStockTaken(ctx, conn)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Follow has the orders of a mix recorded. It must be on the same data as the first.
func (r *Record) Follow(mix workload.Mix) { mix.(*run).orderLog.record = r }

func (r *Record) add(key districtKey, order recordedOrder) {
	order.endedAt = time.Since(r.start)
	district := &r.districts[r.orderLog.indexOf(key)]
	district.mutex.Lock()
	defer district.mutex.Unlock()
	district.orders = append(district.orders, order)
}

// readStockTaken returns the quantity that has ever been ordered, by the stock's account.
// No consistency condition covers that.
func (r *Record) readStockTaken(ctx context.Context, conn db.Conn) (int64, error) {
	const query = "SELECT COALESCE(SUM(s_ytd), 0) FROM bmsql_stock"
	sets := len(r.districts) / districtsPerWarehouse / r.orderLog.warehouses

	var total int64
	for set := 1; set <= sets; set++ {
		var sum int64
		if err := db.QueryInts(ctx, conn, inSet(set, query), &sum); err != nil {
			return 0, fmt.Errorf("read the stock: %w", err)
		}
		total += sum
	}
	return total, nil
}

// comparison collects what Compare finds.
type comparison struct {
	result.Orders
	oldestLoss time.Duration
}

// Compare looks for each recorded order in the database, and for each of the database's new orders in the record.
// No terminal may be running. A loss is dated back from the time of the crash.
// After an error it returns what it had found until then.
func (r *Record) Compare(ctx context.Context, conn db.Conn, crashed time.Time) (result.Orders, error) {
	c := comparison{oldestLoss: math.MaxInt64}
	err := r.compareAll(ctx, conn, &c)
	if c.Lost > 0 {
		c.LostSeconds = max(crashed.Sub(r.start)-c.oldestLoss, 0).Seconds()
	}
	return c.Orders, err
}

func (r *Record) compareAll(ctx context.Context, conn db.Conn, c *comparison) error {
	nextIDs, err := r.orderLog.readNextOrderIDs(ctx, conn)
	if err != nil {
		return err
	}
	for i := range r.districts {
		c.LostEarlier += max(int64(r.firstIDs[i])-max(int64(nextIDs[i]), 1), 0)
		if err := r.compareDistrict(ctx, conn, i, c); err != nil {
			return err
		}
	}

	stockTaken, err := r.readStockTaken(ctx, conn)
	if err != nil {
		return err
	}
	c.QuantityTaken = stockTaken - r.stockTaken
	return nil
}

// compareDistrict reads a district's orders a page at a time. The last page is open at the top.
func (r *Record) compareDistrict(ctx context.Context, conn db.Conn, index int, c *comparison) error {
	const ordersPerPage = 2000
	key := r.orderLog.districtAt(index)
	recorded := r.districts[index].orders
	slices.SortFunc(recorded, func(a, b recordedOrder) int {
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.ended, b.ended))
	})

	numbered := slices.IndexFunc(recorded, func(order recordedOrder) bool { return order.id != 0 })
	if numbered < 0 {
		numbered = len(recorded)
	}
	byInput := recorded[:numbered]
	recorded = recorded[numbered:]
	unclaimed := map[uint32]storedOrder{}

	first := r.firstIDs[index]
	if len(recorded) > 0 {
		first = min(first, recorded[0].id)
	}
	for {
		last := first + ordersPerPage - 1
		onPage := slices.IndexFunc(recorded, func(order recordedOrder) bool { return order.id > last })
		isLastPage := onPage < 0
		if isLastPage {
			last = math.MaxInt32
			onPage = len(recorded)
		}

		stored, err := readOrders(ctx, conn, r.orderLog.dialect, key, first, last)
		if err != nil {
			return err
		}
		c.addPage(key, recorded[:onPage], stored)
		maps.Copy(unclaimed, stored)
		if isLastPage {
			c.addUnclaimed(key, byInput, unclaimed)
			return nil
		}
		recorded = recorded[onPage:]
		first = last + 1
	}
}

// addPage matches the recorded and the stored orders of one range of numbers. It leaves in stored the orders
// that match none.
func (c *comparison) addPage(key districtKey, recorded []recordedOrder, stored map[uint32]storedOrder) {
	for _, order := range stored {
		c.QuantityOrdered += order.quantity
	}
	for _, order := range recorded {
		found, isTaken := stored[order.id]
		isPresent := isTaken && found.content == order.content
		c.addOrder(key, order, isPresent)
		if isPresent {
			delete(stored, order.id)
		}
	}
}

// addUnclaimed matches the stored orders that no number has led to with the orders that are known by their input.
func (c *comparison) addUnclaimed(key districtKey, byInput []recordedOrder, unclaimed map[uint32]storedOrder) {
	idOfInput := map[digest]uint32{}
	for id, order := range unclaimed {
		idOfInput[order.input] = id
	}
	for _, order := range byInput {
		id, isPresent := idOfInput[order.content]
		order.id = id
		c.addOrder(key, order, isPresent)
		if isPresent {
			delete(idOfInput, order.content)
			delete(unclaimed, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unclaimed)) {
		c.Unmatched++
		addExample(&c.UnmatchedExamples, key, id)
	}
}

func (c *comparison) addOrder(key districtKey, order recordedOrder, isPresent bool) {
	switch order.ended {
	case acknowledged:
		c.Acknowledged++
	case inDoubt:
		c.InFlight++
	case rolledBack:
		c.RolledBack++
	case cutOff:
		c.CutOff++
	}

	isUndone := order.ended == rolledBack || order.ended == cutOff
	switch {
	case order.ended == acknowledged && !isPresent:
		c.Lost++
		c.oldestLoss = min(c.oldestLoss, order.endedAt)
		addExample(&c.LostExamples, key, order.id)
	case order.ended == inDoubt && isPresent:
		c.InFlightPresent++
	case isUndone && isPresent:
		c.UndonePresent++
		addExample(&c.UndoneExamples, key, order.id)
	}
}

func addExample(examples *[]string, key districtKey, id uint32) {
	if len(*examples) < result.MaxExamples {
		*examples = append(*examples, fmt.Sprintf("%s, order %d", key, id))
	}
}
