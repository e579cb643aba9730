package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/usage"
)

// State is which of a workload's objects a database holds.
type State struct {
	// Present names the tables and sequences that exist, and Missing the tables that do not.
	Present, Missing []string
	// Unfinished is true if a load has begun and not ended.
	Unfinished bool
}

// Empty is true if the database holds nothing of the workload.
func (s State) Empty() bool { return len(s.Present) == 0 && !s.Unfinished }

// Inspect finds the state of a workload's tables.
func Inspect(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) (State, error) {
	names, err := database.Tables(ctx, conn)
	if err != nil {
		return State{}, err
	}
	state := State{Unfinished: names[journalOf(w).table.Name]}
	for _, table := range w.Tables() {
		if names[table.Name] {
			state.Present = append(state.Present, table.Name)
		} else {
			state.Missing = append(state.Missing, table.Name)
		}
		if names[table.Sequence] {
			state.Present = append(state.Present, table.Sequence)
		}
	}
	return state, nil
}

// Open opens a workload's data, provided that its load was finished.
func Open(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) (Data, error) {
	state, err := Inspect(ctx, database, conn, w)
	switch {
	case err != nil:
		return nil, err
	case state.Unfinished:
		return nil, fmt.Errorf("the load is unfinished; run `dbdyno load %s` again to resume it", w.Name())
	case state.Empty():
		return nil, fmt.Errorf("%s holds no %s tables; load them with `dbdyno load %[2]s`", database.Target, w.Name())
	case len(state.Missing) > 0:
		return nil, fmt.Errorf("the database lacks %s; load again with `dbdyno load %s --replace`", strings.Join(state.Missing, ", "), w.Name())
	}
	return w.Open(ctx, conn, database.Dialect)
}

// NeedsLoad reports whether a run has to be preceded by the load. Finished data will do, unless it was
// loaded with other table options than those that the request gives.
func NeedsLoad(ctx context.Context, database *engine.Database, w Workload, request Request) (bool, error) {
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	state, err := Inspect(ctx, database, conn, w)
	if err != nil || request.Replace || state.Empty() || state.Unfinished {
		return true, err
	}
	data, err := Open(ctx, database, conn, w)
	if layout := request.Spec.Layout; err == nil && request.Given.Layout && data.Describe().Layout != LayoutDigest(layout) {
		err = usage.Mark(fmt.Errorf("the tables were not loaded with %s; pass --replace to load them so, or leave that out", layout.Flags()))
	}
	return false, err
}

// ownTables is all that a workload may drop. They go last to first, so the journal outlives the rest.
func ownTables(w Workload) []*db.Table {
	return append([]*db.Table{journalOf(w).table}, w.Tables()...)
}

// DropSQL is the statements that Drop would run.
func DropSQL(e *engine.Engine, w Workload) []string { return e.Schema.DropSQL(ownTables(w)) }

// Drop removes the workload's own tables, and returns what there was.
func Drop(ctx context.Context, database *engine.Database, w Workload) (State, error) {
	conn, state, err := lock(ctx, database, w)
	if err != nil {
		return State{}, err
	}
	defer conn.Close()
	return state, drop(ctx, database, conn, w)
}

func drop(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) error {
	if err := database.Schema.Drop(ctx, conn, ownTables(w)); err != nil {
		return fmt.Errorf("drop the tables: %w", err)
	}
	return nil
}

// lock returns a connection that keeps other loads and drops away while it is open.
func lock(ctx context.Context, database *engine.Database, w Workload) (db.Conn, State, error) {
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return nil, State{}, err
	}
	var state State
	if err = waitForLock(ctx, database, conn, journalOf(w).table.Name); err == nil {
		state, err = Inspect(ctx, database, conn, w)
	}
	if err != nil {
		conn.Close()
		return nil, State{}, err
	}
	return conn, state, nil
}

// waitForLock gives the server a moment to notice that a loader before this one has gone.
func waitForLock(ctx context.Context, database *engine.Database, conn db.Conn, name string) error {
	for range 30 {
		if locked, err := database.Schema.TryLock(ctx, conn, name); locked || err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errors.New("another dbdyno is loading or dropping these tables; wait for it, or end its connections")
}
