package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const (
	smallCrashTest = "crashtest --server s --warehouses 1 --duration 1s "
	singleCrash    = smallCrashTest + "--crashes 1 --check none "
)

func TestCrashTestPassesOnlyADurableServer(t *testing.T) {
	slowAndParallel(t)
	for product, notDurable := range map[testbed.Product]string{
		testbed.Postgres18(): "synchronous_commit=off",
		testbed.MariaDB():    "innodb_flush_log_at_trx_commit=0",
		testbed.MySQL():      "innodb_flush_log_at_trx_commit=0",
	} {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			s := u.createServer("s", product, "--memory 512MB")
			countOrders := func() int64 {
				conn := connectTo(t, targetOf(t, s))
				defer conn.Close()
				return queryInt(t, conn, "SELECT COUNT(*) FROM bmsql_oorder")
			}

			p := u.succeeds(smallCrashTest+"--crashes 1 --check quick --json", "does not test a power cut")
			passed := decode[result.CrashTest](p)
			expectEqual(t, "the conclusion", passed.Conclusion, result.Passed)
			expectEqual(t, "the conditions", len(passed.Consistency.Conditions), 4)
			expectEqual(t, "the server", s.State(), server.Stopped)
			if passed.Orders.Acknowledged == 0 || passed.Orders.QuantityTaken == 0 || passed.RecoverySeconds == 0 {
				t.Errorf("the crash did not hit a server at work: %+v, with %+v", passed, passed.Orders)
			}

			u.succeeds("server start s --set " + notDurable)
			before := countOrders()
			failed := decode[result.CrashTest](u.findsFault(smallCrashTest + "--check none --json --out r"))
			orders := failed.Orders
			if failed.Conclusion != result.Failed || orders.Lost == 0 {
				t.Errorf("a server that is not durable gives %+v, with %+v", failed, orders)
			}
			kept := orders.Acknowledged - orders.Lost + orders.InFlightPresent
			expectEqual(t, "the new orders in the table", countOrders()-before, kept)
			u.findsFault("report r", "FAILED: crash", "lost_orders: ", "commits are not durable")
		})
	}
}

func TestCrashTestLooksAfterTheServer(t *testing.T) {
	slowAndParallel(t)
	u := userWithSSH(t)
	s := u.createServer("s", testbed.Postgres15(), "--stock --start --set fsync=off")
	queryServer(t, s, "CREATE TABLE precious AS SELECT 42 AS n")

	// The steps build on each other.
	expectCrashTestRefusals(u, s)
	expectOtherTablesToSurvive(u, s)
	expectInterruptsToLeaveTheServerRunning(u, s)

	lease, err := s.Acquire(t.Context())
	must(t, err)
	u.fails(singleCrash, "a sweep or a tuning is using the server")
	must(t, lease.Release(t.Context()))

	expectAServerThatStaysDownToFail(u, s)
}

func expectCrashTestRefusals(u user, s *server.Server) {
	pid := s.PID()
	u.isRefused("crashtest", "--server DIR")
	u.isRefused(singleCrash+"--profile", "--profile is not an option of crashtest")
	u.succeeds(singleCrash+"--dry-run", "which is running", "SIGKILL")

	other := connectTo(u.t, targetOf(u.t, s))
	defer other.Close()
	testbed.Query(u.t, other, "CREATE UNLOGGED TABLE fleeting (n int)")
	u.isRefused(singleCrash, "bench.public.fleeting (unlogged)", "1 connection of other clients", "--force")
	testbed.Query(u.t, other, "DROP TABLE fleeting")
	if s.PID() != pid {
		u.t.Fatal("the server was touched")
	}
}

// What is written and not flushed outlives a process, so with fsync off the test can prove nothing.
func expectOtherTablesToSurvive(u user, s *server.Server) {
	pid := s.PID()
	u.succeeds("crashtest --warehouses 1 --duration 1s --crashes 1 --check none --ssh there --server "+s.Directory,
		"INCONCLUSIVE", "fsync = off", "go through crash recovery too, and are not checked: bench.public.precious")
	expectEqual(u.t, "the other table", queryServer(u.t, s, "SELECT n FROM precious"), "42")
	if s.PID() == pid {
		u.t.Error("the server was not killed")
	}
}

func expectInterruptsToLeaveTheServerRunning(u user, s *server.Server) {
	p := u.start("crashtest --server s --duration 1h --check none --json").await("Running")
	u.fails("server stop s", "another dbdyno command is working on")
	if conn, err := s.Connect(u.t.Context()); err == nil {
		conn.Close()
		u.t.Error("a client found the server on its usual port")
	}
	stopped := decode[result.CrashTest](p.interrupt())
	expectEqual(u.t, "the status", stopped.Status, result.Interrupted)
	expectEqual(u.t, "the crashes", len(stopped.Crashes), 0)
	queryServer(u.t, s, "SELECT n FROM precious") // it is back on its port

	p = u.start("crashtest --server s --duration 200ms --crashes 1000 --check none")
	p.await("sent SIGKILL").interrupt("INCONCLUSIVE")
	expectEqual(u.t, "the server after Ctrl-C in a recovery", s.State(), server.Running)
}

func expectAServerThatStaysDownToFail(u user, s *server.Server) {
	// A running server has read its settings, so a wrong one only keeps it from coming back.
	p := u.start(singleCrash + "--json").await("Running").signal(syscall.SIGSTOP)
	must(u.t, os.WriteFile(s.SettingsFile(), []byte("shared_buffers = wrong\n"), 0o644))
	p.signal(syscall.SIGCONT).finish(exitFault, "did not come back", "shared_buffers")

	dead := decode[result.CrashTest](p)
	expectEqual(u.t, "the conclusion", dead.Conclusion, result.Failed)
	if crash := dead.Crashes[0]; dead.Orders != nil || crash.RecoverySeconds != nil || crash.Processes < 15 {
		u.t.Errorf("the crash is %+v, and the orders are %+v", crash, dead.Orders)
	}
	for _, found := range dead.Verdict.Findings {
		if found.ID == result.TopicLostOrders {
			u.t.Errorf("orders that could not be counted are called lost: %+v", found)
		}
	}
}
