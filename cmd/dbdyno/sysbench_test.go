package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

func TestBenchRunsEachOfSysbenchsWorkloads(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		u := newUser(t, bed.NewDatabase(t))
		for _, name := range sysbench.Names() {
			replace := ""
			if name == sysbench.BulkInsert {
				u.run("bench bulk_insert", 2, "--replace")
				replace = " --replace"
			}
			r := u.run(fmt.Sprint("bench ", name, " --tables 3 --table_size 2000 --threads 3 --transactions 300 --warmup 0s --rand-type zipfian --json", replace), 0).result()
			if r.Total().Completed != 300 || r.Consistency == nil || (name != sysbench.BulkInsert && r.Settings.Type != "zipfian") {
				t.Errorf("%s: %+v", name, r)
			}
		}
		u.run("check bulk_insert", 0, "k = id")
		u.run("drop oltp_read_only", 0, "Dropped sbtest1, sbtest2, sbtest3.")
	})
}

func driverOptions(bed testbed.Bed, database *engine.Database) string {
	driver := "mysql"
	if bed.Scheme == db.Postgres {
		driver = "pgsql"
	}
	return fmt.Sprintf(" --db-driver=%s --%[1]s-host=127.0.0.1 --%[1]s-port=%d --%[1]s-user=%[3]s --%[1]s-password=%[4]s --%[1]s-db=%[5]s",
		driver, bed.Server.Port, testbed.User, testbed.Password, database.Target.Database)
}

var (
	figures = regexp.MustCompile(` *[\d.]+ *`)
	bars    = regexp.MustCompile(`(?m)(^#\|[* ]*#\n)+`)
)

// shape is output with its figures and the version taken out.
func shape(output string) string {
	_, output, _ = strings.Cut(output, "\n")
	return bars.ReplaceAllString(figures.ReplaceAllString(output, "#"), "bars\n")
}

func counts(output string) (all []string) {
	for _, match := range regexp.MustCompile(`(read|write|other|total|transactions|of events): +(\d+)`).FindAllStringSubmatch(output, -1) {
		all = append(all, match[2])
	}
	return all
}

func TestBesideSysbench(t *testing.T) {
	program := testbed.Program(t, "sysbench")
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			bed := testbed.Need(t, product)
			database := bed.NewDatabase(t)
			u, conn, options := newUser(t, nil), testbed.Connect(t, database, engine.Session{}), driverOptions(bed, database)+" --tables=2 --table-size=3000"
			// sysbench seeds itself with the clock's second, and a write that repeats a row's value counts as "other".
			seed := 100
			theirs := func(line string) string {
				if seed++; !strings.Contains(line, "--rand-seed") {
					line += " --rand-seed=" + strconv.Itoa(seed)
				}
				output, err := exec.CommandContext(t.Context(), program, strings.Fields(line+options)...).CombinedOutput()
				if err != nil {
					t.Fatalf("sysbench %s: %v\n%s", line, err, output)
				}
				return string(output)
			}
			ours := func(line string) string { return u.run("sysbench "+line+options, 0).stdout.String() }
			var schemas []string
			for _, prepare := range []func(string) string{theirs, ours} {
				prepare("oltp_read_write prepare")
				schemas = append(schemas, schemaOf(t, bed, conn))
				ours("oltp_read_write prewarm")
				for _, script := range []string{"oltp_read_write", "oltp_read_only --skip-trx", "oltp_write_only --db-ps-mode=disable", "oltp_point_select",
					"oltp_update_index", "oltp_update_non_index", "oltp_insert", "select_random_points", "select_random_ranges"} {
					line := script + " --events=40 run"
					if want, got := counts(theirs(line)), counts(ours(line)); len(want) != 6 || !slices.Equal(got, want) {
						t.Errorf("%s counts %v, and sysbench %v", script, got, want)
					}
				}
				ours("oltp_read_write check")
				theirs("oltp_read_write cleanup")
				if left, _ := database.Tables(t.Context(), conn); len(left) > 0 {
					t.Errorf("sysbench's cleanup left %v", left)
				}
			}
			if schemas[0] != schemas[1] {
				t.Errorf("sysbench makes\n%s\nand dbdyno\n%s", schemas[0], schemas[1])
			}
			theirs("oltp_read_only prepare")
			const line = "oltp_read_only --time=3 --threads=2 --rate=100 --report-interval=2 --report-checkpoints=1 --histogram --percentile=99 --rand-seed=3 run"
			if want, got := shape(theirs(line)), shape(ours(line)); got != want {
				t.Errorf("sysbench prints\n%s\nand dbdyno\n%s", want, got)
			}
			u.run("sysbench oltp_read_only run"+options+" --table-size=30000", 2, "3,000 rows but 30,000")
			ours("oltp_read_only cleanup")

			options = driverOptions(bed, database) + " --threads=2"
			ours("bulk_insert prepare")
			theirs("bulk_insert --events=1000 run")
			if output := ours("bulk_insert --events=70000 run"); !regexp.MustCompile(`95th percentile: +0\.00`).MatchString(output) {
				t.Errorf("rows are charged for their statement:\n%s", output)
			}
			if rows := testbed.Query(t, conn, "SELECT (SELECT COUNT(*) FROM sbtest1) + (SELECT COUNT(*) FROM sbtest2)"); rows != "71000" {
				t.Errorf("bulk_insert left %s rows", rows)
			}
		})
	}
}

