package tpcc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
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

// SkippedDistricts is how many districts a completed Delivery found without an order.
func SkippedDistricts(outcome workload.Outcome) int {
	return districtsPerWarehouse - int(outcome.Counters[countOrdersDelivered])
}

// statements is the SQL of all five transactions, on one set of tables.
type statements struct {
	set         int // counted from 1
	findByName  *db.Statement
	newOrder    newOrderSQL
	payment     paymentSQL
	orderStatus orderStatusSQL
	delivery    deliverySQL
	stockLevel  stockLevelSQL
}

func newStatements(dialect engine.Dialect, isolation db.Isolation, sets int) (*db.Catalog, []*statements) {
	c := db.NewCatalog(dialect.Controls)
	all := make([]*statements, sets)
	for i := range all {
		before := len(c.Statements)
		all[i] = &statements{
			set:         i + 1,
			findByName:  prepareFindByName(c),
			newOrder:    prepareNewOrder(c, dialect),
			payment:     preparePayment(c, dialect, isolation),
			orderStatus: prepareOrderStatus(c, dialect),
			delivery:    prepareDelivery(c, dialect),
			stockLevel:  prepareStockLevel(c, dialect),
		}
		for _, statement := range c.Statements[before:] {
			statement.SQL = inSet(i+1, statement.SQL)
		}
	}
	return c, all
}

// script implements workload.Script, workload.Ledger and workload.Paced.
type script struct {
	Options
	plan      workload.Plan
	constants constants
	catalog   *db.Catalog
	sets      []*statements
	book      *book
	// The homes of this part of the run, counted from 0 through all sets.
	firstHome, homes int
}

func (d *data) NewMix(plan workload.Plan) (workload.Mix, error) {
	if err := d.CheckRows(); err != nil {
		return nil, err
	}
	catalog, sets := newStatements(d.dialect, plan.Isolation, d.options.Tables)
	s := &script{Options: d.options, plan: plan, constants: runConstants(plan.Seed, d.loadName), catalog: catalog, sets: sets}
	skipped, all := s.homeRange(len(sets) * s.Warehouses)
	if all < plan.Part.Count {
		return nil, usage.Mark(fmt.Errorf("%d shards need a home warehouse each, and the run has %d; load more, or use fewer shards", plan.Part.Count, all))
	}
	s.firstHome, s.homes = plan.Part.Of(all)
	s.firstHome += skipped
	if err := s.checkPacing(); err != nil {
		return nil, err
	}
	s.openBook(d.dialect)
	return s, nil
}

func (s *script) Types() []string      { return typeNames[:] }
func (s *script) Counters() []string   { return counterNames[:] }
func (s *script) Catalog() *db.Catalog { return s.catalog }

// ReadLedger keeps to the homes, since an order is numbered in its own district.
func (s *script) ReadLedger(ctx context.Context, conn db.Conn) (total int64, err error) {
	for i := 0; i < len(s.sets) && err == nil; i++ {
		var sum int64
		query := "SELECT SUM(d_next_o_id) FROM bmsql_district"
		if first, last := s.homesIn(i); first > last {
			continue
		} else if s.homes < len(s.sets)*s.Warehouses || s.plan.Part.Count > 0 {
			query += fmt.Sprintf(" WHERE d_w_id BETWEEN %d AND %d", first, last)
		}
		err = db.QueryInts(ctx, conn, inSet(i+1, query), &sum)
		total += sum
	}
	return total, err
}

func (s *script) Terminal(number int) workload.Terminal {
	before, terminals := s.plan.Part.Of(s.plan.Terminals)
	t := &terminal{
		script: s, Random: workload.NewRandom(s.plan.Seed, "terminal", before+number), deck: workload.NewDeck(s.Mix[:]...),
		district: number%districtsPerWarehouse + 1,
	}
	switch homes := s.homes; {
	case s.Home != FixedHome:
	case terminals < homes:
		t.moveTo(number * homes / terminals)
	default:
		t.moveTo(number % homes)
		t.district = number/homes%districtsPerWarehouse + 1
	}
	return t
}

// homesIn is the first and the last warehouse of a set, counted from 0, that is a home. With none, the first is the greater.
func (s *script) homesIn(set int) (first, last int) {
	before := s.firstHome - set*s.Warehouses
	return max(before+1, 1), min(before+s.homes, s.Warehouses)
}

// moveTo makes one of the homes, counted from 0, that of the next transaction.
func (t *terminal) moveTo(home int) {
	home += t.script.firstHome
	t.sql, t.warehouse = t.script.sets[home/t.script.Warehouses], home%t.script.Warehouses+1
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
	sql       *statements // of the set that the warehouse is in
	warehouse int         // of the current transaction
	district  int         // for Stock-Level (clause 2.8.1.1)
	current   transaction

	newOrder    newOrder
	payment     payment
	orderStatus orderStatus
	delivery    delivery
	stockLevel  stockLevel
}

func (t *terminal) Draw() int {
	if t.script.Home != FixedHome {
		t.moveTo(t.Between(0, t.script.homes-1))
	}
	return t.drawInput(t.deck.Deal(t.Random))
}

func (t *terminal) drawInput(card int) int {
	t.current = [typeCount]transaction{&t.newOrder, &t.payment, &t.orderStatus, &t.delivery, &t.stockLevel}[card]
	t.current.draw(t)
	return card
}

func (t *terminal) Execute(s *db.Session) (workload.Outcome, error) {
	outcome, err := t.current.execute(s, t.sql, t.script.plan.Now())
	if lacking, ok := errors.AsType[*missingRowError](err); ok {
		lacking.table = inSet(t.sql.set, lacking.table)
	}
	return outcome, err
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

func count(happened bool) uint16 {
	if happened {
		return 1
	}
	return 0
}
