package tpcc

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// runTerminal runs one terminal on a clock that ticks once a transaction.
func (s site) runTerminal(mode db.Mode, form db.Form, transactions int) {
	s.t.Helper()
	now := testNow
	script, err := s.open(DefaultMix()).NewMix(workload.Plan{Terminals: 1, Seed: 9, Isolation: db.ReadCommitted, Now: func() time.Time {
		now = now.Add(time.Second)
		return now
	}})
	if err != nil {
		s.t.Fatal(err)
	}
	session, terminal, rollbacks := db.NewSession(s.connect(script.Catalog().In(form)), script.Catalog(), mode), script.Terminal(0), 0
	for range transactions {
		terminal.Draw()
		outcome, err := terminal.Execute(session)
		if rollbacks += int(count(outcome.RolledBack)); err != nil {
			s.t.Fatal(err)
		}
	}
	if rollbacks == 0 {
		s.t.Fatal("the run was too short to hold a rollback")
	}
}

// digest sums up each table of a whole load, without holding all of it.
func (s site) digest() (digests []string) {
	s.t.Helper()
	for _, table := range newSchema(1).tables() {
		hash := sha256.New()
		for warehouse := 1; warehouse <= 2; warehouse++ {
			where := ""
			if table.PartitionBy != "" {
				where = fmt.Sprintf(" WHERE %s = %d", table.PartitionBy, warehouse)
			}
			columns := strings.TrimPrefix(table.ColumnList(), "hist_id, ")
			hash.Write([]byte(s.query("SELECT " + columns + " FROM " + table.Name + where + " ORDER BY " + strings.Join(table.Key, ", "))))
		}
		digests = append(digests, fmt.Sprintf("%s %.6x", table.Name, hash.Sum(nil)))
	}
	return digests
}

func (s site) check(numbers ...int) []result.Condition {
	s.t.Helper()
	conditions := slices.DeleteFunc(s.open(Mix{}).Conditions(workload.Full), func(c workload.Condition) bool {
		return len(numbers) > 0 && !slices.Contains(numbers, c.Number)
	})
	outcomes, err := workload.Check(s.t.Context(), s.Database, conditions, 2)
	if err != nil {
		s.t.Fatal(err)
	}
	return outcomes
}

func (s site) expectConsistent() {
	s.t.Helper()
	outcomes := s.check()
	for _, outcome := range outcomes {
		if !outcome.Holds {
			s.t.Errorf("%+v", outcome)
		}
	}
	if len(outcomes) != 12 {
		s.t.Errorf("%d conditions were checked", len(outcomes))
	}
}

// These tests need whole warehouses, so they share two loads on each engine.
func TestWholeWarehouses(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		if !testbed.Exhaustive() && bed.Scheme != db.Postgres && bed.Scheme != db.MariaDB {
			t.Skip("one server of each protocol is all that CI has time for")
		}
		serial, pipelined := load(t, bed, New(Options{}), engine.Layout{}), load(t, bed, New(Options{}), engine.Layout{})
		t.Run("modes leave identical tables", func(t *testing.T) {
			serial.t, pipelined.t = t, t
			serial.runTerminal(db.Serial, db.AsText, 1500)
			pipelined.runTerminal(db.Pipelined, db.Prepared, 1500)
			if a, b := serial.digest(), pipelined.digest(); !slices.Equal(a, b) {
				t.Errorf("serial left\n%v\nand pipelined\n%v", a, b)
			}
			if got := serial.query("SELECT COUNT(*) FROM bmsql_history"); got != fmt.Sprint(60000+1500*432/1000) {
				t.Errorf("the history has %s rows", got)
			}
		})
		if bed.Scheme == db.MariaDB {
			t.Run("bad statistics do not lead to scans", func(t *testing.T) {
				serial.t = t
				testBadStatistics(t, serial)
			})
		}
		t.Run("tables that lack rows are refused", func(t *testing.T) {
			pipelined.t = t
			testLackingRows(t, pipelined)
		})
		t.Run("each condition fails on data broken for it", func(t *testing.T) {
			pipelined.t = t
			testBrokenData(t, pipelined)
		})
		t.Run("another loader's tables", func(t *testing.T) {
			serial.t = t
			testForeignData(t, serial)
		})
	})
}

