package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
)

type benchmark struct {
	options
	server  *rig.Server
	figures rig.Figures
}

// trial is one tool running on the tables that it, or another tool, has loaded.
type trial struct {
	name           string
	runner, loader tool
}

func (b *benchmark) run(ctx context.Context, server *rig.Server) error {
	b.server = server
	if err := b.writeProps(); err != nil {
		return err
	}
	if err := b.runRounds(ctx); err != nil {
		return err
	}

	if b.manyTerminals > 0 {
		dbdyno := b.dbdynoTool(b.warehouses)
		many := trial{name: manyTerminalsRow, runner: dbdyno, loader: dbdyno}
		if err := b.measure(ctx, many, b.manyTerminals); err != nil {
			return fmt.Errorf("run %s: %w", many.name, err)
		}
	}
	if b.largeWarehouses != 0 {
		large := b.dbdynoTool(b.largeWarehouses)
		large.name = largeLoadRow
		if err := b.timeLoad(ctx, large); err != nil {
			return err
		}
	}

	_, err := fmt.Print(b.table())
	return err
}

// firstRound returns the loaders and the trials, in the order that the first round has.
func (b *benchmark) firstRound() (loaders []tool, trials []trial) {
	dbdyno := b.dbdynoTool(b.warehouses)
	loaders = append(loaders, dbdyno)

	if !b.bridged() {
		goTPC := b.goTPCTool()
		loaders = append(loaders, goTPC)
		trials = append(trials,
			trial{name: dbdynoRow, runner: dbdyno, loader: dbdyno},
			trial{name: goTPCRow, runner: goTPC, loader: goTPC},
		)
	}

	benchmarkSQL := b.benchmarkSQLTool()
	loaders = append(loaders, benchmarkSQL)
	trials = append(trials,
		trial{name: peerTablesRow, runner: dbdyno, loader: benchmarkSQL},
		trial{name: benchmarkSQLRow, runner: benchmarkSQL, loader: benchmarkSQL},
		trial{name: propsRow, runner: b.propsTool(), loader: benchmarkSQL},
	)
	return loaders, trials
}

func (b *benchmark) runRounds(ctx context.Context) error {
	loaders, trials := b.firstRound()
	for round := range b.rounds {
		if round < b.loads {
			if err := b.loadAll(ctx, loaders, round); err != nil {
				return err
			}
		}
		for _, t := range trials {
			if err := b.measure(ctx, t, b.terminals); err != nil {
				return fmt.Errorf("run %s: %w", t.name, err)
			}
		}
		// The order turns round, so that a machine that slows down favours no tool.
		slices.Reverse(loaders)
		slices.Reverse(trials)
	}
	return nil
}

// loadAll times each tool's load. The tables of the first round are saved for all runs.
func (b *benchmark) loadAll(ctx context.Context, loaders []tool, round int) error {
	for _, loader := range loaders {
		if err := b.timeLoad(ctx, loader); err != nil {
			return fmt.Errorf("load with %s: %w", loader.name, err)
		}
		if round > 0 {
			continue
		}
		if err := b.saveTables(ctx, loader); err != nil {
			return fmt.Errorf("save the tables of %s: %w", loader.name, err)
		}
	}
	return nil
}

func (b *benchmark) timeLoad(ctx context.Context, loader tool) error {
	if err := b.server.Restore(ctx, rig.Empty); err != nil {
		return err
	}
	start := time.Now()
	peakMB, err := runAll(ctx, loader.directory, loader.loadCommands)
	if err != nil {
		return err
	}
	b.figures.Record(loadSeconds, loader.name, time.Since(start).Seconds())
	b.figures.Record(loadMemory, loader.name, peakMB)
	return nil
}

// saveTables completes the tables that a tool has loaded, and saves them under the tool's name.
func (b *benchmark) saveTables(ctx context.Context, loader tool) error {
	if _, err := runAll(ctx, loader.directory, loader.finishCommands); err != nil {
		return err
	}
	if err := b.server.Vacuum(ctx); err != nil {
		return err
	}
	return b.server.Save(ctx, loader.name)
}

// runAll runs commands in turn, and returns the most memory that one of them had.
func runAll(ctx context.Context, directory string, commands [][]string) (peakMB float64, err error) {
	watch := func(pid int) { peakMB = max(peakMB, rig.FamilyUsage(pid).PeakMB) }
	for _, args := range commands {
		var output bytes.Buffer
		command := rig.Command(ctx, directory, args)
		command.Stdout = &output
		command.Stderr = &output
		if err := rig.RunWatched(command, 500*time.Millisecond, watch); err != nil {
			return 0, fmt.Errorf("%w\n%s", err, output.Bytes())
		}
	}
	return peakMB, nil
}
