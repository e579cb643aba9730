package trials

import (
	"context"
	"errors"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// selectOne is a workload without tables.
type selectOne struct{ workload.Workload }

func (selectOne) Name() string                             { return "select_one" }
func (selectOne) Describe(*result.Settings, workload.Size) {}

func (selectOne) Catalog(dialect engine.Dialect, _ db.Isolation, _ workload.Size) *db.Catalog {
	return newSelectOneMix(dialect).statements
}

func (selectOne) Open(_ context.Context, database *engine.Database, _ db.Conn, _ int) (workload.Data, error) {
	return newSelectOneMix(database.Dialect), nil
}

// selectOneMix has no state, so it is its own data and its own terminal.
type selectOneMix struct {
	workload.NoTables
	statements *db.Catalog
	query      *db.Statement
}

func newSelectOneMix(dialect engine.Dialect) selectOneMix {
	statements := db.NewCatalog(dialect.Controls)
	return selectOneMix{statements: statements, query: statements.Read("select one", "SELECT 1", db.KindInt)}
}

func (m selectOneMix) NewMix(workload.Plan) (workload.Mix, error) { return m, nil }
func (selectOneMix) Types() []string                              { return []string{"select"} }
func (selectOneMix) Counters() []string                           { return nil }
func (m selectOneMix) Catalog() *db.Catalog                       { return m.statements }
func (m selectOneMix) Terminal(int) workload.Terminal             { return m }
func (selectOneMix) Draw() int                                    { return 0 }

func (m selectOneMix) Execute(session *db.Session) (workload.Outcome, error) {
	session.Begin()
	session.Do(m.query)
	return workload.Outcome{}, session.Commit()
}

// logView implements View with a test's log.
type logView struct{ t *testing.T }

func (v logView) Printf(format string, args ...any)        { v.t.Logf(format, args...) }
func (logView) WatchLoad(*workload.Progress) (stop func()) { return func() {} }
func (logView) WatchRun() measure.Observers                { return nil }
func (logView) DescribeGrade(record.Trial) string          { return "" }

// plannedTrials is a Strategy that adds no trials. It calls beforeTrial before each.
type plannedTrials struct{ beforeTrial func(record.Trial) }

func (plannedTrials) PlanMore(context.Context) error { return nil }

func (s plannedTrials) Supervise(trial record.Trial) Supervision {
	s.beforeTrial(trial)
	return Supervision{}
}

// newSelectOneRunner plans two trials on an embedded database. An empty path stands for a temporary file.
func newSelectOneRunner(t *testing.T, path string) (*Runner, *Setup) {
	t.Helper()
	setup := &Setup{Target: db.Target{Scheme: db.SQLite, Database: path}, Workload: selectOne{}}
	setup.Run.Terminals = 1
	setup.Run.Transactions = 50
	setup.Run.Mode = db.Serial
	setup.Run.Statements = db.Prepared
	setup.Run.Isolation = db.ServerDefault
	setup.Run.Check = workload.NoCheck

	planned := &record.Record{Format: record.Format, Points: []record.Point{{Name: "only"}}}
	planned.AddTrial(0, 1, "")
	planned.AddTrial(0, 2, "")
	return &Runner{
		Directory: t.TempDir(),
		Record:    planned,
		Resolve:   func(context.Context, record.Values) (*Setup, error) { return setup, nil },
		View:      logView{t: t},
	}, setup
}

func TestASweepWithoutTablesIsInterruptedAndResumed(t *testing.T) {
	for name, path := range map[string]string{"a temporary file": "", "a named file": t.TempDir() + "/t.db"} {
		t.Run(name, func(t *testing.T) {
			r, setup := newSelectOneRunner(t, path)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			strategy := plannedTrials{beforeTrial: func(trial record.Trial) {
				if trial.Number == 2 {
					interrupt()
				}
			}}

			err := r.Run(ctx, []*Setup{setup}, strategy)
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("the interrupt gave %v", err)
			}
			expectStored(t, r, result.Interrupted, 1)

			if err := r.Run(t.Context(), []*Setup{setup}, strategy); err != nil || r.Idle {
				t.Fatalf("resuming gave %v, and was idle: %v", err, r.Idle)
			}
			expectStored(t, r, result.Finished, 2)

			if err := r.Run(t.Context(), []*Setup{setup}, strategy); err != nil || !r.Idle {
				t.Errorf("a finished sweep gave %v, and was idle: %v", err, r.Idle)
			}
		})
	}
}

// expectStored wants a status and a number of valid trials in the stored record. All other trials must be pending.
func expectStored(t *testing.T, r *Runner, status result.Status, valid int) {
	t.Helper()
	stored, err := record.Read(r.Directory)
	if err != nil {
		t.Fatal(err)
	}
	pending := len(stored.Trials) - valid
	if stored.Status != status || stored.Count(record.Valid) != valid || stored.Count(record.Pending) != pending {
		t.Fatalf("the sweep is %s, with %+v", stored.Status, stored.Trials)
	}
}
