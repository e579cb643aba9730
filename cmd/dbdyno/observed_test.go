package main

import (
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// userWithOwnServer starts a durable server that no other test uses, and loads a small table of sysbench's.
func userWithOwnServer(t *testing.T, product testbed.Product, settings ...string) (user, testbed.ConnectedDatabase) {
	t.Helper()
	database := testbed.OwnServer(t, product, settings...).NewConnectedDatabase(t)
	u := newUser(t).on(database.Target)
	u.succeeds("load oltp_read_write --table-size 1000")
	return u, database
}

func TestAResultStatesWhatWasObserved(t *testing.T) {
	slowAndParallel(t)
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u, database := userWithOwnServer(t, product)
			t.Run("alone and durable", func(t *testing.T) { testAloneAndDurable(u.in(t)) })
			t.Run("another client", func(t *testing.T) { testAnotherClient(u.in(t)) })
			t.Run("a long statement of another", func(t *testing.T) { testLongStatementOfAnother(u.in(t), database) })
			t.Run("not durable for a while", func(t *testing.T) { testNotDurableForAWhile(u.in(t), database) })
			t.Run("a lock at the end", func(t *testing.T) { testLockAtTheEnd(u.in(t), database) })
			t.Run("every transaction fails", func(t *testing.T) { testEveryTransactionFails(u.in(t), database) })
		})
	}
}

func testAloneAndDurable(u user) {
	const flags = " --terminals 4 --rand-type uniform --warmup 0s --duration 2s --json"
	for _, workload := range []string{"oltp_read_write", "oltp_update_index --mode serial"} {
		r := u.succeeds("run " + workload + flags).result()
		expectFinding(u.t, r, finding.Note, result.TopicOtherSessions, "no work of other sessions")
		expectDurable(u.t, r, true)

		// The server's count is a true witness only if it has the run's own work in it.
		if work := r.Monitoring.Database.Work; work.Server < work.Own/4 {
			u.t.Errorf("the work is %+v", work)
		}
	}
}

func testAnotherClient(u user) {
	other := u.start("run oltp_point_select --terminals 3 --warmup 0s --duration 1h").await("window")
	r := u.succeeds("run oltp_update_index --terminals 2 --rate-limit 1e6 --warmup 0s --duration 3s --json").result()
	other.interrupt()

	expectFinding(u.t, r, finding.Warning, result.TopicOtherSessions, "the server counted", "sessions of bench in db1")
	expectEqual(u.t, "the limit", r.Verdict.Diagnosis.Limit, result.LimitOtherSessions)
	expectLacks(u.t, "the advice", r.Verdict.Diagnosis.Next, "terminals")
}

func testLongStatementOfAnother(u user, database testbed.ConnectedDatabase) {
	elsewhere := database.Target
	elsewhere.Database = "bench"
	sleep := "SELECT SLEEP(3600)"
	if elsewhere.Scheme == db.Postgres {
		sleep = "SELECT pg_sleep(3600)"
	}
	sleeper := connectTo(u.t, elsewhere)
	admin := connectTo(u.t, elsewhere)

	ended := make(chan error)
	go func() { ended <- db.Exec(u.t.Context(), sleeper, sleep) }()
	r := u.succeeds("run oltp_point_select --terminals 2 --warmup 0s --duration 2s --json").result()
	testbed.Bed{Scheme: elsewhere.Scheme}.KillOthers(u.t, admin)
	<-ended

	expectFinding(u.t, r, finding.Warning, result.TopicOtherSessions,
		"other sessions were running a statement", "of bench in bench")
}

func testNotDurableForAWhile(u user, database testbed.ConnectedDatabase) {
	switchOff := []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 2"}
	switchOn := []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 1"}
	if database.Target.Scheme == db.Postgres {
		switchOff = []string{"ALTER SYSTEM SET synchronous_commit = off", "SELECT pg_reload_conf()"}
		switchOn = []string{"ALTER SYSTEM RESET synchronous_commit", "SELECT pg_reload_conf()"}
	}

	p := u.start("run oltp_update_index --terminals 2 --rate 100 --warmup 0s --duration 1h --json").await("window")
	database.Query(switchOff...)
	for range 3 {
		p.await("window")
	}
	database.Query(switchOn...)
	r := p.await("window").interrupt().result()

	expectDurable(u.t, r, false)
	expectFinding(u.t, r, finding.Warning, result.TopicDurability, "were not durable", "_commit = ")
}

