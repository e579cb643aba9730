package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/bench/internal/rig"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/server"
)

const ordersPerMinute rig.Quantity = "Orders a minute"

type benchmark struct {
	options
	stations []*station
	figures  rig.Figures
}

// station is a generator with a server of its own.
type station struct {
	generator
	server *rig.Server
	conn   db.Conn // for counting orders
}

func (b *benchmark) run(ctx context.Context) error {
	var tools []rig.Tool
	for _, g := range b.generators() {
		log.Printf("loading for %s", g.name)
		started, err := rig.StartServer(ctx, b.engine, b.settings()...)
		if err != nil {
			return err
		}
		s := &station{generator: g, server: started}
		b.stations = append(b.stations, s)
		if err := s.prepare(ctx); err != nil {
			return fmt.Errorf("prepare the server for %s: %w", g.name, err)
		}
		tools = append(tools, s.tool(b.terminals))
	}
	syscall.Sync() // or the kernel would write the loads out during the first turns

	if err := b.schedule.TakeTurns(ctx, tools, b.figures); err != nil {
		return err
	}
	for _, s := range b.stations {
		for _, rate := range b.figures.Values(rig.Rate, s.name) {
			b.figures.Add(ordersPerMinute, s.name, 60*rate*rig.CommittedShare)
		}
	}
	if b.manyTerminals > 0 {
		if err := b.measureMemory(ctx); err != nil {
			return err
		}
	}
	_, err := fmt.Print(b.table())
	return err
}

// settings turns autovacuum off. It goes by the clock, which also runs between a tool's turns.
func (b *benchmark) settings() []string {
	if db.Scheme(b.engine) == db.Postgres {
		return []string{"autovacuum=off"}
	}
	return nil
}

func (b *benchmark) removeServers() {
	for _, s := range b.stations {
		if s.conn != nil {
			s.conn.Close()
		}
		s.server.Remove()
	}
}

// prepare loads the tables, and restarts the server so that no loader leaves it work to do.
func (s *station) prepare(ctx context.Context) (err error) {
	if err := s.load(ctx, s.server); err != nil {
		return err
	}
	if err := s.server.Vacuum(ctx); err != nil {
		return err
	}
	if err := s.server.Stop(ctx); err != nil {
		return err
	}
	if err := s.server.Start(ctx, server.Change{}); err != nil {
		return err
	}
	if err := s.server.Prewarm(ctx); err != nil {
		return err
	}
	s.conn, err = s.server.Database.Connect(ctx, engine.Session{})
	return err
}

func (s *station) tool(terminals int) rig.Tool {
	return rig.Tool{
		Name:        s.name,
		Command:     s.command(s.server, terminals),
		Directory:   s.server.Directory,
		Connections: terminals,
		Underway:    5 * terminals,
		OwnServer:   s.server,
		Count: func(ctx context.Context, _ int) (float64, error) {
			orders, err := rig.CountOrders(ctx, s.conn, s.districtTable)
			return float64(orders) / rig.CommittedShare, err
		},
	}
}

func (b *benchmark) memoryOfMany() rig.Quantity {
	return rig.Quantity(fmt.Sprintf("With %d terminals, MB", b.manyTerminals))
}

// measureMemory runs dbdyno's builds and modes all at once, since their speed does not matter here.
func (b *benchmark) measureMemory(ctx context.Context) error {
	log.Printf("measuring the memory of %d terminals", b.manyTerminals)
	peaks := make([]float64, len(b.stations))
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range b.stations {
		if s.isPeer {
			continue
		}
		group.Go(func() (err error) {
			peaks[i], err = s.tool(b.manyTerminals).PeakMemory(ctx, b.manyTerminalsTime)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("run %d terminals: %w", b.manyTerminals, err)
	}

	for i, s := range b.stations {
		if !s.isPeer {
			b.figures.Add(b.memoryOfMany(), s.name, peaks[i])
		}
	}
	return nil
}

func (b *benchmark) table() string {
	var rows []string
	var comparisons []rig.Comparison
	for i, s := range b.stations {
		rows = append(rows, s.name)
		if i >= len(b.modes) {
			continue
		}
		for _, later := range b.stations[i+1:] {
			comparisons = append(comparisons, rig.Comparison{Row: s.name, Base: later.name})
		}
	}

	var text strings.Builder
	database := b.stations[0].server.Database
	fmt.Fprintf(&text, "%s %s, %d warehouses, %d terminals, %v\n\n",
		database.Name, database.Version, b.warehouses, b.terminals, b.schedule)
	columns := []rig.Quantity{ordersPerMinute, rig.ClientCPU, rig.ClientMemory}
	if b.manyTerminals > 0 {
		columns = append(columns, b.memoryOfMany())
	}
	fmt.Fprintln(&text, b.figures.Table(columns, rows))
	fmt.Fprint(&text, b.figures.RatioTable([]rig.Quantity{ordersPerMinute, rig.ClientCPU}, comparisons))
	return text.String()
}
