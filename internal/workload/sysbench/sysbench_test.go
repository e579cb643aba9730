package sysbench

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// tableState sums up the first table.
type tableState struct{ rows, sumOfK, textChecksum int64 }

func (s site) readState() tableState {
	s.T.Helper()
	const query = "SELECT COUNT(*), SUM(k), SUM(CASE WHEN c < '5' THEN id ELSE 0 END) FROM sbtest1"
	var state tableState
	if err := db.QueryInts(s.T.Context(), s.Conn, query, &state.rows, &state.sumOfK, &state.textChecksum); err != nil {
		s.T.Fatal(err)
	}
	return state
}

// anyChange stands for any number but 0.
const anyChange = 1 << 40

var expectedWork = []struct {
	name  Name
	flags string
	// queries is the reads, writes and other statements of each transaction.
	queries string
	// rows and k are what twenty transactions add to the number of rows, and to the sum of k.
	rows, k  int64
	rewrites bool
}{
	{name: PointSelect, queries: "{1 0 0}"},
	{name: ReadOnly, queries: "{14 0 2}"},
	{name: ReadOnly, flags: "--skip-trx --range-selects=off --point-selects=300", queries: "{300 0 0}"},
	{name: RandomPoints, queries: "{1 0 0}"},
	{name: RandomRanges, queries: "{1 0 0}"},
	{name: UpdateIndex, flags: "--index-updates=3", queries: "{0 3 0}", k: 60},
	{name: UpdateNonIndex, queries: "{0 1 0}", rewrites: true},
	{name: WriteOnly, flags: "--delete-inserts=0", queries: "{0 2 2}", k: 20, rewrites: true},
	{name: WriteOnly, flags: "--skip-trx", queries: "{0 4 0}", k: anyChange, rewrites: true},
	{name: ReadWrite, queries: "{14 4 2}", k: anyChange, rewrites: true},
	{name: Insert, queries: "{0 1 0}", rows: 20, k: anyChange, rewrites: true},
	{name: Insert, flags: "--auto-inc=off", queries: "{0 1 0}", rows: 20, k: anyChange, rewrites: true},
	// This run starts at the same time as the last, so it meets the same ids.
	{name: Insert, flags: "--auto-inc=off", queries: "{0 1 0}", rows: 20, k: anyChange, rewrites: true},
	{name: Delete, flags: "--rand-type=uniform", queries: "{0 1 0}", rows: -20, k: anyChange, rewrites: true},
}

func TestEachWorkloadDoesItsWork(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		s.load(withDefaults(ReadWrite), 1, 5000, 2)
		for _, want := range expectedWork {
			before := s.readState()
			queries := s.run(New(want.name, parseOptions(t, want.flags)), db.Pipelined, db.Prepared, 20)
			after := s.readState()

			rows := after.rows - before.rows
			k := after.sumOfK - before.sumOfK
			isRightK := k == want.k || (want.k == anyChange && k != 0)
			rewrote := after.textChecksum != before.textChecksum
			if fmt.Sprint(queries) != want.queries || rows != want.rows || !isRightK || rewrote != want.rewrites {
				t.Errorf("%+v: it ran %v, and added %d rows and %d to k", want, queries, rows, k)
			}
		}
	})
}

func (s site) digest() string {
	s.T.Helper()
	rows := s.Query("SELECT id, k, RTRIM(c), RTRIM(pad) FROM sbtest1" +
		" UNION ALL SELECT id, k, RTRIM(c), RTRIM(pad) FROM sbtest2 ORDER BY 1, 3")
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(rows)))
}

// The digest is also what pins the rows of a seed, which a resumed load relies on.
func TestAllEnginesModesAndWorkerCountsLeaveTheSameRows(t *testing.T) {
	const wantLoaded = "369784476594"
	const wantAfterRun = "4a7320b1d879"
	ways := []struct {
		mode    db.Mode
		form    db.Form
		workers int
	}{
		{mode: db.Serial, form: db.Prepared, workers: 1},
		{mode: db.Pipelined, form: db.AsText, workers: 4},
	}

	testbed.Slow(t)
	testbed.Each(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		w := withDefaults(ReadWrite)
		for _, way := range ways {
			s.load(w, 2, rowsPerChunk+100, way.workers)
			loaded := s.digest()
			s.run(w, way.mode, way.form, 50)
			if afterRun := s.digest(); loaded != wantLoaded || afterRun != wantAfterRun {
				t.Errorf("%v: the digests are %s and %s", way, loaded, afterRun)
			}
		}
	})
}

