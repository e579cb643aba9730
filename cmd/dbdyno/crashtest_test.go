package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// newServer creates a server in the user's directory, for the rest of the test.
func (u user) newServer(name, flags string) *server.Server {
	u.t.Helper()
	u.run("server create "+name+flags, 0)
	s, err := server.Open(filepath.Join(u.directory, name))
	must(u.t, err)
	u.t.Cleanup(func() { _, _, _ = s.Crash(context.Background()) })
	return s
}

func connectTo(t *testing.T, s *server.Server) db.Conn {
	t.Helper()
	target, err := s.Target()
	must(t, err)
	return testbed.Connect(t, testbed.Open(t, target), engine.Session{})
}

func queryOnce(t *testing.T, s *server.Server, statements ...string) string {
	t.Helper()
	conn := connectTo(t, s)
	defer conn.Close()
	return testbed.Query(t, conn, statements...)
}

const crashTest = "crashtest --server s --warehouses 1 --duration 1s "

func TestCrashTestPassesOnlyADurableServer(t *testing.T) {
	for product, loose := range map[testbed.Product]string{testbed.Postgres18(): "synchronous_commit=off",
		testbed.MariaDB(): "innodb_flush_log_at_trx_commit=0", testbed.MySQL(): "innodb_flush_log_at_trx_commit=0"} {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u := user{t: t, directory: testbed.OpenDirectory(t)}
			s := u.newServer("s", " --memory 512MB"+engineFlags(t, product))
			passed := decode[result.CrashTest](u.run(crashTest+"--crashes 1 --check quick --json", 0, "does not test a power cut"))
			if o := passed.Orders; passed.Conclusion != result.Passed || o.Acknowledged == 0 || o.QuantityTaken == 0 || passed.RecoverySeconds == 0 ||
				len(passed.Consistency.Conditions) != 4 || s.State() != server.Stopped {
				t.Errorf("%+v, %+v, and the server is %s", passed, o, s.State())
			}

			u.run("server start s --set "+loose, 0)
			const orders = "SELECT COUNT(*) FROM bmsql_oorder"
			var before, after int64
			conn := connectTo(t, s)
			must(t, db.QueryInts(t.Context(), conn, orders, &before))
			conn.Close()
			failed := decode[result.CrashTest](u.run(crashTest+"--check none --json --out r", 3))
			must(t, db.QueryInts(t.Context(), connectTo(t, s), orders, &after))
			if o := failed.Orders; failed.Conclusion != result.Failed || o.Lost == 0 || after-before != o.Acknowledged-o.Lost+o.InFlightPresent {
				t.Errorf("%+v, %+v, and the orders grew by %d", failed, o, after-before)
			}
			u.run("report r", 3, "FAILED: crash", "lost_orders: ", "commits are not durable")
		})
	}
}

func TestCrashTestLooksAfterTheServer(t *testing.T) {
	t.Parallel()
	u := withSSH(t)
	s := u.newServer("s", " --stock --start --set fsync=off"+engineFlags(t, testbed.Postgres15()))
	const quick = crashTest + "--crashes 1 --check none "
	pid := s.PID()
	u.run("crashtest", 2, "--server DIR")
	u.run(quick+"--profile", 2, "--profile is not an option of crashtest")
	u.run(quick+"--dry-run", 0, "which is running", "SIGKILL")
	queryOnce(t, s, "CREATE TABLE precious AS SELECT 42 AS n", "CREATE UNLOGGED TABLE fleeting (n int)")
	other := connectTo(t, s)
	u.run(quick, 2, "bench.public.fleeting (unlogged)", "1 connection of other clients", "--force")
	testbed.Query(t, other, "DROP TABLE fleeting")
	if other.Close(); s.PID() != pid {
		t.Fatal("the server was touched")
	}

	// What is written and not flushed outlives a process.
	u.run("crashtest --warehouses 1 --duration 1s --crashes 1 --check none --ssh there --server "+s.Directory, 0,
		"INCONCLUSIVE", "fsync = off", "go through crash recovery too, and are not checked: bench.public.precious")
	if n := queryOnce(t, s, "SELECT n FROM precious"); n != "42" || s.PID() == pid {
		t.Errorf("the other table holds %q, and the server is process %d as before", n, pid)
	}

	p := u.start("crashtest --server s --duration 1h --check none --json")
	p.await("Running")
	u.run("server stop s", 1, "another dbdyno command is working on")
	if conn, err := s.Connect(t.Context()); err == nil {
		conn.Close()
		t.Error("a client found the server on its usual port")
	}
	if stopped := decode[result.CrashTest](p.signal(syscall.SIGINT).finish(130)); stopped.Status != result.Interrupted || len(stopped.Crashes) > 0 {
		t.Errorf("%+v", stopped)
	}
	queryOnce(t, s, "SELECT n FROM precious") // it is back on its port
	p = u.start("crashtest --server s --duration 200ms --crashes 1000 --check none")
	p.await("sent SIGKILL")
	if p.signal(syscall.SIGINT).finish(130, "INCONCLUSIVE"); s.State() != server.Running {
		t.Errorf("after Ctrl-C in a recovery the server is %s", s.State())
	}

	loan, err := s.Acquire(t.Context())
	must(t, err)
	u.run(quick, 1, "a sweep or a tuning is using the server")
	must(t, loan.Release(t.Context()))

	// A running server has read its settings, so these only keep it from coming back.
	p = u.start(quick + "--json")
	p.await("Running")
	p.signal(syscall.SIGSTOP)
	must(t, os.WriteFile(s.SettingsFile(), []byte("shared_buffers = wrong\n"), 0o644))
	dead := decode[result.CrashTest](p.signal(syscall.SIGCONT).finish(3, "did not come back", "shared_buffers"))
	if dead.Conclusion != result.Failed || dead.Orders != nil || dead.Crashes[0].RecoverySeconds != nil || dead.Crashes[0].Processes < 15 ||
		slices.ContainsFunc(dead.Verdict.Findings, func(f finding.Finding) bool { return f.ID == result.TopicLostOrders }) {
		t.Errorf("%+v", dead)
	}
}

func TestACrashTestOfFormat1StillOpens(t *testing.T) {
	path, err := filepath.Abs("../../internal/result/testdata/format1/crashtest")
	must(t, err)
	newUser(t, nil).run("report --format markdown "+path, 3, "FAILED: crash 1 lost 112 acknowledged", "3.74", "1,137")
}
