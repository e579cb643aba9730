package report

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/describe"
	"github.com/dbdyno/dbdyno/internal/result"
)

// pacing shows a paced run's grades near the top of a page.
func (r *storedRun) pacing() Section {
	if r.Verdict.Pacing == nil {
		return Section{}
	}
	return Section{ID: "pacing", Title: result.PacingRules, Blocks: []Block{
		{
			Table: r.gradesTable(),
			Note: "Efficiency must reach its limit, and each time must stay below its own. " +
				"A terminal only queues a Delivery, and goes on.",
		},
		{
			Table: r.delaysTable(),
			Note:  "The wait for a connection and a late start both count as response time.",
		},
	}}
}

// pacingInBrief shows the same grades in the formats that put them after the transactions.
func (r *storedRun) pacingInBrief() Section {
	if r.Verdict.Pacing == nil {
		return Section{}
	}
	blocks := []Block{
		{Table: r.gradesTable()},
		{Only: Markdown, Table: r.delaysTable()},
	}
	if r.Pacing != nil {
		blocks = append(blocks, Block{Only: Text, Paragraphs: []string{delaysSentence(r.Pacing)}})
	}
	return Section{Only: Text | Markdown, Blocks: blocks}
}

func efficiencySentence(grades *result.Grades) string {
	grade := result.PacingRules + ": " + describe.Grade(grades.Grade)
	efficiency := grades.Efficiency
	if efficiency == nil {
		return grade
	}
	ceiling := humanize.CommafWithDigits(efficiency.Ceiling+0.05, 1) // the function cuts, and the 0.05 makes it round
	return fmt.Sprintf("%s efficiency, of a ceiling of %s %s; %s",
		percent(efficiency.Percent), ceiling, result.NOPM.Unit, grade)
}

// delaysSentence gives the parts of a paced run's response times that the server did not cause.
func delaysSentence(figures *result.PacedFigures) string {
	const format = "At the 99th percentile, transactions waited %s ms for a connection, " +
		"and the client began them %s ms late."
	return fmt.Sprintf(format, wording.Figure(figures.Waits.P99), wording.Figure(figures.Late.P99))
}

// gradesTable has a row for each rule of a paced run.
func (r *storedRun) gradesTable() *Table {
	table := newTable(wordColumns("rule"), numberColumns("samples", "measured", "limit", "grade"))
	if r.Pacing == nil {
		return table
	}
	addRule := func(rule, samples, measured, limit string, grade result.Grade) {
		row := table.AddRow(rule, samples, measured, limit, describe.Grade(grade))
		row.lastCell().Tone = toneOfGrade(grade)
	}

	grades := r.Verdict.Pacing
	if efficiency := grades.Efficiency; efficiency != nil {
		samples := wording.Integer(r.Transactions[result.NOPM.Counted].Completed)
		floor := fmt.Sprintf("%.0f%%", efficiency.Floor)
		addRule("efficiency", samples, percent(efficiency.Percent), floor, efficiency.Grade)
	}
	for _, rule := range grades.Limits {
		measured := describe.NoValue
		if rule.Samples > 0 {
			measured = wording.Figure(rule.P90) + " ms"
		}
		limit := fmt.Sprintf("%g s", rule.Limit/1000)
		addRule(rule.Name+" p90", wording.Integer(rule.Samples), measured, limit, rule.Grade)
	}
	if deliveries := r.Pacing.Deliveries; deliveries.Queued > 0 {
		backlog := wording.Integer(deliveries.BacklogStart) + " to " + wording.Integer(deliveries.BacklogEnd)
		addRule("delivery backlog", "", backlog, "steady", grades.Queue)
	}
	return table
}

func toneOfGrade(grade result.Grade) Tone {
	switch grade {
	case result.Pass:
		return Good
	case result.Fail:
		return Bad
	default:
		return Neutral
	}
}

// delaysTable has a row for each time that a paced run measures besides its response times.
func (r *storedRun) delaysTable() *Table {
	table := newTable(wordColumns("time"), latencyColumns())
	addTimes := func(name string, times result.Percentiles) {
		table.AddRow(append([]string{name}, latencyTexts(r.Total().Completed, times)...)...)
	}

	if completion := r.Transactions[result.Delivery].Completion; completion != nil {
		addTimes("until a Delivery was done", *completion)
	}
	if r.Pacing != nil {
		addTimes("wait for a connection", r.Pacing.Waits)
		addTimes("late start by the client", r.Pacing.Late)
	}
	return table
}
