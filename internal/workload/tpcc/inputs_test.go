package tpcc

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func newTerminal(t *testing.T, options Options, terminals, number int) *terminal {
	t.Helper()
	options.Tables = max(options.Tables, 1)
	script, err := (&data{options: options}).NewMix(workload.Plan{Terminals: terminals, Seed: 5})
	own, ok := script.Terminal(number).(*terminal)
	if err != nil || !ok {
		t.Fatal("not a terminal of this package")
	}
	return own
}

// observed collects the mean and the ends of a drawn value.
type observed struct{ sum, count, least, most float64 }

func TestInputsFollowTheSpecification(t *testing.T) {
	seen := map[string]*observed{}
	see := func(name string, n int) {
		if seen[name] == nil {
			seen[name] = &observed{least: float64(n)}
		}
		o := seen[name]
		o.sum, o.count, o.least, o.most = o.sum+float64(n), o.count+1, min(o.least, float64(n)), max(o.most, float64(n))
	}
	share := func(name string, happened bool) { see(name, int(count(happened))) }
	term := newTerminal(t, Options{Warehouses: 3, Home: RandomHome, Mix: DefaultMix()}, 1, 0)
	for range 1_000_000 {
		switch kind := term.Draw(); kind {
		case typeNewOrder:
			o := &term.newOrder
			see("home", o.warehouse)
			see("district", o.district)
			see("lines", len(o.lines))
			share("rollback", o.lines[len(o.lines)-1].item == unusedItem)
			for _, line := range o.lines[:len(o.lines)-1] {
				share("valid item", line.item >= 1 && line.item <= 100000)
				share("remote line", line.supplier != o.warehouse)
				see("supplier", line.supplier)
				see("quantity", line.quantity)
			}
		case typePayment:
			p := &term.payment
			remote := p.customer.warehouse != p.warehouse
			share("remote payment", remote)
			share("payment by name", p.customer.byName())
			share("plausible amount", p.amount >= 100 && p.amount <= 500000)
			see("hundreds paid", (p.amount-1)/10000)
			if remote {
				share("remote in the same district", p.customer.district == p.district)
			} else {
				share("local in the same district", p.customer.district == p.district)
			}
		case typeOrderStatus:
			share("status by name", term.orderStatus.customer.byName())
		case typeDelivery:
			see("carrier", term.delivery.carrier)
		case typeStockLevel:
			see("threshold", term.stockLevel.threshold)
		}
	}
	for name, want := range map[string]struct{ mean, within, least, most float64 }{
		"home": {2, 0.01, 1, 3}, "district": {5.5, 0.02, 1, 10}, "lines": {10, 0.02, 5, 15}, "rollback": {0.01, 0.0006, 0, 1},
		"valid item": {1, 0, 1, 1}, "remote line": {0.01, 0.0002, 0, 1}, "supplier": {2, 0.01, 1, 3}, "quantity": {5.5, 0.01, 1, 10},
		"remote payment": {0.15, 0.003, 0, 1}, "payment by name": {0.6, 0.003, 0, 1}, "plausible amount": {1, 0, 1, 1},
		"hundreds paid": {24.5, 0.1, 0, 49}, "remote in the same district": {0.1, 0.005, 0, 1}, "local in the same district": {1, 0, 1, 1},
		"status by name": {0.6, 0.01, 0, 1}, "carrier": {5.5, 0.06, 1, 10}, "threshold": {15, 0.07, 10, 20},
	} {
		if got := seen[name]; math.Abs(got.sum/got.count-want.mean) > want.within || got.least != want.least || got.most != want.most {
			t.Errorf("%s has the mean %.4f and goes from %v to %v; want %+v", name, got.sum/got.count, got.least, got.most, want)
		}
	}
	if orders := seen["lines"].count; orders != 442000 {
		t.Errorf("%v of a million transactions were New-Orders", orders)
	}
}