func testLockAtTheEnd(u user, database testbed.ConnectedDatabase) {
	p := u.start("run oltp_update_index --terminals 2 --rate 200 --warmup 0s --duration 1h --out locked --json")
	p.await("window")
	database.Query("BEGIN", "UPDATE sbtest1 SET k = k + 1")
	for range 3 { // two of these seconds lie wholly under the lock
		p.await("window")
	}
	r := p.interrupt().result()
	database.Query("ROLLBACK")

	// What was overdue fell due at even steps, so a tenth of it had waited for nine tenths of the stall.
	_, update := r.Leading()
	if update.Overdue < 350 || update.Latency.P99 < 1500 {
		u.t.Errorf("the stall does not show in %+v", update)
	}
	if r.Throughput.TPS*r.Window.Seconds > float64(update.Completed)+1 {
		u.t.Errorf("%+v counts more than the %d that completed", r.Throughput, update.Completed)
	}
	if shares := r.Monitoring.Database.Time; shares[result.ForLock] < 20 {
		u.t.Errorf("the sessions' time went to %v", shares)
	}
	expectLacks(u.t, "the page", u.read("locked", result.ReportFile), "does not add up")
}

func testEveryTransactionFails(u user, database testbed.ConnectedDatabase) {
	database.Query("UPDATE sbtest1 SET pad = 'old'", "ALTER TABLE sbtest1 ADD CONSTRAINT closed CHECK (pad = 'old')")
	u.findsFault("run oltp_insert --duration 1h", "the run was stopped, since every insert fails", "closed")
	database.Query("ALTER TABLE sbtest1 DROP CONSTRAINT closed")

	p := u.start("run oltp_point_select --statements text --warmup 0s --duration 1h").await("window")
	database.Query("ALTER TABLE sbtest1 RENAME COLUMN c TO d")
	p.finish(exitFault, "the run was stopped, since every point_select fails", "load again with --replace")
}

func TestServersThatRefuseOrHideWork(t *testing.T) {
	slowAndParallel(t)
	u, database := userWithOwnServer(t, testbed.MariaDB(),
		"thread_handling=pool-of-threads", "thread_pool_size=1", "log_bin=binlog", "sync_binlog=1")
	r := u.succeeds("run oltp_update_index --terminals 8 --rand-type uniform --warmup 0s --duration 2s --json").result()
	expectFinding(t, r, finding.Note, result.TopicMonitoring, "waits are not measured, since a thread pool hides them")
	if seen := r.Monitoring.Database; len(seen.Time) > 0 || seen.Counters[result.LogBytes] == 0 {
		t.Errorf("the monitor saw %+v", seen)
	}

	database.Query("SET GLOBAL binlog_format = STATEMENT")
	u.findsFault("run oltp_write_only --duration 1h", "the run was stopped", "(1665)", "set binlog_format = ROW")
	u.succeeds("run oltp_write_only --isolation repeatable-read --warmup 0s --transactions 20")
}

func TestFilesInMemoryAreNotDurable(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	memory := testbed.Mount(t, "-t", "tmpfs", "-o", "mode=777", "tmpfs")
	server := filepath.Join(memory, "server")
	u.succeeds("server create " + server + " --stock" + engineFlags(t, testbed.Postgres15()))
	u.succeeds("server start " + server)
	defer u.succeeds("server stop " + server)
	url := decode[struct{ URL string }](u.succeeds("server status --json " + server)).URL

	const bench = "bench oltp_update_index --table-size 100 --warmup 0s --transactions 20 --json "
	for _, database := range []string{
		"--db sqlite:" + filepath.Join(memory, "sbtest.db"),
		"--server " + server,
		"--db " + url + " --password-file " + filepath.Join(server, "password"),
	} {
		r := u.succeeds(bench + database).result()
		expectDurable(t, r, false)
		expectFinding(t, r, finding.Warning, result.TopicDurability, "were not durable", "tmpfs")
	}
}
