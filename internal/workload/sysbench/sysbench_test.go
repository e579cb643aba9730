package sysbench

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestMain(m *testing.M) { testbed.Main(m, testbed.Postgres18()) }

func optionsOf(t *testing.T, flags ...string) (o Options) {
	t.Helper()
	if err := o.Flags().Parse(flags); err != nil {
		t.Fatal(err)
	}
	return o
}

type site struct{ testbed.Site }

func (s site) load(w *Workload, tables, rows, workers int) {
	s.T.Helper()
	request := workload.Request{Spec: workload.Spec{Size: workload.Size{Tables: tables, TableSize: rows}, Seed: 4}, Replace: true, Workers: workers}
	w.Shape(&request)
	if _, err := workload.Load(s.T.Context(), s.Database, w, request); err != nil {
		s.T.Fatal(err)
	}
}

func (s site) script(w *Workload) (workload.Mix, error) {
	data, err := workload.Open(s.T.Context(), s.Database, s.Conn, w)
	if err != nil {
		return nil, err
	}
	return data.NewMix(workload.Plan{Terminals: 1, Seed: 2, Classify: s.Classify, Start: time.Unix(1e9, 0)})
}

// run makes some transactions on one terminal, and returns the statements of the last.
func (s site) run(w *Workload, mode db.Mode, form db.Form, transactions int) db.Queries {
	s.T.Helper()
	script, err := s.script(w)
	if err != nil {
		s.T.Fatal(err)
	}
	conn, err := s.Connect(s.T.Context(), engine.Session{Isolation: db.ReadCommitted, Autocommit: script.Catalog().Autocommit})
	if err != nil {
		s.T.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Prepare(s.T.Context(), script.Catalog().In(form)); err != nil {
		s.T.Fatal(err)
	}
	session, terminal := db.NewSession(conn, script.Catalog(), mode), script.Terminal(0)
	for range transactions {
		terminal.Draw()
		if bulk, ok := terminal.(workload.Bulk); ok {
			bulk.Take(100)
		}
		_, err := terminal.Execute(session)
		for attempt := 0; errors.Is(err, db.ErrConflict) && attempt < 100 && session.Abort() == nil; attempt++ {
			_, err = terminal.Execute(session)
		}
		if err != nil {
			s.T.Fatal(w.name, err)
		}
	}
	return session.Queries()
}

func (s site) digest() string {
	s.T.Helper()
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s.Query("SELECT id, k, RTRIM(c), RTRIM(pad) FROM sbtest1 UNION ALL SELECT id, k, RTRIM(c), RTRIM(pad) FROM sbtest2 ORDER BY 1, 3"))))
}

func (s site) check(w *Workload) (failures []string) {
	s.T.Helper()
	data, err := workload.Open(s.T.Context(), s.Database, s.Conn, w)
	if err != nil {
		s.T.Fatal(err)
	}
	conditions, err := workload.Check(s.T.Context(), s.Database, data.Conditions(workload.Full), 2)
	if err != nil {
		s.T.Fatal(err)
	}
	for _, condition := range conditions {
		failures = append(failures, condition.Examples...)
	}
	return failures
}