func testLackingRows(t *testing.T, s site) {
	t.Helper()
	const lastDistrict = " has no row for warehouse 2, district 10, "
	for rows, want := range map[string]string{
		"bmsql_item WHERE i_id > 99990":                                         "bmsql_item has no row for item ",
		"bmsql_stock WHERE s_w_id = 2 AND s_i_id > 99990":                       "bmsql_stock has no row for warehouse 2, item ",
		"bmsql_customer WHERE c_w_id = 2 AND c_d_id = 10 AND c_id <= 600":       "bmsql_customer" + lastDistrict,
		"bmsql_oorder WHERE o_w_id = 2 AND o_d_id = 10 AND o_id <= 600":         "bmsql_oorder" + lastDistrict,
		"bmsql_order_line WHERE ol_w_id = 2 AND ol_d_id = 10 AND ol_o_id < 601": "bmsql_order_line" + lastDistrict,
		"bmsql_new_order WHERE no_w_id = 2 AND no_d_id = 10":                    "bmsql_new_order" + lastDistrict,
		"bmsql_item WHERE i_id = 0":                                             "",
	} {
		s.query("BEGIN", "DELETE FROM "+rows)
		opened, err := workload.Open(t.Context(), s.Database, s.admin, New(Options{Mix: DefaultMix()}))
		if err == nil {
			_, err = opened.NewMix(workload.Plan{Terminals: 1})
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("without the rows of %s, a run gave %v", rows, err)
		}
		s.query("ROLLBACK")
	}
}

func testBrokenData(t *testing.T, s site) {
	t.Helper()
	const order, line, customer = " WHERE o_w_id = 2 AND o_d_id = 4 AND o_id = ", " WHERE ol_w_id = 2 AND ol_d_id = 4 AND ol_number = 1 AND ol_o_id = ",
		" WHERE c_w_id = 2 AND c_d_id = 4 AND c_id = 77"
	add := func(table, column, where string) [2]string {
		update := "UPDATE bmsql_" + table + " SET " + column + " = " + column
		return [2]string{update + " + 1" + where, update + " - 1" + where}
	}
	takeNewOrder := [2]string{"DELETE FROM bmsql_new_order WHERE no_w_id = 2 AND no_d_id = 4 AND no_o_id = 2900", "INSERT INTO bmsql_new_order VALUES (2, 4, 2900)"}
	district, payment := " WHERE d_w_id = 2 AND d_id = 4", " WHERE hist_id = 39077"
	for _, test := range []struct {
		condition int
		change    [2]string // and its undoing
		named     string
	}{
		{1, add("district", "d_ytd", district), "warehouse 2: w_ytd = "},
		{2, add("district", "d_next_o_id", district), "warehouse 2, district 4: d_next_o_id - 1 = "},
		{2, [2]string{"INSERT INTO bmsql_new_order VALUES (2, 4, 9000)", "DELETE FROM bmsql_new_order WHERE no_o_id = 9000"}, "max(no_o_id) = 9000"},
		{2, [2]string{"INSERT INTO bmsql_new_order VALUES (7, 1, 1)", "DELETE FROM bmsql_new_order WHERE no_w_id = 7"}, "warehouse 7, district 1"},
		{3, takeNewOrder, "warehouse 2, district 4"},
		{4, add("oorder", "o_ol_cnt", order+"5"), "warehouse 2, district 4"},
		{5, takeNewOrder, "district 4, order 2900: without o_carrier_id = 1, new orders = 0"},
		{5, [2]string{"UPDATE bmsql_oorder SET o_carrier_id = 1" + order + "2900", "UPDATE bmsql_oorder SET o_carrier_id = NULL" + order + "2900"}, "order 2900"},
		{6, add("oorder", "o_ol_cnt", order+"5"), "district 4, order 5: o_ol_cnt = "},
		{7, [2]string{"UPDATE bmsql_order_line SET ol_delivery_d = NULL" + line + "5",
			"UPDATE bmsql_order_line SET ol_delivery_d = '2026-01-01 00:00:00'" + line + "5"}, "order 5: without o_carrier_id = 0, lines without a date = 1"},
		{7, [2]string{"UPDATE bmsql_order_line SET ol_delivery_d = '2026-01-01 00:00:00'" + line + "2900",
			"UPDATE bmsql_order_line SET ol_delivery_d = NULL" + line + "2900"}, "order 2900"},
		{8, add("history", "h_amount", payment), "warehouse 2: w_ytd = "},
		{9, add("history", "h_amount", payment), "warehouse 2, district 4: d_ytd = "},
		{10, add("customer", "c_balance", customer), "warehouse 2, district 4, customer 77: c_balance = "},
		{10, add("history", "h_amount", payment), "warehouse 2, district 4, customer 77"},
		{11, add("customer", "c_delivery_cnt", customer), "warehouse 2, district 4: orders = "},
		{12, add("customer", "c_ytd_payment", customer), "warehouse 2, district 4, customer 77"},
		{12, add("order_line", "ol_amount", line+"5"), "warehouse 2, district 4, customer"},
	} {
		s.query(test.change[0])
		if got := s.check(test.condition)[0]; got.Holds || got.Violations != 1 || !strings.Contains(got.Examples[0], test.named) {
			t.Errorf("after %s, got %+v; want one row with %q", test.change[0], got, test.named)
		}
		s.query(test.change[1])
	}
	s.expectConsistent()

	s.query("UPDATE bmsql_warehouse SET w_ytd = NULL WHERE w_id = 1", "UPDATE bmsql_customer SET c_balance = c_balance + 1 WHERE c_w_id = 1 AND c_d_id = 1")
	got := s.check(1, 12)
	if got[0].Holds || !got[1].Truncated || len(got[1].Examples) != 5 {
		t.Errorf("a NULL and 3,000 wrong balances gave %+v", got)
	}
}

