package page

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/digest"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (v *run) overTime() section {
	s := section{ID: "time", Title: "Over time", Notes: v.damage(v.intervalsErr, "these charts end where it does, and there are no distributions")}
	var p50, p99, longest track
	for i, span := range v.clock.buckets {
		if v.latencies[i].Count() > 0 {
			l := v.latencies[i].Percentiles()
			p50.add(v.clock, span, l.P50, 1)
			p99.add(v.clock, span, l.P99, 1)
			longest.add(v.clock, span, l.Max, 1)
		}
	}
	throughput := v.draw(plot{title: "Throughput", y: unit("transactions/s"), height: 170, ranges: true, keyed: true}, line{"", chart.Blue, &v.throughput})
	if v.clock.step > 1 {
		throughput.Note = fmt.Sprintf("On this page each point of a line covers %s. A band reaches from the lowest second within it to the highest.", digest.Duration(v.clock.step))
	}
	s.add(throughput,
		v.draw(plot{title: "Response time" + when(len(v.TransactionTypes) > 1, ", all types together"), y: chart.Axis{Unit: "ms, logarithmic", Log: true}, height: 150},
			line{"max", chart.Grey, &longest}, line{"p99", chart.Orange, &p99}, line{"p50", chart.Blue, &p50}),
		v.draw(plot{title: "Retries and failures", y: unit("per second"), height: 70, ranges: true, optional: true},
			line{"retried", chart.Orange, &v.retried}, line{"failed or unknown", chart.Red, &v.failed}),
		v.draw(plot{title: "Backlog", y: unit(cmp.Or(when(v.Settings.Paced, "terminals without a connection"), "overdue transactions")), height: 70, ranges: true, optional: true},
			line{"", chart.Orange, &v.backlog}),
		v.draw(plot{title: "Deliveries", y: unit("queued or under way"), height: 70, ranges: true, optional: true}, line{"", chart.Orange, &v.deliveries}))
	return s
}

func (v *run) pacing() section {
	s := section{ID: "pacing", Title: "TPC-C's limits"}
	if v.Verdict.Pacing == nil {
		return s
	}
	rows := report.Grades(v.Result)
	grades := newTable(rows, word)
	for i, row := range rows[1:] {
		last := len(row) - 1
		grades.Rows[i][last].Tone = map[string]digest.Tone{report.GradeText(result.Pass): digest.Good, report.GradeText(result.Fail): digest.Bad}[row[last]]
	}
	s.add(block{Table: grades, Note: "Efficiency must reach its limit, and each time must stay below its own. A terminal only queues a Delivery, and goes on."},
		block{Table: newTable(digest.Delays(v.Result), word), Note: "The wait for a connection and a late start both count as response time."})
	return s
}

func (v *run) transactions() section {
	s := section{ID: "transactions", Title: "Transactions"}
	var all result.Latencies
	for _, latencies := range v.window {
		all.Merge(latencies)
	}
	// Histograms that hold other transactions than the result counts would show other percentiles.
	whole, total := all.Count() == v.Total().Completed+v.Overdue() && all.Count() > 0, all.Percentiles()
	if !whole && v.intervalsErr == nil && v.Total().Completed > 0 {
		s.Notes = []string{result.IntervalsFile + " does not add up to the result, so there are no distributions."}
	}
	rows := digest.Transactions(v.Result)
	summed := whole && len(v.TransactionTypes) > 1
	if summed {
		rows = append(rows, digest.Transaction("all", result.Transaction{Counts: v.Total(), Overdue: v.Overdue(), Latency: total}))
	}
	t := newTable(rows, word)
	for i := 0; summed && i < len(t.Head); i++ {
		t.Rows[len(t.Rows)-1][i].Total = true
	}
	s.add(block{Table: t, Note: when(whole, "In a distribution, a bar that would be too low to see is raised, so that the tail shows.")})

	x := chart.Axis{Unit: "response time in ms, logarithmic", Min: math.Pow(10, math.Floor(math.Log10(max(total.Min, 1e-4)))), Max: 1.3 * total.Max}
	for _, name := range v.TransactionTypes {
		if l := v.Transactions[name].Latency; whole && v.window[name].Count() > 0 {
			var histogram chart.Histogram
			v.window[name].Each(func(latency time.Duration, count int64) { histogram.Add(latency.Seconds()*1000, count) })
			s.add(block{Title: name, Width: map[bool]width{true: third, false: full}[summed],
				Chart: histogram.Draw("Response times of "+name, x, chart.Tick{At: l.P50, Label: "p50"}, chart.Tick{At: l.P99, Label: "p99"})})
		}
	}
	failures := [][]string{{"error, by one example", "count"}}
	for _, e := range v.WholeRun.Errors {
		failures = append(failures, []string{e.Example, humanize.Comma(e.Count)})
	}
	s.add(block{Title: "Errors, warm-up included", Table: newTable(failures, code)})
	return s
}
