package tpcc

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// pacedRun returns ten minutes on 100 warehouses, with quick answers.
func pacedRun() *result.Result {
	r := &result.Result{
		Window:       result.Window{Seconds: 600},
		Throughput:   result.Throughput{NOPM: new(1260.0)},
		Pacing:       &result.PacedFigures{},
		Transactions: map[string]result.Transaction{},
	}
	w := New(Options{Mix: DefaultMix(), Pacing: new(SpecifiedPacing())})
	w.Describe(&r.Settings, workload.Size{Warehouses: 100})
	for _, name := range typeNames {
		setTimes(r, name, 1000, 10, 20)
	}
	return r
}

func setTimes(r *result.Result, name string, samples int64, p50, p90 float64) {
	r.Transactions[name] = result.Transaction{
		Counts:     result.Counts{Completed: samples},
		Latency:    result.Percentiles{P50: p50, P90: p90},
		Completion: &result.Percentiles{P90: 100},
	}
}

func TestTheCeiling(t *testing.T) {
	cases := []struct {
		mix           Mix
		terminals     int
		keying, think float64
		ceiling       float64 // 0 for none
	}{
		{mix: DefaultMix(), terminals: 1000, keying: 1, think: 1, ceiling: 1286},
		{mix: Mix{45, 43, 4, 4, 4}, terminals: 2000, keying: 1, think: 1, ceiling: 2572},
		{mix: DefaultMix(), terminals: 1000, keying: 0.1, think: 0.1, ceiling: 12860},
		{mix: DefaultMix(), terminals: 1000, keying: 1, ceiling: 2803.03}, // 9.63 s of keying in place of 20.99
		{mix: Mix{1, 0, 0, 0, 0}, terminals: 1000, keying: 1, think: 1, ceiling: 2000},
		{mix: Mix{1, 3, 0, 0, 0}, terminals: 1000, keying: 1, think: 1, ceiling: 800},
		{mix: DefaultMix(), terminals: 1000},
		{mix: Mix{0, 1, 0, 0, 0}, terminals: 1000, keying: 1, think: 1},
	}
	for _, c := range cases {
		r := pacedRun()
		r.Settings.Mix = c.mix.Percentages()
		r.Settings.Terminals = c.terminals
		r.Settings.KeyingMultiplier = c.keying
		r.Settings.ThinkMultiplier = c.think

		got := Grade(r).Efficiency
		if c.ceiling == 0 {
			if got != nil {
				t.Errorf("%+v has a ceiling: %+v", c, got)
			}
			continue
		}
		if math.Abs(got.Ceiling-c.ceiling) > 0.01 || math.Abs(got.Percent-126000/c.ceiling) > 0.01 {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

var gradeCases = []struct {
	change func(*result.Result)
	want   string // the rules that did not pass
}{
	{change: func(*result.Result) {}},
	{change: func(r *result.Result) { *r.Throughput.NOPM = 901 }},
	{change: func(r *result.Result) { *r.Throughput.NOPM = 899 }, want: "efficiency fail"},
	{
		change: func(r *result.Result) {
			*r.Throughput.NOPM = 899
			r.Window.Seconds = 5
		},
		want: "efficiency too_few_samples",
	},
	{
		change: func(r *result.Result) {
			*r.Throughput.NOPM = 200
			r.Window.Seconds = 5
		},
		want: "efficiency fail",
	},
	{change: func(r *result.Result) { setTimes(r, "payment", 1000, 10, 5000) }, want: "payment fail"},
	{change: func(r *result.Result) { setTimes(r, "stock_level", 1000, 10, 19_000) }},
	{
		change: func(r *result.Result) { setTimes(r, "stock_level", 28, 10, 20) },
		want:   "stock_level too_few_samples",
	},
	{
		change: func(r *result.Result) { setTimes(r, "new_order", 9, 10, 9000) },
		want:   "new_order too_few_samples",
	},
	{change: func(r *result.Result) { setTimes(r, "new_order", 9, 6000, 9000) }, want: "new_order fail"},
	{
		change: func(r *result.Result) { r.Transactions["delivery"].Completion.P90 = 80_000 },
		want:   "delivery_completion fail",
	},
	{
		change: func(r *result.Result) {
			r.Pacing.Deliveries = result.DeliveryQueue{BacklogStart: 20, BacklogEnd: 110}
		},
	},
	{change: func(r *result.Result) { r.Pacing.Deliveries.BacklogEnd = 110 }, want: "queue fail"},
	{
		change: func(r *result.Result) {
			r.Pacing.Deliveries = result.DeliveryQueue{BacklogStart: 200, BacklogEnd: 200}
		},
		want: "queue fail",
	},
}

func TestGrades(t *testing.T) {
	for _, test := range gradeCases {
		r := pacedRun()
		test.change(r)
		grades := Grade(r)
		rules := slices.Concat(grades.Limits, []result.TimeLimit{
			{Name: "efficiency", Grade: grades.Efficiency.Grade},
			{Name: "queue", Grade: grades.Queue},
		})

		var missed []string
		wantOverall := result.Pass
		for _, rule := range rules {
			if rule.Grade != result.Pass {
				missed = append(missed, rule.Name+" "+string(rule.Grade))
				wantOverall = rule.Grade
			}
		}
		if got := strings.Join(missed, ", "); got != test.want || grades.Grade != wantOverall {
			t.Errorf("%q and in all %s, not %q", got, grades.Grade, test.want)
		}
	}
}
