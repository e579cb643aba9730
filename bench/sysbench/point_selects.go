package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
)

func (b *benchmark) startPointSelects() error {
	if db.Scheme(b.engine) == db.Postgres {
		if err := rig.ResolvePrograms(&b.pgbench); err != nil {
			return err
		}
	}
	// All tools are connected at once: two builds, sysbench, and pgbench twice.
	const tools, spare = 5, 20
	limit := fmt.Sprint("max_connections=", tools*slices.Max(b.pointSelectThreads)+spare)
	return rig.WithServer(b.engine, b.runPointSelects, limit)
}

// runPointSelects has all tools take turns on the same tables of one server.
func (b *benchmark) runPointSelects(ctx context.Context, server *rig.Server) error {
	b.server = server
	if err := b.prepare(ctx, peer, true); err != nil {
		return fmt.Errorf("prepare with %s: %w", peer, err)
	}
	if err := b.restoreTables(ctx); err != nil {
		return err
	}

	fmt.Printf("%s %s, %d tables of %d rows, %v\n",
		server.Database.Name, server.Database.Version, b.tables, b.tableSize, b.schedule)
	for _, threads := range b.pointSelectThreads {
		tools, err := b.pointSelectTools(threads)
		if err != nil {
			return err
		}
		figures := rig.Figures{}
		if err := b.schedule.TakeTurns(ctx, tools, figures); err != nil {
			return err
		}
		fmt.Printf("\n%s\n\n%s", wording.Count(threads, "thread"), pointSelectTable(figures, tools))
	}
	return nil
}

// pointSelectTools returns the tools, with dbdyno first. Keys are uniform, since pgbench lacks sysbench's default.
func (b *benchmark) pointSelectTools(threads int) ([]rig.Tool, error) {
	var tools []rig.Tool
	add := func(name string, command []string) {
		tools = append(tools, rig.Tool{
			Name:        name,
			Command:     command,
			Directory:   b.server.Directory,
			Connections: threads,
			Underway:    20 * threads, // logging in and preparing are requests too
			Count:       func(_ context.Context, pid int) (float64, error) { return rig.CountRequests(pid) },
			StopToCount: true,
		})
	}

	const day = 86400
	args := append(b.commonOptions(threads, day), "--rand-type=uniform", pointSelect, "run")
	for _, build := range b.builds.All() {
		add(build.Name, append(build.Command("sysbench"), args...))
	}
	add(peer, append(b.program(peer), args...))
	if !b.server.IsPostgres() {
		return tools, nil
	}

	scripts, err := b.writePgbenchScripts()
	if err != nil {
		return nil, err
	}
	for _, jobs := range slices.Compact([]int{1, runtime.NumCPU()}) {
		pgbench := rig.Pgbench{Binary: b.pgbench, Server: b.server, Threads: jobs}
		add(fmt.Sprint("pgbench -j ", jobs), pgbench.Run(threads, scripts...))
	}
	return tools, nil
}

// writePgbenchScripts writes the point select for each table, and returns the options that name the files.
func (b *benchmark) writePgbenchScripts() (options []string, err error) {
	for table := 1; table <= b.tables; table++ {
		path := b.server.File(fmt.Sprintf("point-select-%d.sql", table))
		script := fmt.Sprintf("\\set id random(1, %d)\nSELECT c FROM sbtest%d WHERE id=:id;\n", b.tableSize, table)
		if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
			return nil, err
		}
		options = append(options, "--file="+path)
	}
	return options, nil
}

func pointSelectTable(figures rig.Figures, tools []rig.Tool) string {
	rows := []string{tools[0].Name}
	var comparisons []rig.Comparison
	for _, other := range tools[1:] {
		rows = append(rows, other.Name)
		comparisons = append(comparisons, rig.Comparison{Row: tools[0].Name, Base: other.Name})
	}
	return figures.Table([]rig.Quantity{rig.Rate, rig.ClientCPU, rig.ClientMemory}, rows) + "\n" +
		figures.RatioTable([]rig.Quantity{rig.Rate, rig.ClientCPU}, comparisons)
}
