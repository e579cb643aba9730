package measure

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	managed "github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18(), testbed.MySQL()) }

// site is one loaded warehouse on a real server, so terminals contend for it.
type site struct {
	testbed.Bed
	database *engine.Database
	mix      tpcc.Mix
}

// hook calls a function at the end of each second of the window.
type hook func(interval *result.Interval)

func (hook) Started(*result.Result) {}
func (hook) Checking()              {}

func (h hook) Interval(interval *result.Interval) {
	if h != nil && interval.Phase == result.Measured {
		h(interval)
	}
}

func afterFirstSecond(action func()) hook {
	return func(interval *result.Interval) {
		if interval.Second == 0 {
			action()
		}
	}
}

func options(terminals int, duration time.Duration) Options {
	return Options{
		Config:    runner.Config{Terminals: terminals, Mode: db.Pipelined, Duration: duration},
		Isolation: db.ReadCommitted, Seed: uint64(time.Now().UnixNano()), Check: workload.NoCheck, CheckWorkers: 2,
	}
}

func (s site) try(t *testing.T, o Options, observer hook) (*result.Result, error) {
	t.Helper()
	directory, err := result.Create(filepath.Join(t.TempDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer directory.Close()
	return Run(t.Context(), s.database, tpcc.New(tpcc.Options{Home: tpcc.RandomHome, Mix: s.mix}), o, directory, observer)
}

func (s site) run(t *testing.T, o Options, observer hook) *result.Result {
	t.Helper()
	r, err := s.try(t, o, observer)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// expect looks for findings of the form "severity id".
func expect(t *testing.T, r *result.Result, findings ...string) {
	t.Helper()
	for _, want := range findings {
		if !slices.ContainsFunc(r.Verdict.Findings, func(f finding.Finding) bool { return fmt.Sprint(f.Severity, " ", f.ID) == want }) {
			t.Errorf("no %s among %+v", want, r.Verdict.Findings)
		}
	}
}

func (s site) admin(t *testing.T) db.Conn {
	t.Helper()
	return testbed.Connect(t, s.database, engine.Session{})
}

func newSite(t *testing.T, bed testbed.Bed) site {
	t.Helper()
	s := site{bed, bed.NewDatabase(t), tpcc.DefaultMix()}
	spec := workload.Spec{Size: workload.Size{Warehouses: 1}, Seed: 1, Time: time.Now(), Layout: engine.Layout{ForeignKeys: true}}
	if _, err := workload.Load(t.Context(), s.database, tpcc.New(tpcc.Options{}), workload.Request{Spec: spec, Workers: 2}); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestThroughTheBridge(t *testing.T) {
	testbed.Along(t, testbed.Bridges(), func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		t.Run("isolation", s.testIsolation)
		t.Run("concurrent deliveries", s.testConcurrentDeliveries)
		t.Run("killed connections", func(t *testing.T) { s.testKilledConnections(t, options(4, 3*time.Second)) })
		t.Run("restarted server", s.testRestartedServer)
		t.Run("frozen server", func(t *testing.T) { s.testFrozenServer(t, options(4, 3*time.Second)) })
		t.Run("the JVM is part of the client", s.testJVMCounts)
		t.Run("killed JVM", s.testKilledJVM)
		s.database = testbed.Open(t, s.database.Target)
		t.Run("consistent after all that", s.testConsistent)
		t.Run("failures", s.testFailures)
	})
}

func (s site) testJVMCounts(t *testing.T) {
	o := options(4, 0)
	o.Transactions, o.CPUs = 600, ownCPUs()[:1] // a count is the same work on a busy machine
	var during map[int]idset.Set
	pid := s.database.Helper()
	before, _ := kernel.ReadClocks(pid)
	r := s.run(t, o, afterFirstSecond(func() { during = kernel.Affinities(pid) }))
	after, _ := kernel.ReadClocks(pid)
	expect(t, r, "note bridged")
	// The JVM has also connected and prepared, which the window leaves out.
	if jvm := time.Duration(after.Exact - before.Exact).Seconds(); r.Client.CoresUsed*r.Window.Seconds < jvm/3 || r.Client.PeakRSS <= runner.PeakRSS(0) || !r.Settings.Bridged {
		t.Errorf("the JVM used %.2f s, and the result says %+v", jvm, r.Client)
	}
	for thread, cpus := range during {
		if !slices.Equal(cpus, o.CPUs) {
			t.Errorf("thread %d of the JVM ran on %s", thread, cpus)
		}
	}
	if len(during) == 0 || !slices.Equal(kernel.Affinities(pid)[pid], ownCPUs()) {
		t.Error("the JVM was not seen, or did not get its CPUs back")
	}
}

func (s site) testKilledJVM(t *testing.T) {
	r := s.run(t, options(4, 2*time.Second), afterFirstSecond(func() { _ = syscall.Kill(s.database.Helper(), syscall.SIGKILL) }))
	if expect(t, r, "error ledger"); !strings.Contains(r.Ledger.Error, "JVM has ended (signal: killed)") || r.Client.CoresUsed <= 0 {
		t.Errorf("%+v, %+v", r.Ledger, r.Client)
	}
}

func (s site) testConsistent(t *testing.T) {
	o := options(2, time.Second)
	o.Check = workload.Full
	r := s.run(t, o, nil)
	expect(t, r, "note consistency")
	if len(r.Consistency.Conditions) != 12 || !r.Settings.ForeignKeys || *r.Durability.Durable {
		t.Errorf("%+v", r)
	}
}

func TestOnRealServers(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		t.Parallel()
		s := newSite(t, bed)
		t.Run("isolation", s.testIsolation)
		t.Run("concurrent deliveries", s.testConcurrentDeliveries)
		t.Run("several hosts", s.testSeveralHosts)
		if bed.Name == testbed.Postgres15().Name {
			t.Run("a silent host", s.testSilentHost)
		}
		t.Run("preflight", s.testPreflight)
		t.Run("killed connections", inEachMode(s.testKilledConnections))
		t.Run("restarted server", s.testRestartedServer)
		t.Run("frozen server", inEachMode(s.testFrozenServer))
		t.Run("consistent after all that", s.testConsistent)
		t.Run("failures", s.testFailures)
		t.Run("another writer", s.testAnotherWriter)
	})
}

// inEachMode covers both kinds of socket, since the terminals of a serial run block in the kernel.
func inEachMode(test func(*testing.T, Options)) func(*testing.T) {
	return func(t *testing.T) {
		for _, mode := range []db.Mode{db.Pipelined, db.Serial} {
			o := options(4, 3*time.Second)
			o.Mode = mode
			t.Run(string(mode), func(t *testing.T) { test(t, o) })
		}
	}
}

func (s site) testIsolation(t *testing.T) {
	for _, level := range []db.Isolation{db.ReadCommitted, db.RepeatableRead, db.Serializable} {
		for _, mode := range []db.Mode{db.Pipelined, db.Serial} {
			o := options(6, 0)
			o.Isolation, o.Mode, o.Transactions = level, mode, 300
			r := s.run(t, o, nil)
			expect(t, r, "note ledger")
			total := r.Total()
			if !r.Verdict.Valid || total.Completed != 300 || (r.Client.RoundTrips > 7) != (mode == db.Serial || r.Settings.Bridged) && total.Retried == 0 {
				t.Errorf("%s, %s: %+v in %.1f round trips, %+v", level, mode, total, r.Client.RoundTrips, r.Verdict)
			}
			// Under snapshots, two Payments at once cannot both update the warehouse.
			if mustRetry := s.Scheme == db.Postgres && level != db.ReadCommitted; (mustRetry && total.Retried == 0) || (level == db.ReadCommitted && total.Retried > 0) {
				t.Errorf("%s, %s: %d retries", level, mode, total.Retried)
			}
		}
	}
}

func (s site) testConcurrentDeliveries(t *testing.T) {
	s.mix = tpcc.Mix{0, 0, 0, 1, 0}
	o, conn := options(6, 0), s.admin(t)
	o.Transactions = 60
	var before, after int64
	const count = "SELECT COUNT(*) FROM bmsql_new_order"
	err := db.QueryInts(t.Context(), conn, count, &before)
	r := s.run(t, o, nil)
	if err != nil || db.QueryInts(t.Context(), conn, count, &after) != nil || before-after != 600 || r.Counters["orders_delivered"] != 600 {
		t.Errorf("60 Deliveries took the new orders from %d to %d, and counted %v; %v", before, after, r.Counters, err)
	}
}

func (s site) testSeveralHosts(t *testing.T) {
	closed, err := managed.FreePort(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	target := s.database.Target
	target.Hosts = []db.Host{{Name: "127.0.0.1", Port: closed}, target.Hosts[0], {Name: s.Server.Socket(), Port: s.Server.Port}}
	s.database = testbed.Open(t, target)
	query := "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND host NOT LIKE '%:%'"
	if s.Scheme == db.Postgres {
		query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND client_port = -1"
	}
	conn, onSocket := s.admin(t), ""
	r := s.run(t, options(5, 1500*time.Millisecond), afterFirstSecond(func() { onSocket = testbed.Query(t, conn, query) }))
	expect(t, r, "warning hosts", "note ledger")
	// The monitor has a connection there too.
	if onSocket != "3" || r.Hosts[0].Terminals != 0 || r.Hosts[1].Terminals != 3 || r.Hosts[2].Terminals != 2 {
		t.Errorf("%s connections used the socket, and the result says %+v", onSocket, r.Hosts)
	}
}

// The first host takes connections and never answers. It may take longer to give up on than the ledger has.
func (s site) testSilentHost(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	target := s.database.Target
	target.Hosts = []db.Host{{Name: "127.0.0.1", Port: int(netip.MustParseAddrPort(silent.Addr().String()).Port())}, target.Hosts[0]}
	target.Params = map[string]string{"connect_timeout": "6"}
	s.database = testbed.Open(t, target)
	expect(t, s.run(t, options(2, time.Second), nil), "warning hosts", "note ledger")
}

func (s site) testPreflight(t *testing.T) {
	refused := func(terminals int, want string) {
		t.Helper()
		if r, err := s.try(t, options(terminals, time.Second), nil); r != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d terminals gave %v; want a message with %q", terminals, err, want)
		}
	}
	conn := s.admin(t)
	refused(200, "max_connections")
	refused(1<<30, "ulimit -n")
	if s.Scheme != db.Postgres {
		testbed.Query(t, conn, "SET GLOBAL max_prepared_stmt_count = 100")
		refused(5, "max_prepared_stmt_count = 100")
		testbed.Query(t, conn, "SET GLOBAL max_prepared_stmt_count = DEFAULT")
	} else {
		own, guest := s.database, s.database.Target
		guest.User = "guest"
		testbed.Query(t, conn, "CREATE ROLE guest LOGIN CONNECTION LIMIT 5 PASSWORD '"+testbed.Password+"'",
			"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO guest")
		s.database = testbed.Open(t, guest)
		refused(2, "with:\nGRANT DELETE ON bmsql_new_order TO guest;\nGRANT USAGE ON SEQUENCE bmsql_hist_id_seq TO guest;")
		testbed.Query(t, conn, "GRANT DELETE ON bmsql_new_order TO guest", "GRANT USAGE ON bmsql_hist_id_seq TO guest")
		refused(6, "the role's CONNECTION LIMIT = 5")
		s.database = own
	}
	testbed.Query(t, conn, "ALTER TABLE bmsql_customer RENAME COLUMN c_phone TO c_fax")
	refused(2, "it lacks the column c_phone")
	testbed.Query(t, conn, "ALTER TABLE bmsql_customer RENAME COLUMN c_fax TO c_phone")
}

// lastSecond returns a hook that also notes how many transactions completed in the latest second.
func lastSecond(completed *int64, inner hook) hook {
	return func(interval *result.Interval) {
		*completed = interval.Total().Completed
		inner(interval)
	}
}

func (s site) testKilledConnections(t *testing.T, o Options) {
	var completed int64
	conn := s.admin(t)
	r := s.run(t, o, lastSecond(&completed, afterFirstSecond(func() { s.KillOthers(t, conn) })))
	expect(t, r, "note ledger", "warning connections")
	if whole := r.WholeRun.Total(); r.WholeRun.ConnectionsLost < 4 || whole.Failed+whole.Unknown == 0 || completed == 0 {
		t.Errorf("%+v, and %d completed in the last second", r.WholeRun, completed)
	}
}

// The run is for a count, so that it outlasts the restart however long that takes.
func (s site) testRestartedServer(t *testing.T) {
	o := options(4, 0)
	o.Rate, o.Transactions = 100, 400
	r := s.run(t, o, afterFirstSecond(func() {
		if err := errors.Join(s.Server.Stop(t.Context()), s.Server.Start(t.Context(), managed.Change{})); err != nil {
			t.Error(err)
		}
	}))
	expect(t, r, "note ledger", "warning connections", "note lost_orders")
	if r.WholeRun.ConnectionsLost < 4 || r.Total().Completed < 390 {
		t.Errorf("%+v, %+v", r.Total(), r.WholeRun)
	}
}

// The server stays frozen until Run has returned, so this would hang if the run depended on an answer.
func (s site) testFrozenServer(t *testing.T, o Options) {
	defer s.Server.Thaw()
	o.Check = workload.Quick
	r := s.run(t, o, afterFirstSecond(s.Server.Freeze))
	expect(t, r, "error server_unresponsive", "error ledger", "warning stalls")
	if r.Verdict.Valid || r.Window.Seconds != 3 || r.WholeRun.Unanswered != 4 || r.Total().Completed == 0 {
		t.Errorf("%+v, %+v", r.Window, r.WholeRun)
	}
}

func (s site) testFailures(t *testing.T) {
	conn := s.admin(t)
	testbed.Query(t, conn, "ALTER TABLE bmsql_new_order ADD CONSTRAINT closed CHECK (no_d_id <> 3 OR no_o_id <= "+
		testbed.Query(t, conn, "SELECT d_next_o_id - 1 FROM bmsql_district WHERE d_id = 3")+")")
	defer testbed.Query(t, conn, "ALTER TABLE bmsql_new_order DROP CONSTRAINT closed")
	o := options(2, 0)
	o.Transactions = 1000
	r := s.run(t, o, nil)
	expect(t, r, "error failures", "note ledger")
	if total := r.Total(); total.Completed+total.Failed != 1000 || !strings.Contains(r.WholeRun.Errors[0].Example, "queue the order") {
		t.Errorf("%+v, %+v", total, r.WholeRun.Errors)
	}
}

func (s site) testAnotherWriter(t *testing.T) {
	o, conn := options(2, 1500*time.Millisecond), s.admin(t)
	o.Check = workload.Quick
	r := s.run(t, o, afterFirstSecond(func() {
		testbed.Query(t, conn, "UPDATE bmsql_district SET d_next_o_id = d_next_o_id + 1 WHERE d_id = 1")
	}))
	expect(t, r, "error ledger", "error consistency")
}
