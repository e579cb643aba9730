package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const poolSize = 4

// noteLevels has the server note the isolation level of each update of a table.
func noteLevels(site testbed.Site, table string) {
	site.Query("CREATE TABLE IF NOT EXISTS levels (level text)",
		"CREATE OR REPLACE FUNCTION note_level() RETURNS trigger LANGUAGE plpgsql AS"+
			" $$ BEGIN INSERT INTO levels VALUES (current_setting('transaction_isolation')); RETURN NULL; END $$",
		"CREATE TRIGGER noted AFTER UPDATE ON "+table+" EXECUTE FUNCTION note_level()")
}

func expectLevel(site testbed.Site, level string) {
	site.T.Helper()
	if got := site.Query("SELECT DISTINCT level FROM levels"); got != level {
		site.T.Errorf("the updates ran at %q, not at %s", got, level)
	}
	site.Query("TRUNCATE levels")
}

// expectCleanPool looks at every session of the pool, as another client would find it.
func expectCleanPool(t *testing.T, pooled db.Target) {
	t.Helper()
	const leftovers = "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'DateStyle')" +
		" AND name NOT LIKE 'transaction%' UNION ALL SELECT statement FROM pg_prepared_statements" +
		" UNION ALL SELECT 'an advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
	database := testbed.Open(t, pooled)
	for range poolSize {
		conn, err := database.Connect(t.Context(), engine.Session{Isolation: db.ReadCommitted})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		defer testbed.Query(t, conn, "ROLLBACK")
		if left := testbed.Query(t, conn, "BEGIN", leftovers); left != "" {
			t.Errorf("a session of the pool was left with %s", left)
		}
	}
}

func TestThroughAPoolerInTransactionMode(t *testing.T) {
	site := testbed.Need(t, testbed.Postgres15()).NewSite(t)
	// A load must not be subject to this, though it may set nothing for a session.
	site.Query("ALTER DATABASE " + site.Target.Database + " SET statement_timeout = '20s'")
	pooled := testbed.BehindPgBouncer(t, site.Target, "pool_mode = transaction", fmt.Sprint("default_pool_size = ", poolSize),
		"ignore_startup_parameters = extra_float_digits") // which the JDBC driver sends
	u := newUser(t, nil)
	u.url = withPassword(pooled)

	// The server takes 100 connections.
	r := u.run("bench --warehouses 1 --terminals 200 --warmup 0s --transactions 600 --json", 0).result()
	if r.Engine.Pooler != result.TransactionPooler || r.Settings.Statements != "text" || r.Settings.TLS || r.Total().Completed != 600 {
		t.Errorf("%+v, %+v, %+v", r.Engine.Pooler, r.Settings, r.Total())
	}
	if r.Client.RoundTrips > 3 {
		t.Errorf("a transaction took %.1f round trips", r.Client.RoundTrips)
	}
	expectFinding(t, r, finding.Note, result.TopicFallback, "does not keep prepared statements")

	noteLevels(site, "bmsql_warehouse")
	for _, mode := range []string{"pipelined", "serial"} {
		u.run("run tpcc --isolation serializable --terminals 2 --warmup 0s --transactions 100 --mode "+mode, 0, "pooler in transaction mode")
		expectLevel(site, "serializable")
	}
	u.run("load oltp_read_write --table-size 1000", 0)
	noteLevels(site, "sbtest1")
	for _, workload := range []string{"oltp_update_index", "oltp_write_only", "oltp_read_write --skip-trx --delete-inserts 0"} {
		u.run("run "+workload+" --isolation repeatable-read --terminals 8 --rand-type uniform --warmup 0s --transactions 100", 0)
		expectLevel(site, "repeatable read")
	}
	u.run("drop tpcc", 0)
	expectCleanPool(t, pooled)

	conn := testbed.Connect(t, testbed.Open(t, pooled), engine.Session{})
	if timeout := testbed.Query(t, conn, "SHOW statement_timeout"); timeout != "0" {
		t.Errorf("a load's statements have the timeout %s", timeout)
	}
	bridged := fmt.Sprintf("jdbc:postgresql://%s/%s?user=%s", pooled.Hosts[0], pooled.Database, testbed.User)
	u.url, u.env = bridged, []string{"DBDYNO_PASSWORD=" + testbed.Password, "PATH=" + os.Getenv("PATH")}
	u.run("run oltp_read_only --jdbc-jar "+testbed.Jar(t, "postgresql"), 1, "pooler in transaction mode")
}

func TestPoolersAreToldApart(t *testing.T) {
	target := testbed.Need(t, testbed.Postgres15()).NewTarget(t)
	if pooler := testbed.Open(t, target).Pooler(); pooler != result.NoPooler {
		t.Errorf("the server itself was taken for a %s pooler", pooler)
	}
	for want, settings := range map[result.Pooler][]string{
		result.SessionPooler:     {"pool_mode = session"},
		result.TransactionPooler: {"pool_mode = transaction", "server_round_robin = 1"},
	} {
		pooled := testbed.BehindPgBouncer(t, target, append(settings, "default_pool_size = 3")...)
		if room := testbed.Open(t, pooled).FreePoolSessions(t.Context(), 3); room != 3 { // which also fills the pool
			t.Errorf("%v: there is room for %d", settings, room)
		}
		if pooler := testbed.Open(t, pooled).Pooler(); pooler != want {
			t.Errorf("%v was taken for %q", settings, pooler)
		}
	}
}
