package tpcc

import (
	"iter"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Chunks implements workload.Loadable.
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

// population says how the chunks of one table are made.
type population struct {
	table    *db.Table
	estimate int64
	generate func(*generator)
}

// chunks gives the items, and then one chunk of each table for each warehouse (clause 4.3.3.1).
func (s *schema) chunks(spec workload.Spec) iter.Seq[workload.Chunk] {
	const customers = districtsPerWarehouse * customersPerDistrict
	const orders = districtsPerWarehouse * ordersPerDistrict
	const undelivered = orders - districtsPerWarehouse*deliveredAtLoad
	shared := population{table: s.item, estimate: items, generate: (*generator).items}
	perWarehouse := []population{
		{table: s.orderLine, estimate: orders * (minLines + maxLines) / 2, generate: (*generator).orderLines},
		{table: s.stock, estimate: items, generate: (*generator).stock},
		{table: s.customer, estimate: customers, generate: (*generator).customers},
		{table: s.history, estimate: customers, generate: (*generator).history},
		{table: s.order, estimate: orders, generate: (*generator).orders},
		{table: s.newOrder, estimate: undelivered, generate: (*generator).newOrders},
		{table: s.district, estimate: districtsPerWarehouse, generate: (*generator).districts},
		{table: s.warehouse, estimate: 1, generate: (*generator).warehouses},
	}

	return func(yield func(workload.Chunk) bool) {
		if !yield(shared.chunk(spec, 0)) {
			return
		}
		for warehouse := 1; warehouse <= spec.Size.Warehouses; warehouse++ {
			for _, p := range perWarehouse {
				if !yield(p.chunk(spec, warehouse)) {
					return
				}
			}
		}
	}
}

func (p population) chunk(spec workload.Spec, warehouse int) workload.Chunk {
	rows := func(yield func([]db.Value) bool) {
		p.generate(&generator{
			Random:    workload.NewRandom(spec.Seed, p.table.Name, warehouse),
			seed:      spec.Seed,
			now:       db.Time(spec.Time),
			warehouse: warehouse,
			yield:     yield,
			text:      make([]byte, 0, 1024),
		})
	}
	return workload.Chunk{Table: p.table, Number: warehouse, Estimate: p.estimate, Rows: rows}
}

// generator makes the rows of one chunk. The order of its draws decides the rows of a seed, and must never change.
type generator struct {
	*workload.Random
	seed      uint64
	now       db.Value
	warehouse int

	yield   func([]db.Value) bool
	stopped bool
	row     []db.Value
	// text holds the strings of the row. It never outgrows its capacity.
	text []byte
}

const (
	digits       = "0123456789"
	letters      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + letters
)

var (
	original   = []byte("ORIGINAL")
	middleName = []byte("OE")
	goodCredit = []byte("GC")
	badCredit  = []byte("BC")
)

// add adds columns to the row.
func (g *generator) add(values ...db.Value) { g.row = append(g.row, values...) }

// emit hands the row over, and begins the next.
func (g *generator) emit() {
	if !g.stopped {
		g.stopped = !g.yield(g.row)
	}
	g.row = g.row[:0]
	g.text = g.text[:0]
}

func (g *generator) fixedString(alphabet string, length int) db.Value {
	start := len(g.text)
	g.text = g.text[:start+length]
	g.Fill(g.text[start:], alphabet)
	return db.Text(g.text[start:])
}

// aString draws a string as clause 4.3.2.2 defines it.
func (g *generator) aString(shortest, longest int) db.Value {
	return g.fixedString(alphanumeric, g.Between(shortest, longest))
}

// addAddress adds two streets, a city, a state and a zip code.
func (g *generator) addAddress() {
	g.add(g.aString(10, 20), g.aString(10, 20), g.aString(10, 20), g.fixedString(letters, 2))
	zip := g.fixedString(digits, 9)
	copy(zip.Bytes[4:], "11111") // clause 4.3.2.7
	g.add(zip)
}

// oneInTen returns a function that picks exactly a tenth of the rows, at random.
// Independent draws would often miss the 5% tolerance.
func (g *generator) oneInTen(rows int) func() bool {
	deck := workload.NewDeck(rows/10, rows-rows/10)
	return func() bool { return deck.Deal(g.Random) == 0 }
}

// brandData draws i_data or s_data.
func (g *generator) brandData(isOriginal bool) db.Value {
	data := g.aString(26, 50)
	if isOriginal {
		offset := g.Between(0, len(data.Bytes)-len(original))
		copy(data.Bytes[offset:], original)
	}
	return data
}

// eachDistrict counts from 1, and ends early once no more rows are wanted.
func (g *generator) eachDistrict(yield func(int) bool) {
	for district := 1; district <= districtsPerWarehouse; district++ {
		if g.stopped || !yield(district) {
			return
		}
	}
}

func (g *generator) items() {
	isOriginal := g.oneInTen(items)
	for item := 1; item <= items && !g.stopped; item++ {
		g.add(
			db.Int(item),
			g.aString(14, 24),                 // i_name
			db.Money(g.Between(1_00, 100_00)), // i_price
			g.brandData(isOriginal()),         // i_data
			db.Int(g.Between(1, 10000)),       // i_im_id
		)
		g.emit()
	}
}

func (g *generator) warehouses() {
	g.add(
		db.Int(g.warehouse),
		db.Money(300000_00),         // w_ytd
		db.Rate(g.Between(0, 2000)), // w_tax
		g.aString(6, 10),            // w_name
	)
	g.addAddress()
	g.emit()
}

func (g *generator) stock() {
	isOriginal := g.oneInTen(items)
	for item := 1; item <= items && !g.stopped; item++ {
		g.add(
			db.Int(g.warehouse), db.Int(item),
			db.Int(g.Between(10, 100)),      // s_quantity
			db.Int(0), db.Int(0), db.Int(0), // s_ytd, s_order_cnt, s_remote_cnt
			g.brandData(isOriginal()), // s_data
		)
		for range districtsPerWarehouse {
			g.add(g.fixedString(letters, 24))
		}
		g.emit()
	}
}

func (g *generator) districts() {
	for district := range g.eachDistrict {
		g.add(
			db.Int(g.warehouse), db.Int(district),
			db.Money(30000_00),          // d_ytd
			db.Rate(g.Between(0, 2000)), // d_tax
			db.Int(ordersPerDistrict+1), // d_next_o_id
			g.aString(6, 10),            // d_name
		)
		g.addAddress()
		g.emit()
	}
}

func (g *generator) customers() {
	constants := loadConstants(g.seed)
	for district := range g.eachDistrict {
		hasBadCredit := g.oneInTen(customersPerDistrict)
		for customer := 1; customer <= customersPerDistrict; customer++ {
			credit := goodCredit
			if hasBadCredit() {
				credit = badCredit
			}
			name := customer - 1
			if name >= len(lastNames) {
				name = constants.drawName(g.Random)
			}

			g.add(
				db.Int(g.warehouse), db.Int(district), db.Int(customer),
				db.Rate(g.Between(0, 5000)), // c_discount
				db.Text(credit),
				db.Text(lastNames[name]),
				g.aString(8, 16),   // c_first
				db.Money(50000_00), // c_credit_lim
				db.Money(-10_00),   // c_balance
				db.Money(10_00),    // c_ytd_payment
				db.Int(1),          // c_payment_cnt
				db.Int(0),          // c_delivery_cnt
			)
			g.addAddress()
			g.add(
				g.fixedString(digits, 16), // c_phone
				g.now,                     // c_since
				db.Text(middleName),
				g.aString(300, 500), // c_data
			)
			g.emit()
		}
	}
}

func (g *generator) history() {
	for district := range g.eachDistrict {
		earlierRows := ((g.warehouse-1)*districtsPerWarehouse + district - 1) * customersPerDistrict
		for customer := 1; customer <= customersPerDistrict; customer++ {
			g.add(
				db.Int(earlierRows+customer),
				db.Int(customer), db.Int(district), db.Int(g.warehouse), // the customer
				db.Int(district), db.Int(g.warehouse), // the payee
				g.now,             // h_date
				db.Money(10_00),   // h_amount
				g.aString(12, 24), // h_data
			)
			g.emit()
		}
	}
}

// lineCounts returns a stream of its own, from which orders and their lines learn the same counts.
func (g *generator) lineCounts() func() int {
	random := workload.NewRandom(g.seed, "line counts", g.warehouse)
	return func() int { return random.Between(minLines, maxLines) }
}

// permute fills ids with the numbers from 1 on, in random order.
func (g *generator) permute(ids []int) {
	for i := range ids {
		j := g.Between(0, i)
		ids[i] = ids[j]
		ids[j] = i + 1
	}
}

func (g *generator) orders() {
	nextLineCount := g.lineCounts()
	customers := make([]int, customersPerDistrict)
	for district := range g.eachDistrict {
		g.permute(customers)
		for order := 1; order <= ordersPerDistrict; order++ {
			var carrier db.Value
			if order <= deliveredAtLoad {
				carrier = db.Int(g.Between(1, 10))
			}

			g.add(
				db.Int(g.warehouse), db.Int(district), db.Int(order),
				db.Int(customers[order-1]),
				carrier,
				db.Int(nextLineCount()),
				db.Int(1), // o_all_local
				g.now,     // o_entry_d
			)
			g.emit()
		}
	}
}

func (g *generator) orderLines() {
	nextLineCount := g.lineCounts()
	for district := range g.eachDistrict {
		for order := 1; order <= ordersPerDistrict; order++ {
			for line := range nextLineCount() {
				deliveredAt := g.now
				amount := db.Money(0)
				if order > deliveredAtLoad {
					deliveredAt = db.Value{}
					amount = db.Money(g.Between(1, 9999_99))
				}

				g.add(
					db.Int(g.warehouse), db.Int(district), db.Int(order), db.Int(line+1),
					db.Int(g.Between(1, items)),
					deliveredAt,
					amount,
					db.Int(g.warehouse),        // ol_supply_w_id
					db.Int(5),                  // ol_quantity
					g.fixedString(letters, 24), // ol_dist_info
				)
				g.emit()
			}
		}
	}
}

func (g *generator) newOrders() {
	for district := range g.eachDistrict {
		for order := deliveredAtLoad + 1; order <= ordersPerDistrict; order++ {
			g.add(db.Int(g.warehouse), db.Int(district), db.Int(order))
			g.emit()
		}
	}
}
