package tpcc

import (
	"math"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/workload"
)

// newRun returns a run on data that no database holds.
func newRun(t *testing.T, options Options, plan workload.Plan) *run {
	t.Helper()
	options.Tables = 1
	options.Mix = DefaultMix()
	plan.Seed = 5
	mix, err := (&data{options: options}).NewMix(plan)
	if err != nil {
		t.Fatal(err)
	}
	return mix.(*run)
}

// observation collects the mean and the ends of a drawn value.
type observation struct{ sum, count, least, most float64 }

func (o *observation) add(value float64) {
	if o.count == 0 {
		o.least = value
	}
	o.sum += value
	o.count++
	o.least = min(o.least, value)
	o.most = max(o.most, value)
}

func (o *observation) mean() float64 { return o.sum / o.count }

// observations has one for each input, by name.
type observations map[string]*observation

func (all observations) number(name string, value int) {
	if all[name] == nil {
		all[name] = &observation{}
	}
	all[name].add(float64(value))
}

func (all observations) share(name string, happened bool) { all.number(name, int(oneIf(happened))) }

func (all observations) newOrder(o *newOrder) {
	last := len(o.lines) - 1
	all.number("home", o.warehouse)
	all.number("district", o.district)
	all.number("lines", len(o.lines))
	all.share("rollback", o.lines[last].item == unusedItem)
	for _, line := range o.lines[:last] {
		all.share("valid item", line.item >= 1 && line.item <= 100000)
		all.share("remote line", line.supplier != o.warehouse)
		all.number("supplier", line.supplier)
		all.number("quantity", line.quantity)
	}
}

func (all observations) payment(p *payment) {
	isRemote := p.customer.warehouse != p.warehouse
	all.share("remote payment", isRemote)
	all.share("payment by name", p.customer.byName())
	all.share("plausible amount", p.amount >= 100 && p.amount <= 500000)
	all.number("hundreds paid", (p.amount-1)/10000)
	if isRemote {
		all.share("remote in the same district", p.customer.district == p.district)
	} else {
		all.share("local in the same district", p.customer.district == p.district)
	}
}

var expectedInputs = map[string]struct{ mean, within, least, most float64 }{
	"home":                        {mean: 2, within: 0.01, least: 1, most: 3},
	"district":                    {mean: 5.5, within: 0.02, least: 1, most: 10},
	"lines":                       {mean: 10, within: 0.02, least: 5, most: 15},
	"rollback":                    {mean: 0.01, within: 0.0006, most: 1},
	"valid item":                  {mean: 1, least: 1, most: 1},
	"remote line":                 {mean: 0.01, within: 0.0002, most: 1},
	"supplier":                    {mean: 2, within: 0.01, least: 1, most: 3},
	"quantity":                    {mean: 5.5, within: 0.01, least: 1, most: 10},
	"remote payment":              {mean: 0.15, within: 0.003, most: 1},
	"payment by name":             {mean: 0.6, within: 0.003, most: 1},
	"plausible amount":            {mean: 1, least: 1, most: 1},
	"hundreds paid":               {mean: 24.5, within: 0.1, most: 49},
	"remote in the same district": {mean: 0.1, within: 0.005, most: 1},
	"local in the same district":  {mean: 1, least: 1, most: 1},
	"status by name":              {mean: 0.6, within: 0.01, most: 1},
	"carrier":                     {mean: 5.5, within: 0.06, least: 1, most: 10},
	"threshold":                   {mean: 15, within: 0.07, least: 10, most: 20},
}

