package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

// gaussSite is reached by a URL for PostgreSQL. Its settings are pairs of a name and a value.
func gaussSite(t *testing.T, bed testbed.Bed, options opengauss.Options, settings ...string) testbed.Site {
	t.Helper()
	options.Settings = map[string]string{}
	for pair := range slices.Chunk(settings, 2) {
		options.Settings[pair[0]] = pair[1]
	}
	_, target := bed.BehindGauss(t, options)
	target.Scheme = db.Postgres
	return siteAt(t, target)
}

func siteAt(t *testing.T, target db.Target) testbed.Site {
	t.Helper()
	database := testbed.Open(t, target)
	return testbed.Site{Database: database, T: t, Conn: testbed.Connect(t, database, engine.Session{})}
}

// asNewUser is the same database for a user without any rights.
func asNewUser(t *testing.T, site testbed.Site) testbed.Site {
	t.Helper()
	target := site.Target
	target.User, target.Password = "user_"+target.Database, "Pass@1234"
	site.Query("CREATE USER " + target.User + " WITH PASSWORD 'Pass@1234'")
	return siteAt(t, target)
}

func TestOpenGaussSaysWhichProductItIs(t *testing.T) {
	bed := testbed.Need(t, testbed.Postgres15())
	for want, options := range map[string]opengauss.Options{
		"7.0.0-RC1 (openGauss)":                   {Version: "7.0.0-RC1"},
		"2.1.1 (MogDB)":                           {Product: "MogDB", Version: "2.1.1"},
		"505.2.1.SPC0600 (GaussDB)":               {Product: "GaussDB Kernel", Version: "505.2.1.SPC0600"},
		"9.2.4 (Derivative 3.0.8 build 00000000)": {Product: "Derivative", Version: "3.0.8"},
	} {
		if site := gaussSite(t, bed, options); site.Name != "opengauss" || site.Version != want {
			t.Errorf("%s is taken for %s %s", want, site.Name, site.Version)
		}
	}
}

func TestTheStandInRefusesWhatOpenGaussLacks(t *testing.T) {
	site := gaussSite(t, testbed.Need(t, testbed.Postgres15()), opengauss.Options{Version: "2.1.0"})
	site.Query("CREATE TABLE t (id int) PARTITION BY HASH (id) (PARTITION p0)")
	for sql, code := range map[string]string{
		"SELECT 1 FROM t FOR NO KEY UPDATE": "42601", "CREATE TABLE u (id int) PARTITION BY HASH (id)": "42601", "CREATE INDEX i ON t (id)": "0A000",
		"SET lock_timeout = 1": "42704", "SELECT current_setting('superuser_reserved_connections')": "42704", "SELECT to_regclass('t')": "42883",
		"SELECT ssl FROM pg_stat_ssl": "42P01", "SELECT wait_event FROM pg_stat_activity": "42703", "SELECT * FROM dbe_perf.wait_events": "42501",
		"CREATE TABLESPACE x RELATIVE LOCATION '../x'": "42P17",
	} {
		if err := db.Exec(t.Context(), site.Conn, sql); err == nil || !strings.HasSuffix(err.Error(), "("+code+")") {
			t.Errorf("%s gives %v", sql, err)
		}
	}
	if got := site.Query("SELECT '' IS NULL, 'a' || NULL, 0.50"); got != "t|a|.50" {
		t.Errorf("the compatibility mode A gives %s", got)
	}
}

func TestOpenGaussDurability(t *testing.T) {
	bed := testbed.Need(t, testbed.Postgres15()) // which has fsync and full_page_writes off
	on := func(settings ...string) *engine.Database {
		return gaussSite(t, bed, opengauss.Options{}, append(settings, "fsync", "on")...).Database
	}
	expectDurability(t, gaussSite(t, bed, opengauss.Options{}).Database, durabilityStep{"SELECT 1", "false", "fsync = off"})
	expectDurability(t, on("enable_double_write", "off", "full_page_writes", "on"), durabilityStep{"SELECT 1", "null", "enable_double_write = off"})
	expectDurability(t, on("enable_incremental_checkpoint", "off"), durabilityStep{"SELECT 1", "null", "full_page_writes = off"})
	expectDurability(t, on(),
		durabilityStep{"SET synchronous_commit = off", "false", "synchronous_commit = off"},
		durabilityStep{"SET synchronous_commit = local", "true", ""},
		durabilityStep{"CREATE UNLOGGED TABLE t (id int)", "false", "unlogged tables: t"})
}

