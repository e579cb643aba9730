// Command config measures the suggested settings beside the vendor's defaults, through dbdyno's own commands.
// It prints its figures as Markdown; docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The names of the two servers.
const (
	stock     = "stock"
	suggested = "suggested"
)

const (
	orders  rig.Quantity = "NOPM"
	latency rig.Quantity = "New-Order p99, ms"
)

type benchmark struct {
	engine, binDir                string
	rounds, warehouses, terminals int
	warmup, window                time.Duration

	workspace     rig.Workspace
	serverVersion string
	figures       rig.Figures
}

func main() {
	b := &benchmark{figures: rig.Figures{}}
	flag.StringVar(&b.engine, "engine", "postgres", "postgres, mysql or mariadb")
	flag.StringVar(&b.binDir, "bin-dir", "", "the `directory` of the server's programs")
	binary := flag.String("dbdyno", "", "dbdyno's `binary`")
	flag.IntVar(&b.rounds, "rounds", 5, "runs of each")
	flag.IntVar(&b.warehouses, "warehouses", 20, "warehouses")
	flag.IntVar(&b.terminals, "terminals", 20, "terminals")
	flag.DurationVar(&b.warmup, "warmup", 15*time.Second, "time before each window")
	flag.DurationVar(&b.window, "window", 20*time.Second, "time measured in each run")
	flag.Parse()

	if err := rig.WithWorkspace(*binary, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *benchmark) warehousesFlag() string { return fmt.Sprint("--warehouses=", b.warehouses) }
func (b *benchmark) terminalsFlag() string  { return fmt.Sprint("--terminals=", b.terminals) }

func (b *benchmark) run(ctx context.Context, w rig.Workspace) error {
	b.workspace = w
	if err := b.prepare(ctx, stock, "--stock"); err != nil {
		return err
	}
	if err := b.prepare(ctx, suggested, b.warehousesFlag(), b.terminalsFlag()); err != nil {
		return err
	}

	servers := []string{stock, suggested}
	for round := range max(b.rounds, 1) {
		for _, server := range servers {
			if err := b.measure(ctx, server, round); err != nil {
				return err
			}
		}
		slices.Reverse(servers) // so that a machine that slows down favours neither
	}

	_, err := fmt.Print(b.table())
	return err
}

// prepare creates a server, loads it, and takes the snapshot that each run starts from.
func (b *benchmark) prepare(ctx context.Context, server string, createFlags ...string) error {
	create := []string{"server", "create", server, "--engine", b.engine, "--bin-dir", b.binDir}
	return b.workspace.RunAll(ctx,
		append(create, createFlags...),
		[]string{"load", "tpcc", "--server", server, b.warehousesFlag()},
		[]string{"server", "snapshot", server},
	)
}

// measure runs on the loaded data, in a server that has just started. Only a valid run with durable commits counts.
func (b *benchmark) measure(ctx context.Context, server string, round int) error {
	err := b.workspace.RunAll(ctx, []string{"server", "restore", server}, []string{"server", "start", server})
	if err != nil {
		return err
	}

	r, err := b.workspace.RunForResult(ctx, "run", "tpcc",
		"--server", server,
		"--json",
		"--out", filepath.Join("results", fmt.Sprint(server, round)),
		fmt.Sprint("--seed=", round),
		b.terminalsFlag(),
		"--warmup", b.warmup.String(),
		"--duration", b.window.String(),
	)
	if err != nil {
		return err
	}
	if durable := r.Durability.Durable; durable == nil || !*durable {
		return fmt.Errorf("the %s server is not durable: %s", server, r.Durability.Reasons)
	}
	b.serverVersion = r.Engine.Version
	b.figures.Record(orders, server, *r.Throughput.NOPM)
	b.figures.Record(latency, server, r.Transactions[result.NewOrder].Latency.P99)

	_, err = b.workspace.Run(ctx, "server", "stop", "--kill", server)
	return err
}

func (b *benchmark) table() string {
	var ratios []string
	stockOrders := b.figures.Values(orders, stock)
	for round, suggestedOrders := range b.figures.Values(orders, suggested) {
		ratios = append(ratios, fmt.Sprintf("%.2f", suggestedOrders/stockOrders[round]))
	}

	var text strings.Builder
	fmt.Fprintf(&text, "%s %s, %d warehouses, %d terminals, %d rounds of %v after %v\n\n",
		b.engine, b.serverVersion, b.warehouses, b.terminals, b.rounds, b.window, b.warmup)
	text.WriteString(b.figures.Table([]rig.Quantity{orders, latency}, []string{stock, suggested}))
	fmt.Fprintf(&text, "\nRatio of the medians: %.2f. In each round: %s.\n",
		b.figures.Ratio(orders, suggested, stock), strings.Join(ratios, ", "))
	return text.String()
}
