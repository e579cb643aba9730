package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func (u user) write(name, text string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.directory, name), []byte(text), 0o700); err != nil {
		u.t.Fatal(err)
	}
}

func TestBenchmarkSQLsScripts(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			bed := testbed.Need(t, product)
			database := bed.NewDatabase(t)
			u, conn := newUser(t, nil), testbed.Connect(t, database, engine.Session{})
			protocol, isolation := "mysql:loadbalance", "repeatable-read"
			if bed.Scheme == db.Postgres {
				protocol, isolation = "postgresql", "read-committed"
			}
			u.write("collect", "#!/bin/sh\ntouch collected\n")
			u.write("props", fmt.Sprintf("db=x\nconn=jdbc:%s://127.1:%d,127.0.0.1:%[2]d/%s?batchMode=on\nuser=%s\npassword=%s\n#password=%[5]s\nwarehouses=50\n"+
				"terminals=4\nrunTxnsPerTerminal=100\nresultDirectory=out_%%tY\nosCollectorScript=./collect\n",
				protocol, bed.Server.Port, database.Target.Database, testbed.User, testbed.Password))
			u.run("benchmarksql build props warehouses 1", 0, "Loaded 1 warehouse", "batchMode")
			u.run("benchmarksql run props", 2, "holds 1 warehouse but 50")
			p := u.run("benchmarksql run props warehouses=1", 0, "Transaction Count = 400\n", "serial, "+isolation, "foreign keys", "Verdict: valid")
			u.run("benchmarksql run props warehouses 1", 2, "exists")

			directories, _ := filepath.Glob(filepath.Join(u.directory, "out_2*"))
			out := filepath.Base(directories[0])
			r, rows := u.run("report --json "+out, 0).result(), u.file(out, "data", "result.csv")
			tpmC := regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d,\d{3} \[\w+\] INFO   jTPCC : Term-00, Measured tpmC \(NewOrders\) = (\d+)\.\d\d?$`).FindStringSubmatch(p.stdout.String())
			if tpmC == nil || tpmC[1] != fmt.Sprint(int(*r.Throughput.NOPM)) {
				t.Errorf("for %g NOPM it printed\n%s", *r.Throughput.NOPM, &p.stdout)
			}
			if got, want := fmt.Sprint(r.Hosts[0].Terminals, r.Hosts[1].Terminals), map[bool]string{true: "4 0", false: "2 2"}[bed.Scheme == db.Postgres]; got != want {
				t.Errorf("the hosts had %s terminals, not %s", got, want)
			}
			orders, deliveries := r.Transactions["new_order"], int(r.Transactions["delivery"].Completed)
			if !strings.HasPrefix(rows, "run,elapsed,latency,dblatency,ttype,rbk,dskipped,error\n1,") || strings.Count(rows, "\n") != 401+deliveries ||
				strings.Count(rows, ",DELIVERY_BG,0,0,0") != deliveries || int64(strings.Count(rows, ",NEW_ORDER,0,")) != orders.Completed-orders.RolledBack {
				t.Errorf("result.csv is\n%s", rows)
			}
			copied, info := u.file(out, "run.properties"), u.file(out, "data", "runInfo.csv")
			_, ran := os.Stat(filepath.Join(u.directory, "collected"))
			if strings.Contains(copied, "s3cr") || !strings.Contains(copied, "\nwarehouses=1\n") || !strings.HasSuffix(info, ",0,1,1,4,0,1.0,1.0\n") || ran == nil {
				t.Errorf("it ran the collector, or wrote\n%s%s", copied, info)
			}

			r = u.run("run --props props --warehouses 1 --terminals 2 --json", 0).result()
			if r.Total().Completed != 200 || r.Settings.Mode != "pipelined" {
				t.Errorf("with --props: %+v", r.Settings)
			}
			u.run("check --props props --warehouses 1", 0, "All 12")
			u.run("benchmarksql destroy props", 0)
			if left, _ := database.Tables(t.Context(), conn); len(left) > 0 {
				t.Errorf("destroy left %v", left)
			}
		})
	}
}

func TestFileLocationWritesWhatAServerCanLoad(t *testing.T) {
	database := testbed.Need(t, testbed.Postgres15()).NewDatabase(t)
	u, conn := newUser(t, nil), testbed.Connect(t, database, engine.Session{})
	var err error
	if u.directory, err = os.MkdirTemp("", "dbdyno-csv-"); err != nil || testbed.HandOver(u.directory) != nil { //nolint:usetesting // the server must reach it
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(u.directory) }()
	u.write("props", "warehouses=1\nfileLocation=./w_\ncsvNullValue=none\n")
	u.run("benchmarksql build props", 0, "w_bmsql_")
	u.run("benchmarksql build props", 2, "--replace")
	u.run("benchmarksql build props fileLocation missing/", 1, "no such file")

	before, after, _ := strings.Cut(u.run("load tpcc --dry-run --engine postgres", 0).stdout.String(), "-- Load")
	testbed.Query(t, conn, strings.Split(before, ";")...)
	files, _ := filepath.Glob(filepath.Join(u.directory, "w_*"))
	for _, file := range files {
		testbed.Query(t, conn, fmt.Sprintf("COPY %s FROM '%s' CSV NULL 'none'", strings.TrimSuffix(filepath.Base(file)[2:], ".csv"), file))
	}
	testbed.Query(t, conn, strings.Split("--"+after, ";")...)
	newUser(t, database).run("bench --transactions 200 --warmup 0s --check full", 0, "1 warehouse", "conditions 1 to 12 hold")
}
