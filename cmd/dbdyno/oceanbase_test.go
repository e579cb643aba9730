package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

func TestSysbenchOnANewOceanBaseTenant(t *testing.T) {
	for version, loaded := range map[string]string{oceanbase.Version3: "run `dbdyno tenant compact`", oceanbase.Version4: "Loaded"} {
		t.Run(version, func(t *testing.T) {
			a := newAdmin(t, oceanbase.Options{Version: version})
			a.env = a.env[:2]
			a.run("tenant create sysbench_tenant", 0)
			u := newUser(t, nil)
			command := fmt.Sprintf("sysbench oltp_read_only.lua --mysql-host=127.0.0.1 --mysql-port=%d --mysql-db=test --mysql-user=root@sysbench_tenant"+
				" --table_size=200 --tables=12 --threads=4 --report-interval=10 --time=2 ", a.Port())
			u.run(strings.Replace(command, "@sysbench_tenant", " --mysql-password=s3cr-sys", 1)+"prepare", 2, "sys tenant", "USER@TENANT")
			u.run(command+"prepare", 0, loaded)
			a.run("tenant compact sysbench_tenant", 0)
			u.run(command+"run --out r", 0, "SQL statistics:", "ignored errors:                      0")
			r := u.run("report --json r", 0).result()
			if r.Engine.Name != "oceanbase" || r.Engine.Version != version || r.Settings.Statements != "prepared" || r.Total().Completed == 0 ||
				r.Engine.Settings["parameter.syslog_level"] != "ERROR" || r.Durability.Durable == nil {
				t.Errorf("the result is %+v", r)
			}
			if d := r.Monitoring.Database; d == nil || !slices.ContainsFunc(d.Waits, func(wait result.WaitFigures) bool { return wait.Name == "db file data read" }) {
				t.Errorf("it saw %+v", r.Monitoring)
			}
			u.run(command+"cleanup", 0, "Dropped sbtest1,")
		})
	}
}

func TestEachOfSysbenchsWorkloadsOnOceanBase(t *testing.T) {
	server := testbed.NeedOceanBase(t, oceanbase.Options{Version: oceanbase.Version3, Parameters: map[string]string{"_ob_enable_prepared_statement": "True"}})
	database := testbed.Open(t, server.NewDatabase(testbed.Password))
	u := newUser(t, database)
	// The load and the check outlast the default timeouts.
	server.Inject(oceanbase.Fault{Match: "CREATE INDEX", Takes: time.Hour})
	server.Inject(oceanbase.Fault{Match: "NOT LIKE", Takes: time.Hour})
	for _, name := range sysbench.Names() {
		layout := " --partitions 3"
		if name == sysbench.BulkInsert {
			layout += " --replace"
		}
		r := u.run(fmt.Sprint("bench ", name, " --tables 2 --table-size 1000 --threads 2 --transactions 40 --warmup 0s --json", layout), 0).result()
		if r.Total().Completed != 40 || r.Consistency == nil {
			t.Errorf("%s: %+v", name, r)
		}
	}
	conn := testbed.Connect(t, database, engine.Session{})
	if got := testbed.Query(t, conn, "SHOW TABLEGROUPS LIKE 'dbdyno%'"); !strings.Contains(got, "dbdyno_hash_3|sbtest2|") {
		t.Errorf("the groups are %s", got)
	}
	u.run("drop oltp_read_only", 0)
	if got := testbed.Query(t, conn, "SHOW TABLEGROUPS LIKE 'dbdyno%'") + testbed.Query(t, conn, "SHOW TABLES"); got != "" {
		t.Errorf("left are %s", got)
	}
}

func TestOceanBaseUserWithFewRights(t *testing.T) {
	server := testbed.NeedOceanBase(t, oceanbase.Options{})
	server.AddTenant(oceanbase.Tenant{Name: "sales", Passwords: map[string]string{"bench": testbed.Password}})
	u := newUser(t, testbed.Open(t, server.Target("bench", "sales", "test")))
	const bench = "bench oltp_write_only --table-size 500 --threads 2 --transactions 20 --warmup 0s"
	u.run(bench+" --partitions 2", 1, "CREATE TABLEGROUP IF NOT EXISTS dbdyno_hash_2", "Access denied")
	u.run(bench, 0, "the tables are not compacted", "GRANT SELECT ON oceanbase.*", "Verdict: valid")
	u.run(bench+" --partitions 2 --replace", 1, "Access denied", "the old tables are untouched")
	u.run("check oltp_write_only", 0)
	// These take more prepared statements than a session may have by default.
	const many = "bench oltp_read_write --tables 6 --table-size 200 --threads 1 --transactions 5 --warmup 0s"
	u.run(many+" --replace", 0, "statements as text", "SET open_cursors", "Verdict: valid")
}

