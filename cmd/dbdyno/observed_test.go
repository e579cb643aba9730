package main

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// expectFinding looks for one that holds all the texts.
func expectFinding(t *testing.T, r *result.Result, severity finding.Severity, id finding.Topic, texts ...string) {
	t.Helper()
	for _, found := range r.Verdict.Findings {
		matches := found.Severity == severity && found.ID == id
		for _, text := range texts {
			matches = matches && strings.Contains(found.Message, text)
		}
		if matches {
			return
		}
	}
	t.Errorf("no %s %s with %q among %+v", severity, id, texts, r.Verdict.Findings)
}

// ownServer starts a durable server that no other test uses, with a small table of sysbench's.
func ownServer(t *testing.T, product testbed.Product, settings ...string) (user, testbed.Site) {
	t.Helper()
	testbed.Installed(t, product)
	server, err := testbed.Start(t.Context(), product, settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Remove)
	site := testbed.Bed{Name: product.Name, Scheme: product.Scheme, Server: server}.NewSite(t)
	u := newUser(t, site.Database)
	u.run("load oltp_read_write --table-size 1000", 0)
	return u, site
}

func TestAResultStatesWhatWasObserved(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u, site := ownServer(t, product)
			t.Run("alone and durable", func(t *testing.T) { testAloneAndDurable(u.in(t)) })
			t.Run("another client", func(t *testing.T) { testAnotherClient(u.in(t)) })
			t.Run("a long statement of another", func(t *testing.T) { testLongStatementOfAnother(u.in(t), site) })
			t.Run("not durable for a while", func(t *testing.T) { testNotDurableForAWhile(u.in(t), site) })
			t.Run("a lock at the end", func(t *testing.T) { testLockAtTheEnd(u.in(t), site) })
			t.Run("hopeless", func(t *testing.T) { testHopeless(u.in(t), site) })
		})
	}
}

// in is the user in a subtest.
func (u user) in(t *testing.T) user {
	u.t = t
	return u
}

func testAloneAndDurable(u user) {
	for _, workload := range []string{"oltp_read_write", "oltp_update_index --mode serial"} {
		r := u.run("run "+workload+" --terminals 4 --rand-type uniform --warmup 0s --duration 2s --json", 0).result()
		expectFinding(u.t, r, finding.Note, result.TopicOtherSessions, "no work of other sessions")
		if durable := r.Durability.Durable; durable == nil || !*durable {
			u.t.Errorf("%+v", r.Durability)
		}
		// The server's count is a true witness only if it has the run's own work in it.
		if work := r.Monitoring.Database.Work; work.Server < work.Own/4 {
			u.t.Errorf("%+v", work)
		}
	}
}

func testAnotherClient(u user) {
	other := u.start("run oltp_point_select --terminals 3 --warmup 0s --duration 1h")
	other.await("window")
	r := u.run("run oltp_update_index --terminals 2 --rate-limit 1e6 --warmup 0s --duration 3s --json", 0).result()
	other.signal(syscall.SIGINT).finish(130)
	expectFinding(u.t, r, finding.Warning, result.TopicOtherSessions, "the server counted", "sessions of bench in db1")
	if d := r.Verdict.Diagnosis; d.Limit != result.LimitOtherSessions || strings.Contains(d.Next, "terminals") {
		u.t.Errorf("%+v", d)
	}
}

func testLongStatementOfAnother(u user, site testbed.Site) {
	elsewhere, sleep := site.Target, "SELECT SLEEP(3600)"
	elsewhere.Database = "bench"
	if elsewhere.Scheme == db.Postgres {
		sleep = "SELECT pg_sleep(3600)"
	}
	database := testbed.Open(u.t, elsewhere)
	conn, admin := testbed.Connect(u.t, database, engine.Session{}), testbed.Connect(u.t, database, engine.Session{})
	ended := make(chan error)
	go func() { ended <- db.Exec(u.t.Context(), conn, sleep) }()
	r := u.run("run oltp_point_select --terminals 2 --warmup 0s --duration 2s --json", 0).result()
	testbed.Bed{Scheme: elsewhere.Scheme}.KillOthers(u.t, admin)
	<-ended
	expectFinding(u.t, r, finding.Warning, result.TopicOtherSessions, "other sessions were running a statement", "of bench in bench")
}

