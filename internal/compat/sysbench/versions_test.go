package sysbench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func expectRefusals(t *testing.T, refusals map[string]string) {
	t.Helper()
	for line, want := range refusals {
		if _, err := parse(line); !usage.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "XYZ") {
			t.Errorf("%.200s: no %q in %.500v", line, want, err)
		}
	}
}

func TestAnOptionOf11BringsItsDefaults(t *testing.T) {
	for options, want := range map[string]string{
		"--warmup-time=0": "uniform", "--thread-init-timeout=60": "uniform", "--reconnect=0": "uniform", "--luajit-cmd=off": "uniform",
		"--mysql-ssl=REQUIRED": "uniform", "--mysql-ssl-ca=ca.pem": "uniform", "--create_table_options=": "uniform",
		"--db-driver=pgsql --pgsql-sslmode=disable": "uniform", "--mysql-compression-algorithms=zlib": "uniform",
		"--mysql-ssl=on": "special", "--mysql-ssl": "special", "--warmup-time=1 --rand-spec-pct=5": "special",
		"--warmup-time=1 --rand-type=special": "special", "--rand-type=pareto --warmup-time=1": "pareto",
	} {
		c, s := mustParse(t, "oltp_read_write --mysql-host=h run "+options)
		if noted := strings.Contains(fmt.Sprint(c.Remarks), "1.1"); string(s.Type) != want || noted != (want == "uniform") {
			t.Errorf("%s: %s keys, with %v", options, s.Type, c.Remarks)
		}
	}
}

func TestOldScriptsRunAsTheWorkloadThatTheyMean(t *testing.T) {
	const legacy, old = "/x/tests/include/oltp_legacy/", "--test=/x/tests/db/"
	// The workload, the action, statements, threads, seconds, events, tables, their size, and whether a transaction keeps to one.
	for line, want := range map[string]string{
		legacy + "oltp.lua --oltp-tables-count=4 --oltp-table-size=50 --threads=3 --time=7 run":     "oltp_read_write run text 3 7 0 4 50 1",
		legacy + "oltp.lua --oltp_read_only=on --oltp-test-mode=complex --rand-init=on run":         "oltp_read_only run text 1 10 0 1 10000 0",
		"--test=" + legacy + "oltp.lua --oltp-write-only=on --max-time=60 --db-ps-mode=auto run":    "oltp_write_only run text 1 60 0 1 10000 0",
		old + "oltp.lua --oltp-read-only=off --num-threads=8 --max-time=60 --max-requests=0 run":    "oltp_read_write run text 8 60 0 1 10000 0",
		old + "oltp.lua --oltp-table-size 9 --oltp-dist-type=special run":                           "oltp_read_write run text 1 0 10000 1 9 0",
		old + "oltp_simple.lua --max-time=5 --oltp-tables-count=2 run":                              "oltp_point_select run text 1 5 10000 2 10000 0",
		old + "update_index.lua --oltp-index-updates=0 --max-requests=3 run":                        "oltp_update_index run text 1 0 3 1 10000 0",
		legacy + "select_random_ranges.lua --random-ranges-delta=2 run":                             "select_random_ranges run prepared 1 10 0 1 10000 0",
		old + "parallel_prepare.lua --oltp-tables-count=2 --num-threads=2 --max-requests=2 run":     "oltp_read_write prepare prepared 2 10 0 2 10000 0",
		legacy + "select.lua --oltp-dist-type=uniform --mysql-table-engine=myisam --time=1 prepare": "oltp_point_select prepare prepared 1 1 0 1 10000 0",
	} {
		c, s := mustParse(t, line)
		got := fmt.Sprintln(c.Workload.Name(), c.Action, s.Statements, s.Terminals, s.DurationSeconds, s.Transactions, s.Tables, s.TableSize,
			s.Script["same_table"])
		if got != want+"\n" || !strings.Contains(fmt.Sprint(c.Remarks), "runs as `"+c.Workload.Name()) {
			t.Errorf("%s: %s%v", line, got, c.Remarks)
		}
	}
	expectRefusals(t, map[string]string{
		"--test=oltp --oltp-table-size=5 --oltp-read-only=on --oltp-dist-type=uniform --max-time=9 --num-threads=2 --mysql-password=XYZ run": "`oltp_read_only" +
			" --table-size=5 --rand-type=uniform --threads=2 --events=10000 --time=9`",
		"--test=oltp --oltp-test-mode=nontrx --oltp-nontrx-mode=update_key run": "`oltp_update_index",
		"--test=oltp --oltp-table-size=5 prepare":                               "`oltp_read_write --table-size=5`",
		old + "select.lua run":                                                  "`oltp_point_select",
		old + "oltp.lua --oltp-dist-type=uniform run":                           "--rand-type=uniform",
		old + "oltp.lua --oltp-reconnect-mode=query run":                        "--oltp-reconnect-mode is an option of sysbench 0.4",
		old + "oltp.lua --mysql-table-engine=MyISAM run":                        "locks all tables",
		old + "oltp.lua --oltp-read-only=on --oltp-write-only=on run":           "contradict",
		old + "oltp.lua --oltp-table-count=2 run":                               "--oltp-tables-count",
		"oltp_read_write --oltp-tables-count=2 run":                             "write --tables",
	})
	if _, err := parse("app.lua run"); err == nil || strings.Contains(err.Error(), "nearest") {
		t.Errorf("a script of the user's gives %v", err)
	}
}

