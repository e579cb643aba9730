package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// Sheet is what a sweep, a comparison or a tuning has to say, before it is laid out as text, Markdown or a page.
type Sheet struct {
	Title string
	// About is a line or two on what was done, and Answers what came of it.
	About, Answers []string
	Tables         []Table
	Findings       finding.List
	// Orders is true if it has figures of the TPC-C workload.
	Orders bool
}

// Table is a heading and rows.
type Table struct {
	Title, Note string
	Rows        [][]string
	// Kinds has a letter for each column: t for text, c for code and n for a number.
	Kinds string
	// Detail is true for one that only a page has room for.
	Detail bool
}

func (s *Sheet) add(t Table) {
	if len(t.Rows) > 1 {
		s.Tables = append(s.Tables, t.withoutEmptyColumns())
	}
}

func (t Table) withoutEmptyColumns() Table {
	for column := len(t.Kinds) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(t.Rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i, row := range t.Rows {
				t.Rows[i] = slices.Delete(row, column, column+1)
			}
			t.Kinds = t.Kinds[:column] + t.Kinds[column+1:]
		}
	}
	return t
}

// longestCell bounds a value in a table of text, such as a setting's.
const longestCell = 60

// Text lays the sheet out, with sentences wrapped at a width.
func (s Sheet) Text(width int) string {
	lines := wrap("", s.Title, width)
	for _, line := range s.About {
		lines = append(lines, wrap("", line, width)...)
	}
	lines = append(lines, "")
	for _, answer := range s.Answers {
		lines = append(lines, wrap("  ", answer, width)...)
	}
	for _, t := range s.Tables {
		if !t.Detail {
			lines = slices.Concat(lines, []string{"", t.Title}, t.lines())
		}
		if !t.Detail && t.Note != "" {
			lines = append(lines, wrap("  ", t.Note, width)...)
		}
	}
	if len(s.Findings) > 0 {
		lines = append(append(lines, ""), findingLines(s.Findings, width)...)
	}
	if s.Orders {
		lines = append(append(lines, ""), wrap("", Notice, width)...)
	}
	return Plain(strings.ReplaceAll(strings.Join(lines, "\n"), "\n\n\n", "\n\n") + "\n")
}

func (t Table) lines() []string {
	rows := make([][]string, len(t.Rows))
	for i, row := range t.Rows {
		for column, kind := range t.Kinds {
			cell := strings.Join(strings.Fields(row[column]), " ")
			if kind == 'c' {
				cell = shorten(cell, longestCell)
			}
			rows[i] = append(rows[i], cell)
		}
	}
	return align("  ", rows, func(column int) bool { return t.Kinds[column] == 'n' })
}

func findingLines(findings []finding.Finding, width int) (lines []string) {
	for _, found := range findings {
		lines = append(lines, wrap(fmt.Sprintf("  %-8s", found.Severity), string(found.ID)+": "+found.Message, width)...)
	}
	return lines
}
