package export

import (
	"io"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/report"
)

// SheetMarkdown writes a sweep, a comparison or a tuning.
func SheetMarkdown(w io.Writer, s report.Sheet) error {
	blocks := []string{"## " + MarkdownText(s.Title)}
	for _, line := range append(s.About, s.Answers...) {
		blocks = append(blocks, MarkdownText(line))
	}
	for _, t := range s.Tables {
		if !t.Detail {
			blocks = append(blocks, "### "+MarkdownText(t.Title), MarkdownTable(t.Rows, len(t.Kinds)-len(strings.TrimLeft(t.Kinds, "tc"))))
		}
		if !t.Detail && t.Note != "" {
			blocks = append(blocks, MarkdownText(t.Note))
		}
	}
	var findings []string
	for _, f := range s.Findings {
		findings = append(findings, "- **"+MarkdownText(string(f.Severity))+"** "+MarkdownText(f.Message))
	}
	if len(findings) > 0 {
		blocks = append(blocks, strings.Join(findings, "\n"))
	}
	if s.Orders {
		blocks = append(blocks, report.Notice)
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func optional(x *float64) Cell {
	if x == nil {
		return ""
	}
	return Number(*x)
}

// ratioFields is empty cells for no comparison.
func ratioFields(c *compare.Comparison) []Field {
	fields := []Field{{"ratio", ""}, {"ratio_low", ""}, {"ratio_high", ""}, {"significant", ""}, {"more_runs", ""}, {"ratio_per_core", ""}}
	if c == nil {
		return fields
	}
	for i, cell := range []Cell{Number(c.Ratio), optional(c.Low), optional(c.High), Bool(c.Significant), Number(c.More)} {
		fields[i].Cell = cell
	}
	if c.PerCore > 0 {
		fields[5].Cell = Number(c.PerCore)
	}
	return fields
}

// SweepCSV writes a row for each point, with its ratio to the first.
func SweepCSV(w io.Writer, s *compare.Sweep) error {
	var rows [][]Field
	keys := s.Points[0].Values
	for _, p := range s.Points {
		keys = keys.With(p.Values)
	}
	for _, p := range s.Points {
		row := []Field{{"point", Text(p.Name)}}
		for _, key := range keys.Keys() {
			row = append(row, Field{key, Text(p.Values[key])})
		}
		var throughput, p99, cores Cell
		if len(p.Samples) > 0 {
			throughput, p99 = Number(p.Throughput), Number(p.P99)
		}
		if p.Cores > 0 {
			cores = Number(p.Cores)
		}
		var ratio *compare.Comparison
		for i, c := range s.Comparisons {
			if c.B == p.Name {
				ratio = &s.Comparisons[i]
			}
		}
		row = append(row, []Field{{"runs", Number(len(p.Samples))}, {"left_out", Number(p.LeftOut)}, {"metric", Text(string(s.Metric))}, {"throughput", throughput},
			{"low", optional(p.Low)}, {"high", optional(p.High)}, {"p99_ms", p99}, {"database_cores", cores}, {"limit", Text(string(p.Limit))}}...)
		rows = append(rows, append(append(row, ratioFields(ratio)...), Field{"efficiency_percent", when(p.Efficiency > 0, Number(p.Efficiency))}, Field{"grade", Text(string(p.Grade))}))
	}
	return CSVTable(w, rows)
}

// ComparisonCSV writes a row for each pair of points.
func ComparisonCSV(w io.Writer, r *compare.Report) error {
	var rows [][]Field
	for _, c := range r.Comparisons {
		rows = append(rows, append([]Field{{"a", Text(c.A)}, {"b", Text(c.B)}}, ratioFields(&c)...))
	}
	return CSVTable(w, rows)
}
