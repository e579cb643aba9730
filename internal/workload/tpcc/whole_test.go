package tpcc

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// These tests need whole warehouses, so they share two copies of one load on each engine.
func TestWholeWarehouses(t *testing.T) {
	testbed.Slow(t)
	if testbed.Exhaustive() {
		testbed.Each(t, testWholeWarehouses)
		return
	}
	for _, product := range append(testbed.OneOfEachProtocol(), testbed.OpenGaussIfNamed()...) {
		t.Run(product.Name, func(t *testing.T) { testWholeWarehouses(t, testbed.SharedServer(t, product)) })
	}
}

func testWholeWarehouses(t *testing.T, bed testbed.Bed) {
	serial := newWholeSite(t, bed)
	pipelined := newWholeSite(t, bed)

	t.Run("modes leave identical tables", func(t *testing.T) { testModes(serial.in(t), pipelined.in(t)) })
	if bed.Scheme == mysql.MariaDBScheme {
		t.Run("bad statistics do not lead to scans", func(t *testing.T) { serial.in(t).testBadStatistics() })
	}
	t.Run("tables that lack rows are refused", func(t *testing.T) { pipelined.in(t).testMissingRows() })
	t.Run("each condition fails on data broken for it", func(t *testing.T) { pipelined.in(t).testBrokenData() })
	t.Run("another loader's tables", func(t *testing.T) { serial.in(t).testForeignData() })
}

// runTerminal runs one terminal on a clock that ticks once a transaction, and returns its displays.
func (s site) runTerminal(mode db.Mode, form db.Form, transactions int) (displays []string) {
	s.T.Helper()
	now := testNow
	tick := func() time.Time {
		now = now.Add(time.Second)
		return now
	}
	mix := s.newMix(mode, workload.Plan{Seed: 9, Now: tick})
	session := db.NewSession(s.connect(mix.Catalog().WithForm(form)), mix.Catalog(), mode)
	terminal := mix.Terminal(0).(*terminal)

	rolledBack := false
	for range transactions {
		terminal.Draw()
		outcome, err := terminal.Execute(session)
		if err != nil {
			s.T.Fatal(err)
		}
		rolledBack = rolledBack || outcome.RolledBack
		displays = append(displays, displayOf(terminal.current, outcome))
	}
	if !rolledBack {
		s.T.Fatal("the run was too short to hold a rollback")
	}
	return displays
}

// digests sums up each table of a whole load, without holding all of it.
func (s site) digests() []string {
	s.T.Helper()
	var digests []string
	for _, table := range newSchema(1).tables() {
		hash := sha256.New()
		for warehouse := 1; warehouse <= 2; warehouse++ {
			where := ""
			if table.PartitionBy != "" {
				where = fmt.Sprintf(" WHERE %s = %d", table.PartitionBy, warehouse)
			}
			hash.Write([]byte(s.readTable(table, where)))
		}
		digests = append(digests, fmt.Sprintf("%s %.6x", table.Name, hash.Sum(nil)))
	}
	return digests
}

// testModes runs serial mode twice on one site, and each of the other modes once on the other.
func testModes(serial, other site) {
	const transactions = 2000
	for _, mode := range []db.Mode{db.Pipelined, db.Procedures} {
		displays := serial.runTerminal(db.Serial, db.AsText, transactions/2)
		expectSameDisplays(serial.T, displays, other.runTerminal(mode, db.Prepared, transactions/2))
	}

	want := serial.digests()
	if got := other.digests(); !slices.Equal(got, want) {
		serial.T.Errorf("serial mode left\n%v\nand the others\n%v", want, got)
	}
	if got := serial.Query("SELECT COUNT(*) FROM bmsql_history"); got != fmt.Sprint(60000+transactions*432/1000) {
		serial.T.Errorf("the history has %s rows", got)
	}
}

// tryRunAfter returns why a run would be refused after a change, which it then rolls back.
func (s site) tryRunAfter(change string) error {
	s.T.Helper()
	s.Query("BEGIN", change)
	defer s.Query("ROLLBACK")

	opened, err := workload.Open(s.T.Context(), s.Database, s.Conn, New(Options{Mix: DefaultMix()}))
	if err != nil {
		return err
	}
	_, err = opened.NewMix(workload.Plan{Terminals: 1})
	return err
}

