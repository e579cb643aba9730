package measure

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The subtests of this file are called from measure_test.go. Each disturbs a run.

func (f fixture) testKilledConnections(t *testing.T, options Options) {
	conn := f.connect(t)
	var completedInLastSecond int64
	r := f.run(t, options, func(interval *result.Interval) {
		completedInLastSecond = interval.Total().Completed
		if interval.Second == 0 {
			f.KillOthers(t, conn)
		}
	})

	expectFindings(t, r, "note ledger", "warning connections")
	whole := r.WholeRun.Total()
	if r.WholeRun.ConnectionsLost < 4 || whole.Failed+whole.Unknown == 0 {
		t.Errorf("the kill did not hit all terminals in mid-work: %+v", r.WholeRun)
	}
	if completedInLastSecond == 0 {
		t.Error("nothing completed in the last second")
	}
}

// The run is for a count, so that it outlasts the restart however long that takes.
func (f fixture) testRestartedServer(t *testing.T) {
	options := forCount(4, 400)
	options.Rate = 100
	r := f.run(t, options, afterFirstSecond(func() {
		if err := f.Server.Stop(t.Context()); err != nil {
			t.Error(err)
		}
		if err := f.Server.Start(t.Context(), server.Change{}); err != nil {
			t.Error(err)
		}
	}))

	expectFindings(t, r, "note ledger", "warning connections", "note lost_orders")
	if r.WholeRun.ConnectionsLost < 4 || r.Total().Completed < 390 {
		t.Errorf("%+v, %+v", r.Total(), r.WholeRun)
	}
}

// The server stays frozen until Run has returned, so this would hang if the run depended on an answer.
func (f fixture) testFrozenServer(t *testing.T, options Options) {
	defer f.Server.Thaw()
	options.Check = workload.Quick
	r := f.run(t, options, afterFirstSecond(f.Server.Freeze))

	expectFindings(t, r, "error server_unresponsive", "error ledger", "warning stalls")
	if r.Verdict.Valid || r.Window.Seconds != 3 || r.WholeRun.Unanswered != 4 || r.Total().Completed == 0 {
		t.Errorf("%+v, %+v", r.Window, r.WholeRun)
	}
}

func (f fixture) testKilledJVM(t *testing.T) {
	r := f.run(t, forDuration(4, 2*time.Second), afterFirstSecond(func() {
		if err := syscall.Kill(f.database.BridgePID(), syscall.SIGKILL); err != nil {
			t.Errorf("kill the JVM: %v", err)
		}
	}))

	expectFindings(t, r, "error ledger")
	if !strings.Contains(r.Ledger.Error, "JVM has ended (signal: killed)") || r.Client.CoresUsed <= 0 {
		t.Errorf("%+v, %+v", r.Ledger, r.Client)
	}
	if r.WholeRun.ConnectionsLost == 0 {
		t.Errorf("the kill hit no terminal: %+v", r.WholeRun)
	}
}

func (f fixture) testAnotherWriter(t *testing.T) {
	conn := f.connect(t)
	options := forDuration(2, 1500*time.Millisecond)
	options.Check = workload.Quick
	r := f.run(t, options, afterFirstSecond(func() {
		testbed.Query(t, conn, "UPDATE bmsql_district SET d_next_o_id = d_next_o_id + 1 WHERE d_id = 1")
	}))

	expectFindings(t, r, "error ledger", "error consistency")
}

// A constraint makes every New-Order of one district fail, from the start.
func (f fixture) testFailures(t *testing.T) {
	conn := f.connect(t)
	lastOrder := testbed.Query(t, conn, "SELECT d_next_o_id - 1 FROM bmsql_district WHERE d_id = 3")
	testbed.Query(t, conn,
		"ALTER TABLE bmsql_new_order ADD CONSTRAINT closed CHECK (no_d_id <> 3 OR no_o_id <= "+lastOrder+")")
	defer testbed.Query(t, conn, "ALTER TABLE bmsql_new_order DROP CONSTRAINT closed")
	r := f.run(t, forCount(2, 1000), nil)

	expectFindings(t, r, "error failures", "note ledger")
	total := r.Total()
	if total.Completed+total.Failed != 1000 || !strings.Contains(r.WholeRun.Errors[0].Example, "queue the order") {
		t.Errorf("%+v, %+v", total, r.WholeRun.Errors)
	}
}
