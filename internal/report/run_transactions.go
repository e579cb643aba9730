package report

import (
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
)

// allTypes names the row that sums up every type of transaction.
const allTypes = "all"

// latencyColumns returns the columns for latencyTexts. Text has no room for all of them.
func latencyColumns() []Column {
	return []Column{
		{Title: "mean", Unit: "ms", SplitBefore: true},
		{Title: "p50", Unit: "ms"},
		{Title: "p90", Unit: "ms"},
		{Title: "p95", Unit: "ms", Only: Markdown | HTML},
		{Title: "p99", Unit: "ms"},
		{Title: "p99.9", Unit: "ms", Only: Markdown | HTML},
		{Title: "max", Unit: "ms"},
	}
}

func latencyTexts(count int64, ms result.Percentiles) []string {
	return describe.Milliseconds(count, ms.Mean, ms.P50, ms.P90, ms.P95, ms.P99, ms.P999, ms.Max)
}

func transactionTexts(name string, t result.Transaction) []string {
	texts := []string{name}
	for _, count := range []int64{t.Completed, t.Retried, t.Failed, t.Unknown} {
		texts = append(texts, wording.Integer(count))
	}
	return append(texts, latencyTexts(t.Timed(), t.Latency)...)
}

// transactions has a row for each type of transaction. A page adds the distributions and the errors.
func (r *storedRun) transactions() Section {
	table := newTable(
		[]Column{{Kind: Word, Title: "transaction", TitleOnly: Markdown | HTML}},
		numberColumns("completed", "retried", "failed", "unknown"),
		latencyColumns(),
	)
	for _, name := range r.TransactionTypes {
		table.AddRow(transactionTexts(name, r.Transactions[name])...)
	}
	section := Section{ID: "transactions", Title: "Transactions", Blocks: []Block{{Table: table}}}
	if r.series == nil {
		return section
	}

	var merged result.Latencies
	for _, latencies := range r.series.Window {
		merged.Merge(latencies)
	}
	// Histograms that hold other transactions than the result counts would show other percentiles.
	addsUp := merged.Count() > 0 && merged.Count() == r.Total().Completed+r.Overdue()
	switch {
	case addsUp:
		overall := merged.Percentiles()
		r.addTotalRow(table, overall)
		section.Blocks[0].PageNote = "In a distribution, a bar that would be too low to see is raised, " +
			"so that the tail shows."
		section.Blocks = append(section.Blocks, r.distributions(overall)...)
	case r.series.IntervalsErr == nil && r.Total().Completed > 0:
		const note = result.IntervalsFile + " does not add up to the result, so there are no distributions."
		section.Notes = []string{note}
	}
	section.Blocks = append(section.Blocks, r.errorExamples())
	return section
}

func (r *storedRun) addTotalRow(table *Table, overall result.Percentiles) {
	if len(r.TransactionTypes) <= 1 {
		return
	}
	total := result.Transaction{Counts: r.Total(), Overdue: r.Overdue(), Latency: overall}
	row := table.AddRow(transactionTexts(allTypes, total)...)
	row.Only = HTML
	row.Total = true
}

// distributions draws a histogram for each type of transaction. They share an axis, so that they can be compared.
func (r *storedRun) distributions(overall result.Percentiles) []Block {
	axis := chart.Axis{
		Unit: "response time in ms, logarithmic",
		Min:  math.Pow(10, math.Floor(math.Log10(max(overall.Min, 1e-4)))),
		Max:  1.3 * overall.Max,
	}
	width := Full
	if len(r.TransactionTypes) > 1 {
		width = Third
	}

	var blocks []Block
	for _, name := range r.TransactionTypes {
		latencies := r.series.Window[name]
		if latencies.Count() == 0 {
			continue
		}
		var histogram chart.Histogram
		latencies.Each(func(latency time.Duration, count int64) {
			histogram.Add(latency.Seconds()*1000, count)
		})
		stored := r.Transactions[name].Latency
		rules := []chart.Tick{{At: stored.P50, Label: "p50"}, {At: stored.P99, Label: "p99"}}
		drawing := histogram.Draw("Response times of "+name, axis, rules...)
		blocks = append(blocks, Block{Only: HTML, Title: name, Width: width, Chart: drawing})
	}
	return blocks
}

func (r *storedRun) errorExamples() Block {
	table := newTable(codeColumns("error, by one example"), numberColumns("count"))
	for _, counted := range r.WholeRun.Errors {
		table.AddRow(counted.Example, wording.Integer(counted.Count))
	}
	return Block{Only: HTML, Title: "Errors, warm-up included", Table: table}
}

// overTime charts throughput, response times and trouble, second by second.
func (r *storedRun) overTime() Section {
	queued := "overdue transactions"
	if r.Settings.Paced {
		queued = "terminals without a connection"
	}
	lowPlot := func(title, unit string) plot {
		return plot{title: title, y: chart.Axis{Unit: unit}, height: 70, ranges: true, skipZero: true}
	}

	return Section{
		ID:    "time",
		Title: "Over time",
		Notes: r.damageNotes(r.series.IntervalsErr, "these charts end where it does, and there are no distributions"),
		Blocks: []Block{
			r.throughputChart(),
			r.responseTimeChart(),
			r.draw(lowPlot("Retries and failures", "per second"),
				line{name: "retried", color: chart.Orange, track: &r.series.Retried},
				line{name: "failed or unknown", color: chart.Red, track: &r.series.Failed}),
			r.draw(lowPlot("Backlog", queued), line{color: chart.Orange, track: &r.series.Backlog}),
			r.draw(lowPlot("Deliveries", "queued or under way"),
				line{color: chart.Orange, track: &r.series.Deliveries}),
		},
	}
}

func (r *storedRun) throughputChart() Block {
	p := plot{title: "Throughput", y: chart.Axis{Unit: "transactions/s"}, height: 170, ranges: true, namesMarks: true}
	block := r.draw(p, line{color: chart.Blue, track: &r.series.Throughput})
	if step := r.series.Grid.Step; step > 1 {
		block.Note = "On this page each point of a line covers " + wording.Duration(step) +
			". A band reaches from the lowest second within it to the highest."
	}
	return block
}

func (r *storedRun) responseTimeChart() Block {
	p := plot{title: "Response time", y: chart.Axis{Unit: "ms, logarithmic", Log: true}, height: 150}
	if len(r.TransactionTypes) > 1 {
		p.title += ", all types together"
	}
	p50, p99, longest := r.series.ResponseTimes()
	return r.draw(p,
		line{name: "max", color: chart.Grey, track: longest},
		line{name: "p99", color: chart.Orange, track: p99},
		line{name: "p50", color: chart.Blue, track: p50})
}
