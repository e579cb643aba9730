package contract

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// eachSendMode runs a test on an empty table, in each mode with each form of statement.
func eachSendMode(t *testing.T, autocommit bool, test func(*testing.T, *fixture, testbed.Bed)) {
	t.Helper()
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Serial)
		f.autocommit = autocommit
		for _, mode := range []db.Mode{db.Pipelined, db.Serial} {
			for _, form := range []db.Form{db.Prepared, db.AsText} {
				t.Run(string(mode)+" "+string(form), func(t *testing.T) {
					testbed.Query(t, f.admin, "DELETE FROM dbdyno_sample")
					f.form = form
					f.connect(t, mode)
					test(t, f, bed)
				})
			}
		}
	})
}

func TestValuesSurviveStatements(t *testing.T) {
	eachSendMode(t, false, func(t *testing.T, f *fixture, _ testbed.Bed) {
		f.Begin()
		for _, row := range sampleRows() {
			f.Do(f.insert, row...).Expect(1)
		}
		f.mustCommit(t)
		f.expectRows(t, sampleRows())

		f.Begin()
		f.insertID(7)
		f.insertID(7)
		f.insertID(8)
		f.expectDuplicate(t)
		f.expectRows(t, sampleRows())
	})
}

func TestAutocommit(t *testing.T) {
	eachSendMode(t, true, func(t *testing.T, f *fixture, bed testbed.Bed) {
		f.Begin()
		f.insertID(1)
		f.Do(f.update, db.Int(404))
		f.Do(f.read).Expect(1)
		f.mustCommit(t)
		if got := f.Queries(); got != (db.Queries{Read: 1, Write: 1, Other: 1}) {
			t.Errorf("it counted %+v", got)
		}

		f.Begin()
		f.insertID(2)
		f.insertID(1)
		f.Do(f.read)
		f.expectDuplicate(t)
		if got := testbed.Query(t, f.admin, "SELECT id FROM dbdyno_sample ORDER BY id"); got != "1\n2" {
			t.Errorf("others see the rows %q", got)
		}

		if bed.Server == nil {
			return
		}
		bed.KillOthers(t, f.admin)
		f.Begin()
		f.insertID(3)
		if err := f.Commit(); !isInDoubt(err) {
			t.Errorf("a write on a lost connection gave %v, and not an unknown outcome", err)
		}
	})
}

func TestAnUpdateCountsTheRowsThatItMatches(t *testing.T) {
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		f.insertID(1)
		changed := f.Do(f.update, db.Int(1))
		unchanged := f.Do(f.update, db.Int(1))
		missed := f.Do(f.update, db.Int(2))
		f.mustCommit(t)

		got := []int{changed.Rows(), unchanged.Rows(), missed.Rows()}
		if !slices.Equal(got, []int{1, 1, 0}) {
			t.Errorf("the updates matched %v rows", got)
		}
	})
}

func TestNothingCommitsAfterAnErrorInABatch(t *testing.T) {
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		f.insertID(1)
		f.insertID(1)
		f.insertID(2)
		f.expectDuplicate(t)
		f.expectRows(t, nil)
	})
}

// InnoDB ends the victim's transaction in mid-batch, and the statements after that run in a new one.
func TestNothingCommitsAfterADeadlockInABatch(t *testing.T) {
	eachBedWithManyWriters(t, func(t *testing.T, bed testbed.Bed) {
		first := newFixture(t, bed, db.Pipelined)
		second := &fixture{database: first.database}
		second.connect(t, db.Pipelined)
		testbed.Query(t, first.admin, "INSERT INTO dbdyno_sample (id) VALUES (0), (1)")

		// Each side locks its own row, and then asks for the other's.
		sides := []*fixture{first, second}
		for i, f := range sides {
			f.Begin()
			f.Do(f.update, db.Int(i))
			f.mustWait(t)
		}
		outcomes := make(chan error)
		for i, f := range sides {
			go func() {
				f.Do(f.update, db.Int(1-i))
				f.insertID(10 + i)
				err := f.Commit()
				if err != nil {
					err = errors.Join(err, f.Abort())
				}
				outcomes <- err
			}()
		}

		if err := errors.Join(<-outcomes, <-outcomes); first.database.Classify(err) != engine.Conflict {
			t.Errorf("the deadlock gave %v", err)
		}
		if got := testbed.Query(t, first.admin, "SELECT COUNT(*) FROM dbdyno_sample WHERE id >= 10"); got != "1" {
			t.Errorf("%s of the two transactions left a row", got)
		}
	})
}

func TestAKilledConnectionIsLost(t *testing.T) {
	eachServerToHarm(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		f.Begin()
		f.insertID(1)
		f.mustWait(t)

		bed.KillOthers(t, f.admin)
		if err := f.Commit(); !db.IsLost(err) || !isInDoubt(err) {
			t.Errorf("the commit gave %v", err)
		}
	})
}

func TestAFrozenServerCanBeWalkedAwayFrom(t *testing.T) {
	const patience = 100 * time.Millisecond
	eachServerToHarm(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Pipelined)
		bed.Server.Freeze()
		defer bed.Server.Thaw()

		time.AfterFunc(patience, f.conn.Interrupt)
		f.Begin()
		f.insertID(1)
		if err := f.Wait(); !db.IsLost(err) {
			t.Errorf("an interrupted exchange gave %v", err)
		}
		f.conn.Close()

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if _, err := f.admin.Query(ctx, "SELECT 1"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a query out of time gave %v", err)
		}
	})
}

func TestAStatementThatDoesNotPrepareIsNamed(t *testing.T) {
	eachBed(t, func(t *testing.T, bed testbed.Bed) {
		f := newFixture(t, bed, db.Serial)
		catalog := db.NewCatalog(db.Controls{})
		void := catalog.Read("read the void", "SELECT nothing_here FROM dbdyno_sample", db.KindInt)

		err := f.admin.Prepare(t.Context(), catalog)
		if err == nil && f.database.Target.Bridged() { // a driver may not ask its server until it has to
			session := db.NewSession(f.admin, catalog, db.Serial)
			session.Do(void)
			waitErr := session.Wait()
			err = errors.Join(waitErr, session.Abort())
		}
		if err == nil {
			t.Fatal("the statement gave no error")
		}
		message := strings.ToLower(err.Error())
		if !strings.Contains(message, "read the void") || !strings.Contains(message, "nothing_here") {
			t.Errorf("the error names not both the statement and the column: %v", err)
		}
	})
}
