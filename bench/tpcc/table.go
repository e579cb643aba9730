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

// The rows of the table.
const (
	dbdynoRow        = "dbdyno"
	goTPCRow         = "go-tpc"
	peerTablesRow    = "dbdyno on BenchmarkSQL's tables"
	propsRow         = "dbdyno benchmarksql, on those"
	benchmarkSQLRow  = "BenchmarkSQL"
	manyTerminalsRow = "dbdyno, many terminals"
	largeLoadRow     = "dbdyno, large load"
)

// table returns the medians with their ranges, and the ratios of the medians.
func (b *benchmark) table() string {
	var text strings.Builder
	database := b.server.Database
	fmt.Fprintf(&text, "%s %s, %d warehouses, %d terminals, %d rounds of %v after %v\n\n",
		database.Name, database.Version, b.warehouses, b.terminals, b.rounds, b.window, b.warmup)

	columns := []rig.Quantity{ordersPerMinute, clientCPU, runMemory, loadSeconds, loadMemory}
	rows := []string{dbdynoRow, goTPCRow, peerTablesRow, propsRow, benchmarkSQLRow, manyTerminalsRow, largeLoadRow}
	fmt.Fprintln(&text, b.figures.Table(columns, rows))

	writeRatio := func(name string, ratio float64) { fmt.Fprintf(&text, "%s: %.2f\n", name, ratio) }
	if !b.bridged() {
		writeRatio("Orders against go-tpc",
			b.figures.Ratio(ordersPerMinute, dbdynoRow, goTPCRow))
		writeRatio("Client CPU against the better peer",
			b.figures.Median(clientCPU, dbdynoRow)/b.lowestOfPeers(clientCPU))
	}
	writeRatio("Orders against BenchmarkSQL, on its tables",
		b.figures.Ratio(ordersPerMinute, peerTablesRow, benchmarkSQLRow))
	writeRatio("Load speed against the faster peer",
		b.lowestOfPeers(loadSeconds)/b.figures.Median(loadSeconds, dbdynoRow))
	writeRatio("Orders of the benchmarksql verb against BenchmarkSQL",
		b.figures.Ratio(ordersPerMinute, propsRow, benchmarkSQLRow))
	return text.String()
}

// lowestOfPeers returns the lowest median among the peers that have run.
func (b *benchmark) lowestOfPeers(quantity rig.Quantity) float64 {
	benchmarkSQL := b.figures.Median(quantity, benchmarkSQLRow)
	if b.bridged() {
		return benchmarkSQL
	}
	return min(benchmarkSQL, b.figures.Median(quantity, goTPCRow))
}
