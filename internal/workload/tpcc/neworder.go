package tpcc

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// unusedItem is the number that makes an order roll back (clause 2.4.1.4).
const unusedItem = items + 1

var errTooManyItems = fmt.Errorf("bmsql_item holds more than %d items", items)

// newOrder is clause 2.4.
type newOrder struct {
	// The input.
	warehouse, district, customer int
	lines                         []orderLine

	// The display.
	orderID int64
	total   int64 // cents
	// The rest of it is in the rows of the statements, or in the answer of the procedure.
	headRow, itemRows db.Result
	answer            []db.Value

	// The buffers.
	sorted []*orderLine // by supplier and item
	args   []db.Value   // of the call of a procedure
	lists  []byte
}

type orderLine struct {
	// The input.
	item, supplier, quantity int

	// The display.
	amount     int64 // cents
	stockLeft  int64
	isOriginal bool // displayed as B, or else G

	number       int       // counted from 1
	stock        db.Result // the rows locked at the supplier
	districtInfo db.Value
}

func (o *newOrder) draw(t *terminal) {
	constants := t.run.constants
	o.warehouse = t.warehouse
	o.district = t.drawDistrict()
	o.customer = constants.drawCustomer(t.Random)

	o.lines = o.lines[:0]
	for range t.Between(minLines, maxLines) {
		o.lines = append(o.lines, orderLine{
			item:     constants.drawItem(t.Random),
			supplier: t.drawWarehouse(1),
			quantity: t.Between(1, 10),
		})
	}
	if t.Percent(1) {
		o.lines[len(o.lines)-1].item = unusedItem
	}
}

// execute places the order, and enters it in the run's order log.
func (o *newOrder) execute(s *db.Session, set *tableSet, now time.Time) (workload.Outcome, error) {
	log := set.orderLog
	if log == nil {
		return o.place(s, set, now)
	}

	// Answers are read in any order, so only what was acknowledged before this order began is known to precede it.
	key := districtKey{set: set.number, warehouse: o.warehouse, district: o.district}
	previousID := log.lastID(key)
	o.orderID = 0
	outcome, err := o.place(s, set, now)
	ended := log.endingOf(outcome, err)
	switch {
	case set.calls != nil && ended != acknowledged:
		log.addByInput(key, o, ended, now)
	case o.orderID != 0:
		log.add(key, o, ended, previousID)
	}
	return outcome, err
}

// place is the transaction itself.
func (o *newOrder) place(s *db.Session, set *tableSet, now time.Time) (workload.Outcome, error) {
	var outcome workload.Outcome
	outcome.Counters[countLines] = uint16(len(o.lines))
	for i := range o.lines {
		outcome.Counters[countRemoteLines] += oneIf(o.lines[i].supplier != o.warehouse)
	}
	o.sortLines()
	if set.calls != nil {
		var err error
		outcome.RolledBack, err = o.call(s, set.calls, now)
		return outcome, err
	}

	sql := &set.newOrder
	warehouse := db.Int(o.warehouse)
	district := db.Int(o.district)
	customer := db.Int(o.customer)

	s.Begin()
	itemIDs := appendItems(s.NewArgs(), o.sorted, maxLines)
	o.itemRows = s.Do(sql.readItems, itemIDs...)
	districtRow := s.Do(sql.takeOrderID, warehouse, district)
	o.headRow = s.Do(sql.readHead, warehouse, district, customer)
	o.lockStock(s, sql)
	if err := s.Wait(); err != nil {
		return outcome, err
	}

	if districtRow.Rows() == 0 {
		return outcome, missingDistrict("bmsql_district", o.warehouse, o.district)
	}
	if o.headRow.Rows() == 0 {
		return outcome, missingCustomer(o.warehouse, o.district, int64(o.customer))
	}
	head := o.headRow.Row(0)
	o.orderID = head[headOrderID].N
	validLines, err := o.priceLines(o.itemRows)
	if err != nil {
		return outcome, err
	}

	order := db.Int(o.orderID)
	allLocal := db.Int(int(oneIf(outcome.Counters[countRemoteLines] == 0)))
	s.Do(sql.insertOrder, warehouse, district, order, customer, db.Int(len(o.lines)), allLocal, db.Time(now)).Expect(1)
	s.Do(sql.insertNewOrder, warehouse, district, order).Expect(1)
	o.updateStock(s, sql)
	o.insertLines(s, sql, validLines)

	// An order with the unused item has now done all the work of its other lines (clause 2.4.2.3).
	outcome.RolledBack = len(validLines) < len(o.lines)
	if outcome.RolledBack {
		return outcome, s.Rollback()
	}
	o.total = totalOf(validLines, head)
	return outcome, s.Commit()
}

// sortLines has all orders lock their stock in the same sequence, so that they cannot deadlock on it.
func (o *newOrder) sortLines() {
	o.sorted = o.sorted[:0]
	for i := range o.lines {
		o.lines[i].number = i + 1
		o.sorted = append(o.sorted, &o.lines[i])
	}
	slices.SortStableFunc(o.sorted, func(a, b *orderLine) int {
		return cmp.Or(cmp.Compare(a.supplier, b.supplier), cmp.Compare(a.item, b.item))
	})
}

