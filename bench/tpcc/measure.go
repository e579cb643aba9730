package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// sample is the state of a trial at one end of its window.
type sample struct {
	at     time.Time
	orders int64
	usage  rig.Usage
}

// measure takes all figures from outside the tool, in the same way for each: orders from the database, and
// CPU time and memory from the kernel, at both ends of the window.
func (b *benchmark) measure(ctx context.Context, t trial, terminals int) error {
	if err := b.server.Restore(ctx, t.loader.name); err != nil {
		return err
	}
	conn, err := b.server.Database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := b.server.Prewarm(ctx); err != nil {
		return err
	}

	toolCtx, killTool := context.WithCancel(ctx)
	defer killTool()
	var output bytes.Buffer
	command := rig.Command(toolCtx, t.runner.directory, t.runner.runCommand(terminals))
	command.Stdout = &output
	command.Stderr = &output
	if err := command.Start(); err != nil {
		return err
	}

	s := sampler{conn: conn, districtTable: t.loader.districtTable, pid: command.Process.Pid}
	start, end, err := s.sampleWindow(ctx, b.warmup, b.window)
	killTool()
	_ = command.Wait() // the error only says that it was killed
	if err != nil {
		return err
	}

	orders := float64(end.orders - start.orders)
	if orders == 0 || end.usage.PeakMB == 0 {
		return fmt.Errorf("it was not running by the end of the window\n%s", output.Bytes())
	}
	transactions := orders / rig.CommittedShare
	cpu := end.usage.CPU - start.usage.CPU
	b.figures.Record(ordersPerMinute, t.name, orders/end.at.Sub(start.at).Minutes())
	b.figures.Record(clientCPU, t.name, float64(cpu.Microseconds())/transactions)
	b.figures.Record(runMemory, t.name, end.usage.PeakMB)
	return nil
}

// sampler watches one running tool.
type sampler struct {
	conn          db.Conn
	districtTable string
	pid           int
}

func (s sampler) sampleWindow(ctx context.Context, warmup, window time.Duration) (start, end sample, err error) {
	start, err = s.sampleAfter(ctx, warmup)
	if err != nil {
		return sample{}, sample{}, err
	}
	end, err = s.sampleAfter(ctx, window)
	return start, end, err
}

func (s sampler) sampleAfter(ctx context.Context, wait time.Duration) (sample, error) {
	if err := rig.Sleep(ctx, wait); err != nil {
		return sample{}, err
	}
	orders, err := rig.CountOrders(ctx, s.conn, s.districtTable)
	if err != nil {
		return sample{}, err
	}
	return sample{at: time.Now(), orders: orders, usage: rig.FamilyUsage(s.pid)}, nil
}
