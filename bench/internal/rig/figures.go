package rig

import (
	"fmt"
	"log"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Quantity is something that is measured, with its unit. It heads a column of a table.
type Quantity string

// format returns the verb for the quantity's values. Only times get a decimal.
func (q Quantity) format() string {
	if strings.HasSuffix(string(q), ", s") || strings.HasSuffix(string(q), ", µs") {
		return "%.1f"
	}
	return "%.0f"
}

// cell is the place of a figure in a table. A row is a tool or a trial.
type cell struct {
	quantity Quantity
	row      string
}

// Figures holds the values of each cell of a table, round by round.
type Figures map[cell][]float64

// Add adds a value.
func (f Figures) Add(quantity Quantity, row string, value float64) {
	key := cell{quantity: quantity, row: row}
	f[key] = append(f[key], value)
}

// Record adds a value and logs it, to show a benchmark's progress.
func (f Figures) Record(quantity Quantity, row string, value float64) {
	log.Printf("%s, %s: %.1f", row, quantity, value)
	f.Add(quantity, row, value)
}

// Values returns the values of a cell, in the order in which they were added.
func (f Figures) Values(quantity Quantity, row string) []float64 {
	return f[cell{quantity: quantity, row: row}]
}

// Median returns the median of a cell, which must have a value.
func (f Figures) Median(quantity Quantity, row string) float64 {
	return median(f.Values(quantity, row))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	lower := sorted[(len(sorted)-1)/2]
	upper := sorted[len(sorted)/2]
	return (lower + upper) / 2
}

// Ratio returns the median of a row divided by the median of a base row.
func (f Figures) Ratio(quantity Quantity, row, base string) float64 {
	return f.Median(quantity, row) / f.Median(quantity, base)
}

// Comparison is a row against a base row.
type Comparison struct{ Row, Base string }

// Table returns the medians with their ranges, in Markdown. It leaves out a row that has no values.
func (f Figures) Table(columns []Quantity, rows []string) string {
	table := heading(columns)
	for _, row := range rows {
		var cells []string
		for _, quantity := range columns {
			cells = append(cells, medianText(quantity.format(), "", f.Values(quantity, row)))
		}
		table += line(row, cells)
	}
	return table
}

// RatioTable returns, in Markdown, the medians and ranges of ratios that are taken round by round. It leaves out a
// comparison that lacks one of its sides, and is empty if all do.
func (f Figures) RatioTable(columns []Quantity, comparisons []Comparison) string {
	var lines string
	for _, c := range comparisons {
		var cells []string
		for _, quantity := range columns {
			cells = append(cells, medianText("%.3f", "×", f.roundRatios(quantity, c)))
		}
		lines += line(c.Row+" against "+c.Base, cells)
	}
	if lines == "" {
		return ""
	}
	return heading(columns) + lines
}

func (f Figures) roundRatios(quantity Quantity, c Comparison) []float64 {
	values := f.Values(quantity, c.Row)
	bases := f.Values(quantity, c.Base)
	var ratios []float64
	for round := range min(len(values), len(bases)) {
		ratios = append(ratios, values[round]/bases[round])
	}
	return ratios
}

func heading(columns []Quantity) string {
	var text strings.Builder
	text.WriteString("| |")
	for _, quantity := range columns {
		fmt.Fprintf(&text, " %s |", quantity)
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(columns)) + "\n")
	return text.String()
}

// line returns a row of a table, or nothing if all its cells are empty.
func line(name string, cells []string) string {
	if strings.Join(cells, "") == "" {
		return ""
	}
	return fmt.Sprintf("| %s | %s |\n", name, strings.Join(cells, " | "))
}

// english prints numbers with commas between the thousands.
var english = message.NewPrinter(language.English)

func medianText(verb, unit string, values []float64) string {
	if len(values) == 0 {
		return ""
	}
	format := func(value float64) string { return english.Sprintf(verb, value) }
	middle := format(median(values)) + unit
	if len(values) == 1 {
		return middle
	}
	return fmt.Sprintf("%s (%s–%s)", middle, format(slices.Min(values)), format(slices.Max(values)))
}
