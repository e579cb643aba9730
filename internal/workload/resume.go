package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// resume takes over the journal's Spec and stored chunks, once it is sure that the tables are as the
// journal left them. If the load had stored no row yet, it leaves the loader to start afresh, and returns
// the state of all that is then to be dropped.
func (l *loader) resume(ctx context.Context, conn db.Conn, state State, given Given) (State, error) {
	entries, err := l.journal.read(ctx, conn)
	if err != nil {
		return State{}, err
	}

	begun := state.upTo(entries.sets())
	hasAllTables := entries.createdTables() && len(begun.Missing) == 0
	if hasAllTables {
		if err := l.spec.checkAgainst(*entries.spec, given); err != nil {
			return State{}, usage.Mark(err)
		}
	}
	if err := begun.refuseStrangers(begun.Strangers); err != nil {
		return State{}, err
	}
	if hasAllTables || begun.sets > state.sets {
		state = begun
	}

	for _, table := range state.tables() {
		if !state.own[table.Name] {
			continue
		}
		rows, err := l.countRows(ctx, conn, table)
		if err != nil {
			return State{}, fmt.Errorf("cannot resume: %w", err)
		}
		if rows > 0 && !hasAllTables {
			return State{}, spelling.Errorf("cannot resume: the unfinished load has lost %s; pass %v to start again",
				abridge(begun.Missing), option.Replace)
		}
	}

	if hasAllTables {
		l.spec = *entries.spec
		l.stored = entries.stored
	}
	return state, nil
}

// countRows counts the rows of a table, and fails unless the journal accounts for exactly that many.
func (l *loader) countRows(ctx context.Context, conn db.Conn, table *db.Table) (int64, error) {
	actual, recorded, err := l.journal.rowCounts(ctx, conn, l.database.Dialect, table)
	if err != nil {
		return 0, fmt.Errorf("count the rows of %s: %w", table.Name, err)
	}
	if actual != recorded {
		return 0, spelling.Errorf("%s holds %d rows where the unfinished load stored %d; pass %v to start again",
			table.Name, actual, recorded, option.Replace)
	}
	return actual, nil
}

// checkAgainst compares the parts of a Spec that the user gave with the Spec that a load was begun with.
func (s Spec) checkAgainst(begun Spec, given Given) error {
	const format = "an unfinished load was begun with %v; give the same to resume it, or %v to start again"
	switch {
	case given.Size.Or(begun.Size) != begun.Size:
		return spelling.Errorf(format, begun.Size, option.Replace)
	case given.Seed && s.Seed != begun.Seed:
		return spelling.Errorf(format, option.Seed.With(fmt.Sprint(begun.Seed)), option.Replace)
	case given.Time && !s.Time.Equal(begun.Time):
		return spelling.Errorf(format, option.LoadTime.With(begun.Time.Format(time.RFC3339)), option.Replace)
	case given.Layout && s.Layout.Flags() != begun.Layout.Flags():
		return spelling.Errorf(format, cmp.Or(begun.Layout.Flags(), "no table options"), option.Replace)
	default:
		return nil
	}
}
