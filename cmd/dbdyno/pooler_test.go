package main

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const poolSize = 4

// recordIsolation has the server record the isolation level of each update of a table.
func recordIsolation(database testbed.ConnectedDatabase, table string) {
	database.Query(
		"CREATE TABLE IF NOT EXISTS levels (level text)",
		`CREATE OR REPLACE FUNCTION record_level() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN INSERT INTO levels VALUES (current_setting('transaction_isolation')); RETURN NULL; END $$`,
		"CREATE TRIGGER recorded AFTER UPDATE ON "+table+" EXECUTE FUNCTION record_level()",
	)
}

// expectIsolation checks the updates since its last call.
func expectIsolation(database testbed.ConnectedDatabase, level string) {
	database.T.Helper()
	expectEqual(database.T, "the isolation of the updates", database.Query("SELECT DISTINCT level FROM levels"), level)
	database.Query("TRUNCATE levels")
}

const sessionLeftovers = `
	SELECT name FROM pg_settings
	WHERE source = 'session' AND name NOT IN ('application_name', 'DateStyle') AND name NOT LIKE 'transaction%'
	UNION ALL
	SELECT statement FROM pg_prepared_statements
	UNION ALL
	SELECT 'an advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`

// expectCleanPool looks at every session of the pool, as another client would find it. An open transaction holds each
// session, so that the next connection gets another.
func expectCleanPool(t *testing.T, pooled db.Target) {
	t.Helper()
	database := testbed.Open(t, pooled)
	for range poolSize {
		conn, err := database.Connect(t.Context(), engine.Session{Isolation: db.ReadCommitted})
		must(t, err)
		defer conn.Close()
		defer testbed.Query(t, conn, "ROLLBACK")
		expectEqual(t, "what is left in a session of the pool", testbed.Query(t, conn, "BEGIN", sessionLeftovers), "")
	}
}

func TestThroughAPoolerInTransactionMode(t *testing.T) {
	database := testbed.SharedServer(t, testbed.Postgres15()).NewConnectedDatabase(t)
	// A load must not be subject to this timeout, though it may set nothing for a session.
	database.Query("ALTER DATABASE " + database.Target.Database + " SET statement_timeout = '20s'")
	pooled := testbed.BehindPgBouncer(t, database.Target,
		"pool_mode = transaction",
		fmt.Sprint("default_pool_size = ", poolSize),
		"ignore_startup_parameters = extra_float_digits", // which the JDBC driver sends
	)
	u := newUser(t).on(pooled)

	// The server itself takes 100 connections.
	r := u.succeeds("bench --warehouses 1 --terminals 200 --warmup 0s --transactions 600 --json").result()
	expectEqual(t, "the pooler", r.Engine.Pooler, result.TransactionPooler)
	expectEqual(t, "the statements", r.Settings.Statements, "text")
	expectEqual(t, "TLS", r.Settings.TLS, false)
	expectEqual(t, "completed", r.Total().Completed, 600)
	if r.Client.RoundTrips > 3 {
		t.Errorf("a transaction took %.1f round trips", r.Client.RoundTrips)
	}
	expectFinding(t, r, finding.Note, result.TopicFallback, "does not keep prepared statements")

	const brief = " --warmup 0s --transactions 100"
	recordIsolation(database, "bmsql_warehouse")
	for _, mode := range []string{"pipelined", "serial", "procedures"} {
		u.succeeds("run tpcc --isolation serializable --terminals 2 --mode "+mode+brief, "pooler in transaction mode")
		expectIsolation(database, "serializable")
	}
	u.succeeds("load oltp_read_write --table-size 1000")
	recordIsolation(database, "sbtest1")
	for _, workload := range []string{
		"oltp_update_index", "oltp_write_only", "oltp_read_write --skip-trx --delete-inserts 0",
	} {
		u.succeeds("run " + workload + " --isolation repeatable-read --terminals 8 --rand-type uniform" + brief)
		expectIsolation(database, "repeatable read")
	}

	u.succeeds("drop tpcc")
	expectCleanPool(t, pooled)
	expectEqual(t, "the timeout of a load", testbed.Query(t, connectTo(t, pooled), "SHOW statement_timeout"), "0")

	u = u.withJava().withEnv(passwordVariable)
	u.url = jdbcURL("postgresql", pooled)
	u.fails("run oltp_read_only --jdbc-jar "+testbed.Jar(t, "postgresql"), "pooler in transaction mode")
}

func TestPoolersAreToldApart(t *testing.T) {
	target := testbed.SharedServer(t, testbed.Postgres15()).NewTarget(t)
	expectEqual(t, "the pooler in front of a bare server", testbed.Open(t, target).Pooler(), result.NoPooler)

	for want, settings := range map[result.Pooler][]string{
		result.SessionPooler:     {"default_pool_size = 3", "pool_mode = session"},
		result.TransactionPooler: {"default_pool_size = 3", "pool_mode = transaction", "server_round_robin = 1"},
	} {
		pooled := testbed.BehindPgBouncer(t, target, settings...)
		free := testbed.Open(t, pooled).FreePoolSessions(t.Context(), 3) // this also fills the pool
		expectEqual(t, fmt.Sprint("the free sessions with ", settings), free, 3)
		expectEqual(t, fmt.Sprint("the pooler with ", settings), testbed.Open(t, pooled).Pooler(), want)
	}
}
