package tpcc

import (
	"fmt"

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

var counterNames = [...]string{
	countLines:              "order_lines",
	countRemoteLines:        "remote_order_lines",
	countRemotePayments:     "remote_payments",
	countPaymentsByName:     "payments_by_name",
	countStatusesByName:     "order_statuses_by_name",
	countSkippingDeliveries: "deliveries_that_skipped",
	countOrdersDelivered:    "orders_delivered",
}

// SkippedDistricts returns how many districts a completed Delivery found without an order.
func SkippedDistricts(outcome workload.Outcome) int {
	return districtsPerWarehouse - int(outcome.Counters[countOrdersDelivered])
}

// tableSet is one set of tables, with the SQL of all five transactions on it.
type tableSet struct {
	number int // counted from 1
	// orderLog is where a run enters its New-Orders. It is nil outside a run.
	orderLog *orderLog
	// calls is set if the transactions are stored routines. The statements below are then not prepared.
	calls *callSQL

	findByName  *db.Statement
	newOrder    newOrderSQL
	payment     paymentSQL
	orderStatus orderStatusSQL
	delivery    deliverySQL
	stockLevel  stockLevelSQL
}

// prepareSets leaves out the transactions that write if the mix only reads, so that it can run on a replica.
func (o Options) prepareSets(dialect engine.Dialect, isolation db.Isolation, count int) (*db.Catalog, []*tableSet) {
	if o.Procedures && dialect.Calling.Language != "" { // Any other engine is refused before the run.
		return prepareCalls(dialect, count, o.Mix)
	}

	catalog := db.NewCatalog(dialect.Controls)
	sets := make([]*tableSet, count)
	for i := range sets {
		earlier := len(catalog.Statements)
		sets[i] = &tableSet{
			number:      i + 1,
			findByName:  prepareFindByName(catalog),
			orderStatus: prepareOrderStatus(catalog, dialect),
			stockLevel:  prepareStockLevel(catalog, dialect),
		}
		if !o.Mix.onlyReads() {
			sets[i].newOrder = prepareNewOrder(catalog, dialect)
			sets[i].payment = preparePayment(catalog, dialect, isolation)
			sets[i].delivery = prepareDelivery(catalog, dialect)
		}
		for _, statement := range catalog.Statements[earlier:] {
			statement.SQL = inSet(i+1, statement.SQL)
		}
	}
	return catalog, sets
}

// run is what the terminals of one process share.
type run struct {
	Options
	plan      workload.Plan
	constants constants
	catalog   *db.Catalog
	sets      []*tableSet
	orderLog  *orderLog
	// This process has so many homes, from firstHome on. Homes count from 0 through all sets.
	firstHome, homes int
}

var _ interface {
	workload.Mix
	workload.Ledger
	workload.Paced
} = (*run)(nil)

// NewMix implements workload.Data.
func (d *data) NewMix(plan workload.Plan) (workload.Mix, error) {
	if err := d.CheckRows(); err != nil {
		return nil, err
	}
	skipped, allHomes := d.options.homeRange(d.options.Tables * d.options.Warehouses)
	if allHomes < plan.Part.Count {
		return nil, usage.Mark(fmt.Errorf(
			"%d shards need a home warehouse each, and the run has %d; load more, or use fewer shards",
			plan.Part.Count, allHomes))
	}

	catalog, sets := d.options.prepareSets(d.dialect, plan.Isolation, d.options.Tables)
	ofEarlierParts, homes := plan.Part.Of(allHomes)
	r := &run{
		Options:   d.options,
		plan:      plan,
		constants: runConstants(plan.Seed, d.loadedNameConstant),
		catalog:   catalog,
		sets:      sets,
		firstHome: skipped + ofEarlierParts,
		homes:     homes,
	}
	if err := r.checkPacing(); err != nil {
		return nil, usage.Mark(err)
	}
	r.startOrderLog(d.dialect)
	return r, nil
}

func (r *run) Types() []string      { return typeNames[:] }
func (r *run) Counters() []string   { return counterNames[:] }
func (r *run) Catalog() *db.Catalog { return r.catalog }

// Terminal spreads fixed homes evenly, and gives the terminals of one home different districts.
func (r *run) Terminal(number int) workload.Terminal {
	ofEarlierParts, terminals := r.plan.Part.Of(r.plan.Terminals)
	t := &terminal{
		Random:   workload.NewRandom(r.plan.Seed, "terminal", ofEarlierParts+number),
		run:      r,
		deck:     workload.NewDeck(r.Mix[:]...),
		district: number%districtsPerWarehouse + 1,
	}

	switch {
	case r.Home != FixedHome:
	case terminals < r.homes:
		t.moveTo(number * r.homes / terminals)
	default:
		t.moveTo(number % r.homes)
		t.district = number/r.homes%districtsPerWarehouse + 1
	}
	return t
}
