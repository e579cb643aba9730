package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// twoHostProps names one server twice. It is a format for the protocol, the port, the database, the user and the
// password.
const twoHostProps = `db=x
conn=jdbc:%s://127.1:%d,127.0.0.1:%[2]d/%s?batchMode=on
user=%s
password=%s
#password=%[5]s
warehouses=50
terminals=4
runTxnsPerTerminal=100
resultDirectory=out_%%tY
osCollectorScript=./collect
`

var measuredTpmC = regexp.MustCompile(
	`(?m)^\d\d:\d\d:\d\d,\d{3} \[\w+\] INFO   jTPCC : Term-00, Measured tpmC \(NewOrders\) = (\d+)\.\d\d?$`)

func TestBenchmarkSQLsScripts(t *testing.T) {
	slowAndParallel(t)
	for _, test := range []struct {
		product                              testbed.Product
		protocol, isolation, terminalsByHost string
	}{
		{testbed.Postgres15(), "postgresql", "read-committed", "4 0"},
		{testbed.MariaDB(), "mysql:loadbalance", "repeatable-read", "2 2"},
	} {
		t.Run(test.product.Name, func(t *testing.T) {
			bed := testbed.SharedServer(t, test.product)
			database := bed.NewConnectedDatabase(t)
			u := newUser(t)
			u.write("collect", "#!/bin/sh\ntouch collected\n")
			u.write("props", fmt.Sprintf(twoHostProps,
				test.protocol, bed.Server.Port, database.Target.Database, testbed.User, testbed.Password))

			u.succeeds("benchmarksql build props warehouses 1", "Loaded 1 warehouse", "batchMode")
			u.isRefused("benchmarksql run props", "holds 1 warehouse but 50")
			p := u.succeeds("benchmarksql run props warehouses=1",
				"Transaction Count = 400\n", "serial, "+test.isolation, "foreign keys", "Verdict: valid")
			u.isRefused("benchmarksql run props warehouses 1", "exists")
			u.expectNoFiles("collected")

			out := filepath.Base(u.glob("out_2*")[0])
			r := u.succeeds("report --json " + out).result()
			tpmC := measuredTpmC.FindStringSubmatch(p.stdout.String())
			if tpmC == nil || tpmC[1] != fmt.Sprint(int(*r.Throughput.NOPM)) {
				t.Errorf("for %g NOPM it printed\n%s", *r.Throughput.NOPM, &p.stdout)
			}
			terminalsByHost := fmt.Sprint(r.Hosts[0].Terminals, r.Hosts[1].Terminals)
			expectEqual(t, "the terminals by host", terminalsByHost, test.terminalsByHost)
			expectBenchmarkSQLsFiles(u, out, r)

			r = u.succeeds("run --props props --warehouses 1 --terminals 2 --json").result()
			expectEqual(t, "completed with --props", r.Total().Completed, 200)
			expectEqual(t, "the mode with --props", r.Settings.Mode, "pipelined")
			u.succeeds("check --props props --warehouses 1", "All 12")
			u.succeeds("benchmarksql destroy props")
			expectNoTables(t, database)
		})
	}
}

// expectBenchmarkSQLsFiles checks the result directory of a run of 400 transactions.
func expectBenchmarkSQLsFiles(u user, directory string, r *result.Result) {
	t := u.t
	t.Helper()
	rows := u.read(directory, "data", "result.csv")
	if !strings.HasPrefix(rows, "run,elapsed,latency,dblatency,ttype,rbk,dskipped,error\n1,") {
		t.Errorf("result.csv is\n%s", rows)
	}
	count := func(text string) int64 { return int64(strings.Count(rows, text)) }
	orders := r.Transactions["new_order"]
	deliveries := r.Transactions["delivery"].Completed
	expectEqual(t, "the lines of result.csv", count("\n"), 401+deliveries)
	expectEqual(t, "its background deliveries", count(",DELIVERY_BG,0,0,0"), deliveries)
	expectEqual(t, "its committed orders", count(",NEW_ORDER,0,"), orders.Completed-orders.RolledBack)

	properties := u.read(directory, "run.properties")
	expectContains(t, "run.properties", properties, "\nwarehouses=1\n")
	expectLacks(t, "run.properties", properties, secret)
	if info := u.read(directory, "data", "runInfo.csv"); !strings.HasSuffix(info, ",0,1,1,4,0,1.0,1.0\n") {
		t.Errorf("runInfo.csv is\n%s", info)
	}
}

func TestFileLocationWritesWhatAServerCanLoad(t *testing.T) {
	slowAndParallel(t)
	database := testbed.SharedServer(t, testbed.Postgres15()).NewConnectedDatabase(t)
	u := newUser(t)
	u.write("props", "warehouses=1\nfileLocation=./w_\ncsvNullValue=none\n")
	u.succeeds("benchmarksql build props", "w_bmsql_")
	u.isRefused("benchmarksql build props", "--replace")
	u.fails("benchmarksql build props fileLocation missing/", "no such file")

	script := u.succeeds("load tpcc --dry-run --engine postgres").stdout.String()
	beforeRows, afterRows, _ := strings.Cut(script, "-- Load")
	database.Query(strings.Split(beforeRows, ";")...)
	for _, path := range u.glob("w_*") {
		table := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "w_"), ".csv")
		database.Query(fmt.Sprintf("COPY %s FROM '%s' CSV NULL 'none'", table, path))
	}
	database.Query(strings.Split("--"+afterRows, ";")...)

	u.on(database.Target).succeeds("bench --transactions 200 --warmup 0s --check full",
		"1 warehouse", "conditions 1 to 12 hold")
}

func TestAPropsFileChoosesStatementsAsItsDriverDoes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, test := range []struct{ conn, withVerb, withPropsFlag string }{
		{"jdbc:postgresql://h/d", "prepared", "prepared"},
		{"jdbc:postgresql://h/d?prepareThreshold=0", "text", "text"},
		{"jdbc:mysql://h/d", "text", "prepared"},
		{"jdbc:mysql://h/d?useServerPrepStmts=true", "prepared", "prepared"},
	} {
		u.write("props", "warehouses=1\nterminals=1\nrunMins=1\nconn="+test.conn)
		u.succeeds("benchmarksql run props --dry-run --json", `"statements": "`+test.withVerb)
		u.succeeds("run --props props --dry-run --json", `"statements": "`+test.withPropsFlag)
	}
}
