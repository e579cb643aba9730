package tpcc

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// shop is a miniature database with known values, and a session on it.
type shop struct {
	site
	catalog  *db.Catalog
	tableSet *tableSet
	saboteur *saboteur
	session  *db.Session
}

// eachShop runs a test on every engine, with foreign keys, in each mode that the engine has.
func eachShop(t *testing.T, test func(*testing.T, *shop)) {
	t.Helper()
	eachShopIn(t, []db.Mode{db.Pipelined, db.Serial, db.Procedures}, test)
}

// eachShopOfStatements is eachShop without procedures.
func eachShopOfStatements(t *testing.T, test func(*testing.T, *shop)) {
	t.Helper()
	eachShopIn(t, []db.Mode{db.Pipelined, db.Serial}, test)
}

// eachShopIn runs bridges and stand-ins only in pipelined mode. Serial mode makes no difference to a dialect, and the
// stand-ins' procedures are compared with it by a test of their own.
func eachShopIn(t *testing.T, modes []db.Mode, test func(*testing.T, *shop)) {
	t.Helper()
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		assumed, err := engine.ForScheme(bed.Scheme)
		testbed.Require(t, err)
		for _, mode := range modes {
			if assumed.CheckMode(mode, bed.Bridged()) != nil || (mode != db.Pipelined && bed.Indirect()) {
				continue
			}
			t.Run(string(mode), func(t *testing.T) { test(t, newShop(t, bed, mode)) })
		}
	})
}

func newShop(t *testing.T, bed testbed.Bed, mode db.Mode) *shop {
	t.Helper()
	s := &shop{site: newMiniatureSite(t, bed, engine.Layout{ForeignKeys: true})}
	options := Options{Mix: DefaultMix(), Procedures: mode == db.Procedures}
	catalog, sets := options.prepareSets(s.Dialect, db.ReadCommitted, 1)
	failing := catalog.Write("failing", "INSERT INTO bmsql_config VALUES ('warehouses', 'again')")
	s.catalog = catalog
	s.tableSet = sets[0]
	s.saboteur = &saboteur{Conn: s.connect(catalog), failing: failing}
	s.session = db.NewSession(s.saboteur, catalog, mode)

	s.change("UPDATE bmsql_warehouse SET w_tax = $0.1000, w_name = 'Depot'")
	s.change("UPDATE bmsql_district SET d_tax = $0.0500, d_name = 'North'")
	s.change("UPDATE bmsql_customer SET c_discount = $0.2000, c_credit = 'GC', c_data = 'old'")
	s.change("UPDATE bmsql_item SET i_price = i_id * $1.25, i_data = 'plain'")
	s.change("UPDATE bmsql_stock SET s_quantity = 50, s_data = 'an ORIGINAL'")
	return s
}

// saboteur has the server run a failing statement in place of one call.
type saboteur struct {
	db.Conn
	failing *db.Statement
	// countdown is the call to replace, from 1, and replaced the name of its statement.
	countdown int
	replaced  string
}

func (c *saboteur) Exchange(batch *db.Batch) (int, error) {
	index := c.countdown - 1
	c.countdown -= len(batch.Calls)
	if index < 0 || index >= len(batch.Calls) {
		return c.Conn.Exchange(batch)
	}

	call := &batch.Calls[index]
	asked := *call
	c.replaced = asked.Statement.Name
	call.Statement = c.failing
	call.Args = nil
	done, err := c.Conn.Exchange(batch)
	call.Statement = asked.Statement
	call.Args = asked.Args
	return done, err
}

var decimal = regexp.MustCompile(`\$(-?\d+)\.(\d+)`)

// spellDecimals spells each $12.34 as the engine stores and prints it.
func (s *shop) spellDecimals(text string) string {
	return decimal.ReplaceAllStringFunc(text, func(number string) string {
		if !s.Dialect.ScaledIntegers {
			return number[1:]
		}
		scaled, _ := db.Parse(db.KindInt, []byte(strings.Replace(number[1:], ".", "", 1)))
		return scaled.String()
	})
}

func (s *shop) change(sql string) {
	s.T.Helper()
	s.Query(s.spellDecimals(sql))
}

func (s *shop) expect(query string, rows ...string) {
	s.T.Helper()
	got := s.Query(s.spellDecimals(query))
	got = strings.ReplaceAll(got, ":10.0", ":10") // A JDBC driver may print a time with a fraction.
	if want := s.spellDecimals(strings.Join(rows, "\n")); got != want {
		s.T.Errorf("%s\ngot\n%s\nwant\n%s", query, got, want)
	}
}

func (s *shop) try(tx transaction) error {
	_, err := tx.execute(s.session, s.tableSet, testNow)
	return err
}

func (s *shop) run(tx transaction) workload.Outcome {
	s.T.Helper()
	outcome, err := tx.execute(s.session, s.tableSet, testNow)
	if err != nil {
		s.T.Fatal(err)
	}
	return outcome
}

// nameFourAlike gives the first four customers of each district one last name.
// In the order of their first names, the ids are 3, 4, 2, 1.
func (s *shop) nameFourAlike() {
	s.change("UPDATE bmsql_customer" +
		" SET c_last = 'SAME', c_first = CASE c_id WHEN 1 THEN 'D' WHEN 2 THEN 'C' WHEN 3 THEN 'A' ELSE 'B' END" +
		" WHERE c_id <= 4")
}

// placeOrders leaves district 5 empty, and gives every other an order of 18.75 and then one of 25.00.
func (s *shop) placeOrders() {
	for district := 1; district <= 10; district++ {
		if district == 5 {
			continue
		}
		for number := 1; number <= 2; number++ {
			order := plainOrder(number, 5)
			order.district = district
			order.customer = number
			s.run(order)
		}
	}
}

func lineOf(item, supplier, quantity int) orderLine {
	return orderLine{item: item, supplier: supplier, quantity: quantity}
}

// orderOf returns an order of customer 2 in district 3 of warehouse 1.
func orderOf(lines ...orderLine) *newOrder {
	return &newOrder{warehouse: 1, district: 3, customer: 2, lines: lines}
}

// plainOrder orders one each of so many items, from the first on.
func plainOrder(firstItem, lines int) *newOrder {
	order := orderOf()
	for i := range lines {
		order.lines = append(order.lines, lineOf(firstItem+i, 1, 1))
	}
	return order
}

// paymentOf returns a Payment of 1.00 in a district of warehouse 1.
func paymentOf(district int, customer customerChoice) *payment {
	return &payment{warehouse: 1, district: district, amount: 1_00, customer: customer}
}

func customerByID(warehouse, district, id int) customerChoice {
	return customerChoice{warehouse: warehouse, district: district, id: id}
}

// customerByName chooses among the customers of nameFourAlike.
func customerByName(warehouse, district int) customerChoice {
	return customerChoice{warehouse: warehouse, district: district, lastName: []byte("SAME")}
}
