package sysbench

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// These tests only parse, and connect to nothing.

func parse(line string) (*Command, error) {
	return Parse(strings.Split(line, " "), pflag.NewFlagSet("own", pflag.ContinueOnError), &db.Bridge{}, os.Getenv)
}

func mustParse(t *testing.T, line string) (*Command, result.Settings) {
	t.Helper()
	c, err := parse(line)
	if err == nil {
		err = c.Fit(&c.Target, &c.Load.Spec.Layout)
	}
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	settings := c.Run.Settings(c.Target)
	c.Workload.Describe(&settings, workload.Size{})
	return c, settings
}

func TestDefaultsAreSysbenchs(t *testing.T) {
	c, s := mustParse(t, "oltp_read_write --mysql-host=h run")
	got := fmt.Sprintln(s.Database, s.Mode, s.Isolation, s.Statements, s.Terminals, s.WarmupSeconds, s.DurationSeconds, s.Transactions, s.Tables, s.TableSize,
		*s.Keys, c.Report.Percentile, c.Report.Interval, s.Script)
	want := "mysql://sbtest@h:3306/sbtest?ssl-mode=disabled serial server-default prepared 1 0 10 0 1 10000 {special 12 1 75 0.2 0.8} 95 0 " +
		"map[delete_inserts:1 distinct_ranges:1 index_updates:1 non_index_updates:1 order_ranges:1 point_selects:10 range_selects:1 range_size:100" +
		" simple_ranges:1 skip_trx:0 sum_ranges:1]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestSpellingsOfOneCommand(t *testing.T) {
	for _, line := range []string{
		"oltp_read_only --threads=8 --time=60 --events=9 --rate=5 --table-size=77 --skip-trx run",
		"--table_size=77 --skip_trx=on /usr/share/sysbench/oltp_read_only.lua run --threads=2 --threads=8 --time=60 --events=9 --rate=5",
		"--test=oltp_read_only.lua --num-threads=8 --threads=3 --max-time=60 --max_requests=9 --tx-rate=5 --TABLE-SIZE=77 --skip-trx=1 run",
		"--threads 8 --num-threads=1 --time 60 --max-time=0 --events=9 --rate=5 --table-size 77 --skip-trx oltp_read_only --mysql-password run",
		"oltp_read_only\u00a0--threads=8\u00a0--time=60 --events=9 --rate=5 --table-size=7.7e1\u00a0--skip-trx\u3000run",
	} {
		c, s := mustParse(t, line)
		got := fmt.Sprintln(c.Action, c.Workload.Name(), s.Terminals, s.DurationSeconds, s.Transactions, s.Rate, s.TableSize, s.Script["skip_trx"], len(c.Target.Password))
		if got != "run oltp_read_only 8 60 9 5 77 1 0\n" {
			t.Errorf("%s: %s", line, got)
		}
	}
	if c, _ := mustParse(t, "oltp_insert --time=0 run"); c.Run.Duration != measure.LongestRun {
		t.Errorf("a run without limits lasts %v", c.Run.Duration)
	}
}

func TestHosts(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	t.Setenv("MYSQL_UNIX_PORT", socket)
	for options, want := range map[string][]db.Host{
		"--mysql-host=a,b --mysql-port=1,2":   {{Name: "a", Port: 1}, {Name: "a", Port: 2}, {Name: "b", Port: 1}, {Name: "b", Port: 2}},
		"--mysql-host=a --mysql-socket=/s,/t": {{Name: "/s"}, {Name: "/t"}},
		"":                                    {{Name: socket}},
		"--db-driver=pgsql --pgsql-host=a,b --pgsql-port=1,2": {{Name: "a", Port: 1}, {Name: "b", Port: 2}},
		"--mysql-port=3307":                       {{Name: "localhost", Port: 3307}},
		"--db-driver=pgsql --mysql-host=a":        {{Name: "localhost", Port: 5432}},
		"--db=jdbc:postgresql://a:1/d":            {{Name: "a", Port: 1}},
		"--db-driver=pgsql --pgsql-host=/run/pgs": {{Name: "/run/pgs", Port: 5432}},
	} {
		if c, _ := mustParse(t, "oltp_delete run "+options); fmt.Sprint(c.Target.Hosts) != fmt.Sprint(want) || c.Target.InOrder != strings.Contains(options, "pgsql-host=a,b") {
			t.Errorf("%s: %v", options, c.Target.Hosts)
		}
	}
}

func TestTPCC(t *testing.T) {
	c, s := mustParse(t, "./tpcc.lua --tables=10 --scale=100 --db-driver=pgsql --pgsql_schema=s --rand-type=uniform run")
	if got := fmt.Sprintf("%v %v %s %s %.3g %s", c.Load.Spec.Size, c.Load.Spec.Layout.ForeignKeys, s.Isolation, s.Statements, s.Mix, c.Target.Params); got !=
		"10 sets of 100 warehouses true repeatable-read text [43.5 43.5 4.35 4.35 4.35] map[search_path:s]" {
		t.Error(got)
	}
	c, s = mustParse(t, "tpcc --use_fk=0 --trx_level=RC --force_pk=1 --report_csv=yes --mysql_storage_engine=rocksdb --mysql_table_options=X check")
	if c.Load.Spec.Layout.Flags() != `--table-options "ENGINE = rocksdb X"` || s.Isolation != "read-committed" || !c.Report.CSV || c.Action != Check {
		t.Errorf("%+v", c)
	}
}