// testForeignData gives the tables what sets BenchmarkSQL's apart.
func testForeignData(t *testing.T, s site) {
	t.Helper()
	s.query("DELETE FROM bmsql_config WHERE cfg_name LIKE 'dbdyno%'", "UPDATE bmsql_customer SET c_delivery_cnt = c_delivery_cnt + 1")
	switch db.Scheme(s.Name) {
	case db.Postgres:
		s.query("ALTER TABLE bmsql_stock ALTER s_ytd TYPE integer, ALTER s_remote_cnt TYPE integer")
	case db.SQLite:
	default:
		s.query("ALTER TABLE bmsql_oorder MODIFY o_entry_d timestamp NULL")
	}
	s.runTerminal(db.Pipelined, db.Prepared, 1000)
	if s.expectConsistent(); s.open(Mix{}).Describe().LoadedBy != result.LoadedByOther {
		t.Error("the tables passed for dbdyno's own")
	}
	for change, want := range map[string]string{
		"'3' WHERE cfg_name = 'warehouses'":    "promises 3 warehouses, but the tables hold 2",
		"'' WHERE cfg_name = 'warehouses'":     "not finished",
		"'999' WHERE cfg_name = 'nURandCLast'": "nURandCLast",
	} {
		s.query("BEGIN", "UPDATE bmsql_config SET cfg_value = "+change)
		if _, err := workload.Open(t.Context(), s.Database, s.admin, New(Options{})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("setting %s gave %v", change, err)
		}
		s.query("ROLLBACK")
	}
	s.query("INSERT INTO bmsql_config VALUES ('dbdyno.format', '2')")
	if _, err := workload.Open(t.Context(), s.Database, s.admin, New(Options{})); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later format gave %v", err)
	}
}

// testBadStatistics gives stock the index that its foreign key would, and statistics as InnoDB has sampled them.
func testBadStatistics(t *testing.T, s site) {
	t.Helper()
	s.query("CREATE INDEX s_item_fkey ON bmsql_stock (s_i_id)", "ANALYZE TABLE bmsql_stock",
		"UPDATE mysql.innodb_index_stats SET stat_value = 50000 WHERE database_name = DATABASE() AND table_name = 'bmsql_stock'"+
			" AND index_name = 'PRIMARY' AND stat_name = 'n_diff_pfx01'", "FLUSH TABLES bmsql_stock")
	const count = "SELECT SUM(variable_value) FROM information_schema.global_status WHERE variable_name LIKE 'HANDLER_READ%'"
	var before, after int64
	err := db.QueryInts(t.Context(), s.admin, count, &before)
	s.runTerminal(db.Pipelined, db.Prepared, 1000)
	if err != nil || db.QueryInts(t.Context(), s.admin, count, &after) != nil || after-before > 200*1000 {
		t.Errorf("1,000 transactions read %d rows; %v", after-before, err)
	}
}
