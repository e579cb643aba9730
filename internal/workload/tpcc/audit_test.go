package tpcc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

// idealResult returns a run of so many thousand transactions, whose every share is exactly as expected.
func idealResult(thousands int64) *result.Result {
	r := &result.Result{
		Settings:     result.Settings{Warehouses: 10, Terminals: 10, Home: "random", Mix: DefaultMix().Percentages()},
		Transactions: map[string]result.Transaction{},
		Counters: map[string]int64{
			"order_lines":            4420 * thousands,
			"remote_order_lines":     4420 * thousands / 100,
			"remote_payments":        432 * thousands * 15 / 100,
			"payments_by_name":       432 * thousands * 6 / 10,
			"order_statuses_by_name": 42 * thousands * 6 / 10,
		},
	}
	for i, cards := range DefaultMix() {
		setCounts(r, typeNames[i], 2*int64(cards)*thousands, 0)
	}
	setCounts(r, "new_order", 442*thousands, 442*thousands/100)
	return r
}

func setCounts(r *result.Result, name string, completed, rolledBack int64) {
	r.Transactions[name] = result.Transaction{Counts: result.Counts{Completed: completed, RolledBack: rolledBack}}
}

var auditCases = []struct {
	name      string
	thousands int64
	change    func(*result.Result)
	want      string
}{
	{
		name:      "a long run",
		thousands: 1000,
		change:    func(*result.Result) {},
		want:      "note inputs within the ranges of clause 5.5.1.5: rollbacks 1.00%",
	},
	{name: "a short run", thousands: 1, change: func(*result.Result) {}, want: "note inputs too few samples"},
	{
		name:      "bad luck in a short run",
		thousands: 1,
		change:    func(r *result.Result) { setCounts(r, "new_order", 442, 12) },
		want:      "note inputs too few samples",
	},
	{
		name:      "bad luck in a longer one",
		thousands: 250,
		change:    func(r *result.Result) { setCounts(r, "new_order", 110500, 1220) },
		want:      "warning inputs rollbacks 1.10%",
	},
	{
		name:      "no rollbacks",
		thousands: 10,
		change:    func(r *result.Result) { setCounts(r, "new_order", 4420, 0) },
		want:      "error inputs rollbacks 0.00%",
	},
	{
		name:      "nothing remote",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["remote_order_lines"] = 0 },
		want:      "error inputs remote lines",
	},
	{
		name:      "no remote Payments",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["remote_payments"] = 0 },
		want:      "error inputs remote Payments",
	},
	{
		name:      "one warehouse",
		thousands: 10,
		change: func(r *result.Result) {
			r.Counters["remote_payments"] = 0
			r.Settings.Warehouses = 1
		},
		want: "note mix the mix of",
	},
	{
		name:      "short orders",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["order_lines"] = 4420 * 9 },
		want:      "error inputs lines an order 9.00",
	},
	{
		name:      "all by id",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["payments_by_name"] = 0 },
		want:      "error inputs Payments by name",
	},
	{
		name:      "statuses by id",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["order_statuses_by_name"] = 0 },
		want:      "error inputs Order-Statuses by name",
	},
	{
		name:      "no Deliveries",
		thousands: 10,
		change:    func(r *result.Result) { setCounts(r, "delivery", 0, 0) },
		want:      "error mix",
	},
	{
		name:      "a few Deliveries short",
		thousands: 1,
		change:    func(r *result.Result) { setCounts(r, "delivery", 35, 0) },
		want:      "note mix too few samples",
	},
	{
		name:      "paced terminals in their first round",
		thousands: 1,
		change: func(r *result.Result) {
			setCounts(r, "new_order", 600, 6)
			r.Counters["order_lines"] = 6000
			r.Pacing = &result.PacedFigures{}
			r.Pace.BacklogPeak = 3000
		},
		want: "warning mix the mix came out as 51.81",
	},
	{
		name:      "a chosen mix",
		thousands: 10,
		change:    func(r *result.Result) { r.Settings.Mix = []float64{45, 43, 4, 4, 4} },
		want:      "warning mix the chosen mix",
	},
	{
		name:      "empty districts",
		thousands: 10,
		change:    func(r *result.Result) { r.Counters["deliveries_that_skipped"] = 5 },
		want:      "warning skipped_deliveries 5 of 420",
	},
	{
		name:      "a drained queue",
		thousands: 10,
		change: func(r *result.Result) {
			r.Counters["deliveries_that_skipped"] = 420
			r.Counters["orders_delivered"] = 2000
		},
		want: "error skipped_deliveries 420 Deliveries found only 2000 of their 4200 orders",
	},
	{
		name:      "idle warehouses",
		thousands: 10,
		change: func(r *result.Result) {
			r.Settings.Home = "fixed"
			r.Settings.Terminals = 3
		},
		want: "warning warehouses only 3 of 10",
	},
}

func TestAudit(t *testing.T) {
	for _, test := range auditCases {
		r := idealResult(test.thousands)
		test.change(r)
		var lines []string
		for _, finding := range (auditor{}).Audit(r) {
			lines = append(lines, fmt.Sprint(finding.Severity, " ", finding.ID, " ", finding.Message))
		}

		text := strings.Join(lines, "\n")
		wantsError := strings.HasPrefix(test.want, "error")
		if !strings.Contains(text, test.want) || strings.Contains(text, "error ") != wantsError {
			t.Errorf("%s: want %q in\n%s", test.name, test.want, text)
		}
	}
}
