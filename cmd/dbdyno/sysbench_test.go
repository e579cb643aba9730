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
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// sysbenchDriverOptions names a database on loopback in sysbench's way.
func sysbenchDriverOptions(target db.Target) string {
	driver := "mysql"
	if target.Scheme.Protocol() == db.Postgres {
		driver = "pgsql"
	}
	const format = " --db-driver=%[1]s --%[1]s-host=127.0.0.1 --%[1]s-port=%[2]d --%[1]s-db=%[3]s" +
		" --%[1]s-user=%[4]s --%[1]s-password=%[5]s"
	return fmt.Sprintf(format, driver, target.Hosts[0].Port, target.Database, testbed.User, testbed.Password)
}

func TestBenchRunsEachOfSysbenchsWorkloads(t *testing.T) {
	slowAndParallel(t)
	const flags = " --tables 3 --table_size 2000 --threads 3 --transactions 300 --warmup 0s --rand-type zipfian --json"
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		u := newUser(t).on(bed.NewTarget(t))
		for _, name := range sysbench.Names() {
			line := "bench " + string(name) + flags
			if name == sysbench.BulkInsert { // its tables have other columns
				u.isRefused("bench bulk_insert", "--replace")
				line += " --replace"
			}

			r := u.succeeds(line).result()
			expectEqual(t, "completed in "+string(name), r.Total().Completed, 300)
			if r.Consistency == nil {
				t.Errorf("%s was not checked", name)
			}
			if name != sysbench.BulkInsert {
				expectEqual(t, "the keys of "+string(name), r.Settings.Type, "zipfian")
			}
		}
		u.succeeds("check bulk_insert", "k = id")
		u.succeeds("drop oltp_read_only", "Dropped sbtest1, sbtest2, sbtest3.")
	})
}

// sideBySide runs the same command lines with sysbench and with dbdyno, on one database.
type sideBySide struct {
	user
	database testbed.ConnectedDatabase
	options  string
	seed     int
}

// theirs runs sysbench, and returns what it printed.
func (s *sideBySide) theirs(line string) string {
	s.t.Helper()
	// sysbench seeds itself with the clock's second, and a write that repeats a row's value counts as "other".
	s.seed++
	if !strings.Contains(line, "--rand-seed") {
		line += " --rand-seed=" + strconv.Itoa(s.seed)
	}
	command := exec.CommandContext(s.t.Context(), testbed.Program(s.t, "sysbench"), strings.Fields(line+s.options)...)
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("sysbench %s: %v\n%s", line, err, output)
	}
	return string(output)
}

// ours runs dbdyno, and returns what it printed.
func (s *sideBySide) ours(line string) string {
	s.t.Helper()
	return s.succeeds("sysbench " + line + s.options).stdout.String()
}

func TestBesideSysbench(t *testing.T) {
	testbed.Program(t, "sysbench")
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			database := testbed.SharedServer(t, product).NewConnectedDatabase(t)
			s := &sideBySide{user: newUser(t), database: database, seed: 100}
			driver := sysbenchDriverOptions(s.database.Target)

			s.options = driver + " --tables=2 --table-size=3000"
			theirSchema := s.expectSameCounts(s.theirs)
			ourSchema := s.expectSameCounts(s.ours)
			expectEqual(t, "the schema", ourSchema, theirSchema)
			s.expectSameLayout()

			s.options = driver + " --threads=2"
			s.expectBulkInsertsToAddUp()
		})
	}
}

var queryCount = regexp.MustCompile(`(read|write|other|total|transactions|of events): +(\d+)`)

func queryCounts(output string) (counts []string) {
	for _, match := range queryCount.FindAllStringSubmatch(output, -1) {
		counts = append(counts, match[2])
	}
	return counts
}

// expectSameCounts runs each script with both programs, on tables that one of them prepares. It returns their schema.
func (s *sideBySide) expectSameCounts(prepareWith func(string) string) (schema string) {
	prepareWith("oltp_read_write prepare")
	schema = s.schema()
	s.ours("oltp_read_write prewarm")

	for _, script := range []string{
		"oltp_read_write", "oltp_read_only --skip-trx", "oltp_write_only --db-ps-mode=disable", "oltp_point_select",
		"oltp_update_index", "oltp_update_non_index", "oltp_insert", "select_random_points", "select_random_ranges",
	} {
		line := script + " --events=40 run"
		want := queryCounts(s.theirs(line))
		got := queryCounts(s.ours(line))
		if len(want) != 6 || !slices.Equal(got, want) {
			s.t.Errorf("%s counts %v, and sysbench %v", script, got, want)
		}
	}

	s.ours("oltp_read_write check")
	s.theirs("oltp_read_write cleanup")
	expectNoTables(s.t, s.database)
	return schema
}

var incidentalTableOption = regexp.MustCompile(` (AUTO_INCREMENT=\d+|COMMENT='.*')`)

func (s *sideBySide) schema() string {
	if s.database.Target.Scheme != db.Postgres {
		return incidentalTableOption.ReplaceAllString(s.database.Query("SHOW CREATE TABLE sbtest2"), "")
	}
	columns := s.database.Query(`SELECT column_name, data_type, character_maximum_length, column_default, is_nullable
		FROM information_schema.columns WHERE table_name = 'sbtest2' ORDER BY ordinal_position`)
	indexes := s.database.Query("SELECT indexdef FROM pg_indexes WHERE tablename = 'sbtest2' ORDER BY 1")
	return columns + indexes
}

var (
	figure        = regexp.MustCompile(` *[\d.]+ *`)
	histogramBars = regexp.MustCompile(`(?m)(^#\|[* ]*#\n)+`)
)

