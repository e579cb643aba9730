package tpcc

import (
	"iter"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Chunks implements workload.Workload.
func (w *Workload) Chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	return func(yield func(workload.Chunk) bool) {
		for set := range spec.Size.Sets() {
			for chunk := range newSchema(set + 1).chunks(spec) {
				if !yield(chunk) {
					return
				}
			}
		}
	}
}

// chunks gives the items, and then one chunk of each table for each warehouse (clause 4.3.3.1).
func (s *schema) chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	const customers, orders = districtsPerWarehouse * customersPerDistrict, districtsPerWarehouse * ordersPerDistrict
	kinds := []struct {
		table    *db.Table
		estimate int64
		rows     func(*generator)
	}{
		{s.orderLine, orders * (minLines + maxLines) / 2, (*generator).orderLines},
		{s.stock, items, (*generator).stock},
		{s.customer, customers, (*generator).customers},
		{s.history, customers, (*generator).history},
		{s.order, orders, (*generator).orders},
		{s.newOrder, orders - districtsPerWarehouse*deliveredAtLoad, (*generator).newOrders},
		{s.district, districtsPerWarehouse, (*generator).districts},
		{s.warehouse, 1, (*generator).warehouses},
	}
	chunk := func(table *db.Table, number int, estimate int64, rows func(*generator)) workload.Chunk {
		return workload.Chunk{Table: table, Number: number, Estimate: estimate, Rows: func(yield func([]db.Value) bool) {
			rows(&generator{
				Random: workload.NewRandom(spec.Seed, table.Name, number),
				seed:   spec.Seed, now: db.Time(spec.Time), warehouse: number, yield: yield,
				text: make([]byte, 0, 1024),
			})
		}}
	}
	return func(yield func(workload.Chunk) bool) {
		if !yield(chunk(s.item, 0, items, (*generator).items)) {
			return
		}
		for warehouse := 1; warehouse <= spec.Size.Warehouses; warehouse++ {
			for _, kind := range kinds {
				if !yield(chunk(kind.table, warehouse, kind.estimate, kind.rows)) {
					return
				}
			}
		}
	}
}

// generator makes the rows of one chunk.
type generator struct {
	*workload.Random
	seed      uint64
	now       db.Value
	warehouse int

	yield   func([]db.Value) bool
	stopped bool
	row     []db.Value
	text    []byte // of the row; it never outgrows its capacity
}

const (
	digits       = "0123456789"
	letters      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + letters
)

var (
	original              = []byte("ORIGINAL")
	middleName            = []byte("OE")
	goodCredit, badCredit = []byte("GC"), []byte("BC")
)

func (g *generator) add(values ...db.Value) { g.row = append(g.row, values...) }

// emit adds the last values and hands the row over.
func (g *generator) emit(values ...db.Value) {
	g.add(values...)
	g.stopped = g.stopped || !g.yield(g.row)
	g.row, g.text = g.row[:0], g.text[:0]
}

func (g *generator) fixed(alphabet string, length int) db.Value {
	start := len(g.text)
	g.text = g.text[:start+length]
	g.Fill(g.text[start:], alphabet)
	return db.Text(g.text[start:])
}

// between is an a-string (clause 4.3.2.2).
func (g *generator) between(shortest, longest int) db.Value {
	return g.fixed(alphanumeric, g.Between(shortest, longest))
}

func (g *generator) address() {
	g.add(g.between(10, 20), g.between(10, 20), g.between(10, 20), g.fixed(letters, 2))
	zip := g.fixed(digits, 9)
	copy(zip.Bytes[4:], "11111") // clause 4.3.2.7
	g.add(zip)
}

// tenth picks exactly one in ten of the rows, at random. Independent draws would often miss the 5% tolerance.
func (g *generator) tenth(rows int) func() bool {
	deck := workload.NewDeck(rows/10, rows-rows/10)
	return func() bool { return deck.Deal(g.Random) == 0 }
}

func (g *generator) brand(isOriginal bool) db.Value {
	data := g.between(26, 50)
	if isOriginal {
		copy(data.Bytes[g.Between(0, len(data.Bytes)-len(original)):], original)
	}
	return data
}

func (g *generator) items() {
	isOriginal := g.tenth(items)
	for item := 1; item <= items && !g.stopped; item++ {
		g.emit(db.Int(item), g.between(14, 24), db.Money(g.Between(1_00, 100_00)), g.brand(isOriginal()), db.Int(g.Between(1, 10000)))
	}
}

