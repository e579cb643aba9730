package contract

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// each runs a test on the named server if there is one, and otherwise on every bed.
func each(t *testing.T, test func(*testing.T, testbed.Bed)) {
	t.Helper()
	if !testbed.OnNamed(t, test) {
		testbed.Everywhere(t, test)
		t.Run("h2", func(t *testing.T) { test(t, testbed.H2(t)) })
	}
}

// skipOnNamed is for a test of dbdyno itself, which says nothing of a server.
func skipOnNamed(t *testing.T) {
	t.Helper()
	testbed.OnNamed(t, func(t *testing.T, _ testbed.Bed) { t.Skip("it needs a server of the tests' own") })
}

func eachOwn(t *testing.T, test func(*testing.T, testbed.Bed)) {
	t.Helper()
	skipOnNamed(t)
	testbed.Each(t, test)
}

func eachOwnServer(t *testing.T, test func(*testing.T, testbed.Bed)) {
	t.Helper()
	skipOnNamed(t)
	testbed.EachServer(t, test)
}

// eachVictim has the servers that a test may do harm to, natively and through the bridge.
func eachVictim(t *testing.T, test func(*testing.T, testbed.Bed)) {
	t.Helper()
	eachOwnServer(t, test)
	testbed.Along(t, testbed.Bridges(), test)
}

var sample = &db.Table{Name: "dbdyno_sample", Key: []string{"id"}, Columns: []db.Column{
	{Name: "id", NotNull: true}, {Name: "big", Type: db.BigInt}, {Name: "money", Type: db.Decimal, Size: 18, Scale: 2},
	{Name: "rate", Type: db.Decimal, Size: 4, Scale: 4}, {Name: "words", Type: db.Varchar, Size: 600}, {Name: "moment", Type: db.Timestamp},
}}