// appendItems appends the lines' items, and the last again until there are size of them.
func appendItems(args []db.Value, lines []*orderLine, size int) []db.Value {
	for i := range size {
		args = append(args, db.Int(lines[min(i, len(lines)-1)].item))
	}
	return args
}

// lockStock queues one read for each supplier.
func (o *newOrder) lockStock(s *db.Session, sql *newOrderSQL) {
	for rest := o.sorted; len(rest) > 0; {
		supplier := rest[0].supplier
		count := 1
		for count < len(rest) && rest[count].supplier == supplier {
			count++
		}

		args := append(s.NewArgs(), db.Int(supplier))
		args = appendItems(args, rest[:count], maxLines)
		stock := s.Do(sql.lockStock[o.district], args...)
		for _, line := range rest[:count] {
			line.stock = stock
		}
		rest = rest[count:]
	}
}

// priceLines works out each line from its item and stock, and returns the lines whose item exists.
// It leaves the unused item out of o.sorted.
func (o *newOrder) priceLines(itemRows db.Result) ([]orderLine, error) {
	validLines := o.lines
	if last := &o.lines[len(o.lines)-1]; last.item == unusedItem {
		if findItem(itemRows, unusedItem) != nil {
			return nil, errTooManyItems
		}
		validLines = o.lines[:len(o.lines)-1]
		o.sorted = slices.DeleteFunc(o.sorted, func(line *orderLine) bool { return line == last })
	}

	for i, line := range o.sorted {
		item := findItem(itemRows, line.item)
		if item == nil {
			return nil, missingItem(line.item)
		}
		stock := findItem(line.stock, line.item)
		if stock == nil {
			return nil, missingStock(line.supplier, line.item)
		}

		inStock := stock[stockQuantity].N
		if i > 0 && line.repeats(o.sorted[i-1]) {
			inStock = o.sorted[i-1].stockLeft
		}
		line.stockLeft = inStock - int64(line.quantity)
		if line.stockLeft < 10 {
			line.stockLeft += 91
		}
		line.amount = int64(line.quantity) * item[itemPrice].N
		line.districtInfo = stock[stockDistrictInfo]
		line.isOriginal = bytes.Contains(item[itemData].Bytes, original) &&
			bytes.Contains(stock[stockData].Bytes, original)
	}
	return validLines, nil
}

func (l *orderLine) repeats(other *orderLine) bool {
	return l.supplier == other.supplier && l.item == other.item
}

// findItem returns the row that begins with the item's number, or nil.
func findItem(rows db.Result, item int) []db.Value {
	for i := range rows.Rows() {
		if row := rows.Row(i); row[0].N == int64(item) {
			return row
		}
	}
	return nil
}

// updateStock queues one write for each supplier. A statement changes a row once, so a repeated item begins another.
func (o *newOrder) updateStock(s *db.Session, sql *newOrderSQL) {
	for rest := o.sorted; len(rest) > 0; {
		supplier := rest[0].supplier
		count := 1
		for count < len(rest) && rest[count].supplier == supplier && !rest[count].repeats(rest[count-1]) {
			count++
		}

		update := sql.updateStock[count]
		args := s.NewArgs()
		for i := range update.size {
			line := rest[min(i, count-1)]
			args = append(args, db.Int(line.item), db.Int(line.stockLeft))
		}
		for i := range update.size {
			line := rest[min(i, count-1)]
			args = append(args, db.Int(line.item), db.Int(line.quantity))
		}
		remoteOrders := int(oneIf(supplier != o.warehouse))
		args = append(args, db.Int(remoteOrders), db.Int(supplier))
		args = appendItems(args, rest[:count], update.size)
		s.Do(update.Statement, args...).Expect(count)
		rest = rest[count:]
	}
}

func (o *newOrder) insertLines(s *db.Session, sql *newOrderSQL, lines []orderLine) {
	args := s.NewArgs()
	for i := range lines {
		line := &lines[i]
		args = append(args,
			db.Int(o.warehouse), db.Int(o.district), db.Int(o.orderID), db.Int(i+1),
			db.Int(line.item), db.Int(line.supplier), db.Int(line.quantity), db.Money(line.amount), line.districtInfo)
	}
	s.Do(sql.insertLines[len(lines)], args...).Expect(len(lines))
}

// totalOf returns the price of an order in cents, after its discount and taxes.
func totalOf(lines []orderLine, head []db.Value) int64 {
	const one = 10000 // as a rate
	var sum int64
	for i := range lines {
		sum += lines[i].amount
	}
	discounted := one - head[headDiscount].N
	taxed := one + head[headWarehouseTax].N + head[headDistrictTax].N
	return (sum*discounted*taxed + one*one/2) / (one * one)
}