func TestChecksNameTheRows(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		w := withDefaults(ReadWrite)
		s.load(w, 2, 100, 1)
		if failures := s.check(w); failures != nil {
			t.Error(failures)
		}

		s.Query("UPDATE sbtest2 SET pad = 'x' WHERE id = 7", "DELETE FROM sbtest1 WHERE id IN (3, 100)")
		const missing = "sbtest1, ids 1 to 100: 2 have no row"
		if got := s.check(w); len(got) != 2 || !strings.HasPrefix(got[0], "sbtest2, id 7:") || got[1] != missing {
			t.Errorf("%q", got)
		}
		if got := s.check(withDefaults(Delete)); len(got) != 1 {
			t.Errorf("for oltp_delete, %q", got)
		}
	})
}

func TestBulkInsertGoesOnAfterTheLastRow(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		w := withDefaults(BulkInsert)
		s.load(w, 1, workload.DefaultTableSize, 1)
		s.run(w, db.Serial, db.Prepared, 2)
		s.run(w, db.Pipelined, db.Prepared, 1)
		got := s.Query("SELECT COUNT(*), MIN(id), MAX(id), SUM(k) FROM sbtest1")
		if got != "300|1|300|45150" || s.check(w) != nil {
			t.Error(got)
		}

		s.Query("UPDATE sbtest1 SET k = 1 WHERE id = 9")
		if failures := s.check(w); !slices.Equal(failures, []string{"sbtest1, id 9: k = 1"}) {
			t.Error(failures)
		}
		s.expectRefusal(withDefaults(ReadOnly), "tables of bulk_insert")
	})
}

func TestABulkStatementFitsSysbenchsBuffer(t *testing.T) {
	for _, lastID := range []int64{0, 60_000, 99_999_000} {
		terminal := &bulkTerminal{lastID: lastID}
		terminal.Take(terminal.Most())
		if length := len(terminal.rows); length > bulkBytes || length < bulkBytes*8/10 {
			t.Errorf("after id %d it has %d bytes", lastID, length)
		}
	}
}

func TestTableOptions(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		w := New(Insert, parseOptions(t, "--secondary --create-secondary=off"))
		s.load(w, 1, 10, 1)
		s.run(w, db.Serial, db.Prepared, 2)
		// Neither the key nor the index's name is in the way.
		s.Query("INSERT INTO sbtest1 (id, c, pad) VALUES (12, 'c', 'p')", "CREATE INDEX k_1 ON sbtest1 (k)")
		if got := s.Query("SELECT COUNT(*), MAX(id) FROM sbtest1"); got != "13|12" {
			t.Error(got)
		}

		s.load(New(Insert, parseOptions(t, "--auto-inc=off")), 1, 10, 1)
		s.run(withDefaults(Insert), db.Serial, db.Prepared, 5)
		if got := s.Query("SELECT COUNT(*) FROM sbtest1 WHERE id NOT BETWEEN 0 AND 1000"); got != "5" {
			t.Errorf("tables that cannot number rows got %s with scattered ids", got)
		}
	})
}

func TestSetsAreFoundReplacedAndDropped(t *testing.T) {
	testbed.Everywhere(t, func(t *testing.T, bed testbed.Bed) {
		s := newSite(t, bed)
		w := withDefaults(ReadOnly)
		s.Query("CREATE TABLE sbtest2019 (mine integer)")
		s.load(w, 4, 50, 2)
		s.load(w, 3, 20, 2)

		data := s.open(w)
		if size := data.Size().String(); size != "3 tables of 20 rows" {
			t.Fatal(size)
		}
		if got := data.Describe(); got.LoadedBy != result.LoadedByDbdyno || got.Keys != result.Special {
			t.Fatalf("%+v", got)
		}
		s.expectRefusal(New(PointSelect, Options{Tables: 4}), "--tables 3, but 4")
		s.expectRefusal(New(PointSelect, Options{TableSize: 21}), "20 rows but 21")

		s.drop()
		if left := s.names(); left != "sbtest2019" {
			t.Errorf("the drop left %s", left)
		}
	})
}

func TestLabels(t *testing.T) {
	const stored = "CREATE TABLE sbtest1 (" +
		" /* dbdyno.format=1 table_size=20 seed=4 rand_type=pareto auto_inc=true layout=e3b0 */"
	want := label{format: 1, rows: 20, seed: 4, keys: result.Pareto, autoInc: true, layout: "e3b0"}
	if got, err := parseLabel(stored); err != nil || got != want {
		t.Error(got, err)
	}
	if _, err := parseLabel("dbdyno.format=2 of another kind"); !mentions(err, "newer") {
		t.Error(err)
	}
}

func TestTablesWithScatteredIDsNeedTheirSize(t *testing.T) {
	s := newSite(t, testbed.SQLite())
	s.Query("CREATE TABLE sbtest1 (id integer, k integer, c text, pad text)")
	s.Query("INSERT INTO sbtest1 VALUES (-5, 1, '', ''), (1, 1, '', ''), (2000000000, 1, '', '')")
	s.expectRefusal(withDefaults(PointSelect), "--table-size")
	s.newMix(New(PointSelect, Options{TableSize: 1}))
}