func sampleRows() [][]db.Value {
	text := func(s string) db.Value { return db.Text([]byte(s)) }
	midnight := time.Date(2040, 2, 29, 0, 0, 0, 0, time.UTC)
	return [][]db.Value{
		{db.Int(math.MinInt32), db.Int(math.MinInt64 + 1), db.Money(-9999999999999999_99), db.Rate(0), text(`'); DROP TABLE dbdyno_sample; -- \`), db.Time(midnight)},
		{db.Int(-1), db.Int(-1), db.Money(-1), db.Rate(1), text("tab\tline\nreturn\r\\N ? \"é\""), db.Time(midnight.Add(-time.Second))},
		{db.Int(0), {}, {}, {}, {}, {}},
		{db.Int(1), db.Int(0), db.Money(0), db.Rate(1000), text(""), db.Time(time.Unix(86400, 0))},
		{db.Int(math.MaxInt32), db.Int(math.MaxInt64), db.Money(1_0000_0000_00), db.Rate(9999), text(strings.Repeat("x", 600)), db.Time(midnight)},
	}
}

type fixture struct {
	*db.Session
	database             *engine.Database
	admin, conn          db.Conn
	insert, read, update *db.Statement
	// These take effect when it connects.
	form       db.Form
	autocommit bool
}

func newFixture(t *testing.T, bed testbed.Bed, mode db.Mode) *fixture {
	t.Helper()
	f := &fixture{database: bed.NewDatabase(t)}
	f.admin = testbed.Connect(t, f.database, engine.Session{})
	plan, err := f.database.Schema.Plan([]*db.Table{sample}, engine.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	testbed.Query(t, f.admin, plan.Create...)
	if bed.Server == nil { // after the connections, which are closed in the reverse order
		t.Cleanup(func() { drop(t, f.database, sample) })
	}
	for _, step := range slices.Concat(slices.Concat(plan.Finish...)...) {
		if step.Optional == "" && step.Until == "" {
			testbed.Query(t, f.admin, step.SQL)
		}
	}
	f.connect(t, mode)
	return f
}

// drop gives the server a moment to see that the test's connections have gone.
func drop(t *testing.T, database *engine.Database, table *db.Table) {
	ctx := context.WithoutCancel(t.Context())
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for range 20 {
		if err = database.Schema.Drop(ctx, conn, []*db.Table{table}); err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error(err)
}

func (f *fixture) connect(t *testing.T, mode db.Mode) {
	t.Helper()
	controls := f.database.Dialect.Controls
	controls.Autocommit = f.autocommit
	catalog := db.NewCatalog(controls)
	f.insert = catalog.Write("insert", "INSERT INTO dbdyno_sample VALUES (?, ?, ?, ?, ?, ?)")
	f.update = catalog.Write("update", "UPDATE dbdyno_sample SET big = 5 WHERE id = ?")
	f.read = catalog.Read("read", "SELECT * FROM dbdyno_sample ORDER BY id", db.KindInt, db.KindInt, db.KindMoney, db.KindRate, db.KindText, db.KindTime)
	f.conn = testbed.Connect(t, f.database, engine.Session{Isolation: db.ReadCommitted, Autocommit: f.autocommit})
	if err := f.conn.Prepare(t.Context(), catalog.In(f.form)); err != nil {
		t.Fatal(err)
	}
	f.Session = db.NewSession(f.conn, catalog, mode)
}

func (f *fixture) add(id int) db.Result {
	return f.Do(f.insert, append([]db.Value{db.Int(id)}, make([]db.Value, 5)...)...)
}

func (f *fixture) expectRows(t *testing.T, want [][]db.Value) {
	t.Helper()
	for range 2 { // the second time, MariaDB leaves out the column definitions
		f.BeginRead()
		rows := f.Do(f.read).Expect(len(want))
		if err := f.Commit(); err != nil {
			t.Fatal(err)
		}
		for i := range want {
			if got := rows.Row(i); !slices.EqualFunc(got, want[i], f.isSame) {
				t.Errorf("row %d is %q, want %q", i, got, want[i])
			}
		}
	}
}

// isSame lets empty text be NULL on the engines that follow Oracle in that.
func (f *fixture) isSame(got, want db.Value) bool {
	if want.Kind == db.KindText && len(want.Bytes) == 0 && got.Kind == db.KindNull {
		return f.database.Target.Scheme == db.YashanDB || f.database.Name == string(db.OpenGauss)
	}
	return got.Kind == want.Kind && got.String() == want.String()
}

// eachWay runs a test on an empty table, in each mode with each form of statement.
func eachWay(t *testing.T, autocommit bool, test func(*testing.T, *fixture, testbed.Bed)) {
	t.Helper()
	each(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Serial)
		for _, mode := range []db.Mode{db.Pipelined, db.Serial} {
			for _, form := range []db.Form{db.Prepared, db.AsText} {
				t.Run(string(mode)+" "+string(form), func(t *testing.T) {
					testbed.Query(t, f.admin, "DELETE FROM dbdyno_sample")
					f.form, f.autocommit = form, autocommit
					f.connect(t, mode)
					test(t, f, bed)
				})
			}
		}
	})
}

func TestValuesSurviveStatements(t *testing.T) {
	eachWay(t, false, func(t *testing.T, f *fixture, _ testbed.Bed) {
		f.Begin()
		for _, row := range sampleRows() {
			f.Do(f.insert, row...).Expect(1)
		}
		if err := f.Commit(); err != nil {
			t.Fatal(err)
		}
		f.expectRows(t, sampleRows())

		f.Begin()
		f.add(7)
		f.add(7)
		f.add(8)
		if err := f.Commit(); f.database.Classify(err) != engine.Duplicate || f.Abort() != nil {
			t.Errorf("a duplicate gave %v", err)
		}
		f.expectRows(t, sampleRows())
	})
}

func TestAutocommit(t *testing.T) {
	eachWay(t, true, func(t *testing.T, f *fixture, bed testbed.Bed) {
		f.Begin()
		f.add(1)
		f.Do(f.update, db.Int(404))
		f.Do(f.read).Expect(1)
		if err := f.Commit(); err != nil || f.Queries() != (db.Queries{Read: 1, Write: 1, Other: 1}) {
			t.Errorf("it gave %v and %+v", err, f.Queries())
		}
		f.Begin()
		f.add(2)
		f.add(1)
		f.Do(f.read)
		if err := f.Commit(); f.database.Classify(err) != engine.Duplicate || errors.As(err, new(*db.CommitError)) || f.Abort() != nil {
			t.Errorf("a duplicate gave %v", err)
		}
		if got := testbed.Query(t, f.admin, "SELECT id FROM dbdyno_sample ORDER BY id"); got != "1\n2" {
			t.Errorf("others see the rows %q", got)
		}
		if bed.Server != nil {
			bed.KillOthers(t, f.admin)
			f.Begin()
			f.add(3)
			if err := f.Commit(); !errors.As(err, new(*db.CommitError)) {
				t.Errorf("a write on a lost connection gave %v, and not an unknown outcome", err)
			}
		}
	})
}

type inserting struct{ db.Conn }

func (c inserting) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	return c.Insert(ctx, table, rows)
}

// eachLoadPath runs a test with the fastest way and with INSERTs. For those, LOAD DATA LOCAL is forbidden where there is such a thing.
func eachLoadPath(t *testing.T, test func(*testing.T, *fixture, testbed.Bed)) {
	t.Helper()
	each(t, func(t *testing.T, bed testbed.Bed) {
		if bed.Server == nil || bed.Scheme == db.Postgres || strings.HasSuffix(bed.Name, "JDBC") {
			t.Run("fastest", func(t *testing.T) {
				f := newFixture(t, bed, db.Pipelined)
				if f.database.Bulk == engine.Unfit {
					t.Skip("it is never used")
				}
				test(t, f, bed)
			})
			t.Run("inserts", func(t *testing.T) {
				f := newFixture(t, bed, db.Pipelined)
				f.admin = inserting{f.admin}
				test(t, f, bed)
			})
			return
		}
		for allowed, inserts := range map[string]bool{"ON": false, "OFF": true} {
			if err := bed.Server.Exec(t.Context(), "SET GLOBAL local_infile = "+allowed); err != nil {
				t.Fatal(err)
			}
			f := newFixture(t, bed, db.Pipelined)
			test(t, f, bed)
			if count := testbed.Query(t, f.admin, "SHOW SESSION STATUS LIKE 'Com_insert'"); (count != "Com_insert|0") != inserts {
				t.Errorf("local_infile = %s gave %s", allowed, count)
			}
		}
	})
}

func TestValuesSurviveCopy(t *testing.T) {
	eachLoadPath(t, func(t *testing.T, f *fixture, bed testbed.Bed) {
		rows := sampleRows()
		// Loads have only ASCII, so LOAD DATA converts nothing, and a user's database may be in latin1.
		if bed.Server == nil && bed.Scheme.Protocol() == db.MySQL {
			rows[1][4].Bytes = bytes.ReplaceAll(rows[1][4].Bytes, []byte("é"), []byte("e"))
		}
		if count, err := f.admin.Copy(t.Context(), sample, slices.Values(rows)); err != nil || count != 5 {
			t.Fatal(count, err)
		}
		f.expectRows(t, rows)
	})
}

// This is more than 256 packets, so that MySQL's sequence number starts again.
func TestCopyOfManyBlocks(t *testing.T) {
	eachLoadPath(t, func(t *testing.T, f *fixture, _ testbed.Bed) {
		row := sampleRows()[4]
		testbed.Query(t, f.admin, "BEGIN")
		_, err := f.admin.Copy(t.Context(), sample, func(yield func([]db.Value) bool) {
			for row[0] = db.Int(1); row[0].N <= 30000 && yield(row); {
				row[0].N++
			}
		})
		if got := testbed.Query(t, f.admin, "COMMIT", "SELECT COUNT(*), SUM(id) FROM dbdyno_sample"); err != nil || got != "30000|450015000" {
			t.Error(got, err)
		}
	})
}

// INSERTs go as prepared statements, as text for the last rows, and all as text if the server prepares nothing.
func TestInsertsStoreTheSameRowsInEachForm(t *testing.T) {
	skipOnNamed(t)
	for _, product := range []testbed.Product{testbed.MariaDB(), testbed.MySQL()} {
		t.Run(product.Name, func(t *testing.T) {
			f, numbered, kinds := newFixture(t, testbed.Need(t, product), db.Pipelined), *sample, sampleRows()
			numbered.Sequence = "any"
			defer testbed.Query(t, f.admin, "SET GLOBAL max_prepared_stmt_count = DEFAULT")
			var want [][]db.Value
			for id := range 900 {
				want = append(want, append([]db.Value{db.Int(id + 1)}, kinds[id%len(kinds)][1:]...))
			}
			for _, room := range []string{"DEFAULT", "0"} {
				testbed.Query(t, f.admin, "DELETE FROM dbdyno_sample", "SET GLOBAL max_prepared_stmt_count = "+room)
				if count, err := f.admin.Copy(t.Context(), &numbered, slices.Values(want)); err != nil || count != 900 {
					t.Fatal(count, err)
				}
				f.expectRows(t, want)
			}
			if got := testbed.Query(t, f.admin, "SHOW SESSION STATUS WHERE variable_name IN ('Com_stmt_execute', 'Com_stmt_close')"); got != "Com_stmt_close|1\nCom_stmt_execute|2" {
				t.Error(got)
			}
		})
	}
}

func TestCopyReportsRowsThatWereNotStoredAsGiven(t *testing.T) {
	eachLoadPath(t, func(t *testing.T, f *fixture, bed testbed.Bed) {
		row := sampleRows()[3]
		if _, err := f.admin.Copy(t.Context(), sample, slices.Values([][]db.Value{row, row})); err == nil || db.IsLost(err) {
			t.Errorf("a duplicate gave %v", err)
		}
		row[0], row[4] = db.Int(2), db.Text([]byte(strings.Repeat("x", 601)))
		if _, err := f.admin.Copy(t.Context(), sample, slices.Values([][]db.Value{row})); err == nil && bed.Scheme != db.SQLite {
			t.Error("text that is too long gave no error")
		}
	})
}

func TestAnUpdateCountsTheRowsThatItMatches(t *testing.T) {
	each(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		f.add(1)
		changed, unchanged, missed := f.Do(f.update, db.Int(1)), f.Do(f.update, db.Int(1)), f.Do(f.update, db.Int(2))
		if err := f.Commit(); err != nil {
			t.Fatal(err)
		}
		if got := []int{changed.Rows(), unchanged.Rows(), missed.Rows()}; !reflect.DeepEqual(got, []int{1, 1, 0}) {
			t.Error(got)
		}
	})
}

func TestNothingCommitsAfterAnErrorInABatch(t *testing.T) {
	each(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		for _, id := range []int{1, 1, 2} {
			f.add(id)
		}
		err := f.Commit()
		if _, inDoubt := errors.AsType[*db.CommitError](err); f.database.Classify(err) != engine.Duplicate || inDoubt {
			t.Errorf("got %v", err)
		}
		if err := f.Abort(); err != nil {
			t.Fatal(err)
		}
		f.expectRows(t, nil)
	})
}

// InnoDB ends the victim's transaction in mid-batch, and the statements after that run in a new one.
func TestNothingCommitsAfterADeadlockInABatch(t *testing.T) {
	each(t, func(t *testing.T, bed testbed.Bed) {
		if bed.Scheme == db.SQLite {
			t.Skip("it has one writer")
		}
		a := newFixture(t, bed, db.Pipelined)
		b := &fixture{database: a.database}
		b.connect(t, db.Pipelined)
		testbed.Query(t, a.admin, "INSERT INTO dbdyno_sample (id) VALUES (0), (1)")
		sides, outcomes := []*fixture{a, b}, make(chan error)
		for i, f := range sides {
			f.Begin()
			if f.Do(f.update, db.Int(i)); f.Wait() != nil {
				t.Fatal(f.Wait())
			}
		}
		for i, f := range sides {
			go func() {
				f.Do(f.update, db.Int(1-i))
				f.add(10 + i)
				err := f.Commit()
				if err != nil {
					err = errors.Join(err, f.Abort())
				}
				outcomes <- err
			}()
		}
		if err := errors.Join(<-outcomes, <-outcomes); a.database.Classify(err) != engine.Conflict {
			t.Errorf("got %v", err)
		}
		if got := testbed.Query(t, a.admin, "SELECT COUNT(*) FROM dbdyno_sample WHERE id >= 10"); got != "1" {
			t.Errorf("%s of the two transactions left a row", got)
		}
	})
}

func TestAKilledConnectionIsLost(t *testing.T) {
	eachVictim(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		if f.add(1); f.Wait() != nil {
			t.Fatal(f.Wait())
		}
		bed.KillOthers(t, f.admin)
		err := f.Commit()
		if _, inDoubt := errors.AsType[*db.CommitError](err); !db.IsLost(err) || !inDoubt {
			t.Errorf("got %v", err)
		}
	})
}

func TestAFrozenServerCanBeWalkedAwayFrom(t *testing.T) {
	eachVictim(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		bed.Server.Freeze()
		defer bed.Server.Thaw()
		time.AfterFunc(100*time.Millisecond, f.conn.Interrupt)
		f.Begin()
		if f.add(1); !db.IsLost(f.Wait()) {
			t.Errorf("an interrupted exchange gave %v", f.Wait())
		}
		f.conn.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := f.admin.Query(ctx, "SELECT 1"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a query out of time gave %v", err)
		}
	})
}

func TestAStatementThatDoesNotPrepareIsNamed(t *testing.T) {
	each(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Serial)
		catalog := db.NewCatalog(db.Controls{})
		void := catalog.Read("read the void", "SELECT nothing_here FROM dbdyno_sample", db.KindInt)
		err := f.admin.Prepare(t.Context(), catalog)
		if err == nil && f.database.Target.Bridged() { // a driver may not ask its server until it has to
			session := db.NewSession(f.admin, catalog, db.Serial)
			session.Do(void)
			err = errors.Join(session.Wait(), session.Abort())
		}
		if err == nil || !strings.Contains(err.Error(), "read the void") || !strings.Contains(strings.ToLower(err.Error()), "nothing_here") {
			t.Errorf("got %v", err)
		}
	})
}
