package compare

import (
	"fmt"
	"math"
	"testing"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestAVariantWithoutEffect(t *testing.T) {
	points := []record.Point{
		{Name: "plain"},
		{Name: "more", Values: record.Values{"set.work_mem": "9MB"}},
		{Name: "compiled", Values: record.Values{"set.jit": "on"}},
	}
	sweep := fiveRounds(t, &record.Record{Points: points}, func(point, _ int, r *result.Result) {
		r.Engine.Settings["work_mem"] = "9MB"
		r.Engine.Settings["jit"] = fmt.Sprint(point == 2)
	})
	findings := sweep.Findings
	if !mentions(findings, "plain and more ran with the same work_mem") || mentions(findings, "the same jit") {
		t.Errorf("the findings are %v", findings)
	}
}

func TestAGrid(t *testing.T) {
	plan := record.Plan{Vary: []record.Axis{
		{Key: "set.work_mem", Values: []string{"1MB", "2MB"}},
		{Key: "terminals", Values: []string{"1", "2"}},
	}}
	points, err := plan.Points()
	must(t, err)
	gains := []float64{1, 2, 1, 6}
	sweep := fiveRounds(t, &record.Record{Points: points}, func(point, round int, r *result.Result) {
		*r.Throughput.NOPM *= gains[point]
		r.Engine.Settings["work_mem"] = "3MB"
		r.Engine.Settings["jit"] = fmt.Sprint(round > 2)
	})

	if got := fmt.Sprintf("%.1f %.1f", sweep.Matched[0].Ratio, sweep.Matched[1].Ratio); got != "1.0 3.0" {
		t.Errorf("the ratios of the second curve are %s", got)
	}
	for _, want := range []string{"the same work_mem, which was 3MB", "jit was false, and is true"} {
		if !mentions(sweep.Findings, want) {
			t.Errorf("%q is not in %v", want, sweep.Findings)
		}
	}

	onePoint := readSide(t, sweep.Directory+"#"+points[0].Name)
	got := compareSides(t, onePoint, onePoint).Comparisons[0]
	if !got.Paired || got.Significant || math.IsNaN(*got.Low) {
		t.Errorf("a point against itself is %+v", got)
	}
}

func TestAMixWithoutNewOrdersIsComparedByAllTransactions(t *testing.T) {
	points := []record.Point{{Name: "usual"}, {Name: "reads"}}
	sweep := fiveRounds(t, &record.Record{Points: points}, func(point, _ int, r *result.Result) {
		if point == 0 {
			r.Throughput.TPS = 30
			return
		}
		r.Settings.Mix = []float64{0, 0, 50, 0, 50}
		r.Throughput.TPS = 60
		*r.Throughput.NOPM = 0
		r.Transactions[result.NewOrder] = result.Transaction{}
		r.Transactions["order_status"] = result.Transaction{Latency: result.Percentiles{P99: 7}}
	})

	got := fmt.Sprintf("%s: %.1f, p99 %.1f, trials %g %g", sweep.Metric, sweep.Comparisons[0].Ratio,
		sweep.Points[1].P99, sweep.Trials[0].Throughput, sweep.Trials[1].Throughput)
	if got != "transactions a second: 2.0, p99 7.0, trials 30 60" {
		t.Errorf("the sweep has %s", got)
	}
}

func TestFormat1Opens(t *testing.T) {
	sweep, err := ReadSweep("testdata/format1/sweep")
	must(t, err)
	hasPoints := len(sweep.Points) == 2 && sweep.Points[1].Values["terminals"] == "2"
	hasRatio := len(sweep.Comparisons) == 1 && sweep.Comparisons[0].Ratio > 0
	if !hasPoints || !hasRatio || sweep.Plan.Vary[0].Key != "terminals" {
		t.Errorf("the sweep is %+v", sweep)
	}

	sweep, err = ReadSweep("testdata/format1/tuning")
	must(t, err)
	tuning := sweep.Tuning
	if tuning == nil || tuning.Recommended == nil || len(tuning.Changes) == 0 || sweep.Plan.Goal.BudgetSeconds == 0 {
		t.Errorf("the tuning is %+v", sweep)
	}
}
