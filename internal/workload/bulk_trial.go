package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// trialTable returns the table on which layouts and bulk loading are tried. It has a column of each type.
func (j journal) trialTable() *db.Table {
	return &db.Table{
		Name: j.table.Name + "_trial",
		Key:  []string{"id"},
		Columns: []db.Column{
			{Name: "id", NotNull: true},
			{Name: "big", Type: db.BigInt},
			{Name: "amount", Type: db.Decimal, Size: 12, Scale: 2},
			{Name: "rate", Type: db.Decimal, Size: 4, Scale: 4},
			{Name: "fixed", Type: db.Char, Size: 4},
			{Name: "words", Type: db.Varchar, Size: 20},
			{Name: "moment", Type: db.Timestamp},
		},
	}
}

func trialRows() [][]db.Value {
	text := func(s string) db.Value { return db.Text([]byte(s)) }
	moment := func(seconds int64) db.Value { return db.Time(time.Unix(seconds, 0)) }
	return [][]db.Value{
		{db.Int(1), db.Int(1 << 40), db.Money(-10_00), db.Rate(1), text("abcd"), text("two words"), moment(1e9)},
		{db.Int(2), {}, {}, {}, {}, {}, {}},
		{db.Int(3), db.Int(-1), db.Money(30000000_05), db.Rate(0), text("0123"), text("x"), moment(2e9)},
	}
}

// chooseLoadMethod falls back on INSERTs unless the server's bulk loading is known to work, or passes a trial.
func (l *loader) chooseLoadMethod(ctx context.Context, conn db.Conn) error {
	if l.database.BulkLoading != engine.Unproven {
		l.usesInserts = l.database.BulkLoading == engine.Unfit
		return nil
	}

	err := l.tryBulkLoading(ctx, conn)
	l.usesInserts = err != nil
	if err != nil {
		l.note(fmt.Sprintf("the rows were stored with plain INSERTs, since a trial of the faster way failed: %v", err))
	}
	return ctx.Err()
}

func (l *loader) tryBulkLoading(ctx context.Context, conn db.Conn) error {
	if err := l.createTrialTable(ctx, conn, engine.Layout{}); err != nil {
		return err
	}
	table := l.journal.trialTable()
	trialErr := tryCopy(ctx, l.database, table)

	// The trial's connection may hold the table until the server sees that it has gone.
	err := withRetries(ctx, l.database, func(conn db.Conn) error { return l.dropTrialTable(ctx, conn) })
	if err != nil {
		l.note(fmt.Sprintf("the empty table %s is left, for the next load or drop to remove: %v", table.Name, err))
	}
	return trialErr
}

// tryCopy sees that Copy stores what INSERTs do, that a rollback undoes it, and that it reports a bad row among
// good ones. The journal relies on all three.
func tryCopy(ctx context.Context, database *engine.Database, table *db.Table) error {
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()

	rows := trialRows()
	inserted, err := storeAndRollBack(ctx, conn, conn.Insert, table, rows)
	if err := errors.Join(inserted.refusal, err); err != nil {
		return err
	}
	copied, err := storeAndRollBack(ctx, conn, conn.Copy, table, rows)
	if err := errors.Join(copied.refusal, err); err != nil {
		return err
	}
	if !slices.EqualFunc(inserted.rows, copied.rows, slices.Equal) {
		return fmt.Errorf("it stored %q in place of %q", copied.rows, inserted.rows)
	}

	rows[1][0] = db.Value{} // The key may not be NULL.
	spoilt, err := storeAndRollBack(ctx, conn, conn.Copy, table, rows)
	if err != nil {
		return err
	}
	if spoilt.refusal == nil {
		return errors.New("a bad row among good ones went unreported")
	}
	return nil
}

// trialOutcome is the rows that a table held before a rollback, or else the server's refusal to store them.
type trialOutcome struct {
	rows    []db.Row
	refusal error
}

// sendRows is db.Conn's Copy or Insert.
type sendRows func(context.Context, *db.Table, db.Rows) (int64, error)

func storeAndRollBack(
	ctx context.Context, conn db.Conn, send sendRows, table *db.Table, rows [][]db.Value,
) (trialOutcome, error) {
	if err := db.Exec(ctx, conn, "BEGIN"); err != nil {
		return trialOutcome{}, err
	}

	readAll := "SELECT " + table.ColumnList() + " FROM " + table.Name + " ORDER BY id"
	var outcome trialOutcome
	_, outcome.refusal = send(ctx, table, slices.Values(rows))
	if outcome.refusal == nil {
		outcome.rows, outcome.refusal = conn.Query(ctx, readAll)
	}
	if db.IsLost(outcome.refusal) {
		return trialOutcome{}, outcome.refusal
	}

	if err := db.Exec(ctx, conn, "ROLLBACK"); err != nil {
		return trialOutcome{}, err
	}
	hasRows, err := engine.Exists(ctx, conn, readAll)
	if hasRows {
		return outcome, errors.New("a rollback left rows behind")
	}
	return outcome, err
}