// The favourite value of NURand has all the bits of A set. Its chance is worked out by counting pairs.
func TestNURandHasItsSkew(t *testing.T) {
	c := constants{name: 7, customer: 500, item: 4000}
	for name, test := range map[string]struct {
		draw            func(*workload.Random) int
		a, c, low, high int
	}{"name": {c.drawName, 255, 7, 0, 999}, "customer": {c.drawCustomer, 1023, 500, 1, 3000}, "item": {c.drawItem, 8191, 4000, 1, 100000}} {
		pairs := 0
		for y := test.low; y <= test.a; y++ {
			for x := 0; x <= test.a; x++ {
				pairs += int(count(x|y == test.a))
			}
		}
		const draws = 1_000_000
		want := draws * float64(pairs) / float64((test.a+1)*(test.high-test.low+1))
		r, hits := workload.NewRandom(1, name, 0), 0.0
		for range draws {
			n := test.draw(r)
			if hits += float64(count(n == test.a+test.c+test.low)); n < test.low || n > test.high {
				t.Fatalf("%s %d is out of range", name, n)
			}
		}
		if math.Abs(hits-want) > 4*math.Sqrt(want) {
			t.Errorf("the favourite %s came %v times, not about %.0f", name, hits, want)
		}
	}
}

func TestTheRunsNameConstantKeepsItsDistance(t *testing.T) {
	for load := range 256 {
		for seed := range uint64(50) {
			run := runConstants(seed, load).name
			if delta := int(math.Abs(float64(run - load))); run > 255 || delta < 65 || delta > 119 || delta == 96 || delta == 112 {
				t.Fatalf("C-Load %d got C-Run %d", load, run)
			}
		}
	}
}

func TestFixedHomesAreSpreadEvenly(t *testing.T) {
	for _, size := range [][2]int{{10, 10}, {10, 100}, {7, 23}, {1000, 48}, {1, 3}} {
		warehouses, terminals := size[0], size[1]
		load, pairs := make([]int, warehouses), map[[2]int]bool{}
		for number := range terminals {
			term := newTerminal(t, Options{Warehouses: warehouses, Home: FixedHome, Mix: DefaultMix()}, terminals, number)
			home := term.warehouse
			for range 20 {
				if term.Draw(); term.warehouse != home {
					t.Fatal("a fixed home moved")
				}
			}
			load[home-1]++
			pairs[[2]int{home, term.district}] = true
		}
		if slices.Max(load)-slices.Min(load) > 1 || len(pairs) != terminals {
			t.Errorf("%d terminals have %d places, and a warehouse has %d to %d", terminals, len(pairs), slices.Min(load), slices.Max(load))
		}
	}
}

