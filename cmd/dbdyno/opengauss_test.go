package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

// These tests reach PostgreSQL through the stand-in for openGauss.

// mogDBProps has comments after its values. It is a format for the host and the database.
const mogDBProps = `db=postgres
driver=org.postgresql.Driver
conn=jdbc:postgresql://%s/%s?prepareThreshold=1&batchMode=on&fetchsize=10&loggerLevel=off #where the server is
user=tpcc #who
password=s3cr@123 #and how
warehouses=1  #the size
terminals=3 #how many at once
runMins=0  #how long
runTxnsPerTerminal=100
loadWorkers=100
limitTxnsPerMin=0
terminalWarehouseFixed=false
newOrderWeight=45
paymentWeight=43
orderStatusWeight=4
deliveryWeight=4
stockLevelWeight=4
`

func TestPropsFileForMogDB(t *testing.T) {
	// The props ask for 100 connections of the shared server, so this test is not parallel.
	standIn, target := testbed.SharedServer(t, testbed.Postgres15()).BehindOpenGauss(t, opengauss.Options{
		Product:  "MogDB",
		Version:  "2.1.1",
		Settings: map[string]string{"enable_double_write": "off", "track_activities": "off"},
	})
	admin := testbed.Connected(t, testbed.Open(t, target))
	admin.Query(`CREATE USER tpcc WITH PASSWORD "s3cr@123"`, "ALTER USER tpcc SYSADMIN")
	u := newUser(t)
	u.write("props.mogdb", fmt.Sprintf(mogDBProps, standIn.Host(), target.Database))

	u.succeeds("benchmarksql build props.mogdb", "Loaded 1 warehouse")
	expectEqual(t, "the stock in the user's own schema", admin.Query("SELECT count(*) FROM tpcc.bmsql_stock"), "100000")
	u.succeeds("benchmarksql run props.mogdb", "opengauss 2.1.1 (MogDB)", "Transaction Count = 300\n",
		"Verdict: valid", "fsync = off", "enable_double_write = off")

	r := u.succeeds("run --props props.mogdb --json", "track_activities = on").result()
	expectEqual(t, "the engine", r.Engine.Name, "opengauss")
	expectEqual(t, "the mode", r.Settings.Mode, "pipelined")
	expectEqual(t, "TLS", r.Settings.TLS, false)
	expectEqual(t, "completed", r.Total().Completed, 300)
	expectDurable(t, r, false)

	u.isRefused("run --props props.mogdb --isolation serializable", "repeatable-read")
	u.succeeds("check --props props.mogdb", "All 12")
	u.succeeds("benchmarksql destroy props.mogdb")
	expectEqual(t, "what is left", admin.Query("SELECT relname FROM pg_class WHERE relname LIKE 'bmsql%'"), "")
	for _, login := range standIn.Logins() {
		if login.Answered && !login.Accepted {
			t.Errorf("a login failed: %+v", login)
		}
	}
}

func TestSysbenchOnOpenGauss(t *testing.T) {
	slowAndParallel(t)
	bed := testbed.SharedServer(t, testbed.Postgres15())
	options := opengauss.Options{HBA: opengauss.SM3, Stored: opengauss.SM3, TLS: bed.Server.TLS(t)}
	_, target := bed.BehindOpenGauss(t, options)
	u := newUser(t)
	line := "sysbench oltp_read_write --table-size=1000" + sysbenchDriverOptions(target)
	u.succeeds(line + " prepare")
	u.succeeds(line+" --threads=1 --events=50 run", "opengauss 5.0.0:", "Verdict: valid")

	database := testbed.Connected(t, testbed.Open(t, target))
	u = u.on(database.Target)
	for range 2 { // the second load finds the tablespace
		u.succeeds("load oltp_read_write --replace --table-size 1000" +
			" --partitions 3 --fill-factor 80 --tablespace example2")
	}
	inTablespace := database.Query(`SELECT count(*), min(reloptions::text)
		FROM pg_class c JOIN pg_tablespace s ON s.oid = c.reltablespace
		WHERE spcname = 'example2' AND relkind IN ('r', 'i')`)
	expectEqual(t, "three partitions with two indexes each", inTablespace, "9|{fillfactor=80}")

	for _, name := range []string{
		"oltp_read_only", "oltp_insert", "select_random_points", "select_random_ranges", "oltp_delete",
	} {
		r := u.succeeds("run " + name + " --warmup 0s --transactions 20 --terminals 2 --json").result()
		expectEqual(t, "TLS in "+name, r.Settings.TLS, true)
		expectEqual(t, "completed in "+name, r.Total().Completed, 20)
	}
	u.succeeds("drop oltp_read_write")
	database.Query("DROP TABLESPACE example2") // this succeeds only if it is still there, and empty
}

