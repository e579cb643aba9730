package tpcc

import (
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// transaction holds the input of a transaction, and after execute what its terminal would display.
type transaction interface {
	draw(t *terminal)
	execute(s *db.Session, set *tableSet, now time.Time) (workload.Outcome, error)
}

// terminal implements workload.Terminal. It has one transaction of each type, and reuses their buffers.
type terminal struct {
	*workload.Random
	run  *run
	deck *workload.Deck
	// set and warehouse are the home of the current transaction.
	set       *tableSet
	warehouse int
	district  int // for Stock-Level (clause 2.8.1.1)
	current   transaction

	newOrder    newOrder
	payment     payment
	orderStatus orderStatus
	delivery    delivery
	stockLevel  stockLevel
}

func (t *terminal) Draw() int {
	if t.run.Home != FixedHome {
		t.moveTo(t.Between(0, t.run.homes-1))
	}
	transactionType := t.deck.Deal(t.Random)
	t.drawInput(transactionType)
	return transactionType
}

// moveTo makes one of the process's homes, counted from 0, the home of the next transaction.
func (t *terminal) moveTo(home int) {
	home += t.run.firstHome
	t.set = t.run.sets[home/t.run.Warehouses]
	t.warehouse = home%t.run.Warehouses + 1
}

func (t *terminal) drawInput(transactionType int) {
	switch transactionType {
	case typeNewOrder:
		t.current = &t.newOrder
	case typePayment:
		t.current = &t.payment
	case typeOrderStatus:
		t.current = &t.orderStatus
	case typeDelivery:
		t.current = &t.delivery
	case typeStockLevel:
		t.current = &t.stockLevel
	}
	t.current.draw(t)
}

func (t *terminal) Execute(s *db.Session) (workload.Outcome, error) {
	outcome, err := t.current.execute(s, t.set, t.run.plan.Now())
	if missing, ok := errors.AsType[*missingRowError](err); ok {
		missing.table = inSet(t.set.number, missing.table)
	}
	return outcome, err
}

func (t *terminal) drawDistrict() int { return t.Between(1, districtsPerWarehouse) }

// drawWarehouse returns another warehouse that many times in a hundred, if there is one, and otherwise the home.
func (t *terminal) drawWarehouse(remotePercent int) int {
	if t.run.Warehouses == 1 || !t.Percent(remotePercent) {
		return t.warehouse
	}
	other := t.Between(1, t.run.Warehouses-1)
	if other >= t.warehouse {
		other++
	}
	return other
}

func oneIf(condition bool) uint16 {
	if condition {
		return 1
	}
	return 0
}
