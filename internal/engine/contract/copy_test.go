package contract

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// insertingConn is a connection whose Copy uses INSERTs.
type insertingConn struct{ db.Conn }

func (c insertingConn) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	return c.Insert(ctx, table, rows)
}

// eachLoadPath runs a test with the fastest way to load, and with INSERTs.
func eachLoadPath(t *testing.T, test func(*testing.T, *fixture, testbed.Bed)) {
	t.Helper()
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		if bed.Server != nil && !bed.Indirect() && bed.Scheme.Protocol() == db.MySQL {
			withAndWithoutLoadData(t, bed, test)
			return
		}
		if bed.NewDatabase(t).BulkLoading != engine.Unfit {
			t.Run("fastest", func(t *testing.T) { test(t, newFixture(t, bed, db.Pipelined), bed) })
		}
		t.Run("inserts", func(t *testing.T) {
			f := newFixture(t, bed, db.Pipelined)
			f.admin = insertingConn{Conn: f.admin}
			test(t, f, bed)
		})
	})
}

// withAndWithoutLoadData has Copy fall back on INSERTs by itself, when the server forbids LOAD DATA LOCAL.
func withAndWithoutLoadData(t *testing.T, bed testbed.Bed, test func(*testing.T, *fixture, testbed.Bed)) {
	t.Helper()
	for _, localInfile := range []string{"OFF", "ON"} {
		if err := bed.Server.Exec(t.Context(), "SET GLOBAL local_infile = "+localInfile); err != nil {
			t.Fatal(err)
		}
		f := newFixture(t, bed, db.Pipelined)
		test(t, f, bed)

		status := testbed.Query(t, f.admin, "SHOW SESSION STATUS LIKE 'Com_insert'")
		inserted := status != "Com_insert|0"
		if inserted != (localInfile == "OFF") {
			t.Errorf("local_infile = %s gave %s", localInfile, status)
		}
	}
}

func (f *fixture) mustCopy(t *testing.T, table *db.Table, rows [][]db.Value) {
	t.Helper()
	count, err := f.admin.Copy(t.Context(), table, slices.Values(rows))
	if err != nil || count != int64(len(rows)) {
		t.Fatalf("it stored %d of %d rows: %v", count, len(rows), err)
	}
}

func TestValuesSurviveCopy(t *testing.T) {
	eachLoadPath(t, func(t *testing.T, f *fixture, bed testbed.Bed) {
		rows := sampleRows()
		// Loads have only ASCII, so LOAD DATA converts nothing, and a user's database may be in latin1.
		if bed.Server == nil && bed.Scheme.Protocol() == db.MySQL {
			for _, row := range rows {
				row[wordsColumn].Bytes = bytes.ReplaceAll(row[wordsColumn].Bytes, []byte("é"), []byte("e"))
			}
		}
		f.mustCopy(t, sample, rows)
		f.expectRows(t, rows)
	})
}

// The rows fill more than 256 packets, so that MySQL's sequence number starts again.
func TestCopyOfManyBlocks(t *testing.T) {
	rows := func(yield func([]db.Value) bool) {
		row := highestRow()
		for id := 1; id <= 30000; id++ {
			row[idColumn] = db.Int(id)
			if !yield(row) {
				return
			}
		}
	}
	eachLoadPath(t, func(t *testing.T, f *fixture, _ testbed.Bed) {
		testbed.Query(t, f.admin, "BEGIN")
		if _, err := f.admin.Copy(t.Context(), sample, rows); err != nil {
			t.Error(err)
		}
		got := testbed.Query(t, f.admin, "COMMIT", "SELECT COUNT(*), SUM(id) FROM dbdyno_sample")
		if got != "30000|450015000" {
			t.Errorf("the count and the sum of the ids are %s", got)
		}
	})
}

// INSERTs go as prepared statements, as text for the last rows, and all as text if the server prepares nothing.
func TestInsertsStoreTheSameRowsInEachForm(t *testing.T) {
	skipOnNamed(t)
	// A table with a sequence gets INSERTs. These rows make two full ones, and a rest.
	numbered := *sample
	numbered.Sequence = "any"
	models := sampleRows()
	var rows [][]db.Value
	for i := range 900 {
		row := slices.Clone(models[i%len(models)])
		row[idColumn] = db.Int(i + 1)
		rows = append(rows, row)
	}

	for _, product := range []testbed.Product{testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			f := newFixture(t, testbed.SharedServer(t, product), db.Pipelined)
			defer testbed.Query(t, f.admin, "SET GLOBAL max_prepared_stmt_count = DEFAULT")
			for _, limit := range []string{"DEFAULT", "0"} {
				testbed.Query(t, f.admin, "DELETE FROM dbdyno_sample", "SET GLOBAL max_prepared_stmt_count = "+limit)
				f.mustCopy(t, &numbered, rows)
				f.expectRows(t, rows)
			}

			const sql = "SHOW SESSION STATUS WHERE variable_name IN ('Com_stmt_execute', 'Com_stmt_close')"
			if got := testbed.Query(t, f.admin, sql); got != "Com_stmt_close|1\nCom_stmt_execute|2" {
				t.Errorf("the server counted %q", got)
			}
		})
	}
}

func TestCopyReportsRowsThatWereNotStoredAsGiven(t *testing.T) {
	eachLoadPath(t, func(t *testing.T, f *fixture, bed testbed.Bed) {
		copyRows := func(rows ...[]db.Value) error {
			_, err := f.admin.Copy(t.Context(), sample, slices.Values(rows))
			return err
		}
		if err := copyRows(rowOfZeros(), rowOfZeros()); err == nil || db.IsLost(err) {
			t.Errorf("a duplicate gave %v", err)
		}

		tooLong := rowOfZeros()
		tooLong[idColumn] = db.Int(2)
		tooLong[wordsColumn] = db.Text(bytes.Repeat([]byte("x"), maxWords+1))
		if err := copyRows(tooLong); err == nil && bed.Scheme != db.SQLite { // SQLite has no limit on a column
			t.Error("text that is too long gave no error")
		}
	})
}
