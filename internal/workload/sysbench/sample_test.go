package sysbench

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (s site) expectRefusal(w *Workload, want string) {
	s.T.Helper()
	if _, err := s.script(w); !usage.Is(err) || !strings.Contains(err.Error(), want) {
		s.T.Errorf("%s gave %v; want a refusal with %q", w.name, err, want)
	}
}

func (s site) describe(w *Workload) result.Data {
	s.T.Helper()
	data, err := workload.Open(s.T.Context(), s.Database, s.Conn, w)
	if err != nil {
		s.T.Fatal(err)
	}
	return data.Describe()
}

func TestTablesThatLackRowsAreRefused(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s, special, uniform := site{bed.NewSite(t)}, DefaultOptions(), optionsOf(t, "--rand-type=uniform")
		s.load(New(ReadWrite, special), 2, 300, 1)
		if data := s.describe(New(ReadOnly, special)); data.TableSize != 300 || data.Findings != nil {
			t.Errorf("whole tables are %+v", data)
		}

		// These few rows get three quarters of the special keys.
		s.Query("DELETE FROM sbtest2 WHERE id BETWEEN 149 AND 153")
		s.expectRefusal(New(Delete, special), "sbtest2 lacks rows")
		if _, err := s.script(New(PointSelect, uniform)); err != nil {
			t.Error(err)
		}
		r := &result.Result{Settings: result.Settings{Tables: 2, TableSize: 300}, Data: s.describe(New(PointSelect, uniform))}
		if r.Data.TableSize != 0 || len(r.Data.Findings) != 1 || workload.UsedSize(r) != "2 tables with keys up to 300" {
			t.Errorf("tables that lack a few rows are %+v", r.Data)
		}

		s.Query("DELETE FROM sbtest2 WHERE id BETWEEN 2 AND 40")
		s.expectRefusal(New(PointSelect, uniform), "44 of 300 ids sampled from 1 to 300 have none, such as 2, 3, 4")
		byK, err := s.script(New(RandomRanges, special)) // which uses only the first table
		if err != nil || workload.Recheck(t.Context(), s.Database, byK) != nil {
			t.Fatal(err)
		}
		s.Query("DELETE FROM sbtest1")
		if findings := workload.Recheck(t.Context(), s.Database, byK); result.VerdictOf(findings).Valid {
			t.Errorf("a run whose table was emptied has the findings %v", findings)
		}
		for _, name := range []Name{RandomRanges, ReadWrite, Insert} {
			s.expectRefusal(New(name, special), "sbtest1 holds no rows")
		}
	})
}

func TestGapsBetweenIDsAreNamed(t *testing.T) {
	bed := testbed.Need(t, testbed.MariaDB())
	s := site{bed.NewSite(t)}
	s.Query("SET auto_increment_increment = 3",
		"CREATE TABLE sbtest1 (id integer AUTO_INCREMENT PRIMARY KEY, k integer, c char(120), pad char(60))",
		"INSERT INTO sbtest1 (k) SELECT seq FROM seq_1_to_900")
	const gaps = "steps of 3 (1, 4, 7 and so on), which auto_increment_increment = 3"
	s.expectRefusal(New(PointSelect, DefaultOptions()), gaps)
	s.expectRefusal(New(PointSelect, Options{TableSize: 900}), gaps)
	if failures := strings.Join(s.check(New(PointSelect, DefaultOptions())), "\n"); !strings.Contains(failures, gaps) {
		t.Errorf("the check says %s", failures)
	}

	// dbdyno numbers the rows of a load itself.
	s.Query("SET GLOBAL auto_increment_increment = 3")
	defer s.Query("SET GLOBAL auto_increment_increment = 1")
	s.load(New(ReadWrite, DefaultOptions()), 1, 900, 1)
	s.run(New(Insert, DefaultOptions()), db.Serial, db.Prepared, 20)
	if data := s.describe(New(ReadWrite, DefaultOptions())); data.TableSize != 900 || data.Findings != nil {
		t.Errorf("its own load is %+v", data)
	}
}

