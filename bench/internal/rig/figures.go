package rig

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// Quantity is something that is measured, with its unit.
type Quantity string

// Figure is a quantity of one tool or trial.
type Figure struct {
	Quantity Quantity
	Of       string
}

// Figures is the values that each figure had, round by round.
type Figures map[Figure][]float64

// Record adds a value.
func (f Figures) Record(quantity Quantity, of string, value float64) {
	log.Printf("%s, %s: %.1f", of, quantity, value)
	f[Figure{quantity, of}] = append(f[Figure{quantity, of}], value)
}

// Median is that of a figure's values.
func (f Figures) Median(quantity Quantity, of string) float64 {
	values := slices.Sorted(slices.Values(f[Figure{quantity, of}]))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (f Figures) cell(quantity Quantity, of string) string {
	values, format := f[Figure{quantity, of}], "%.0f"
	if strings.HasSuffix(string(quantity), ", s") {
		format = "%.1f"
	}
	switch len(values) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(format, values[0])
	default:
		return fmt.Sprintf(format+" ("+format+"–"+format+")", f.Median(quantity, of), slices.Min(values), slices.Max(values))
	}
}

// Table is the medians with their ranges, in Markdown. It leaves out rows that have none.
func (f Figures) Table(columns []Quantity, rows []string) string {
	var text strings.Builder
	text.WriteString("| |")
	for _, quantity := range columns {
		fmt.Fprintf(&text, " %s |", quantity)
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(columns)) + "\n")
	for _, of := range rows {
		var cells []string
		for _, quantity := range columns {
			cells = append(cells, f.cell(quantity, of))
		}
		if strings.Join(cells, "") != "" {
			fmt.Fprintf(&text, "| %s | %s |\n", of, strings.Join(cells, " | "))
		}
	}
	return text.String()
}