func TestOpenGaussSessions(t *testing.T) {
	ctx := t.Context()
	site := gaussSite(t, testbed.Need(t, testbed.Postgres15()), opengauss.Options{}, "session_timeout", "1", "default_transaction_isolation", "serializable")
	terminal, careless := testbed.Connect(t, site.Database, engine.Session{Isolation: db.RepeatableRead}), testbed.Connect(t, site.Database, engine.Session{})
	testbed.Query(t, careless, "SET session_timeout = 1")
	time.Sleep(1200 * time.Millisecond)
	if got, err := testbed.Query(t, terminal, "SHOW transaction_isolation"), db.Exec(ctx, careless, "SELECT 1"); got != "repeatable read" || !db.IsLost(err) {
		t.Errorf("the terminal has %s, and a session with a timeout gives %v", got, err)
	}
	if settings, err := site.Settings(ctx, site.Conn); settings["session_timeout"] != "1s" || settings["enable_double_write"] != "on" {
		t.Errorf("the settings are %v, %v", settings, err)
	}
	if level, err := site.Server.Isolation(ctx, site.Conn); level != db.RepeatableRead {
		t.Errorf("the default level is %s, %v", level, err)
	}

	site.Query("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)", "BEGIN", "UPDATE t SET id = 2")
	if err := db.Exec(ctx, terminal, "SET update_lockwait_timeout = 10", "UPDATE t SET id = 3"); site.Classify(err) != engine.Conflict {
		t.Errorf("a lock timeout gives %v", err)
	}
}

func TestOpenGaussUserWithoutRights(t *testing.T) {
	ctx := t.Context()
	admin := gaussSite(t, testbed.Need(t, testbed.Postgres15()), opengauss.Options{})
	user := asNewUser(t, admin)
	name := user.Target.User
	admin.Query("CREATE TABLE public.other (id int)", "CREATE TABLE "+name+".t (id int)", "ALTER USER "+name+" CONNECTION LIMIT 5")
	if names, err := user.Tables(ctx, user.Conn); len(names) != 1 || !names["t"] {
		t.Errorf("its schema has %v, %v", names, err)
	}
	catalog := db.NewCatalog(user.Dialect.Controls)
	catalog.Write("delete", "DELETE FROM t")
	if grants, err := user.Server.Grants(ctx, user.Conn, tables, catalog); fmt.Sprint(grants) != "[[GRANT DELETE ON t TO "+name+"]]" {
		t.Errorf("it needs %v, %v", grants, err)
	}
	limits, err := user.Server.Limits(ctx, user.Conn)
	if err != nil || len(limits.Connections) != 2 || limits.Connections[1].Value != 5 || limits.Connections[1].Free > 4 {
		t.Errorf("its limits are %v, %v", limits, err)
	}
}

func TestOpenGaussOutlook(t *testing.T) {
	ctx, bed := t.Context(), testbed.Need(t, testbed.Postgres15())
	outlook := func(site testbed.Site, gap string) *engine.MonitorSupport {
		t.Helper()
		o, err := site.Server.MonitorSupport(ctx, site.Conn)
		if err != nil || !strings.Contains(strings.Join(o.Gaps, "\n"), gap) {
			t.Fatalf("no gap about %s in %+v, %v", gap, o, err)
		}
		return o
	}
	blind := gaussSite(t, bed, opengauss.Options{}, "track_activities", "off", "instr_unique_sql_count", "0", "enable_incremental_checkpoint", "off")
	outlook(blind, "enable_resource_track = on")
	o := outlook(blind, "track_activities = on")
	totals, err := o.Totals(ctx, blind.Conn)
	if _, unseen := o.Sessions(ctx, blind.Conn); err != nil || unseen == nil || len(totals.Counters) != 8 {
		t.Errorf("without tracking: %v, %v, %v", totals, err, unseen)
	}

	user := asNewUser(t, gaussSite(t, bed, opengauss.Options{}))
	o = outlook(user, "MONADMIN")
	holder, waiter := testbed.Connect(t, user.Database, engine.Session{}), testbed.Connect(t, user.Database, engine.Session{})
	before, _ := o.Totals(ctx, user.Conn)
	testbed.Query(t, holder, "CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)", "BEGIN", "UPDATE t SET id = 2")
	done := make(chan error)
	go func() { done <- db.Exec(ctx, waiter, "UPDATE t SET id = 3") }()
	want := []result.Wait{{Name: "acquire lock:transactionid", Class: result.ForLock, Count: 1}}
	var waits []result.Wait
	for end := time.Now().Add(10 * time.Second); !slices.Equal(waits, want) && err == nil && time.Now().Before(end); {
		waits, err = o.Sessions(ctx, user.Conn)
	}
	testbed.Query(t, holder, "COMMIT")
	after, _ := o.Totals(ctx, user.Conn)
	if <-done != nil || !slices.Equal(waits, want) || after.Counters[result.LogBytes] <= before.Counters[result.LogBytes] || len(after.Counters) != 6 {
		t.Errorf("the waits are %v, %v, and the counters went from %v to %v", waits, err, before, after)
	}
}