func (g *generator) warehouses() {
	g.add(db.Int(g.warehouse), db.Money(300000_00), db.Rate(g.Between(0, 2000)), g.between(6, 10))
	g.address()
	g.emit()
}

func (g *generator) stock() {
	isOriginal := g.tenth(items)
	for item := 1; item <= items && !g.stopped; item++ {
		g.add(db.Int(g.warehouse), db.Int(item), db.Int(g.Between(10, 100)), db.Int(0), db.Int(0), db.Int(0), g.brand(isOriginal()))
		for range districtsPerWarehouse {
			g.add(g.fixed(letters, 24))
		}
		g.emit()
	}
}

// eachDistrict counts from 1, and ends early once no more rows are wanted.
func (g *generator) eachDistrict(yield func(int) bool) {
	for district := 1; district <= districtsPerWarehouse && !g.stopped && yield(district); {
		district++
	}
}

func (g *generator) districts() {
	for district := range g.eachDistrict {
		g.add(db.Int(g.warehouse), db.Int(district), db.Money(30000_00), db.Rate(g.Between(0, 2000)), db.Int(ordersPerDistrict+1), g.between(6, 10))
		g.address()
		g.emit()
	}
}

func (g *generator) customers() {
	constants := loadConstants(g.seed)
	for district := range g.eachDistrict {
		hasBadCredit := g.tenth(customersPerDistrict)
		for customer := 1; customer <= customersPerDistrict; customer++ {
			credit, name := goodCredit, customer-1
			if hasBadCredit() {
				credit = badCredit
			}
			if name >= len(lastNames) {
				name = constants.drawName(g.Random)
			}
			g.add(db.Int(g.warehouse), db.Int(district), db.Int(customer), db.Rate(g.Between(0, 5000)), db.Text(credit),
				db.Text(lastNames[name]), g.between(8, 16), db.Money(50000_00), db.Money(-10_00), db.Money(10_00), db.Int(1), db.Int(0))
			g.address()
			g.emit(g.fixed(digits, 16), g.now, db.Text(middleName), g.between(300, 500))
		}
	}
}

func (g *generator) history() {
	for district := range g.eachDistrict {
		before := ((g.warehouse-1)*districtsPerWarehouse + district - 1) * customersPerDistrict
		for customer := 1; customer <= customersPerDistrict; customer++ {
			g.emit(db.Int(before+customer), db.Int(customer), db.Int(district), db.Int(g.warehouse), db.Int(district), db.Int(g.warehouse),
				g.now, db.Money(10_00), g.between(12, 24))
		}
	}
}

// lineCounts is a stream of its own, from which orders and their lines learn the same counts.
func (g *generator) lineCounts() func() int {
	r := workload.NewRandom(g.seed, "line counts", g.warehouse)
	return func() int { return r.Between(minLines, maxLines) }
}

func (g *generator) orders() {
	nextCount := g.lineCounts()
	customers := make([]int, customersPerDistrict)
	for district := range g.eachDistrict {
		for i := range customers { // a random permutation
			j := g.Between(0, i)
			customers[i] = customers[j]
			customers[j] = i + 1
		}
		for order := 1; order <= ordersPerDistrict; order++ {
			var carrier db.Value
			if order <= deliveredAtLoad {
				carrier = db.Int(g.Between(1, 10))
			}
			g.emit(db.Int(g.warehouse), db.Int(district), db.Int(order), db.Int(customers[order-1]), carrier, db.Int(nextCount()), db.Int(1), g.now)
		}
	}
}

func (g *generator) orderLines() {
	nextCount := g.lineCounts()
	for district := range g.eachDistrict {
		for order := 1; order <= ordersPerDistrict; order++ {
			for line := range nextCount() {
				delivered, amount := g.now, db.Money(0)
				if order > deliveredAtLoad {
					delivered, amount = db.Value{}, db.Money(g.Between(1, 9999_99))
				}
				g.emit(db.Int(g.warehouse), db.Int(district), db.Int(order), db.Int(line+1), db.Int(g.Between(1, items)),
					delivered, amount, db.Int(g.warehouse), db.Int(5), g.fixed(letters, 24))
			}
		}
	}
}

func (g *generator) newOrders() {
	for district := range g.eachDistrict {
		for order := deliveredAtLoad + 1; order <= ordersPerDistrict; order++ {
			g.emit(db.Int(g.warehouse), db.Int(district), db.Int(order))
		}
	}
}
