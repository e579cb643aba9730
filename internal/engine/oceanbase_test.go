package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
)

func eachOceanBase(t *testing.T, test func(t *testing.T, server *oceanbase.Server, version string)) {
	t.Helper()
	for _, options := range []oceanbase.Options{{Version: oceanbase.Version3}, {Version: oceanbase.Version4, Cluster: "east"}} {
		t.Run(options.Version, func(t *testing.T) { test(t, testbed.NeedOceanBase(t, options), options.Version) })
	}
}

func TestOceanBaseVersions(t *testing.T) {
	for text, want := range map[string]string{
		"OceanBase 3.1.4 (r1-b4bfa0) (Built Jul 15 2022 11:45:14) 5.7.25": "3.1.4", "OceanBase_CE 4.3.0.1 (r1) 8.0.30": "4.3.0.1",
		" 5.7.25-OceanBase-v3.2.3.1": "3.2.3.1", " 5.7.25-OceanBase_CE-v4.2.0.0": "4.2.0.0", " 3.1.2-OceanBase CE": "3.1.2",
		"MySQL Community Server - GPL 8.4.2": "", "Debian 12 10.11.6-MariaDB-0+deb12u1": "",
	} {
		if got := engine.OceanBaseVersion(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestOceanBaseIsRecognisedAndDescribed(t *testing.T) {
	eachOceanBase(t, func(t *testing.T, server *oceanbase.Server, version string) {
		target := server.NewDatabase(testbed.Password)
		target.Scheme = db.MySQL
		database := testbed.Open(t, target)
		if database.Name != "oceanbase" || database.Version != version {
			t.Fatalf("found %s %s", database.Name, database.Version)
		}
		terminal := testbed.Connect(t, database, engine.Session{Isolation: db.RepeatableRead})
		if got := testbed.Query(t, terminal, "SELECT @@ob_query_timeout, @@autocommit"); got != "10000000|0" {
			t.Errorf("a terminal has %s", got)
		}
		conn, sys := testbed.Connect(t, database, engine.Session{}), testbed.Connect(t, testbed.Open(t, server.Target("root", "sys", "oceanbase")), engine.Session{})
		testbed.Query(t, conn, `ALTER SYSTEM SET external_kms_info = '{"key": "hunter2"}'`, "SET GLOBAL max_user_connections = 9")
		settings, err := database.Settings(t.Context(), conn)
		if err != nil || settings["ob_query_timeout"] != "10000000" || settings["parameter.open_cursors"] != "50" || settings["parameter.external_kms_info"] != "***" {
			t.Errorf("the settings are %v, %v", settings, err)
		}
		limits, err := database.Server.Limits(t.Context(), conn)
		if last := len(limits.Connections) - 1; err != nil || last < 0 || limits.Connections[last].Value != 9 || limits.Connections[last].Free > 7 {
			t.Errorf("the limits are %v, %v", limits, err)
		}
		durability, err := database.Server.Durability(t.Context(), conn, tables)
		if err != nil || durability.Durable == nil || !*durability.Durable || durability.Settings["locality"] != "FULL{1}@zone1" {
			t.Errorf("durability is %+v, %v", durability, err)
		}

		testbed.Query(t, sys, "ALTER SYSTEM SET enable_perf_event = false")
		outlook, err := database.Server.MonitorSupport(t.Context(), conn)
		if err != nil || !strings.Contains(strings.Join(outlook.Gaps, ";"), "enable_perf_event = true") {
			t.Fatalf("the outlook is %+v, %v", outlook, err)
		}
		totals, err := outlook.Totals(t.Context(), conn)
		for name, class := range map[string]result.WaitClass{"commit": result.ForLog, "db file data read": result.ForRead,
			"latch: default spin lock wait": result.ForLatch, "dag worker condition wait": result.IdleOrTimer, "db file compact write": result.IdleOrTimer} {
			if wait := totals.Waits[name]; err != nil || wait.Class != class || wait.Seconds <= 0 || totals.Counters[result.BufferHits] <= 0 {
				t.Errorf("%s is %+v, %v", name, wait, err)
			}
		}
		if waits, err := outlook.Sessions(t.Context(), conn); err != nil || len(waits) != 1 || waits[0].Count != 0 {
			t.Errorf("with all others idle, the sessions are %v, %v", waits, err)
		}
		if statements, err := outlook.Statements(t.Context(), conn, db.Prepared); err != nil || len(statements) != 1 || statements["A"].Calls == 0 {
			t.Errorf("the statements are %v, %v", statements, err)
		}
	})
}

func TestOceanBaseSaysWhyALoginFailed(t *testing.T) {
	direct, proxy := testbed.NeedOceanBase(t, oceanbase.Options{}), testbed.NeedOceanBase(t, oceanbase.Options{Cluster: "east"})
	direct.AddTenant(oceanbase.Tenant{Name: "ora", Oracle: true})
	for _, test := range []struct {
		server     *oceanbase.Server
		user, want string
	}{
		{direct, "root@nobody", `no tenant "nobody"`}, {direct, "root@sys#east", "not to its proxy"}, {direct, "bench", "write USER@TENANT"},
		{direct, "sys@ora", "a tenant in MySQL mode"}, {proxy, "root@sys", "USER@TENANT#CLUSTER"}, {proxy, "east:nobody:root", `no tenant "nobody"`},
	} {
		target := test.server.Target("root", "sys", "test")
		target.User, target.Scheme = test.user, db.MySQL
		if _, err := engine.Open(t.Context(), target); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gets %v", test.user, err)
		}
	}
}

func TestOceanBaseLocksWithoutGetLock(t *testing.T) {
	server := testbed.NeedOceanBase(t, oceanbase.Options{Version: oceanbase.Version3})
	t.Run("natively", func(t *testing.T) { testRowLock(t, testbed.Open(t, server.NewDatabase(""))) })
	t.Run("by JDBC", func(t *testing.T) {
		native := server.NewDatabase("")
		target, err := db.Bridge{Jars: []string{testbed.Jar(t, "mariadb-java-client")}}.Parse(
			fmt.Sprintf("jdbc:mariadb://%s/%s?jdbcCompliantTruncation=false&user=%s", native.Hosts[0], native.Database, native.User))
		if err != nil {
			t.Fatal(err)
		}
		testRowLock(t, testbed.Open(t, target))
	})
}

func testRowLock(t *testing.T, database *engine.Database) {
	first, second := testbed.Connect(t, database, engine.Session{}), testbed.Connect(t, database, engine.Session{})
	try := func(conn db.Conn, want bool) {
		t.Helper()
		if got, err := database.Schema.TryLock(t.Context(), conn, "load"); got != want || err != nil {
			t.Fatalf("locked is %t, %v", got, err)
		}
	}
	try(first, true)
	testbed.Query(t, first, "CREATE TABLE t (id integer)")
	try(second, false)
	first.Close()
	try(second, true)
	second.Close()
	if names, err := database.Tables(t.Context(), testbed.Connect(t, database, engine.Session{})); err != nil || len(names) != 1 {
		t.Errorf("left are %v, %v", names, err)
	}
}

// The other tests prove something only as far as the stand-in is strict.
func TestTheStandInRefusesWhatItsVersionLacks(t *testing.T) {
	eachOceanBase(t, func(t *testing.T, server *oceanbase.Server, version string) {
		refused := map[string]string{"SET completion_type = 0": "1193", "SELECT @@max_prepared_stmt_count": "1193", "ALTER SYSTEM SET syslog_level = 'ERROR'": "1227",
			"CREATE RESOURCE UNIT u MAX_CPU 1": "1227", "SELECT 1 FROM oceanbase.GV$OB_SERVERS": "1146", "SELECT nothing FROM oceanbase.gv$sysstat": "1054",
			"CREATE TABLE t (id integer) TABLEGROUP = 'none'": "5151"}
		unit := "CREATE RESOURCE UNIT u MAX_CPU 1, MAX_MEMORY '5G', MAX_IOPS 128, MAX_DISK_SIZE '10G', MAX_SESSION_NUM 64"
		if version == oceanbase.Version3 {
			refused["CREATE TABLEGROUP g SHARDING = 'PARTITION'"], refused["SELECT GET_LOCK('a', 0)"], refused["ALTER SYSTEM MAJOR FREEZE"] = "1064", "1305", "1227"
			unit = "CREATE RESOURCE UNIT u MAX_CPU 1, MEMORY_SIZE '5G'"
		}
		expect := func(target db.Target, codes map[string]string) {
			conn := testbed.Connect(t, testbed.Open(t, target), engine.Session{})
			for sql, code := range codes {
				if err := db.Exec(t.Context(), conn, sql); err == nil || !strings.HasSuffix(err.Error(), "("+code+")") {
					t.Errorf("%s gives %v", sql, err)
				}
			}
		}
		expect(server.NewDatabase(""), refused)
		expect(server.Target("root", "sys", "oceanbase"), map[string]string{unit: "1064", "ALTER SYSTEM SET no_such = 1": "5099"})
	})
}

func TestTheStandInCanLosePipelinedCommands(t *testing.T) {
	for _, way := range []oceanbase.Pipelining{oceanbase.Answer, oceanbase.Drop, oceanbase.Hang, oceanbase.Cut} {
		database := testbed.Open(t, testbed.NeedOceanBase(t, oceanbase.Options{Pipelining: way}).NewDatabase(""))
		conn, catalog := testbed.Connect(t, database, engine.Session{}), db.NewCatalog(db.Controls{Autocommit: true})
		one := catalog.Read("one", "SELECT 1", db.KindInt)
		if err := conn.Prepare(t.Context(), catalog); err != nil {
			t.Fatal(err)
		}
		if way == oceanbase.Drop || way == oceanbase.Hang {
			time.AfterFunc(200*time.Millisecond, conn.Interrupt)
		}
		session := db.NewSession(conn, catalog, db.Pipelined)
		session.Begin()
		session.Do(one)
		session.Do(one)
		if err := session.Wait(); db.IsLost(err) == (way == oceanbase.Answer) {
			t.Errorf("way %d gives %v", way, err)
		}
	}
}