func TestEachWorkloadDoesItsWork(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		s.load(New(ReadWrite, DefaultOptions()), 1, 5000, 2)
		state := func() (rows, sum, texts int64) {
			if err := db.QueryInts(t.Context(), s.Conn, "SELECT COUNT(*), SUM(k), SUM(CASE WHEN c < '5' THEN id ELSE 0 END) FROM sbtest1", &rows, &sum, &texts); err != nil {
				t.Fatal(err)
			}
			return rows, sum, texts
		}
		const anyChange = 1 << 40
		for _, test := range []struct {
			name      Name
			flags     string
			queries   string // read, write and other, of each transaction
			rows, sum int64  // that twenty add
			rewrites  bool
		}{
			{PointSelect, "", "{1 0 0}", 0, 0, false},
			{ReadOnly, "", "{14 0 2}", 0, 0, false},
			{ReadOnly, "--skip-trx --range-selects=off --point-selects=300", "{300 0 0}", 0, 0, false},
			{RandomPoints, "", "{1 0 0}", 0, 0, false},
			{RandomRanges, "", "{1 0 0}", 0, 0, false},
			{UpdateIndex, "--index-updates=3", "{0 3 0}", 0, 60, false},
			{UpdateNonIndex, "", "{0 1 0}", 0, 0, true},
			{WriteOnly, "--delete-inserts=0", "{0 2 2}", 0, 20, true},
			{WriteOnly, "--skip-trx", "{0 4 0}", 0, anyChange, true},
			{ReadWrite, "", "{14 4 2}", 0, anyChange, true},
			{Insert, "", "{0 1 0}", 20, anyChange, true},
			{Insert, "--auto-inc=off", "{0 1 0}", 20, anyChange, true},
			{Insert, "--auto-inc=off", "{0 1 0}", 20, anyChange, true}, // at the same time, so it meets the same ids
			{Delete, "--rand-type=uniform", "{0 1 0}", -20, anyChange, true},
		} {
			rows, sum, texts := state()
			queries := s.run(New(test.name, optionsOf(t, strings.Fields(test.flags)...)), db.Pipelined, db.Prepared, 20)
			newRows, newSum, newTexts := state()
			if fmt.Sprint(queries) != test.queries || newRows-rows != test.rows || (newTexts != texts) != test.rewrites ||
				(newSum-sum != test.sum && (test.sum != anyChange || newSum == sum)) {
				t.Errorf("%+v: it ran %v, and added %d rows and %d to k", test, queries, newRows-rows, newSum-sum)
			}
		}
	})
}

// The digest is also what pins the rows of a seed, which a resumed load relies on.
func TestAllEnginesModesAndWorkerCountsLeaveTheSameRows(t *testing.T) {
	const loaded, afterRun = "369784476594", "4a7320b1d879"
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s, w := site{bed.NewSite(t)}, New(ReadWrite, DefaultOptions())
		for i, way := range []struct {
			db.Mode
			db.Form
		}{{db.Serial, db.Prepared}, {db.Pipelined, db.AsText}} {
			s.load(w, 2, chunkRows+100, 1+3*i)
			before := s.digest()
			if s.run(w, way.Mode, way.Form, 50); before != loaded || s.digest() != afterRun {
				t.Errorf("%v: the digests are %s and %s", way, before, s.digest())
			}
		}
	})
}

func TestChecksNameTheRows(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s, w := site{bed.NewSite(t)}, New(ReadWrite, DefaultOptions())
		s.load(w, 2, 100, 1)
		if failures := s.check(w); failures != nil {
			t.Error(failures)
		}
		s.Query("UPDATE sbtest2 SET pad = 'x' WHERE id = 7", "DELETE FROM sbtest1 WHERE id IN (3, 100)")
		got := s.check(w)
		if len(got) != 2 || !strings.HasPrefix(got[0], "sbtest2, id 7:") || got[1] != "sbtest1, ids 1 to 100: 2 have no row" || len(s.check(New(Delete, DefaultOptions()))) != 1 {
			t.Errorf("%q", got)
		}
	})
}

func TestBulkInsertGoesOnAfterTheLastRow(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s, w := site{bed.NewSite(t)}, New(BulkInsert, DefaultOptions())
		s.load(w, 1, DefaultTableSize, 1)
		s.run(w, db.Serial, db.Prepared, 2)
		s.run(w, db.Pipelined, db.Prepared, 1)
		if got := s.Query("SELECT COUNT(*), MIN(id), MAX(id), SUM(k) FROM sbtest1"); got != "300|1|300|45150" || s.check(w) != nil {
			t.Error(got)
		}
		if s.Query("UPDATE sbtest1 SET k = 1 WHERE id = 9"); fmt.Sprint(s.check(w)) != "[sbtest1, id 9: k = 1]" {
			t.Error(s.check(w))
		}
		if _, err := s.script(New(ReadOnly, DefaultOptions())); !usage.Is(err) || !strings.Contains(err.Error(), "tables of bulk_insert") {
			t.Error(err)
		}
	})
}

func TestABulkStatementFitsSysbenchsBuffer(t *testing.T) {
	for _, last := range []int64{0, 60_000, 99_999_000} {
		terminal := &bulkTerminal{last: last}
		if terminal.Take(terminal.Most()); len(terminal.rows) > bulkBytes || len(terminal.rows) < bulkBytes*8/10 {
			t.Errorf("after id %d it has %d bytes", last, len(terminal.rows))
		}
	}
}

