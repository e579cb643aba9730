package rig

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// Quantity is something that is measured, with its unit. It heads a column of a table.
type Quantity string

// format returns the verb for the quantity's values. Only seconds get a decimal.
func (q Quantity) format() string {
	if strings.HasSuffix(string(q), ", s") {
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
	sorted := slices.Sorted(slices.Values(f.Values(quantity, row)))
	lower := sorted[(len(sorted)-1)/2]
	upper := sorted[len(sorted)/2]
	return (lower + upper) / 2
}

// Ratio returns the median of a row divided by the median of a base row.
func (f Figures) Ratio(quantity Quantity, row, base string) float64 {
	return f.Median(quantity, row) / f.Median(quantity, base)
}

// Table returns the medians with their ranges, in Markdown. It leaves out a row that has no values.
func (f Figures) Table(columns []Quantity, rows []string) string {
	var text strings.Builder
	text.WriteString("| |")
	for _, quantity := range columns {
		fmt.Fprintf(&text, " %s |", quantity)
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(columns)) + "\n")

	for _, row := range rows {
		var cells []string
		for _, quantity := range columns {
			cells = append(cells, f.cellText(quantity, row))
		}
		if strings.Join(cells, "") != "" {
			fmt.Fprintf(&text, "| %s | %s |\n", row, strings.Join(cells, " | "))
		}
	}
	return text.String()
}

func (f Figures) cellText(quantity Quantity, row string) string {
	values := f.Values(quantity, row)
	if len(values) == 0 {
		return ""
	}
	format := func(value float64) string { return fmt.Sprintf(quantity.format(), value) }
	median := format(f.Median(quantity, row))
	if len(values) == 1 {
		return median
	}
	return fmt.Sprintf("%s (%s–%s)", median, format(slices.Min(values)), format(slices.Max(values)))
}