func TestOpenGaussThatFailsTheTrials(t *testing.T) {
	slowAndParallel(t)
	faults := opengauss.Options{RefuseBinaryCopy: true, GoOnAfterError: true}
	_, target := testbed.SharedServer(t, testbed.Postgres15()).BehindOpenGauss(t, faults)
	u := newUser(t).on(target)

	u.succeeds("load oltp_read_write --table-size 1000", "INSERT")
	r := u.succeeds("run oltp_read_write --terminals 1 --warmup 0s --transactions 20 --json", "one by one").result()
	expectEqual(t, "the mode", r.Settings.Mode, "serial")
	u.succeeds("check oltp_read_write")
}

func TestOpenGaussIsWatched(t *testing.T) {
	slowAndParallel(t)
	// Terminals on two rows deadlock. With the stock second for each deadlock, none might finish within the window.
	bed := testbed.OwnServer(t, testbed.Postgres15(),
		"shared_preload_libraries=pg_stat_statements", "fsync=off", "deadlock_timeout=20ms")
	_, target := bed.BehindOpenGauss(t, opengauss.Options{})

	const bench = "bench oltp_write_only --table-size 2 --terminals 8 --mode serial --warmup 0s --duration 2s --json"
	m := newUser(t).on(target).succeeds(bench).result().Monitoring
	if seen := m.Database; seen == nil || seen.Time[result.ForLock] == 0 || seen.Counters[result.LogBytes] == 0 {
		t.Errorf("the monitor saw %+v", seen)
	}
	isUpdate := func(statement result.Statement) bool { return strings.HasPrefix(statement.Text, "UPDATE sbtest1") }
	if !slices.ContainsFunc(m.Statements, isUpdate) {
		t.Errorf("the statements are %+v", m.Statements)
	}
}

const openGaussHostPlan = `{
	"format": 1,
	"placement": {"database": [0, 1, 2, 3, 4, 5, 6, 7]},
	"changes": [],
	"derived": {
		"opengauss": {"thread_pool_attr": "21,3,(cpubind:1-7)", "wal_writer_cpu": 0, "numa_distribute_nodes": 3}
	}
}`

func TestOpenGaussWithoutAServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const load = "load tpcc --dry-run --engine mogdb --engine-version 2.1.1 --partitions 2 --fill-factor 80" +
		" --tablespace customer=example2,stock=example3"
	u.succeeds(load,
		`CREATE TABLESPACE "example2" RELATIVE LOCATION 'example2';`,
		`CREATE TABLESPACE "example3" RELATIVE LOCATION 'example3';`,
		`) WITH (fillfactor = 80) TABLESPACE "example3" PARTITION BY HASH (s_w_id) (PARTITION p0, PARTITION p1);`,
		`(c_w_id, c_d_id, c_last, c_first) LOCAL TABLESPACE "example2";`)

	const suggest = "config suggest --engine opengauss --engine-version 5.0 --memory 512GB "
	p := u.succeeds(suggest+"--cpus 128", "thread_pool_attr = '384,4,(nobind)'")
	u.write("suggested.conf", p.stdout.String())
	u.succeeds("config lint suggested.conf --memory 512GB --cpus 128", "of openGauss", "0 errors, 0 warnings")

	u.write("plan.json", openGaussHostPlan)
	u.succeeds(suggest+"--plan plan.json",
		"'21,3,(cpubind:1-7)'", "walwriter_cpu_bind = 0", "numa_distribute_mode = all", "xloginsert_locks = 9")
	u.isRefused(suggest+"--plan plan.json --cpus 4", "leave out --cpus")
}
