package page

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/report/digest"
)

// Sweep writes the page of a sweep or a tuning.
func Sweep(w io.Writer, s *compare.Sweep) error { return sweepDocument(s).write(w) }

func sweepDocument(s *compare.Sweep) *document {
	var options []pair
	for _, key := range s.Plan.Options.Keys() {
		if !slices.ContainsFunc(s.Points, func(p *compare.Point) bool { return p.Values[key] != "" }) {
			options = append(options, pair{key, s.Plan.Options[key]})
		}
	}
	plan := section{ID: "plan", Title: "What all trials had"}
	plan.add(block{Pairs: pairs(options...)})
	return sheet(report.Sweep(s), charts(s.Metric, s.Curves, s.Points), plan)
}

// Comparison writes the page of two sides.
func Comparison(w io.Writer, r *compare.Report) error {
	var curves []compare.Curve
	var points []*compare.Point
	for i, side := range []*compare.Side{r.A, r.B} {
		for _, c := range side.Curves {
			c.Name = strings.TrimSpace(string("AB"[i]) + " " + c.Name)
			curves = append(curves, c)
		}
		for _, p := range side.Points {
			named := *p
			named.Name = string("AB"[i]) + ": " + p.Name
			points = append(points, &named)
		}
	}
	if len(r.A.Curves) == 0 || len(r.B.Curves) == 0 || r.A.Curves[0].Key != r.B.Curves[0].Key {
		curves = nil
	}
	return sheet(report.Comparison(r), charts(r.Metric, curves, points), section{}).write(w)
}

func sheet(s report.Sheet, first, last section) *document {
	a := article{ID: "sheet", Title: s.Title, Lines: s.About}
	answer := digest.Answer{Question: "What does it show?", Short: cmp.Or(append(s.Answers, "Nothing")[0])}
	for _, text := range s.Answers[min(len(s.Answers), 1):] {
		answer.Points = append(answer.Points, digest.Point{Text: text})
	}
	trust := digest.Answer{Question: "Can I trust it?", Short: "No warnings", Tone: digest.Good}
	findings := [][]string{{"severity", "topic", "finding"}}
	for _, f := range s.Findings {
		if findings = append(findings, []string{string(f.Severity), string(f.ID), f.Message}); f.Severity != finding.Note {
			trust.Points = append(trust.Points, digest.Point{Label: string(f.Severity), Text: f.Message, Tone: digest.ToneOf(f.Severity)})
			trust.Short, trust.Tone = report.Count(len(trust.Points), "thing")+" to know first", trust.Points[0].Tone
		}
	}
	a.Cards = []card{{Answer: answer}, brief(trust, 4)}
	tables, details, listed := section{ID: "figures", Title: "Figures"}, section{ID: "details", Title: "Details"}, section{ID: "findings", Title: "Findings"}
	for _, t := range s.Tables {
		into := &tables
		if t.Detail {
			into = &details
		}
		var columns []column
		for _, kind := range t.Kinds {
			columns = append(columns, column(kind))
		}
		into.add(block{Title: t.Title, Note: t.Note, Table: newTable(t.Rows, columns...), Folded: t.Detail})
	}
	listed.add(block{Table: newTable(findings, word, word, prose)})
	a.add(first, tables, listed, details, last)
	d := document{Title: s.Title + " · dbdyno", Articles: []article{a}}
	if s.Orders {
		d.Footer = append(d.Footer, report.Notice)
	}
	d.Footer = append(d.Footer, "Made by dbdyno from stored results. A sample is a run, and means are geometric. Response times are those of the first type of transaction in the mix.")
	return &d
}

func marker(x float64, p *compare.Point) chart.Point {
	point := chart.Point{X: x, Y: p.Throughput}
	// That of two or three runs can be so wide that it would flatten all else.
	if p.Low != nil {
		point.Low, point.High = *p.Low, min(*p.High, 2*p.Throughput)
	}
	return point
}

const whiskers = "Whiskers are 95% intervals, cut off at twice the mean."

// charts draws curves if there are any, and otherwise the points side by side.
func charts(metric compare.Metric, curves []compare.Curve, points []*compare.Point) section {
	s, y := section{ID: "charts", Title: "Throughput"}, chart.Axis{Unit: string(metric)}
	if len(curves) == 0 {
		var top float64
		for _, p := range points {
			top = max(top, p.Throughput)
		}
		t := newTable([][]string{{"point", "", string(metric), "95% interval"}}, prose, longBar)
		for _, p := range points {
			row := []cell{{Text: p.Name, Column: prose}, {Column: longBar}, {Text: report.Figure(p.Throughput), Column: number}, {Column: number}}
			if p.Low != nil {
				row[3].Text = report.Figure(*p.Low) + " to " + report.Figure(*p.High)
			}
			if p.Throughput > 0 {
				row[1].Bar = chart.Bar(chart.Part{Percent: 100 * p.Throughput / top, Color: chart.Blue})
				t.Rows = append(t.Rows, row)
			}
		}
		s.add(block{Table: t})
		return s
	}
	scaling := chart.Lines{Title: "Scaling", X: chart.Axis{Unit: curves[0].Key, Log: true}, Y: y, Height: 240}
	latency := chart.Lines{Title: "Throughput against latency", X: y, Y: chart.Axis{Unit: "p99 ms"}, Height: 240}
	for i, c := range curves {
		along, against := chart.Series{Name: c.Name, Color: chart.Nth(i), Markers: true}, chart.Series{Name: c.Name, Color: chart.Nth(i), Markers: true}
		for _, step := range c.Steps {
			point, label := marker(step.At, step.Point), fmt.Sprintf("%g", step.At)
			if c.Knee != nil && *c.Knee == step.At {
				point.Label = "knee"
			}
			along.Points, against.Points = append(along.Points, point), append(against.Points, chart.Point{X: step.Point.Throughput, Y: step.Point.P99, Label: label})
			scaling.X.Ticks, scaling.X.Log = append(scaling.X.Ticks, chart.Tick{At: step.At, Label: label}), scaling.X.Log && step.At > 0
		}
		scaling.Series, latency.Series = append(scaling.Series, along), append(latency.Series, against)
	}
	slices.SortFunc(scaling.X.Ticks, func(a, b chart.Tick) int { return cmp.Compare(a.At, b.At) })
	scaling.X.Ticks = slices.Compact(scaling.X.Ticks)
	s.add(block{Title: scaling.Title, Width: half, Chart: scaling.Draw(), Note: whiskers},
		block{Title: latency.Title, Width: half, Chart: latency.Draw(), Note: "Each point is labelled with its " + curves[0].Key + "."})
	return s
}
