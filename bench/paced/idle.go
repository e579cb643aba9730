package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// idleConn answers at once. It claims to hold so many warehouses.
type idleConn struct {
	db.Conn
	warehouses int
}

func (c idleConn) Query(_ context.Context, sql string) ([]db.Row, error) {
	count := strconv.Itoa(c.warehouses)
	if strings.Contains(sql, "bmsql_config") {
		return []db.Row{{"warehouses", count}, {"nURandCLast", "1"}}, nil
	}
	return []db.Row{{count, count + "0", "0", "3001"}}, nil
}

func (idleConn) Prepare(context.Context, *db.Catalog) error { return nil }
func (idleConn) Exchange(batch *db.Batch) (int, error)      { return len(batch.Calls), nil }
func (idleConn) Interrupt()                                 {}
func (idleConn) Close()                                     {}

type idleServer struct{}

func (idleServer) Connect(context.Context, int) (db.Conn, error) { return idleConn{}, nil }
func (idleServer) Classify(error) engine.Class                   { return engine.Other }

// idleScript is the workload's own, but for the statements, whose answers would need a database.
type idleScript struct {
	workload.Mix
	crowd   func() workload.PacedTerminals
	catalog *db.Catalog
	nothing *db.Statement
}

func idleScriptOf(ctx context.Context, w workload.Workload, warehouses int) (*idleScript, error) {
	data, err := w.Open(ctx, &engine.Database{Engine: &engine.Engine{}}, idleConn{warehouses: warehouses}, 1)
	if err != nil {
		return nil, err
	}
	script, err := data.NewMix(workload.Plan{Seed: 1, Now: time.Now})
	if err != nil {
		return nil, err
	}
	paced, ok := script.(workload.Paced)
	if !ok {
		return nil, errors.New("the workload cannot be paced")
	}
	catalog := db.NewCatalog(db.Controls{})
	return &idleScript{script, paced.PacedTerminals, catalog, catalog.Write("do nothing", "")}, nil
}

func (s *idleScript) Catalog() *db.Catalog                    { return s.catalog }
func (s *idleScript) PacedTerminals() workload.PacedTerminals { return idleCrowd{s.crowd(), s.nothing} }

type idleCrowd struct {
	workload.PacedTerminals
	nothing *db.Statement
}

func (c idleCrowd) NewWorker() workload.Worker {
	return idleClerk{c.PacedTerminals.NewWorker(), c.nothing}
}

type idleClerk struct {
	workload.Worker
	nothing *db.Statement
}

func (c idleClerk) Execute(s *db.Session) (workload.Outcome, error) {
	s.Begin()
	s.Do(c.nothing)
	return workload.Outcome{}, s.Commit()
}