func testNotDurableForAWhile(u user, site testbed.Site) {
	off, on := []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 2"}, []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 1"}
	if site.Target.Scheme == db.Postgres {
		off = []string{"ALTER SYSTEM SET synchronous_commit = off", "SELECT pg_reload_conf()"}
		on = []string{"ALTER SYSTEM RESET synchronous_commit", "SELECT pg_reload_conf()"}
	}
	run := u.start("run oltp_update_index --terminals 2 --rate 100 --warmup 0s --duration 1h --json")
	run.await("window")
	site.Query(off...)
	for range 3 {
		run.await("window")
	}
	site.Query(on...)
	run.await("window")
	r := run.signal(syscall.SIGINT).finish(130).result()
	if durable := r.Durability.Durable; durable == nil || *durable {
		u.t.Errorf("%+v", r.Durability)
	}
	expectFinding(u.t, r, finding.Warning, result.TopicDurability, "were not durable", "_commit = ")
}

func testLockAtTheEnd(u user, site testbed.Site) {
	run := u.start("run oltp_update_index --terminals 2 --rate 200 --warmup 0s --duration 1h --out locked --json")
	run.await("window")
	site.Query("BEGIN", "UPDATE sbtest1 SET k = k + 1")
	for range 3 { // of which two seconds lie wholly under the lock
		run.await("window")
	}
	run.signal(syscall.SIGINT)
	r := run.finish(130).result()
	site.Query("ROLLBACK")
	_, update := r.Leading()
	// What was overdue fell due at even steps, so a tenth of it had waited for nine tenths of the stall.
	if update.Overdue < 350 || update.Latency.P99 < 1500 || r.Throughput.TPS*r.Window.Seconds > float64(update.Completed)+1 {
		u.t.Errorf("%+v, %+v", update, r.Throughput)
	}
	if locked := r.Monitoring.Database.Time[result.ForLock]; locked < 20 {
		u.t.Errorf("the sessions' time went to %v", r.Monitoring.Database.Time)
	}
	if page := u.file("locked", result.ReportFile); strings.Contains(page, "does not add up") {
		u.t.Error("the page has no distributions")
	}
}

func testHopeless(u user, site testbed.Site) {
	site.Query("UPDATE sbtest1 SET pad = 'old'", "ALTER TABLE sbtest1 ADD CONSTRAINT closed CHECK (pad = 'old')")
	u.run("run oltp_insert --duration 1h", 3, "the run was stopped, since every insert fails", "closed")
	site.Query("ALTER TABLE sbtest1 DROP CONSTRAINT closed")

	run := u.start("run oltp_point_select --statements text --warmup 0s --duration 1h")
	run.await("window")
	site.Query("ALTER TABLE sbtest1 RENAME COLUMN c TO d")
	run.finish(3, "the run was stopped, since every point_select fails", "load again with --replace")
}

func TestServersThatRefuseOrHideWork(t *testing.T) {
	t.Parallel()
	u, site := ownServer(t, testbed.MariaDB(), "thread_handling=pool-of-threads", "thread_pool_size=1", "log_bin=binlog", "sync_binlog=1")
	r := u.run("run oltp_update_index --terminals 8 --rand-type uniform --warmup 0s --duration 2s --json", 0).result()
	expectFinding(t, r, finding.Note, result.TopicMonitoring, "waits are not measured, since a thread pool hides them")
	if database := r.Monitoring.Database; len(database.Time) > 0 || database.Counters[result.LogBytes] == 0 {
		t.Errorf("%+v", database)
	}

	site.Query("SET GLOBAL binlog_format = STATEMENT")
	u.run("run oltp_write_only --duration 1h", 3, "the run was stopped", "(1665)", "set binlog_format = ROW")
	u.run("run oltp_write_only --isolation repeatable-read --warmup 0s --transactions 20", 0)
}

func TestFilesInMemoryAreNotDurable(t *testing.T) {
	if !testbed.WithOwnMounts(t) {
		return
	}
	u, memory := newUser(t, nil), testbed.Mount(t, "-t", "tmpfs", "-o", "mode=777", "tmpfs")
	programs := filepath.Dir(testbed.Installed(t, testbed.Postgres15()).Path)
	server := filepath.Join(memory, "server")
	u.run("server create "+server+" --engine postgres --stock --bin-dir "+programs, 0)
	u.run("server start "+server, 0)
	defer u.run("server stop "+server, 0)
	url := decode[struct{ URL string }](u.run("server status --json "+server, 0)).URL
	for _, database := range []string{
		"--db sqlite:" + filepath.Join(memory, "sbtest.db"),
		"--server " + server,
		"--db " + url + " --password-file " + filepath.Join(server, "password"),
	} {
		r := u.run("bench oltp_update_index --table-size 100 --warmup 0s --transactions 20 --json "+database, 0).result()
		if durable := r.Durability.Durable; durable == nil || *durable {
			t.Errorf("%s: %+v", database, r.Durability)
		}
		expectFinding(t, r, finding.Warning, result.TopicDurability, "were not durable", "tmpfs")
	}
}
