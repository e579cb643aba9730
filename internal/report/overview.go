package report

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
)

// overview returns an article with a row for each of several runs. names are the runs' short names.
func overview(runs []Stored, names []string) Article {
	metric := overviewMetric(runs)
	table := newTable(
		[]Column{
			{Kind: Prose, Title: "result", Only: Markdown},
			{Kind: Prose, Title: "result", Only: HTML},
		},
		proseColumns("workload and engine", "verdict"),
		wordColumns("durability"),
		proseColumns("limit"),
		numberColumns("terminals", "window", metric.Unit, "txn/s", "p50 ms", "p99 ms"),
	)

	notice := ""
	for i, stored := range runs {
		cells := []Cell{{Text: stored.Directory}, {Text: names[i], Link: runID(i)}}
		cells = append(cells, overviewCells(stored.Run, metric)...)
		table.Rows = append(table.Rows, &Row{Cells: cells})
		notice = cmp.Or(notice, stored.Run.Notice())
	}

	return Article{
		Kind:     Overview,
		Only:     Markdown | HTML,
		ID:       "all",
		Title:    wording.Count(len(runs), "result"),
		Sections: []Section{{ID: "table", Blocks: []Block{{Table: table, Note: responseTimesNote(runs)}}}},
		Notice:   notice,
		Footnote: runFootnote,
	}
}

// responseTimesNote says which transactions the table's response times belong to.
func responseTimesNote(runs []Stored) string {
	var types wording.Phrases
	for _, stored := range runs {
		name, _ := stored.Run.Leading()
		if !slices.Contains(types, name) {
			types.Add(name)
		}
	}
	return "Response times are those of the first type of transaction in each mix: " + types.String() + "."
}

// overviewMetric returns the metric that the table shows beside transactions a second.
func overviewMetric(runs []Stored) result.Metric {
	for _, stored := range runs {
		if metric := stored.Run.HeadlineMetric(); metric != result.TPS {
			return metric
		}
	}
	return result.NOPM
}

// overviewCells returns the cells that follow a run's name.
func overviewCells(r *result.Result, metric result.Metric) []Cell {
	limit := describe.NoValue
	if diagnosis := r.Verdict.Diagnosis; diagnosis != nil {
		limit = diagnosis.Limit.Title()
	}
	terminals := wording.Integer(r.Settings.Terminals)
	if r.Settings.Paced {
		terminals += " paced"
	}
	trust := trustCard(r)
	durability := durabilityCard(r)
	cells := []Cell{
		{Text: describe.Subject(r)},
		{Text: trust.Answer, Tone: trust.Tone},
		{Text: durability.Answer, Tone: durability.Tone},
		{Text: limit},
		{Text: terminals},
		{Text: wording.Duration(r.Window.Seconds)},
	}

	headline := describe.NoValue
	if r.HeadlineMetric() == metric {
		headline = describe.Throughput(metric, metric.Of(r))
	}
	_, leading := r.Leading()
	figures := []string{headline, wording.Figure(r.Throughput.TPS)}
	figures = append(figures, describe.Milliseconds(leading.Timed(), leading.Latency.P50, leading.Latency.P99)...)
	for _, figure := range figures {
		cells = append(cells, Cell{Text: figure, Struck: !r.Verdict.Valid})
	}
	return cells
}