func TestInputsFollowTheSpecification(t *testing.T) {
	r := newRun(t, Options{Warehouses: 3, Home: RandomHome}, workload.Plan{Terminals: 1})
	term := r.Terminal(0).(*terminal)
	seen := observations{}
	for range 1_000_000 {
		switch term.Draw() {
		case typeNewOrder:
			seen.newOrder(&term.newOrder)
		case typePayment:
			seen.payment(&term.payment)
		case typeOrderStatus:
			seen.share("status by name", term.orderStatus.customer.byName())
		case typeDelivery:
			seen.number("carrier", term.delivery.carrier)
		case typeStockLevel:
			seen.number("threshold", term.stockLevel.threshold)
		}
	}

	for name, want := range expectedInputs {
		got := seen[name]
		if math.Abs(got.mean()-want.mean) > want.within || got.least != want.least || got.most != want.most {
			t.Errorf("%s has the mean %.4f and goes from %v to %v; want %+v",
				name, got.mean(), got.least, got.most, want)
		}
	}
	if orders := seen["lines"].count; orders != 442000 {
		t.Errorf("%v of a million transactions were New-Orders", orders)
	}
}

// The favourite value of NURand has all the bits of A set. Its chance is worked out by counting pairs.
func TestNURandHasItsSkew(t *testing.T) {
	const draws = 1_000_000
	c := constants{name: 7, customer: 500, item: 4000}
	cases := map[string]struct {
		draw            func(*workload.Random) int
		a, c, low, high int
	}{
		"name":     {draw: c.drawName, a: 255, c: 7, low: 0, high: 999},
		"customer": {draw: c.drawCustomer, a: 1023, c: 500, low: 1, high: 3000},
		"item":     {draw: c.drawItem, a: 8191, c: 4000, low: 1, high: 100000},
	}
	for name, test := range cases {
		pairs := 0
		for y := test.low; y <= test.a; y++ {
			for x := 0; x <= test.a; x++ {
				pairs += int(oneIf(x|y == test.a))
			}
		}
		want := draws * float64(pairs) / float64((test.a+1)*(test.high-test.low+1))

		random := workload.NewRandom(1, name, 0)
		var hits float64
		for range draws {
			value := test.draw(random)
			if value < test.low || value > test.high {
				t.Fatalf("%s %d is out of range", name, value)
			}
			if value == test.a+test.c+test.low {
				hits++
			}
		}
		if math.Abs(hits-want) > 4*math.Sqrt(want) {
			t.Errorf("the favourite %s came %v times, not about %.0f", name, hits, want)
		}
	}
}

func TestTheRunsNameConstantKeepsItsDistance(t *testing.T) {
	for cLoad := range 256 {
		for seed := range uint64(50) {
			cRun := runConstants(seed, cLoad).name
			delta := max(cRun-cLoad, cLoad-cRun)
			if cRun > 255 || delta < 65 || delta > 119 || delta == 96 || delta == 112 {
				t.Fatalf("C-Load %d got C-Run %d", cLoad, cRun)
			}
		}
	}
}

func TestFixedHomesAreSpreadEvenly(t *testing.T) {
	sizes := []struct{ warehouses, terminals int }{
		{warehouses: 10, terminals: 10},
		{warehouses: 10, terminals: 100},
		{warehouses: 7, terminals: 23},
		{warehouses: 1000, terminals: 48},
		{warehouses: 1, terminals: 3},
	}
	for _, size := range sizes {
		r := newRun(t, Options{Warehouses: size.warehouses, Home: FixedHome}, workload.Plan{Terminals: size.terminals})
		perWarehouse := make([]int, size.warehouses)
		districts := map[districtKey]bool{}
		for number := range size.terminals {
			term := r.Terminal(number).(*terminal)
			home := term.warehouse
			for range 20 {
				term.Draw()
				if term.warehouse != home {
					t.Fatal("a fixed home moved")
				}
			}
			perWarehouse[home-1]++
			districts[districtKey{warehouse: home, district: term.district}] = true
		}

		fewest := slices.Min(perWarehouse)
		most := slices.Max(perWarehouse)
		if most-fewest > 1 || len(districts) != size.terminals {
			t.Errorf("%+v: the terminals are in %d districts, and a warehouse has %d to %d",
				size, len(districts), fewest, most)
		}
	}
}
