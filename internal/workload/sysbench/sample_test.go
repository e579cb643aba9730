package sysbench

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// expectWhole expects data that has no findings, and gives that many rows.
func (s site) expectWhole(w *Workload, rows int) {
	s.T.Helper()
	if data := s.open(w).Describe(); data.TableSize != rows || data.Findings != nil {
		s.T.Errorf("%s describes the tables as %+v", w.name, data)
	}
}

func TestTablesThatLackRowsAreRefused(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		uniform := New(PointSelect, parseOptions(t, "--rand-type=uniform"))
		s.load(withDefaults(ReadWrite), 2, 300, 1)
		s.expectWhole(withDefaults(ReadOnly), 300)

		// These few rows get three quarters of the special keys.
		s.Query("DELETE FROM sbtest2 WHERE id BETWEEN 149 AND 153")
		s.expectRefusal(withDefaults(Delete), "sbtest2 lacks rows")
		s.newMix(uniform)
		r := &result.Result{Settings: result.Settings{Tables: 2, TableSize: 300}, Data: s.open(uniform).Describe()}
		if r.Data.TableSize != 0 || len(r.Data.Findings) != 1 || r.UsedSize() != "2 tables with keys up to 300" {
			t.Errorf("tables that lack a few rows are %+v", r.Data)
		}

		s.Query("DELETE FROM sbtest2 WHERE id BETWEEN 2 AND 40")
		s.expectRefusal(uniform, "44 of 300 ids sampled from 1 to 300 have none, such as 2, 3, 4")
		byK := s.newMix(withDefaults(RandomRanges)) // It uses only the first table.
		if findings := workload.Recheck(t.Context(), s.Database, byK); findings != nil {
			t.Fatal(findings)
		}

		s.Query("DELETE FROM sbtest1")
		if findings := workload.Recheck(t.Context(), s.Database, byK); result.VerdictOf(findings).Valid {
			t.Errorf("a run whose table was emptied has the findings %v", findings)
		}
		for _, name := range []Name{RandomRanges, ReadWrite, Insert} {
			s.expectRefusal(withDefaults(name), "sbtest1 holds no rows")
		}
	})
}

func TestGapsBetweenIDsAreNamed(t *testing.T) {
	const gaps = "steps of 3 (1, 4, 7 and so on), which auto_increment_increment = 3"
	s := newSite(t, testbed.SharedServer(t, testbed.MariaDB()))
	s.Query("SET auto_increment_increment = 3")
	s.Query("CREATE TABLE sbtest1 (id integer AUTO_INCREMENT PRIMARY KEY, k integer, c char(120), pad char(60))")
	s.Query("INSERT INTO sbtest1 (k) SELECT seq FROM seq_1_to_900")
	s.expectRefusal(withDefaults(PointSelect), gaps)
	s.expectRefusal(New(PointSelect, Options{TableSize: 900}), gaps)
	if failures := strings.Join(s.check(withDefaults(PointSelect)), "\n"); !strings.Contains(failures, gaps) {
		t.Errorf("the check says %s", failures)
	}

	// dbdyno numbers the rows of a load itself.
	s.Query("SET GLOBAL auto_increment_increment = 3")
	defer s.Query("SET GLOBAL auto_increment_increment = 1")
	s.load(withDefaults(ReadWrite), 1, 900, 1)
	s.run(withDefaults(Insert), db.Serial, db.Prepared, 20)
	s.expectWhole(withDefaults(ReadWrite), 900)
}

func TestScatteredIDsAreNotMissingRows(t *testing.T) {
	s := newSite(t, testbed.SharedServer(t, testbed.MariaDB()))
	s.Query("CREATE TABLE sbtest1 (id integer PRIMARY KEY, k integer, c char(120), pad char(60))")
	s.Query("INSERT INTO sbtest1 (id) SELECT seq FROM seq_1_to_100")
	s.Query("INSERT INTO sbtest1 (id) VALUES (-2000000000), (2000000000)") // as oltp_insert does without --auto-inc

	options := parseOptions(t, "--table-size=100")
	s.expectWhole(New(Insert, options), 0)
	s.expectWhole(New(PointSelect, options), 0)

	s.Query("DELETE FROM sbtest1 WHERE id BETWEEN 1 AND 50")
	s.expectRefusal(New(PointSelect, options), "sbtest1 lacks rows")
}

func TestStatementsCountWhatTheyFind(t *testing.T) {
	type counters = [len(workload.Outcome{}.Counters)]uint16
	// The first transaction finds a whole table, and the second an empty one.
	expected := map[Name][2]counters{
		ReadOnly: {
			{countLookups: 10, countRanges: 3},
			{countLookups: 10, countMisses: 10, countRanges: 3, countShortRanges: 3},
		},
		RandomPoints: {{countReadsByK: 1}, {countReadsByK: 1, countEmptyReadsByK: 1}},
		RandomRanges: {{countReadsByK: 1}, {countReadsByK: 1, countEmptyReadsByK: 1}},
	}

	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		options := parseOptions(t, "--rand-type=uniform --random-points=200")
		for name, transactions := range expected {
			s.load(New(name, options), 1, 50, 1)
			mix := s.newMix(New(name, options))
			conn := s.connect(mix.Catalog())
			t.Cleanup(conn.Close)
			session := db.NewSession(conn, mix.Catalog(), db.Pipelined)
			terminal := mix.Terminal(0)

			for _, want := range transactions {
				terminal.Draw()
				if outcome, err := terminal.Execute(session); err != nil || outcome.Counters != want {
					t.Errorf("%s counted %v, not %v: %v", name, outcome.Counters, want, err)
				}
				s.Query("DELETE FROM sbtest1")
			}
		}
	})
}
