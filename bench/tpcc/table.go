package main

import (
	"fmt"
	"slices"
	"strings"
)

type quantity string

const (
	ordersPerMinute quantity = "Committed orders a minute"
	clientCPU       quantity = "Client CPU, µs a transaction"
	runMemory       quantity = "Client memory, MB"
	loadSeconds     quantity = "Load, s"
	loadMemory      quantity = "Loader memory, MB"
)

// The names of measurements that are not a tool's own.
const (
	onTheirTables = "dbdyno on BenchmarkSQL's tables"
	crowded       = "dbdyno, many terminals"
	largeLoad     = "dbdyno, large load"
)

type figure struct {
	quantity quantity
	of       string
}

func (b *benchmark) median(q quantity, of string) float64 {
	values := slices.Sorted(slices.Values(b.figures[figure{q, of}]))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (b *benchmark) cell(q quantity, of string) string {
	values, format := b.figures[figure{q, of}], "%.0f"
	if q == loadSeconds {
		format = "%.1f"
	}
	switch len(values) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(format, values[0])
	default:
		return fmt.Sprintf(format+" ("+format+"–"+format+")", b.median(q, of), slices.Min(values), slices.Max(values))
	}
}

// table is the medians with their ranges, and the ratios of the medians.
func (b *benchmark) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s, %d warehouses, %d terminals, %d rounds of %v after %v\n\n",
		b.server.database.Name, b.server.database.Version, b.warehouses, b.terminals, b.rounds, b.window, b.warmup)
	quantities := []quantity{ordersPerMinute, clientCPU, runMemory, loadSeconds, loadMemory}
	text.WriteString("| |")
	for _, q := range quantities {
		fmt.Fprintf(&text, " %s |", q)
	}
	text.WriteString("\n|---|" + strings.Repeat("---|", len(quantities)) + "\n")
	for _, of := range []string{"dbdyno", "go-tpc", onTheirTables, "BenchmarkSQL", crowded, largeLoad} {
		var cells []string
		for _, q := range quantities {
			cells = append(cells, b.cell(q, of))
		}
		if strings.Join(cells, "") != "" {
			fmt.Fprintf(&text, "| %s | %s |\n", of, strings.Join(cells, " | "))
		}
	}
	best := func(q quantity) float64 { return min(b.median(q, "go-tpc"), b.median(q, "BenchmarkSQL")) }
	fmt.Fprintf(&text, "\nOrders against go-tpc: %.2f\nOrders against BenchmarkSQL, on its tables: %.2f\n"+
		"Client CPU against the better peer: %.2f\nLoad speed against the faster peer: %.2f\n",
		b.median(ordersPerMinute, "dbdyno")/b.median(ordersPerMinute, "go-tpc"),
		b.median(ordersPerMinute, onTheirTables)/b.median(ordersPerMinute, "BenchmarkSQL"),
		b.median(clientCPU, "dbdyno")/best(clientCPU), best(loadSeconds)/b.median(loadSeconds, "dbdyno"))
	return text.String()
}