// A schema that got lost would send cleanup to the tables of another.
func TestOptionsOfTablesReachEachEngineOfTheirFamily(t *testing.T) {
	c, _ := mustParse(t, "tpcc --pgsql_schema=s --mysql_storage_engine=e --mysql_table_options=M --create_table_options=C cleanup")
	for scheme, want := range map[db.Scheme]string{db.Postgres: "s|C", db.OpenGauss: "s|C", db.MariaDB: "|ENGINE = e M C", db.OceanBase: "|ENGINE = e M C", db.YashanDB: "|C"} {
		target, layout := db.Target{Scheme: scheme}, c.Load.Spec.Layout
		if err := c.Fit(&target, &layout); err != nil || target.Params["search_path"]+"|"+layout.TableOptions != want {
			t.Errorf("%s gets %v and %q, %v", scheme, target.Params, layout.TableOptions, err)
		}
	}
	if err := c.Fit(&db.Target{Scheme: db.Postgres, JDBC: "jdbc:postgresql:d"}, &c.Load.Spec.Layout); err == nil || !strings.Contains(err.Error(), "currentSchema") {
		t.Errorf("through a driver: %v", err)
	}
}

func TestMistakes(t *testing.T) {
	for line, wants := range map[string][]string{
		"tpcc.lua –tables=10 —scale=100 –mysql-password=XYZ run":                                             {`"–tables" begins with an en dash`, "em dash"},
		"oltp_read_only --treads=1 --threads=0 --rand-type=zipf run":                                         {"the nearest is --threads", "from 1 to", "zipfian"},
		"--mysql-password= XYZ oltp_insert --mysql-password:XYZ --pgsql-passwordXYZ –mysql-password:XYZ run": {"followed by a blank", "mysql-password must be", "pgsql-password must be"},
		"oltp_insert --mysql-ssl=sure --table-size=1K run":                                                   {"--mysql-ssl: use", "whole number"},
		"oltp_insert --db-driver=pgsql --pgsql-port=1,2 run":                                                 {"one for each"},
		"my_test.lua run":              {"custom Lua script"},
		"cpu run":                      {"no database test"},
		"oltp_read_only":               {"give a command"},
		"run":                          {"name a script"},
		"oltp_read_only run XYZ -pXYZ": {"third word", "one hyphen"},
		"oltp_read_only --scale=1 --mysql-port=x run":              {"--scale", `port "x"`},
		"oltp_read_only --pgsql-host=h run":                        {"--db-driver=pgsql"},
		"oltp_read_only --mysql-compression --config-file=no run":  {"--mysql-compression", "no such file"},
		"oltp_read_only --point-selects=0 --range-selects=off run": {"without any statement"},
		"bulk_insert --rate=5 --mysql-storage-engine=a;b run":      {"cannot keep a rate", "name of an engine"},
		"tpcc --enable_purge=yes --trx_level=RU run":               {"--enable-purge", "rc, rr or ser"},
	} {
		_, err := parse(line)
		for _, want := range wants {
			if !usage.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToUpper(err.Error()), "XYZ") {
				t.Errorf("%s: no %q in %v", line, want, err)
			}
		}
	}
}

func TestConfigFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(text string) {
		if err := os.WriteFile("c", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeff# for all\r\nMySQL_Host = a, b\u00a0\r\nmysql-password='x, #y' # so\r\nthreads=4 ; a\r\ntime=5 // b\r\ntables=2\r\nscale=9\r\nthreds=1\r\n#rate=1\r\n")
	c, s := mustParse(t, "--threads=2 --tables=3 --config-file=c --time=6 oltp_read_only run")
	if len(c.Target.Hosts) != 2 || c.Target.Password != "x, #y" || s.Terminals != 4 || c.Run.Duration != 6*time.Second || s.Tables != 3 || s.Rate != 0 ||
		fmt.Sprint(c.Remarks) != `[c:8: "threds" is not an option, and is unused; the nearest is threads]` {
		t.Errorf("%+v", c)
	}
	write("threads=x\n–time=1\nmysql-password=XYZ XYZ\nmysql-db='d\nmysql-port=0\nmysql-password XYZ==\n")
	_, err := parse("--config-file=c oltp_read_only run")
	for _, want := range []string{`c:1: --threads="x"`, "c:2: the name begins with a pasted dash", "c:3: mysql-password has several", "c:4: mysql-db: a quote",
		"c:5: the port", "c:6: mysql-password must be followed"} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(strings.ToUpper(err.Error()), "XYZ") {
			t.Errorf("no %q in %v", want, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte("a='b',c #d\n--e=\"\n–\n=\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		lines, _ := textfile.Split(content)
		var remarks compat.Remarks
		if settings := parseConfig("c", lines, &remarks); len(settings)+len(remarks) > len(lines) {
			t.Errorf("%d lines give %v and %v", len(lines), settings, remarks)
		}
	})
}
