package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// idleConn answers at once, and claims to hold some warehouses.
type idleConn struct {
	db.Conn
	warehouses int
}

// refused is the code with which an idleConn keeps its rows to itself.
const refused = "refused"

// Query answers the two queries with which TPC-C opens its data: for the configuration, and for the districts.
// It refuses the look at sampled rows, as a server does to a user without the rights.
func (c idleConn) Query(_ context.Context, sql string) ([]db.Row, error) {
	warehouses := strconv.Itoa(c.warehouses)
	if strings.Contains(sql, "bmsql_config") {
		return []db.Row{{"warehouses", warehouses}, {"nURandCLast", "1"}}, nil
	}
	if strings.Contains(sql, "bmsql_item") {
		return nil, &db.ServerError{Code: refused}
	}
	districts := strconv.Itoa(10 * c.warehouses)
	return []db.Row{{warehouses, districts, "0", "3001"}}, nil
}

func (idleConn) Prepare(context.Context, *db.Catalog) error         { return nil }
func (idleConn) Exchange(batch *db.Batch) (int, error)              { return len(batch.Calls), nil }
func (idleConn) Dedicate(context.Context) ([]*socket.Stream, error) { return nil, nil }
func (idleConn) Interrupt()                                         {}
func (idleConn) Close()                                             {}

type idleServer struct{}

func (idleServer) Connect(context.Context, int) (db.Conn, error) { return idleConn{}, nil }
func (idleServer) Classify(error) engine.Class                   { return engine.Other }

// idleMix is the workload's own mix, except for its statements, whose answers would need a database.
type idleMix struct {
	workload.Mix
	paced   workload.Paced
	catalog *db.Catalog
	noop    *db.Statement
}

func newIdleMix(ctx context.Context, w workload.Workload, warehouses int) (*idleMix, error) {
	database := &engine.Database{Engine: &engine.Engine{}}
	database.Errors.Classes = map[string]engine.Class{refused: engine.Forbidden}
	data, err := w.Open(ctx, database, idleConn{warehouses: warehouses}, 1)
	if err != nil {
		return nil, err
	}
	mix, err := data.NewMix(workload.Plan{Seed: 1, Now: time.Now})
	if err != nil {
		return nil, err
	}
	paced, ok := mix.(workload.Paced)
	if !ok {
		return nil, errors.New("the workload cannot be paced")
	}

	catalog := db.NewCatalog(db.Controls{})
	return &idleMix{Mix: mix, paced: paced, catalog: catalog, noop: catalog.Write("do nothing", "")}, nil
}

func (m *idleMix) Catalog() *db.Catalog { return m.catalog }

func (m *idleMix) PacedTerminals() workload.PacedTerminals {
	return idleTerminals{PacedTerminals: m.paced.PacedTerminals(), noop: m.noop}
}

type idleTerminals struct {
	workload.PacedTerminals
	noop *db.Statement
}

func (t idleTerminals) NewWorker() workload.Worker {
	return idleWorker{Worker: t.PacedTerminals.NewWorker(), noop: t.noop}
}

// idleWorker draws each transaction's input as usual, and then commits one statement that does nothing.
type idleWorker struct {
	workload.Worker
	noop *db.Statement
}

func (w idleWorker) Execute(session *db.Session) (workload.Outcome, error) {
	session.Begin()
	session.Do(w.noop)
	return workload.Outcome{}, session.Commit()
}