func schemaOf(t *testing.T, bed testbed.Bed, conn db.Conn) string {
	t.Helper()
	if bed.Scheme != db.Postgres {
		return regexp.MustCompile(` (AUTO_INCREMENT=\d+|COMMENT='.*')`).ReplaceAllString(testbed.Query(t, conn, "SHOW CREATE TABLE sbtest2"), "")
	}
	return testbed.Query(t, conn, "SELECT column_name, data_type, character_maximum_length, column_default, is_nullable FROM information_schema.columns"+
		" WHERE table_name = 'sbtest2' ORDER BY ordinal_position") + testbed.Query(t, conn, "SELECT indexdef FROM pg_indexes WHERE tablename = 'sbtest2' ORDER BY 1")
}

func TestSysbenchTPCC(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres18(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			bed := testbed.Need(t, product)
			database := bed.NewDatabase(t)
			u, conn := newUser(t, nil), testbed.Connect(t, database, engine.Session{})
			line := "sysbench ./tpcc.lua --tables=2 --scale=1 --threads=2" + driverOptions(bed, database)
			testbed.Query(t, conn, "CREATE TABLE warehouse1 (w_id integer)", "CREATE TABLE new_orders1 (no_o_id integer)")
			u.run(line+" run", 1, "sysbench-tpcc")
			u.run(line+" prepare", 0, "2 sets of 1 warehouse")
			r := u.run(line+" --events=400 --time=0 --json run", 0).result()
			grown := int64(0)
			for _, table := range []string{"bmsql_oorder", "bmsql2_oorder"} {
				orders, _ := strconv.ParseInt(testbed.Query(t, conn, "SELECT COUNT(*) - 30000 FROM "+table), 10, 64)
				if grown += orders; orders < 40 {
					t.Errorf("%s got only %d orders", table, orders)
				}
			}
			if s := r.Settings; grown != r.Ledger.Committed || !s.ForeignKeys || s.Isolation != "repeatable-read" || s.Tables != 2 {
				t.Errorf("with %d new orders, the result is %+v", grown, r)
			}
			testbed.Query(t, conn, "UPDATE bmsql2_warehouse SET w_ytd = 0")
			u.run(line+" check", 3, "set 2, warehouse 1: w_ytd = 0", "2 of 12 conditions failed")
			u.run(line+" --scale=2 run", 2, "--scale=1")
			testbed.Query(t, conn, "UPDATE bmsql_config SET cfg_name = REPLACE(cfg_name, 'dbdyno.', 'hidden.')")
			u.run(line+" cleanup", 2, "may be BenchmarkSQL's")
			testbed.Query(t, conn, "UPDATE bmsql_config SET cfg_name = REPLACE(cfg_name, 'hidden.', 'dbdyno.')")
			u.run(line+" cleanup", 0, "bmsql2_stock", "left alone")
		})
	}
}
