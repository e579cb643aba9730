package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var tables = []*db.Table{{Name: "t", Key: []string{"id"}, PartitionBy: "id", Columns: []db.Column{{Name: "id", NotNull: true}}}}

func TestTheServerDecidesTheEngine(t *testing.T) {
	for _, product := range []testbed.Product{testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			target := testbed.Need(t, product).NewDatabase(t).Target
			for _, target.Scheme = range []db.Scheme{db.MySQL, db.MariaDB} {
				if got := testbed.Open(t, target).Name; got != string(product.Scheme) {
					t.Errorf("%s led to %s", target, got)
				}
			}
		})
	}
}

func TestTerminalsGetTheirIsolation(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		database := bed.NewDatabase(t)
		query := map[db.Scheme]string{db.Postgres: "SHOW transaction_isolation", db.MySQL: "SELECT @@transaction_isolation", db.MariaDB: "SELECT @@tx_isolation"}
		for _, level := range []db.Isolation{db.ReadCommitted, db.RepeatableRead, db.Serializable} {
			got := testbed.Query(t, testbed.Connect(t, database, engine.Session{Isolation: level}), query[bed.Scheme])
			if strings.ReplaceAll(strings.ToLower(got), " ", "-") != string(level) {
				t.Errorf("asked for %s, got %s", level, got)
			}
		}
	})
}

// durabilityStep is a change, and the verdict after it.
type durabilityStep struct{ sql, durable, reason string }

func expectDurability(t *testing.T, database *engine.Database, steps ...durabilityStep) {
	t.Helper()
	conn := testbed.Connect(t, database, engine.Session{})
	for _, step := range steps {
		testbed.Query(t, conn, step.sql)
		got, err := database.Server.Durability(t.Context(), conn, tables)
		durable := "null"
		if got.Durable != nil {
			durable = fmt.Sprint(*got.Durable)
		}
		if err != nil || durable != step.durable || !strings.Contains(strings.Join(got.Reasons, ";"), step.reason) || len(got.Settings) == 0 {
			t.Errorf("after %s: durable is %s for %q, %v", step.sql, durable, got.Reasons, err)
		}
	}
}

// ownDatabase is on a server with other settings than the shared one.
func ownDatabase(t *testing.T, bed testbed.Bed, settings ...string) *engine.Database {
	t.Helper()
	var err error
	if bed.Server, err = testbed.Start(t.Context(), bed.Server.Product, settings...); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bed.Server.Remove)
	return bed.NewDatabase(t)
}

func TestDurabilityFollowsLiveSettings(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		switch bed.Scheme {
		case db.SQLite:
			expectDurability(t, bed.NewDatabase(t),
				durabilityStep{"PRAGMA synchronous = FULL", "true", ""},
				durabilityStep{"PRAGMA journal_mode = DELETE", "null", "synchronous = full"},
				durabilityStep{"PRAGMA synchronous = NORMAL", "false", "synchronous = normal"})
		case db.Postgres:
			expectDurability(t, bed.NewDatabase(t), durabilityStep{"SELECT 1", "false", "fsync = off"})
			expectDurability(t, ownDatabase(t, bed, "full_page_writes=off"), durabilityStep{"SELECT 1", "null", "full_page_writes = off"})
			expectDurability(t, ownDatabase(t, bed),
				durabilityStep{"CREATE TABLE t (id int) PARTITION BY HASH (id)", "true", ""},
				durabilityStep{"SET synchronous_commit = off", "false", "synchronous_commit = off"},
				durabilityStep{"SET synchronous_commit = local", "true", ""},
				durabilityStep{"CREATE UNLOGGED TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)", "false", "unlogged tables: part"})
		default:
			expectDurability(t, ownDatabase(t, bed, "log-bin=binlog", "sync_binlog=1"),
				durabilityStep{"CREATE TABLE t (id int)", "true", ""},
				durabilityStep{"SET GLOBAL sync_binlog = 100", "false", "sync_binlog = 100"},
				durabilityStep{"SET GLOBAL sync_binlog = 1, GLOBAL innodb_flush_log_at_trx_commit = 2", "false", "trx_commit = 2"},
				durabilityStep{"SET GLOBAL innodb_flush_log_at_trx_commit = 1", "true", ""},
				durabilityStep{"ALTER TABLE t ENGINE = MyISAM", "false", "MyISAM"})
		}
	})
}

func TestLayoutsThatAnEngineLacksAreRefused(t *testing.T) {
	spaces := map[string]string{engine.AllTables: "fast"}
	for _, test := range []struct {
		scheme db.Scheme
		layout engine.Layout
		want   string
	}{
		{db.Postgres, engine.Layout{TableOptions: "; DROP TABLE x"}, "semicolon"},
		{db.SQLite, engine.Layout{Partitions: 2}, "SQLite has none"},
		{db.MySQL, engine.Layout{FillFactor: 80}, "innodb_fill_factor"},
		{db.MySQL, engine.Layout{Partitions: 2, ForeignKeys: true}, "partitioned"},
		{db.MySQL, engine.Layout{Partitions: 2, Tablespaces: spaces}, "general tablespace"},
		{db.MariaDB, engine.Layout{Tablespaces: spaces}, "DATA DIRECTORY"},
	} {
		e, err := engine.ForScheme(test.scheme)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := e.Schema.Plan(tables, test.layout); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s with %s gives %v", test.scheme, test.layout.Flags(), err)
		}
	}
}

func TestReadOnlyHostsArePassedOver(t *testing.T) {
	testbed.EachServer(t, func(t *testing.T, bed testbed.Bed) {
		database := bed.NewDatabase(t)
		conn := testbed.Connect(t, database, engine.Session{Writes: true})
		if bed.Scheme == db.Postgres {
			testbed.Query(t, conn, "ALTER DATABASE "+database.Target.Database+" SET default_transaction_read_only = on")
		} else {
			testbed.Query(t, conn, "SET GLOBAL read_only = 1")
			defer testbed.Query(t, conn, "SET GLOBAL read_only = 0")
		}
		if _, err := database.Connect(t.Context(), engine.Session{Writes: true}); err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("got %v", err)
		}
		testbed.Connect(t, database, engine.Session{})
	})
}