func (s site) testMissingRows() {
	const lastDistrict = " has no row for warehouse 2, district 10, "
	deletions := map[string]string{
		"bmsql_item WHERE i_id > 99990":                   "bmsql_item has no row for item ",
		"bmsql_stock WHERE s_w_id = 2 AND s_i_id > 99990": "bmsql_stock has no row for warehouse 2, item ",

		"bmsql_customer WHERE c_w_id = 2 AND c_d_id = 10 AND c_id <= 600":       "bmsql_customer" + lastDistrict,
		"bmsql_oorder WHERE o_w_id = 2 AND o_d_id = 10 AND o_id <= 600":         "bmsql_oorder" + lastDistrict,
		"bmsql_order_line WHERE ol_w_id = 2 AND ol_d_id = 10 AND ol_o_id < 601": "bmsql_order_line" + lastDistrict,
		"bmsql_new_order WHERE no_w_id = 2 AND no_d_id = 10":                    "bmsql_new_order" + lastDistrict,
	}
	for rows, want := range deletions {
		if err := s.tryRunAfter("DELETE FROM " + rows); !mentions(err, want) {
			s.T.Errorf("without the rows of %s, a run gave %v", rows, err)
		}
	}
	if err := s.tryRunAfter("DELETE FROM bmsql_item WHERE i_id = 0"); err != nil {
		s.T.Errorf("with all rows, a run gave %v", err)
	}
}

// testForeignData gives the tables what sets BenchmarkSQL's apart.
func (s site) testForeignData() {
	s.Query("DELETE FROM bmsql_config WHERE cfg_name LIKE 'dbdyno%'")
	s.Query("UPDATE bmsql_customer SET c_delivery_cnt = c_delivery_cnt + 1")
	switch db.Scheme(s.Name).Protocol() {
	case db.Postgres:
		s.Query("ALTER TABLE bmsql_stock ALTER s_ytd TYPE integer, ALTER s_remote_cnt TYPE integer")
	case db.SQLite:
	default:
		s.Query("ALTER TABLE bmsql_oorder MODIFY o_entry_d timestamp NULL")
	}

	s.runTerminal(db.Pipelined, db.Prepared, 1000)
	if s.Routines != nil {
		s.runTerminal(db.Procedures, db.Prepared, 500)
	}
	s.expectConsistent()
	if s.open().Describe().LoadedBy != result.LoadedByOther {
		s.T.Error("the tables passed for dbdyno's own")
	}

	const set = "UPDATE bmsql_config SET cfg_value = "
	badConfigs := map[string]string{
		set + "'3' WHERE cfg_name = 'warehouses'":                "promises 3 warehouses, but the tables hold 2",
		set + "'' WHERE cfg_name = 'warehouses'":                 "not finished",
		set + "'999' WHERE cfg_name = 'nURandCLast'":             "nURandCLast",
		"INSERT INTO bmsql_config VALUES ('dbdyno.format', '2')": "newer",
	}
	for change, want := range badConfigs {
		if err := s.tryRunAfter(change); !mentions(err, want) {
			s.T.Errorf("%s gave %v", change, err)
		}
	}
}

// testBadStatistics gives stock the index that its foreign key would, and statistics as InnoDB has sampled them.
func (s site) testBadStatistics() {
	s.Query("CREATE INDEX s_item_fkey ON bmsql_stock (s_i_id)", "ANALYZE TABLE bmsql_stock")
	s.Query("UPDATE mysql.innodb_index_stats SET stat_value = 50000" +
		" WHERE database_name = DATABASE() AND table_name = 'bmsql_stock'" +
		" AND index_name = 'PRIMARY' AND stat_name = 'n_diff_pfx01'")
	s.Query("FLUSH TABLES bmsql_stock")

	for _, mode := range []db.Mode{db.Pipelined, db.Procedures} {
		before := s.rowsRead()
		s.runTerminal(mode, db.Prepared, 1000)
		if read := s.rowsRead() - before; read > 200*1000 {
			s.T.Errorf("%s: 1,000 transactions read %d rows", mode, read)
		}
	}
}

func (s site) rowsRead() int64 {
	s.T.Helper()
	const query = "SELECT SUM(variable_value) FROM information_schema.global_status" +
		" WHERE variable_name LIKE 'HANDLER_READ%'"
	var rows int64
	if err := db.QueryInts(s.T.Context(), s.Conn, query, &rows); err != nil {
		s.T.Fatal(err)
	}
	return rows
}