// layoutOf returns sysbench's output without its version and its figures.
func layoutOf(output string) string {
	_, output, _ = strings.Cut(output, "\n")
	return histogramBars.ReplaceAllString(figure.ReplaceAllString(output, "#"), "bars\n")
}

func (s *sideBySide) expectSameLayout() {
	s.theirs("oltp_read_only prepare")
	const line = "oltp_read_only --time=3 --threads=2 --rate=100 --report-interval=2 --report-checkpoints=1" +
		" --histogram --percentile=99 --rand-seed=3 run"
	want := layoutOf(s.theirs(line))
	expectEqual(s.t, "the layout", layoutOf(s.ours(line)), want)

	s.isRefused("sysbench oltp_read_only run"+s.options+" --table-size=30000", "3,000 rows but 30,000")
	s.ours("oltp_read_only cleanup")
}

const rowsOfBothTables = "SELECT (SELECT COUNT(*) FROM sbtest1) + (SELECT COUNT(*) FROM sbtest2)"

func (s *sideBySide) expectBulkInsertsToAddUp() {
	s.ours("bulk_insert prepare")
	s.theirs("bulk_insert --events=1000 run")
	output := s.ours("bulk_insert --events=70000 run")
	if !regexp.MustCompile(`95th percentile: +0\.00`).MatchString(output) {
		s.t.Errorf("rows are charged for their statement:\n%s", output)
	}
	expectEqual(s.t, "the rows", s.database.Query(rowsOfBothTables), "71000")
}

func TestSysbenchTPCC(t *testing.T) {
	slowAndParallel(t)
	for _, product := range []testbed.Product{testbed.Postgres18(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			database := testbed.SharedServer(t, product).NewConnectedDatabase(t)
			u := newUser(t)
			line := "sysbench ./tpcc.lua --tables=2 --scale=1 --threads=2" + sysbenchDriverOptions(database.Target)

			database.Query("CREATE TABLE warehouse1 (w_id integer)", "CREATE TABLE new_orders1 (no_o_id integer)")
			u.fails(line+" run", "sysbench-tpcc")
			u.succeeds(line+" prepare", "2 sets of 1 warehouse")

			r := u.succeeds(line + " --events=400 --time=0 --json run").result()
			var newOrders int64
			for _, table := range []string{"bmsql_oorder", "bmsql2_oorder"} {
				orders := queryInt(t, database.Conn, "SELECT COUNT(*) - 30000 FROM "+table)
				if orders < 40 {
					t.Errorf("%s got only %d orders", table, orders)
				}
				newOrders += orders
			}
			expectEqual(t, "the ledger's orders", r.Ledger.Committed, newOrders)
			expectEqual(t, "foreign keys", r.Settings.ForeignKeys, true)
			expectEqual(t, "the isolation", r.Settings.Isolation, "repeatable-read")
			expectEqual(t, "the sets", r.Settings.Tables, 2)

			database.Query("UPDATE bmsql2_warehouse SET w_ytd = 0")
			u.findsFault(line+" check", "set 2, warehouse 1: w_ytd = 0", "2 of 12 conditions failed")
			u.isRefused(line+" --scale=2 run", "--scale=1")

			database.Query("UPDATE bmsql_config SET cfg_name = REPLACE(cfg_name, 'dbdyno.', 'hidden.')")
			u.isRefused(line+" cleanup", "may be BenchmarkSQL's")
			database.Query("UPDATE bmsql_config SET cfg_name = REPLACE(cfg_name, 'hidden.', 'dbdyno.')")
			u.succeeds(line+" cleanup", "bmsql2_stock", "left alone")
		})
	}
}

func TestAnOldSysbenchLineWithIgnoredErrors(t *testing.T) {
	slowAndParallel(t)
	database := testbed.SharedServer(t, testbed.MariaDB()).NewConnectedDatabase(t)
	u := newUser(t)
	line := "sysbench --test=tests/db/oltp.lua --oltp-tables-count=2 --oltp-table-size=100" +
		sysbenchDriverOptions(database.Target)
	u.succeeds(line+" prepare", "runs as `oltp_read_write --tables=2 --table-size=100`")

	// Every other attempt on the first table fails as it would on Galera. A session's variable outlives the rollback.
	database.Query(`CREATE TRIGGER refuse BEFORE DELETE ON sbtest1 FOR EACH ROW
		IF (@n := IFNULL(@n, 0) + 1) % 2 = 1 THEN
			SIGNAL SQLSTATE '70100' SET MYSQL_ERRNO = 1317, MESSAGE_TEXT = 'interrupted';
		END IF`)
	line += " --max-requests=40 --rand-seed=1 run"
	u.findsFault(line, "FATAL")

	line += " --mysql-ignore-errors=1213,1317"
	printed := u.succeeds(line).stdout.String()
	r := u.succeeds(line + " --json").result()
	total := r.Total()
	if total.Completed != 40 || total.Failed != 0 || total.Retried == 0 {
		t.Errorf("the counts are %+v", total)
	}
	expectEqual(t, "the statements", r.Settings.Statements, "text")
	if !slices.Contains(r.Command, "--retry-errors=1317") || !slices.Contains(r.Command, "--same-table=on") {
		t.Errorf("the repeat command is %v", r.Command)
	}
	if !regexp.MustCompile(fmt.Sprintf(`ignored errors: +%d `, total.Retried)).MatchString(printed) {
		t.Errorf("%d retries are printed as\n%s", total.Retried, printed)
	}
}