func TestParseMix(t *testing.T) {
	for text, want := range map[string]Mix{
		"45,43,4,4,4": {45, 43, 4, 4, 4}, "44.2, 43.2, 4.2, 4.2, 4.2": DefaultMix(), "100,0,0,0,0": {1, 0, 0, 0, 0}, "10,10,1,1,1": {10, 10, 1, 1, 1},
	} {
		if got, err := ParseMix(text); err != nil || got != want {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "45,43,4,4", "0,0,0,0,0", "45,43,4,4,-4", "a,1,1,1,1", "NaN,1,1,1,1", "1e99,1,1,1,1", "0.0001,1,1,1,1"} {
		if got, err := ParseMix(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

// idealResult is a run of the given size whose every share is exactly as expected.
func idealResult(thousands int64) *result.Result {
	r := &result.Result{
		Settings:     result.Settings{Warehouses: 10, Terminals: 10, Home: "random", Mix: DefaultMix().Percentages()},
		Transactions: map[string]result.Transaction{},
		Counters: map[string]int64{"order_lines": 4420 * thousands, "remote_order_lines": 4420 * thousands / 100,
			"remote_payments": 432 * thousands * 15 / 100, "payments_by_name": 432 * thousands * 6 / 10, "order_statuses_by_name": 42 * thousands * 6 / 10},
	}
	for i, cards := range DefaultMix() {
		r.Transactions[typeNames[i]] = result.Transaction{Counts: result.Counts{Completed: 2 * int64(cards) * thousands}}
	}
	setCounts(r, "new_order", 442*thousands, 442*thousands/100)
	return r
}

func setCounts(r *result.Result, name string, completed, rolledBack int64) {
	r.Transactions[name] = result.Transaction{Counts: result.Counts{Completed: completed, RolledBack: rolledBack}}
}

func TestAudit(t *testing.T) {
	for _, test := range []struct {
		name      string
		thousands int64
		change    func(*result.Result)
		want      string
	}{
		{"a long run", 1000, func(*result.Result) {}, "note inputs within the ranges of clause 5.5.1.5: rollbacks 1.00%"},
		{"a short run", 1, func(*result.Result) {}, "note inputs too few samples"},
		{"bad luck in a short run", 1, func(r *result.Result) { setCounts(r, "new_order", 442, 12) }, "note inputs too few samples"},
		{"bad luck in a longer one", 250, func(r *result.Result) { setCounts(r, "new_order", 110500, 1220) }, "warning inputs rollbacks 1.10%"},
		{"no rollbacks", 10, func(r *result.Result) { setCounts(r, "new_order", 4420, 0) }, "error inputs rollbacks 0.00%"},
		{"nothing remote", 10, func(r *result.Result) { r.Counters["remote_order_lines"] = 0 }, "error inputs remote lines"},
		{"no remote Payments", 10, func(r *result.Result) { r.Counters["remote_payments"] = 0 }, "error inputs remote Payments"},
		{"one warehouse", 10, func(r *result.Result) { r.Counters["remote_payments"], r.Settings.Warehouses = 0, 1 }, "note mix the mix of"},
		{"short orders", 10, func(r *result.Result) { r.Counters["order_lines"] = 4420 * 9 }, "error inputs lines an order 9.00"},
		{"all by id", 10, func(r *result.Result) { r.Counters["payments_by_name"] = 0 }, "error inputs Payments by name"},
		{"statuses by id", 10, func(r *result.Result) { r.Counters["order_statuses_by_name"] = 0 }, "error inputs Order-Statuses by name"},
		{"no Deliveries", 10, func(r *result.Result) { setCounts(r, "delivery", 0, 0) }, "error mix"},
		{"a few Deliveries short", 1, func(r *result.Result) { setCounts(r, "delivery", 35, 0) }, "note mix too few samples"},
		{"paced terminals in their first round", 1, func(r *result.Result) {
			setCounts(r, "new_order", 600, 6)
			r.Counters["order_lines"], r.Pacing, r.Pace.BacklogPeak = 6000, &result.PacedFigures{}, 3000
		}, "warning mix the mix came out as 51.81"},
		{"a chosen mix", 10, func(r *result.Result) { r.Settings.Mix = []float64{45, 43, 4, 4, 4} }, "warning mix the chosen mix"},
		{"empty districts", 10, func(r *result.Result) { r.Counters["deliveries_that_skipped"] = 5 }, "warning skipped_deliveries 5 of 420"},
		{"a drained queue", 10, func(r *result.Result) {
			r.Counters["deliveries_that_skipped"], r.Counters["orders_delivered"] = 420, 2000
		}, "error skipped_deliveries 420 Deliveries found only 2000 of their 4200 orders"},
		{"idle warehouses", 10, func(r *result.Result) { r.Settings.Home, r.Settings.Terminals = "fixed", 3 }, "warning warehouses only 3 of 10"},
	} {
		r := idealResult(test.thousands)
		test.change(r)
		var lines []string
		for _, finding := range (auditor{}).Audit(r) {
			lines = append(lines, string(finding.Severity)+" "+string(finding.ID)+" "+finding.Message)
		}
		text := strings.Join(lines, "\n")
		if !strings.Contains(text, test.want) || strings.Contains(text, "error ") != strings.HasPrefix(test.want, "error") {
			t.Errorf("%s: want %q in\n%s", test.name, test.want, text)
		}
	}
}
