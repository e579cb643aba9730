package contract

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// load replaces nothing, and has its own tables dropped when the test ends. It returns the load's notes.
func load(t *testing.T, database *engine.Database, w workload.Workload, size workload.Size) string {
	t.Helper()
	request := workload.Request{Spec: workload.Spec{Size: size, Seed: 1, Time: time.Now()}, Workers: 4}
	if sbtest, ok := w.(*sysbench.Workload); ok {
		sbtest.Shape(&request)
	}
	if state, err := workload.Inspect(t.Context(), database, testbed.Connect(t, database, engine.Session{}), w); err != nil || !state.Empty() {
		t.Fatalf("the tests need a database without the tables of %s, and found %v, %v", w.Name(), state.Present, err)
	}
	t.Cleanup(func() {
		if _, err := workload.Drop(context.WithoutCancel(t.Context()), database, w); err != nil {
			t.Error(err)
		}
	})
	loaded, err := workload.Load(t.Context(), database, w, request)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(loaded.Notes, "\n")
}

// run expects a valid result, with all conditions checked.
func run(t *testing.T, database *engine.Database, w workload.Workload, config runner.Config) *result.Result {
	t.Helper()
	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer directory.Close()
	options := measure.Options{Config: config, Statements: db.Prepared, Isolation: db.ReadCommitted, Seed: 1, Check: workload.Full, CheckWorkers: 2}
	r, err := measure.Run(t.Context(), database, w, options, directory, measure.Observers{})
	if err != nil {
		t.Fatal(err)
	}
	if !r.Verdict.Valid || r.Total().Completed == 0 || r.Total().Failed > 0 || len(r.Consistency.Conditions) == 0 {
		t.Errorf("%s: %+v, %+v", w.Name(), r.Verdict.Findings, r.WholeRun.Errors)
	}
	return r
}

// The other engines have their workloads run by the tests of the program.
func TestWorkloads(t *testing.T) {
	test := func(t *testing.T, bed testbed.Bed) {
		database := bed.NewDatabase(t)
		t.Run(tpcc.Name, func(t *testing.T) {
			w := tpcc.New(tpcc.Options{Home: tpcc.RandomHome, Mix: tpcc.DefaultMix()})
			t.Log(load(t, database, w, workload.Size{Tables: 1, Warehouses: 1}))
			r := run(t, database, w, runner.Config{Terminals: 4, Mode: db.Pipelined, Duration: 3 * time.Second})
			t.Logf("%s %s: %+v", r.Engine.Name, r.Engine.Version, r.Verdict.Findings)
			if m := r.Monitoring; len(r.Engine.Settings) == 0 || len(r.Durability.Settings) == 0 || m.Database == nil || len(m.Database.Waits) == 0 {
				t.Errorf("the settings, the durability or the waits were not read: %+v", r.Verdict.Findings)
			}
		})
		// oltp_delete comes last on its tables, or the check of the next would find rows missing.
		others := slices.DeleteFunc(sysbench.Names(), func(n sysbench.Name) bool { return n == sysbench.Delete || n == sysbench.BulkInsert })
		for _, names := range [][]sysbench.Name{append(others, sysbench.Delete), {sysbench.BulkInsert}} {
			t.Run(string(names[0]), func(t *testing.T) {
				load(t, database, sysbench.New(names[0], sysbench.DefaultOptions()), workload.Size{Tables: 2, TableSize: 1000})
				for _, name := range names {
					run(t, database, sysbench.New(name, sysbench.DefaultOptions()), runner.Config{Terminals: 2, Mode: db.Pipelined, Transactions: 20})
				}
			})
		}
	}
	if !testbed.OnNamed(t, test) {
		test(t, testbed.YashanDB(t))
	}
}

func TestWhatFailsItsTrialIsGivenUpWithANote(t *testing.T) {
	skipOnNamed(t)
	gauss := func(options opengauss.Options) testbed.Bed { return testbed.OpenGauss(t, options) }
	ocean := func(options oceanbase.Options) testbed.Bed { return testbed.OceanBase(t, options) }
	for _, test := range []struct {
		bed             testbed.Bed
		way, load, note string
	}{
		{gauss(opengauss.Options{}), "pipelined prepared", "", ""},
		{gauss(opengauss.Options{GoOnAfterError: true, RefuseBinaryCopy: true}), "serial prepared", "plain INSERTs", "trial of pipelining"},
		{ocean(oceanbase.Options{}), "pipelined prepared", "", ""},
		{ocean(oceanbase.Options{Pipelining: oceanbase.Cut}), "serial prepared", "", "connection lost"},
		{ocean(oceanbase.Options{Pipelining: oceanbase.Hang}), "serial prepared", "", "no answer within"},
		{ocean(oceanbase.Options{Parameters: map[string]string{"open_cursors": "5"}}), "pipelined text", "", "trial of prepared"},
		{ocean(oceanbase.Options{Version: oceanbase.Version3}), "serial text", "", "may not keep their order"},
	} {
		t.Run(test.bed.Name+" "+test.way, func(t *testing.T) {
			database, w := test.bed.NewDatabase(t), sysbench.New(sysbench.ReadWrite, sysbench.DefaultOptions())
			if notes := load(t, database, w, workload.Size{Tables: 1, TableSize: 500}); strings.Contains(notes, "INSERTs") != (test.load != "") {
				t.Errorf("the load noted %q", notes)
			}
			r, notes := run(t, database, w, runner.Config{Terminals: 2, Mode: db.Pipelined, Transactions: 20}), ""
			for _, finding := range r.Verdict.Findings {
				if finding.ID == result.TopicFallback {
					notes += finding.Message
				}
			}
			if way := r.Settings.Mode + " " + r.Settings.Statements; way != test.way || !strings.Contains(notes, test.note) || (notes == "") != (test.note == "") ||
				(r.Client.RoundTrips > 10) != (r.Settings.Mode == string(db.Serial)) {
				t.Errorf("it ran %s in %.1f round trips, and noted %q", way, r.Client.RoundTrips, notes)
			}
		})
	}
}