func TestScatteredIDsAreNotMissingRows(t *testing.T) {
	s := site{testbed.Need(t, testbed.MariaDB()).NewSite(t)}
	s.Query("CREATE TABLE sbtest1 (id integer PRIMARY KEY, k integer, c char(120), pad char(60))",
		"INSERT INTO sbtest1 (id) SELECT seq FROM seq_1_to_100",
		"INSERT INTO sbtest1 (id) VALUES (-2000000000), (2000000000)") // as oltp_insert does without --auto-inc
	options := DefaultOptions()
	options.TableSize = 100
	for _, name := range []Name{Insert, PointSelect} {
		if data := s.describe(New(name, options)); data.TableSize != 0 || data.Findings != nil {
			t.Errorf("%s describes the table as %+v", name, data)
		}
	}
	s.Query("DELETE FROM sbtest1 WHERE id BETWEEN 1 AND 50")
	s.expectRefusal(New(PointSelect, options), "sbtest1 lacks rows")
}

func TestStatementsCountWhatTheyFind(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s, options := site{bed.NewSite(t)}, optionsOf(t, "--rand-type=uniform", "--random-points=200")
		for name, want := range map[Name][2][7]uint16{
			ReadOnly:     {{10, 0, 3, 0}, {10, 10, 3, 3}},
			RandomPoints: {{4: 1}, {4: 1, 5: 1}},
			RandomRanges: {{4: 1}, {4: 1, 5: 1}},
		} {
			s.load(New(name, options), 1, 50, 1)
			script, err := s.script(New(name, options))
			if err != nil {
				t.Fatal(err)
			}
			conn := testbed.Connect(t, s.Database, engine.Session{Isolation: db.ReadCommitted, Autocommit: script.Catalog().Autocommit})
			if err := conn.Prepare(t.Context(), script.Catalog()); err != nil {
				t.Fatal(err)
			}
			session, terminal := db.NewSession(conn, script.Catalog(), db.Pipelined), script.Terminal(0)
			for _, counters := range want {
				terminal.Draw()
				if outcome, err := terminal.Execute(session); err != nil || outcome.Counters != counters {
					t.Errorf("%s counted %v, not %v: %v", name, outcome.Counters, counters, err)
				}
				s.Query("DELETE FROM sbtest1")
			}
		}
	})
}

func TestARunThatFindsFarLessThanItShouldIsInvalid(t *testing.T) {
	for _, test := range []struct {
		name        Name
		counter     int
		all, missed int64
		valid       bool
	}{
		{PointSelect, countLookups, 1000, 100, true},
		{PointSelect, countLookups, 1000, 101, false},
		{UpdateIndex, countLookups, 10, 5, false},
		{WriteOnly, countLookups, 1000, 400, true},
		{WriteOnly, countLookups, 1000, 501, false},
		{Delete, countLookups, 1000, 500, true},
		{Delete, countLookups, 1000, 501, false},
		{Delete, countLookups, 20, 15, true},
		{ReadWrite, countRanges, 1000, 101, false},
		{RandomPoints, countReadsByK, 1000, 999, true},
		{RandomPoints, countReadsByK, 1000, 1000, false},
	} {
		r := &result.Result{Workload: string(test.name)}
		r.Counters = map[string]int64{counterNames[test.counter]: test.all, counterNames[test.counter+1]: test.missed}
		New(test.name, DefaultOptions()).Describe(&r.Settings, workload.Size{Tables: 1, TableSize: 100})
		r.Settings.WarmupSeconds = 15
		if findings := (auditor{}).Audit(r); result.VerdictOf(findings).Valid != test.valid {
			t.Errorf("%+v has the findings %v", test, findings)
		}
		// Without a warm-up, oltp_delete began on all its rows, and gives sysbench's own figure.
		r.Settings.WarmupSeconds = 0
		if findings := (auditor{}).Audit(r); result.VerdictOf(findings).Valid != (test.valid || test.name == Delete) {
			t.Errorf("without a warm-up, %+v has the findings %v", test, findings)
		}
	}
}
