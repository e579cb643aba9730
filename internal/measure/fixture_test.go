package measure

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	_ "github.com/dbdyno/dbdyno/internal/engine/all" // registers the engines
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
	_ "github.com/dbdyno/dbdyno/internal/workload/all" // registers the workloads, whose audits the verdict needs
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18(), testbed.MySQL()) }

// fixture is a database on a real server, and a workload to run on it.
// Its methods have value receivers, so a test can change a field for itself alone.
type fixture struct {
	testbed.Bed
	database *engine.Database
	workload workload.Workload
}

// newWarehouse returns a fixture with one loaded warehouse, for which the terminals contend.
func newWarehouse(t *testing.T, bed testbed.Bed) fixture {
	t.Helper()
	database := bed.NewLoaded(t, "tpcc-1-fk", func(database *engine.Database) {
		spec := workload.Spec{
			Size:   workload.Size{Warehouses: 1},
			Seed:   1,
			Time:   time.Now(),
			Layout: engine.Layout{ForeignKeys: true},
		}
		request := workload.Request{Spec: spec, Workers: 2}
		_, err := workload.Load(t.Context(), database, tpcc.New(tpcc.Options{}), request)
		testbed.Require(t, err)
	})
	return fixture{Bed: bed, database: database, workload: tpccWith(tpcc.DefaultMix())}
}

func tpccWith(mix tpcc.Mix) workload.Workload {
	return tpcc.New(tpcc.Options{Home: tpcc.RandomHome, Mix: mix})
}

// forDuration returns the options of a run that lasts for some time, and is not checked.
func forDuration(terminals int, duration time.Duration) Options {
	return Options{
		Config:       runner.Config{Terminals: terminals, Mode: db.Pipelined, Duration: duration},
		Isolation:    db.ReadCommitted,
		Seed:         uint64(time.Now().UnixNano()),
		Check:        workload.NoCheck,
		CheckWorkers: 2,
	}
}

// forCount is forDuration for a run that ends after some transactions.
func forCount(terminals int, transactions int64) Options {
	options := forDuration(terminals, 0)
	options.Transactions = transactions
	return options
}

// eachSecond is an Observer that calls a function at the end of each second of the window. It may be nil.
type eachSecond func(interval *result.Interval)

func (eachSecond) Started(*result.Result) {}
func (eachSecond) Checking()              {}

func (f eachSecond) Interval(interval *result.Interval) {
	if f != nil && interval.Phase == result.Measured {
		f(interval)
	}
}

func afterFirstSecond(action func()) eachSecond {
	return func(interval *result.Interval) {
		if interval.Second == 0 {
			action()
		}
	}
}

func (f fixture) try(t *testing.T, options Options, observer eachSecond) (*result.Result, error) {
	t.Helper()
	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	testbed.Require(t, err)
	defer directory.Close()
	return Run(t.Context(), f.database, f.workload, options, directory, observer)
}

func (f fixture) run(t *testing.T, options Options, observer eachSecond) *result.Result {
	t.Helper()
	r, err := f.try(t, options, observer)
	testbed.Require(t, err)
	return r
}

func (f fixture) connect(t *testing.T) db.Conn {
	t.Helper()
	return testbed.Connect(t, f.database, engine.Session{})
}

// expectFindings looks for findings, each given as its severity and its id.
func expectFindings(t *testing.T, r *result.Result, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		matches := func(f finding.Finding) bool { return fmt.Sprint(f.Severity, " ", f.ID) == want }
		if !slices.ContainsFunc(r.Verdict.Findings, matches) {
			t.Errorf("no %s among %+v", want, r.Verdict.Findings)
		}
	}
}
