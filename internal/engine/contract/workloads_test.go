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
	_ "github.com/dbdyno/dbdyno/internal/workload/all" // registers the auditors of the runs
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func newSysbench(name sysbench.Name, size workload.Size) workload.Workload {
	options := sysbench.DefaultOptions()
	options.Tables = size.Tables
	options.TableSize = size.TableSize
	return sysbench.New(name, options)
}

// load loads the size in a workload's options, or else its default, and has the tables dropped when the test ends.
// It replaces nothing. It returns the load's notes.
func load(t *testing.T, database *engine.Database, w workload.Workload) string {
	t.Helper()
	conn := testbed.Connect(t, database, engine.Session{})
	state, err := workload.Inspect(t.Context(), database, conn, w)
	if err != nil || !state.Empty() {
		t.Fatalf("the tests need a database without the tables of %s, and found %v, %v", w.Name(), state.Present, err)
	}
	t.Cleanup(func() {
		if _, err := workload.Drop(context.WithoutCancel(t.Context()), database, w); err != nil {
			t.Error(err)
		}
	})

	request := workload.Request{Spec: workload.Spec{Seed: 1, Time: time.Now()}, Workers: 4}
	workload.PlanLoad(w, &request, workload.LoadDefaults{})
	loaded, err := workload.Load(t.Context(), database, w, request)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(loaded.Notes, "\n")
}

// shortRun is a few transactions, pipelined where the server allows.
var shortRun = runner.Config{Terminals: 2, Mode: db.Pipelined, Transactions: 20}

// run expects a valid result, with all conditions checked.
func run(t *testing.T, database *engine.Database, w workload.Workload, config runner.Config) *result.Result {
	t.Helper()
	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer directory.Close()

	options := measure.Options{
		Config:       config,
		Statements:   db.Prepared,
		Isolation:    db.ReadCommitted,
		Seed:         1,
		Check:        workload.Full,
		CheckWorkers: 2,
	}
	r, err := measure.Run(t.Context(), database, w, options, directory, measure.Observers{})
	if err != nil {
		t.Fatal(err)
	}
	total := r.Total()
	if !r.Verdict.Valid || total.Completed == 0 || total.Failed > 0 || len(r.Consistency.Conditions) == 0 {
		t.Errorf("%s: %+v, %+v", w.Name(), r.Verdict.Findings, r.WholeRun.Errors)
	}
	return r
}

// The other engines have their workloads run by the tests of the program.
func TestWorkloads(t *testing.T) {
	named := testbed.OnUserServer(t, runAllWorkloads)
	if !named {
		runAllWorkloads(t, testbed.YashanDB(t))
	}
}

func runAllWorkloads(t *testing.T, bed testbed.Bed) {
	database := bed.NewDatabase(t)
	t.Run(tpcc.Name, func(t *testing.T) { runTPCC(t, database) })

	// oltp_delete comes last on its tables, or else the check of the next workload would find rows missing.
	onSharedTables := slices.DeleteFunc(sysbench.Names(), func(name sysbench.Name) bool {
		return name == sysbench.Delete || name == sysbench.BulkInsert
	})
	onSharedTables = append(onSharedTables, sysbench.Delete)
	t.Run(string(onSharedTables[0]), func(t *testing.T) { runSysbench(t, database, onSharedTables...) })
	t.Run(string(sysbench.BulkInsert), func(t *testing.T) { runSysbench(t, database, sysbench.BulkInsert) })
}

func runTPCC(t *testing.T, database *engine.Database) {
	w := tpcc.New(tpcc.Options{Tables: 1, Warehouses: 1, Home: tpcc.RandomHome, Mix: tpcc.DefaultMix()})
	t.Log(load(t, database, w))
	r := run(t, database, w, runner.Config{Terminals: 4, Mode: db.Pipelined, Duration: 3 * time.Second})
	t.Logf("%s %s: %+v", r.Engine.Name, r.Engine.Version, r.Verdict.Findings)

	hasWaits := r.Monitoring.Database != nil && len(r.Monitoring.Database.Waits) > 0
	if len(r.Engine.Settings) == 0 || len(r.Durability.Settings) == 0 || !hasWaits {
		t.Errorf("the settings, the durability or the waits were not read: %+v", r.Verdict.Findings)
	}
}

// runSysbench loads the tables of the first workload, and runs each workload on them.
func runSysbench(t *testing.T, database *engine.Database, names ...sysbench.Name) {
	load(t, database, newSysbench(names[0], workload.Size{Tables: 2, TableSize: 1000}))
	for _, name := range names {
		run(t, database, newSysbench(name, workload.Size{}), shortRun)
	}
}

// fallbackCase is a server, and what a load and a run give up on it.
type fallbackCase struct {
	bed testbed.Bed
	// sendMode is the mode and the form in which the run sends its statements.
	sendMode string
	// loadsByInserts is true if the load gives up the fastest way.
	loadsByInserts bool
	// note is a part of the run's notes on what it gave up. It is empty if there are none.
	note string
}

func TestWhatFailsItsTrialIsGivenUpWithANote(t *testing.T) {
	skipOnNamed(t)
	fewCursors := map[string]string{"open_cursors": "5"}
	for _, test := range []fallbackCase{
		{bed: testbed.OpenGauss(t, opengauss.Options{}), sendMode: "pipelined prepared"},
		{
			bed:            testbed.OpenGauss(t, opengauss.Options{GoOnAfterError: true, RefuseBinaryCopy: true}),
			sendMode:       "serial prepared",
			loadsByInserts: true,
			note:           "trial of pipelining",
		},
		{bed: testbed.OceanBase(t, oceanbase.Options{}), sendMode: "pipelined prepared"},
		{
			bed:      testbed.OceanBase(t, oceanbase.Options{Pipelining: oceanbase.Cut}),
			sendMode: "serial prepared",
			note:     "connection lost",
		},
		{
			bed:      testbed.OceanBase(t, oceanbase.Options{Pipelining: oceanbase.Hang}),
			sendMode: "serial prepared",
			note:     "no answer within",
		},
		{
			bed:      testbed.OceanBase(t, oceanbase.Options{Parameters: fewCursors}),
			sendMode: "pipelined text",
			note:     "trial of prepared",
		},
		{
			bed:      testbed.OceanBase(t, oceanbase.Options{Version: oceanbase.Version3}),
			sendMode: "serial text",
			note:     "may not keep their order",
		},
	} {
		t.Run(test.bed.Name+" "+test.sendMode, test.expect)
	}
}

func (c fallbackCase) expect(t *testing.T) {
	database := c.bed.NewDatabase(t)
	w := newSysbench(sysbench.ReadWrite, workload.Size{Tables: 1, TableSize: 500})
	loadNotes := load(t, database, w)
	if strings.Contains(loadNotes, "INSERTs") != c.loadsByInserts {
		t.Errorf("the load noted %q", loadNotes)
	}

	r := run(t, database, w, shortRun)
	if got := r.Settings.Mode + " " + r.Settings.Statements; got != c.sendMode {
		t.Errorf("it ran %s", got)
	}
	isSerial := r.Settings.Mode == string(db.Serial)
	if (r.Client.RoundTrips > 10) != isSerial {
		t.Errorf("it ran %s in %.1f round trips", r.Settings.Mode, r.Client.RoundTrips)
	}

	notes := ""
	for _, finding := range r.Verdict.Findings {
		if finding.ID == result.TopicFallback {
			notes += finding.Message
		}
	}
	if !strings.Contains(notes, c.note) || (notes == "") != (c.note == "") {
		t.Errorf("the run noted %q", notes)
	}
}
