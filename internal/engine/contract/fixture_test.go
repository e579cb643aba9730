package contract

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
	"github.com/dbdyno/dbdyno/internal/engine/yashan"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// sample is a table with a column of each type that a workload reads.
var sample = &db.Table{
	Name: "dbdyno_sample",
	Key:  []string{"id"},
	Columns: []db.Column{
		{Name: "id", NotNull: true},
		{Name: "big", Type: db.BigInt},
		{Name: "money", Type: db.Decimal, Size: 18, Scale: 2},
		{Name: "rate", Type: db.Decimal, Size: 4, Scale: 4},
		{Name: "words", Type: db.Varchar, Size: maxWords},
		{Name: "moment", Type: db.Timestamp},
	},
}

const (
	idColumn    = 0
	wordsColumn = 4
	maxWords    = 600
)

func text(s string) db.Value { return db.Text([]byte(s)) }

var leapDay = time.Date(2040, 2, 29, 0, 0, 0, 0, time.UTC)

func lowestRow() []db.Value {
	return []db.Value{
		db.Int(math.MinInt32), db.Int(math.MinInt64 + 1), db.Money(-9999999999999999_99), db.Rate(0),
		text(`'); DROP TABLE dbdyno_sample; -- \`), db.Time(leapDay),
	}
}

func rowToEscape() []db.Value {
	return []db.Value{
		db.Int(-1), db.Int(-1), db.Money(-1), db.Rate(1),
		text("tab\tline\nreturn\r\\N ? \"é\""), db.Time(leapDay.Add(-time.Second)),
	}
}

func rowOfNulls(id int) []db.Value { return []db.Value{db.Int(id), {}, {}, {}, {}, {}} }

func rowOfZeros() []db.Value {
	return []db.Value{db.Int(1), db.Int(0), db.Money(0), db.Rate(1000), text(""), db.Time(time.Unix(86400, 0))}
}

func highestRow() []db.Value {
	return []db.Value{
		db.Int(math.MaxInt32), db.Int(math.MaxInt64), db.Money(1_0000_0000_00), db.Rate(9999),
		text(strings.Repeat("x", maxWords)), db.Time(leapDay),
	}
}

// sampleRows returns rows at the edges of each type, in the order of their ids.
func sampleRows() [][]db.Value {
	return [][]db.Value{lowestRow(), rowToEscape(), rowOfNulls(0), rowOfZeros(), highestRow()}
}

// fixture is an empty sample table, and a terminal's session on it.
type fixture struct {
	*db.Session
	database *engine.Database
	// admin is a connection for loading, and conn is the terminal's.
	admin, conn          db.Conn
	insert, read, update *db.Statement

	// form and autocommit take effect when the fixture connects.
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
	if bed.Server == nil { // cleanups run in reverse order, so the terminals are closed before this
		t.Cleanup(func() { dropSample(t, f.database) })
	}
	for _, job := range slices.Concat(plan.Finish...) {
		for _, step := range job {
			if step.Optional == "" && step.Until == "" {
				testbed.Query(t, f.admin, step.SQL)
			}
		}
	}

	f.connect(t, mode)
	return f
}

// dropSample gives the server a moment to see that the test's connections have gone.
func dropSample(t *testing.T, database *engine.Database) {
	ctx := context.WithoutCancel(t.Context())
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	for range 20 {
		err = database.Schema.Drop(ctx, conn, []*db.Table{sample})
		if err == nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error(err)
}

// connect gives the fixture a new terminal.
func (f *fixture) connect(t *testing.T, mode db.Mode) {
	t.Helper()
	controls := f.database.Dialect.Controls
	controls.Autocommit = f.autocommit
	catalog := db.NewCatalog(controls)
	f.insert = catalog.Write("insert", "INSERT INTO dbdyno_sample VALUES (?, ?, ?, ?, ?, ?)")
	f.update = catalog.Write("update", "UPDATE dbdyno_sample SET big = 5 WHERE id = ?")
	f.read = catalog.Read("read", "SELECT * FROM dbdyno_sample ORDER BY id",
		db.KindInt, db.KindInt, db.KindMoney, db.KindRate, db.KindText, db.KindTime)

	f.conn = testbed.Connect(t, f.database, engine.Session{Isolation: db.ReadCommitted, Autocommit: f.autocommit})
	if err := f.conn.Prepare(t.Context(), catalog.WithForm(f.form)); err != nil {
		t.Fatal(err)
	}
	f.Session = db.NewSession(f.conn, catalog, mode)
}

// insertID queues the insertion of a row that has only an id.
func (f *fixture) insertID(id int) db.Result { return f.Do(f.insert, rowOfNulls(id)...) }

func (f *fixture) mustWait(t *testing.T) {
	t.Helper()
	if err := f.Wait(); err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) mustCommit(t *testing.T) {
	t.Helper()
	if err := f.Commit(); err != nil {
		t.Fatal(err)
	}
}

// expectDuplicate commits, expects a certain failure for a duplicate key, and aborts.
func (f *fixture) expectDuplicate(t *testing.T) {
	t.Helper()
	err := f.Commit()
	if f.database.Classify(err) != engine.Duplicate || isInDoubt(err) {
		t.Errorf("a duplicate gave %v", err)
	}
	if err := f.Abort(); err != nil {
		t.Fatal(err)
	}
}

func isInDoubt(err error) bool {
	_, inDoubt := errors.AsType[*db.CommitError](err)
	return inDoubt
}

func (f *fixture) expectRows(t *testing.T, want [][]db.Value) {
	t.Helper()
	for range 2 { // the second time, MariaDB leaves out the column definitions
		f.BeginRead()
		rows := f.Do(f.read).Expect(len(want))
		f.mustCommit(t)
		for i := range want {
			if got := rows.Row(i); !slices.EqualFunc(got, want[i], f.isSameValue) {
				t.Errorf("row %d is %q, want %q", i, got, want[i])
			}
		}
	}
}

// isSameValue lets empty text be NULL on the engines that follow Oracle in that.
func (f *fixture) isSameValue(got, want db.Value) bool {
	if want.Kind == db.KindText && len(want.Bytes) == 0 && got.Kind == db.KindNull {
		return f.database.Target.Scheme == yashan.Scheme || f.database.Name == string(opengauss.Scheme)
	}
	return got.Kind == want.Kind && got.String() == want.String()
}
