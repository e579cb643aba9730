package sysbench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

func TestAnOptionOf11BringsItsDefaults(t *testing.T) {
	for options, want := range map[string]result.Distribution{
		"--warmup-time=0":                           result.Uniform,
		"--thread-init-timeout=60":                  result.Uniform,
		"--reconnect=0":                             result.Uniform,
		"--luajit-cmd=off":                          result.Uniform,
		"--mysql-ssl=REQUIRED":                      result.Uniform,
		"--mysql-ssl-ca=ca.pem":                     result.Uniform,
		"--create_table_options=":                   result.Uniform,
		"--db-driver=pgsql --pgsql-sslmode=disable": result.Uniform,
		"--mysql-compression-algorithms=zlib":       result.Uniform,
		"--mysql-ssl=on":                            result.Special,
		"--mysql-ssl":                               result.Special,
		"--warmup-time=1 --rand-spec-pct=5":         result.Special,
		"--warmup-time=1 --rand-type=special":       result.Special,
		"--rand-type=pareto --warmup-time=1":        result.Pareto,
	} {
		p := mustParse(t, "oltp_read_write --mysql-host=h run "+options)
		noted := strings.Contains(p.remarks(), "1.1")
		if p.settings.Type != want || noted != (want == result.Uniform) {
			t.Errorf("%s: %s keys, with %q", options, p.settings.Type, p.remarks())
		}
	}
}

// The ways to name an old script: as sysbench 1.0 keeps it, and as 0.5 did.
const (
	in10 = "/x/tests/include/oltp_legacy/"
	in05 = "--test=/x/tests/db/"
)

func TestOldScriptsRunAsTheWorkloadThatTheyMean(t *testing.T) {
	// want has the workload, the action, statements, threads, seconds, events, tables, their size, and whether a
	// transaction keeps to one.
	for _, test := range []struct{ line, want string }{
		{
			in10 + "oltp.lua --oltp-tables-count=4 --oltp-table-size=50 --threads=3 --time=7 run",
			"oltp_read_write run text 3 7 0 4 50 1",
		}, {
			in10 + "oltp.lua --oltp_read_only=on --oltp-test-mode=complex --rand-init=on run",
			"oltp_read_only run text 1 10 0 1 10000 0",
		}, {
			"--test=" + in10 + "oltp.lua --oltp-write-only=on --max-time=60 --db-ps-mode=auto run",
			"oltp_write_only run text 1 60 0 1 10000 0",
		}, {
			in05 + "oltp.lua --oltp-read-only=off --num-threads=8 --max-time=60 --max-requests=0 run",
			"oltp_read_write run text 8 60 0 1 10000 0",
		}, {
			in05 + "oltp.lua --oltp-table-size 9 --oltp-dist-type=special run",
			"oltp_read_write run text 1 0 10000 1 9 0",
		}, {
			in05 + "oltp_simple.lua --max-time=5 --oltp-tables-count=2 run",
			"oltp_point_select run text 1 5 10000 2 10000 0",
		}, {
			in05 + "update_index.lua --oltp-index-updates=0 --max-requests=3 run",
			"oltp_update_index run text 1 0 3 1 10000 0",
		}, {
			in10 + "select_random_ranges.lua --random-ranges-delta=2 run",
			"select_random_ranges run prepared 1 10 0 1 10000 0",
		}, {
			in05 + "parallel_prepare.lua --oltp-tables-count=2 --num-threads=2 --max-requests=2 run",
			"oltp_read_write prepare prepared 2 10 0 2 10000 0",
		}, {
			in10 + "select.lua --oltp-dist-type=uniform --mysql-table-engine=myisam --time=1 prepare",
			"oltp_point_select prepare prepared 1 1 0 1 10000 0",
		},
	} {
		p := mustParse(t, test.line)
		s := p.settings
		got := fmt.Sprintln(p.Workload.Name(), p.command.Action, s.Statements,
			s.Terminals, s.DurationSeconds, s.Transactions, s.Tables, s.TableSize, s.Script["same_table"])
		if got != test.want+"\n" || !strings.Contains(p.remarks(), "runs as `"+p.Workload.Name()) {
			t.Errorf("%s: %s%s", test.line, got, p.remarks())
		}
	}
}

func TestOldScriptsThatDoOtherWorkAreRefused(t *testing.T) {
	expectRefusal(t, "--test=oltp --oltp-table-size=5 --oltp-read-only=on --oltp-dist-type=uniform --max-time=9"+
		" --num-threads=2 --mysql-password=XYZ run",
		"`oltp_read_only --table-size=5 --rand-type=uniform --threads=2 --events=10000 --time=9`")
	expectRefusal(t, "--test=oltp --oltp-test-mode=nontrx --oltp-nontrx-mode=update_key run", "`oltp_update_index")
	expectRefusal(t, "--test=oltp --oltp-table-size=5 prepare", "`oltp_read_write --table-size=5`")
	expectRefusal(t, in05+"select.lua run", "`oltp_point_select")
	expectRefusal(t, in05+"oltp.lua --oltp-dist-type=uniform run", "--rand-type=uniform")
	expectRefusal(t, in05+"oltp.lua --oltp-reconnect-mode=query run",
		"--oltp-reconnect-mode is an option of sysbench 0.4")
	expectRefusal(t, in05+"oltp.lua --mysql-table-engine=MyISAM run", "locks all tables")
	expectRefusal(t, in05+"oltp.lua --oltp-read-only=on --oltp-write-only=on run", "contradict")
	expectRefusal(t, in05+"oltp.lua --oltp-table-count=2 run", "--oltp-tables-count")
	expectRefusal(t, "oltp_read_write --oltp-tables-count=2 run", "write --tables")
	if _, err := parse("app.lua run"); err == nil || strings.Contains(err.Error(), "nearest") {
		t.Errorf("a script of the user's gives %v", err)
	}
}

func TestAnEditedScriptIsRefused(t *testing.T) {
	installed := filepath.Join(filepath.Dir(need.Program(t, "sysbench")), "..", "share", "sysbench")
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
	expectRefusal(t, "./oltp_read_only.lua run", "oltp_common.lua is that of no published version")
	mustParse(t, "oltp_read_only run")
}
