package tpcc

import (
	"context"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The entries of workload.Outcome.Counters, for the audit of clause 5.5.1.5.
const (
	countLines = iota
	countRemoteLines
	countRemotePayments
	countPaymentsByName
	countStatusesByName
	countSkippingDeliveries
	countOrdersDelivered
)

var counterNames = [...]string{"order_lines", "remote_order_lines", "remote_payments", "payments_by_name",
	"order_statuses_by_name", "deliveries_that_skipped", "orders_delivered"}

// statements is the SQL of all five transactions.
type statements struct {
	catalog     *db.Catalog
	findByName  *db.Statement
	newOrder    newOrderSQL
	payment     paymentSQL
	orderStatus orderStatusSQL
	delivery    deliverySQL
	stockLevel  stockLevelSQL
}

func newStatements(dialect engine.Dialect, isolation db.Isolation) *statements {
	c := db.NewCatalog(dialect.Controls)
	return &statements{
		catalog:     c,
		findByName:  prepareFindByName(c),
		newOrder:    prepareNewOrder(c, dialect),
		payment:     preparePayment(c, dialect, isolation),
		orderStatus: prepareOrderStatus(c),
		delivery:    prepareDelivery(c, dialect),
		stockLevel:  prepareStockLevel(c, dialect),
	}
}

// script implements workload.Script and workload.Ledger.
type script struct {
	Options
	plan      workload.Plan
	constants constants
	sql       *statements
}

func (d *data) Script(plan workload.Plan) workload.Script {
	return &script{d.options, plan, runConstants(plan.Seed, d.loadName), newStatements(d.dialect, plan.Isolation)}
}

func (s *script) Types() []string      { return typeNames[:] }
func (s *script) Counters() []string   { return counterNames[:] }
func (s *script) Catalog() *db.Catalog { return s.sql.catalog }

func (s *script) ReadLedger(ctx context.Context, conn db.Conn) (sum int64, err error) {
	err = db.QueryInts(ctx, conn, "SELECT SUM(d_next_o_id) FROM bmsql_district", &sum)
	return sum, err
}

func (s *script) Terminal(number int) workload.Terminal {
	t := &terminal{
		script: s, Random: workload.NewRandom(s.plan.Seed, "terminal", number), deck: workload.NewDeck(s.Mix[:]...),
		district: number%districtsPerWarehouse + 1,
	}
	switch terminals := s.plan.Terminals; {
	case s.Home != FixedHome:
	case terminals < s.Warehouses:
		t.warehouse = number*s.Warehouses/terminals + 1
	default:
		t.warehouse, t.district = number%s.Warehouses+1, number/s.Warehouses%districtsPerWarehouse+1
	}
	return t
}

// transaction holds the input of a transaction, and after execute what its terminal would display.
type transaction interface {
	draw(t *terminal)
	execute(s *db.Session, sql *statements, now time.Time) (workload.Outcome, error)
}

// terminal implements workload.Terminal.
type terminal struct {
	*workload.Random
	script    *script
	deck      *workload.Deck
	warehouse int // of the current transaction
	district  int // for Stock-Level (clause 2.8.1.1)
	current   transaction

	newOrder    newOrder
	payment     payment
	orderStatus orderStatus
	delivery    delivery
	stockLevel  stockLevel
}

func (t *terminal) Draw() int {
	if t.script.Home != FixedHome {
		t.warehouse = t.Between(1, t.script.Warehouses)
	}
	card := t.deck.Deal(t.Random)
	t.current = [typeCount]transaction{&t.newOrder, &t.payment, &t.orderStatus, &t.delivery, &t.stockLevel}[card]
	t.current.draw(t)
	return card
}

func (t *terminal) Execute(s *db.Session) (workload.Outcome, error) {
	return t.current.execute(s, t.script.sql, t.script.plan.Now())
}

func (t *terminal) drawDistrict() int { return t.Between(1, districtsPerWarehouse) }

// drawWarehouse is another warehouse that many times in a hundred, if there is one, and otherwise the home.
func (t *terminal) drawWarehouse(remotePercent int) int {
	if t.script.Warehouses == 1 || !t.Percent(remotePercent) {
		return t.warehouse
	}
	other := t.Between(1, t.script.Warehouses-1)
	if other >= t.warehouse {
		other++
	}
	return other
}

func count(happened bool) uint8 {
	if happened {
		return 1
	}
	return 0
}