func TestTPCCOnOceanBase(t *testing.T) {
	server := testbed.NeedOceanBase(t, oceanbase.Options{Cluster: "east", Compaction: 600 * time.Millisecond})
	server.AddTenant(oceanbase.Tenant{Name: "sales", Passwords: map[string]string{"root": testbed.Password}, Databases: []string{"shop"}})
	database := testbed.Open(t, server.Target("root", "sales", "shop"))
	u, conn := newUser(t, database), testbed.Connect(t, database, engine.Session{})

	// A chunk whose COMMIT timed out is stored once, whether that took effect or not.
	faults := []*oceanbase.Injection{
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 4012, Times: 1, Applied: true}),
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 4012, Skip: 1, Times: 1}),
		server.Inject(oceanbase.Fault{Match: "INSERT INTO bmsql_stock", Code: 4030, Skip: 2, Times: 1}),
	}
	u.run("load tpcc --warehouses 1 --partitions 2", 0)
	if got := testbed.Query(t, conn, "SELECT last_scn, status FROM oceanbase.DBA_OB_MAJOR_COMPACTION"); got != "2|IDLE" ||
		!strings.Contains(fmt.Sprint(server.Log()), "gather_table_stats(DATABASE(), 'bmsql_stock'") || faults[0].Hits()+faults[1].Hits()+faults[2].Hits() != 3 {
		t.Errorf("the compaction is at %s, after %v", got, server.Log())
	}

	t.Run("props", func(t *testing.T) {
		u := newUser(t, nil)
		u.write("props", fmt.Sprintf("db=oracle\ndriver=com.oceanbase.jdbc.Driver\nconn=jdbc:oceanbase://127.1:%d/shop?rewriteBatchedStatements=TRUE&socketTimeout=3000000\n"+
			"user=root@sales#east\npassword=%s\nwarehouses=1\nterminals=2\nrunTxnsPerTerminal=30\n", server.Port(), testbed.Password))
		u.run("benchmarksql run props", 0, "Transaction Count = 60\n", "tpcc on oceanbase", "Verdict: valid")
	})

	t.Run("errors", func(t *testing.T) {
		u := newUser(t, database)
		const order, orders = "INSERT INTO bmsql_oorder", "run tpcc --terminals 1 --warmup 0s --transactions 40 --mix 100,0,0,0,0 --json"
		server.Heal()
		for _, code := range []int{1205, 1213, 6002, 6235, 4038, 4138, 4225, 6231} {
			server.Inject(oceanbase.Fault{Match: order, Code: code, Skip: 1, Times: 1})
		}
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 6002, Skip: 20, Times: 1})
		if got := u.run(orders, 0).result().Total(); got.Retried != 9 || got.Completed != 40 || got.Failed+got.Unknown != 0 {
			t.Errorf("with conflicts the counts are %+v", got)
		}

		server.Heal()
		server.Inject(oceanbase.Fault{Match: order, Code: 4013, Skip: 2, Times: 1})
		server.Inject(oceanbase.Fault{Match: order, Code: 8002, Skip: 4, Times: 1})
		server.Inject(oceanbase.Fault{Match: order, Takes: 11 * time.Second, Skip: 6, Times: 1})
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 4012, Skip: 20, Times: 1, Applied: true})
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 4012, Skip: 22, Times: 1})
		server.Inject(oceanbase.Fault{Match: "COMMIT", Code: 4038, Skip: 24, Times: 1})
		r := u.run(orders, 3).result()
		if got, l := r.Total(), r.Ledger; got.Failed != 3 || got.Unknown != 3 || got.Retried != 0 || l.Unknown != 3 || *l.After-l.Before != l.Committed+1 {
			t.Errorf("with failures the counts are %+v, and the ledger is %+v", got, l)
		}
	})

	server.Heal()
	u.run("run tpcc --terminals 4 --warmup 0s --transactions 200 --mix 40,25,5,25,5", 0, "Verdict: valid")
	u.run("check tpcc", 0, "12")
}
