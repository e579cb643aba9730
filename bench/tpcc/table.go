package main

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

const (
	ordersPerMinute rig.Quantity = "Committed orders a minute"
	clientCPU       rig.Quantity = "Client CPU, µs a transaction"
	runMemory       rig.Quantity = "Client memory, MB"
	loadSeconds     rig.Quantity = "Load, s"
	loadMemory      rig.Quantity = "Loader memory, MB"
)

// The names of measurements that are not a tool's own.
const (
	onTheirTables = "dbdyno on BenchmarkSQL's tables"
	fromProps     = "dbdyno benchmarksql, on those"
	crowded       = "dbdyno, many terminals"
	largeLoad     = "dbdyno, large load"
)

// table is the medians with their ranges, and the ratios of the medians.
func (b *benchmark) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s, %d warehouses, %d terminals, %d rounds of %v after %v\n\n",
		b.server.Database.Name, b.server.Database.Version, b.warehouses, b.terminals, b.rounds, b.window, b.warmup)
	text.WriteString(b.Table([]rig.Quantity{ordersPerMinute, clientCPU, runMemory, loadSeconds, loadMemory},
		[]string{"dbdyno", "go-tpc", onTheirTables, fromProps, "BenchmarkSQL", crowded, largeLoad}))
	best := func(q rig.Quantity) float64 { return min(b.Median(q, "go-tpc"), b.Median(q, "BenchmarkSQL")) }
	fmt.Fprintf(&text, "\nOrders against go-tpc: %.2f\nOrders against BenchmarkSQL, on its tables: %.2f\n"+
		"Client CPU against the better peer: %.2f\nLoad speed against the faster peer: %.2f\nOrders of the benchmarksql verb against BenchmarkSQL: %.2f\n",
		b.Median(ordersPerMinute, "dbdyno")/b.Median(ordersPerMinute, "go-tpc"),
		b.Median(ordersPerMinute, onTheirTables)/b.Median(ordersPerMinute, "BenchmarkSQL"),
		b.Median(clientCPU, "dbdyno")/best(clientCPU), best(loadSeconds)/b.Median(loadSeconds, "dbdyno"),
		b.Median(ordersPerMinute, fromProps)/b.Median(ordersPerMinute, "BenchmarkSQL"))
	return text.String()
}
