package workload_test

import (
	"context"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// ping is the smallest workload: it has no tables, no options and one statement.
type ping struct{}

var pingMetric = result.Metric{Unit: "pings an hour", Key: "pph", Counted: "ping", PerSeconds: 3600}

func init() {
	workload.Register(workload.Definition{
		Names: []string{"ping"},
		New:   func(string, option.Values) (workload.Workload, error) { return ping{}, nil },
	})
}

func (ping) Name() string { return "ping" }

func (ping) Catalog(dialect engine.Dialect, _ db.Isolation, _ workload.Size) *db.Catalog {
	return newPingMix(dialect).catalog
}

func (ping) Describe(settings *result.Settings, _ workload.Size) { settings.Headline = &pingMetric }

func (ping) Open(_ context.Context, database *engine.Database, _ db.Conn, _ int) (workload.Data, error) {
	return pingData{dialect: database.Dialect}, nil
}

type pingData struct {
	workload.NoTables
	dialect engine.Dialect
}

func (d pingData) NewMix(workload.Plan) (workload.Mix, error) { return newPingMix(d.dialect), nil }

// pingMix has no state, and so serves as each of its terminals too.
type pingMix struct {
	catalog   *db.Catalog
	statement *db.Statement
}

func newPingMix(dialect engine.Dialect) pingMix {
	catalog := db.NewCatalog(dialect.Controls)
	return pingMix{catalog: catalog, statement: catalog.Read("ping", "SELECT 1"+dialect.FromNothing)}
}

func (pingMix) Types() []string                  { return []string{"ping"} }
func (pingMix) Counters() []string               { return nil }
func (m pingMix) Catalog() *db.Catalog           { return m.catalog }
func (m pingMix) Terminal(int) workload.Terminal { return m }
func (pingMix) Draw() int                        { return 0 }

func (m pingMix) Execute(session *db.Session) (workload.Outcome, error) {
	session.BeginRead()
	session.Do(m.statement).Expect(1)
	return workload.Outcome{}, session.Commit()
}

func TestAWorkloadWithoutTablesHasNothingToLoadCheckOrDrop(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		ctx := t.Context()
		s := newSite(t, bed)
		request := workload.Request{Replace: true}
		workload.PlanLoad(ping{}, &request, workload.LoadDefaults{})

		if needed, err := workload.NeedsLoad(ctx, s.Database, ping{}, request); needed || err != nil {
			t.Errorf("NeedsLoad gave %t, %v", needed, err)
		}
		if _, err := workload.Load(ctx, s.Database, ping{}, request); !usage.Is(err) {
			t.Errorf("Load gave %v", err)
		}
		if state, err := workload.Drop(ctx, s.Database, ping{}); !state.Empty() || err != nil {
			t.Errorf("Drop gave %+v, %v", state, err)
		}
		if statements := workload.DropSQL(s.Engine, ping{}, 1); len(statements) > 0 {
			t.Errorf("a drop would run %q", statements)
		}

		data, err := workload.Open(ctx, s.Database, s.Conn, ping{})
		if err != nil {
			t.Fatal(err)
		}
		outcomes, err := workload.Check(ctx, s.Database, data.Conditions(workload.Full), 2)
		if len(outcomes) > 0 || err != nil {
			t.Errorf("Check gave %+v, %v", outcomes, err)
		}
		if left := s.relations(); len(left) > 0 {
			t.Errorf("the database now has %v", left)
		}
	})
}

func TestAWorkloadWithoutTablesRefusesTheirOptions(t *testing.T) {
	values := option.NewValues(option.Bench)
	if err := option.Partitions.Set(values, 4); err != nil {
		t.Fatal(err)
	}
	if _, err := workload.New("ping", values); !mentions(err, "--partitions is not an option of ping") {
		t.Errorf("got %v", err)
	}
}
