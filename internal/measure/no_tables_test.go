package measure

import (
	"context"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// selectOne is a workload without tables.
type selectOne struct{}

func (selectOne) Name() string                             { return "select_one" }
func (selectOne) Describe(*result.Settings, workload.Size) {}

func (selectOne) Catalog(dialect engine.Dialect, _ db.Isolation, _ workload.Size) *db.Catalog {
	return newSelectOneMix(dialect).catalog
}

func (selectOne) Open(_ context.Context, database *engine.Database, _ db.Conn, _ int) (workload.Data, error) {
	return selectOneData{dialect: database.Dialect}, nil
}

type selectOneData struct {
	workload.NoTables
	dialect engine.Dialect
}

func (d selectOneData) NewMix(workload.Plan) (workload.Mix, error) {
	return newSelectOneMix(d.dialect), nil
}

// selectOneMix has no state, so it is its own terminal.
type selectOneMix struct {
	catalog   *db.Catalog
	statement *db.Statement
}

func newSelectOneMix(dialect engine.Dialect) selectOneMix {
	catalog := db.NewCatalog(dialect.Controls)
	statement := catalog.Read("select one", "SELECT 1"+dialect.FromNothing, db.KindInt)
	return selectOneMix{catalog: catalog, statement: statement}
}

func (selectOneMix) Types() []string                  { return []string{"select"} }
func (selectOneMix) Counters() []string               { return nil }
func (m selectOneMix) Catalog() *db.Catalog           { return m.catalog }
func (m selectOneMix) Terminal(int) workload.Terminal { return m }
func (selectOneMix) Draw() int                        { return 0 }

func (m selectOneMix) Execute(session *db.Session) (workload.Outcome, error) {
	session.Begin()
	session.Do(m.statement)
	return workload.Outcome{}, session.Commit()
}

func TestAWorkloadWithoutTablesRuns(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		f := fixture{Bed: bed, database: bed.NewDatabase(t), workload: selectOne{}}
		options := forCount(2, 100)
		options.Isolation = db.ServerDefault
		options.Check = workload.Quick
		r := f.run(t, options, nil)

		if !r.Verdict.Valid || r.Total().Completed != 100 || r.Ledger != nil {
			t.Errorf("%+v, %+v", r.Total(), r.Verdict)
		}
		if r.Durability.Durable == nil {
			t.Errorf("the durability is not known: %+v", r.Durability)
		}
	})
}