func TestTableOptions(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := site{bed.NewSite(t)}
		w := New(Insert, optionsOf(t, "--secondary", "--create-secondary=off"))
		s.load(w, 1, 10, 1)
		s.run(w, db.Serial, db.Prepared, 2)
		// Neither the key nor the index's name is in the way.
		if got := s.Query("INSERT INTO sbtest1 (id, c, pad) VALUES (12, 'c', 'p')", "CREATE INDEX k_1 ON sbtest1 (k)", "SELECT COUNT(*), MAX(id) FROM sbtest1"); got != "13|12" {
			t.Error(got)
		}
		s.load(New(Insert, optionsOf(t, "--auto-inc=off")), 1, 10, 1)
		s.run(New(Insert, DefaultOptions()), db.Serial, db.Prepared, 5)
		if got := s.Query("SELECT COUNT(*) FROM sbtest1 WHERE id NOT BETWEEN 0 AND 1000"); got != "5" {
			t.Errorf("tables that cannot number rows got %s with scattered ids", got)
		}
	})
}

func TestSetsAreFoundReplacedAndDropped(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s, all := site{bed.NewSite(t)}, New(ReadOnly, DefaultOptions())
		s.Query("CREATE TABLE sbtest2019 (mine integer)")
		s.load(all, 4, 50, 2)
		s.load(all, 3, 20, 2)
		data, err := workload.Open(t.Context(), s.Database, s.Conn, all)
		if err != nil || data.Size().String() != "3 tables of 20 rows" || data.Describe().LoadedBy != result.LoadedByDbdyno || data.Describe().Keys != result.Special {
			t.Fatal(data, err)
		}
		for want, options := range map[string]Options{"--tables 3, but 4": {Tables: 4}, "20 rows but 21": {TableSize: 21}} {
			if _, err := s.script(New(PointSelect, options)); !usage.Is(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		_, err = workload.Drop(t.Context(), s.Database, all)
		if left, _ := s.Tables(t.Context(), s.Conn); err != nil || fmt.Sprint(left) != "map[sbtest2019:true]" {
			t.Errorf("the drop gave %v and left %v", err, left)
		}
	})
}

func TestLabels(t *testing.T) {
	const stored = "CREATE TABLE sbtest1 ( /* dbdyno.format=1 table_size=20 seed=4 rand_type=pareto auto_inc=true layout=e3b0 */"
	if got, err := parseLabel(stored); err != nil || got != (label{1, 20, 4, result.Pareto, true, "e3b0"}) {
		t.Error(got, err)
	}
	if _, err := parseLabel("dbdyno.format=2 of another kind"); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Error(err)
	}
}

func TestTablesWithScatteredIDsNeedTheirSize(t *testing.T) {
	s := site{testbed.SQLite().NewSite(t)}
	s.Query("CREATE TABLE sbtest1 (id integer, k integer, c text, pad text)", "INSERT INTO sbtest1 VALUES (-5, 1, '', ''), (1, 1, '', ''), (2000000000, 1, '', '')")
	if _, err := s.script(New(PointSelect, DefaultOptions())); !usage.Is(err) || !strings.Contains(err.Error(), "--table-size") {
		t.Error(err)
	}
	if _, err := s.script(New(PointSelect, Options{TableSize: 1})); err != nil {
		t.Error(err)
	}
}

func TestAudit(t *testing.T) {
	r := &result.Result{Workload: string(Delete), Settings: result.Settings{TableSize: 10, Keys: new(DefaultOptions().Keys)}, Data: result.Data{TableSize: 10}}
	for misses, want := range map[int64]string{0: "note keys;", 10: "note keys;note missed_rows;", 11: "note keys;warning tables;warning missed_rows;"} {
		r.Counters, r.Data.TableSize = map[string]int64{"lookups": 100, "lookups_that_missed": misses}, max(10, int(misses))
		got := ""
		for _, finding := range (auditor{}).Audit(r) {
			got += fmt.Sprint(finding.Severity, " ", finding.ID, ";")
		}
		if got != want {
			t.Errorf("%d misses give %s", misses, got)
		}
	}
}