func TestAnEditedScriptIsRefused(t *testing.T) {
	installed := filepath.Join(filepath.Dir(testbed.Program(t, "sysbench")), "..", "share", "sysbench")
	t.Chdir(t.TempDir())
	copyScript := func(name, old, replacement string) {
		text, err := os.ReadFile(filepath.Join(installed, name))
		if err != nil || !strings.Contains(string(text), old) {
			t.Fatal(name, err)
		}
		if err := os.WriteFile(name, []byte(strings.ReplaceAll(string(text), old, replacement)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, script := range scripts() {
		mustParse(t, filepath.Join(installed, script+".lua")+" run")
	}
	copyScript("oltp_read_only.lua", "\n", " -- a comment\r\n")
	mustParse(t, "oltp_read_only.lua run")
	copyScript("oltp_common.lua", "SELECT c FROM", "SELECT pad FROM")
	expectRefusals(t, map[string]string{"./oltp_read_only.lua run": "oltp_common.lua is that of no published version"})
	mustParse(t, "oltp_read_only run")
}

func TestOptionsForTLSAreFollowedOrRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("cacert.pem", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]string{
		"--mysql-ssl-cipher=X": "map[ssl-mode:disabled]",
		"--mysql-ssl=on":       "map[ssl-ca:cacert.pem ssl-mode:required]",
		"--mysql-ssl=REQUIRED": "map[ssl-mode:REQUIRED]",
		"--mysql-ssl-ca=a.pem": "map[ssl-ca:a.pem ssl-mode:required]",
	} {
		if c, _ := mustParse(t, "oltp_insert run "+options); fmt.Sprint(c.Target.Params) != want {
			t.Errorf("%s: %v", options, c.Target.Params)
		}
	}
	expectRefusals(t, map[string]string{
		"oltp_insert run --mysql-ssl=off --mysql-ssl-ca=a":        "--mysql-ssl is off",
		"oltp_insert run --mysql-ssl=DISABLED --mysql-ssl-cert=a": "--mysql-ssl is off",
		"oltp_insert run --mysql-ssl --mysql-ssl-cipher=X":        "--mysql-ssl-cipher is not supported",
		"oltp_insert run --db=mysql://h/d --mysql-ssl-ca=a":       "belong in the URL",
		"oltp_insert run --db-driver=pgsql --mysql-ssl-ca=a":      "PGSSLROOTCERT",
	})
}

func TestOptionsForMySQLAlone(t *testing.T) {
	for codes, want := range map[string]string{"1213,1317,1047,1317": "[1047 1317]", "1205": "[]", "1062,ALL": "[all]"} {
		c, _ := mustParse(t, "oltp_insert run --mysql-ignore-errors="+codes)
		var mysql, postgres measure.Options
		if c.FitRun(db.Target{Scheme: db.MariaDB}, &mysql) != nil || c.FitRun(db.Target{Scheme: db.Postgres}, &postgres) != nil ||
			fmt.Sprint(mysql.RetriedErrors) != want || postgres.RetriedErrors != nil {
			t.Errorf("%s: %v and %v", codes, mysql.RetriedErrors, postgres.RetriedErrors)
		}
	}
	expectRefusals(t, map[string]string{"oltp_insert run --mysql-ignore-errors=1213;1317": "neither all nor the number"})
	c, _ := mustParse(t, "tpcc --splittable=yes run")
	if err := c.FitRun(c.Target, &c.Run); err == nil || !strings.Contains(err.Error(), "--splittable") {
		t.Errorf("--splittable gives %v", err)
	}
}

func TestTooManyAddresses(t *testing.T) {
	hosts, ports := strings.Repeat("h,", 5000), strings.Repeat("1,", 20_000)
	expectRefusals(t, map[string]string{
		"oltp_insert run --mysql-host=" + hosts + " --mysql-port=" + ports:                   "100000000 addresses, and the limit is 1000",
		"oltp_insert run --db-driver=pgsql --pgsql-host=" + hosts + " --pgsql-port=" + ports: "the limit is 1000",
		"oltp_insert run --mysql-socket=" + hosts:                                            "the limit is 1000",
		"oltp_insert run --db=jdbc:mysql://" + hosts + "h/d":                                 "the limit is 1000",
	})
}

func TestAStallAtTheEndIsInTheSummarysLatencies(t *testing.T) {
	var out strings.Builder
	view, r := NewView(&out, Report{Percentile: 95, Verbosity: 3, Histogram: true}), &result.Result{}
	r.Settings.Terminals = 1
	view.Started(r)
	stalled := &result.Tally{}
	stalled.Overdue.Record(8 * time.Second)
	view.Interval(&result.Interval{Phase: result.Stragglers, Transactions: map[string]*result.Tally{"": stalled}})
	if err := view.Finish(r); err != nil {
		t.Fatal(err)
	}
	words := strings.Join(strings.Fields(out.String()), " ")
	if !strings.Contains(words, "max: 8000.00") || !strings.Contains(words, "transactions: 0 ") || !strings.Contains(words, "* 1 ") {
		t.Error(&out)
	}
}
