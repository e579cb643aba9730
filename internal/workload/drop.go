package workload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// DropSQL returns the statements that Drop would run, for that many sets.
func DropSQL(e *engine.Engine, w Workload, sets int) []string {
	loadable, ok := w.(Loadable)
	if !ok {
		return nil
	}
	return e.Schema.DropSQL(slices.Insert(tablesUpTo(w, sets), 0, journalOf(loadable).table))
}

// Drop removes the workload's own tables and routines, and returns what there was. It leaves no part of an
// unfinished load, which without its journal would pass for whole.
func Drop(ctx context.Context, database *engine.Database, w Workload) (State, error) {
	loadable, ok := w.(Loadable)
	if !ok {
		return State{}, nil
	}

	return withWatchdog(ctx, database, nil, func(ctx context.Context) (State, error) {
		conn, state, err := lock(ctx, database, loadable)
		if err != nil {
			return State{}, err
		}
		defer conn.Close()

		if loadable.Sets() == 0 {
			state = state.upTo(state.namedSets)
		}
		state = state.withJournalsSets(ctx, conn)
		if err := drop(ctx, database, conn, state); err != nil {
			return state, err
		}

		routines, err := dropRoutines(ctx, database, conn, w, loadable.Sets())
		if err != nil && len(state.Present) > 0 {
			err = fmt.Errorf("%w; the tables were dropped", err)
		}
		state.RoutinesMayRemain = routines.mayRemain && len(state.Present) > 0
		state.Present = append(state.Present, routines.names...)
		state.Strangers = append(state.Strangers, routines.strangers...)
		return state, err
	})
}

// droppable returns the workload's own tables, each with its sequence if that is the workload's too.
// The journal comes first, because Schema.Drop takes the first table last.
func (s State) droppable() []*db.Table {
	var tables []*db.Table
	if s.Unfinished {
		tables = append(tables, s.journal().table)
	}
	if trial := s.journal().trialTable(); s.own[trial.Name] {
		tables = append(tables, trial)
	}

	for set := 1; set <= s.sets; set++ {
		forms := formsOf(s.workload, set)
		for _, form := range s.workload.Tables(set, Spec{}) {
			table := *form
			table.Sequence = s.ownSequence(forms, table.Name)
			if s.own[table.Name] || table.Sequence != "" {
				tables = append(tables, &table)
			}
		}
	}
	return tables
}

// ownSequence returns the name of a table's sequence, or "" unless it exists and is the workload's.
func (s State) ownSequence(forms []*db.Table, table string) string {
	for _, form := range forms {
		if form.Name == table && s.own[form.Sequence] {
			return form.Sequence
		}
	}
	return ""
}

// drop removes what the state holds of the workload's.
func drop(ctx context.Context, database *engine.Database, conn db.Conn, state State) error {
	tables := state.droppable()
	if len(tables) == 0 {
		return nil
	}

	isAtomic, err := database.Schema.CheckDrop(ctx, conn, tables)
	if err != nil {
		return fmt.Errorf("drop the tables: %w; nothing was dropped", err)
	}
	slog.Debug("dropping", "workload", state.workload.Name(), "tables", len(tables), "atomic", isAtomic)
	if !isAtomic {
		return dropInSteps(ctx, database, conn, state, tables)
	}
	if err := database.Schema.Drop(ctx, conn, tables); err != nil {
		return fmt.Errorf("drop the tables: %w", err)
	}
	return nil
}

// dropInSteps drops tables in several transactions. The journal says so first, and goes last. So what an interruption
// leaves never passes for whole, and the next drop finds all of it.
func dropInSteps(ctx context.Context, database *engine.Database, conn db.Conn, state State, tables []*db.Table) error {
	mark := markDrop(ctx, database, conn, state)
	if mark.madeJournal {
		tables = slices.Insert(tables, 0, state.journal().table)
	}

	before, err := database.Tables(ctx, conn)
	if err == nil {
		err = database.Schema.Drop(ctx, conn, tables)
	}
	switch {
	case err == nil:
		return nil
	case db.IsLost(err) || ctx.Err() != nil:
		return fmt.Errorf("drop the tables: %w", err)
	case !areAllThere(ctx, database, conn, before):
		return fmt.Errorf("drop the tables: %w; some are gone, and the next drop removes the rest", err)
	}

	err = fmt.Errorf("drop the tables: %w; nothing was dropped", err)
	if mark.undoSQL == "" {
		return err
	}
	return errors.Join(err, db.Exec(ctx, conn, mark.undoSQL))
}

// dropMark is what markDrop wrote.
type dropMark struct {
	madeJournal bool
	// undoSQL is empty if nothing was written.
	undoSQL string
}

// markDrop records in the journal that a drop has begun. A server may refuse that, as when its disk is full or the
// user may only drop. The tables must still go, so that is no error.
func markDrop(ctx context.Context, database *engine.Database, conn db.Conn, state State) dropMark {
	j := state.journal()
	key := chunkKey{table: dropMarks, number: state.sets}

	if state.Unfinished {
		if err := db.Exec(ctx, conn, j.claimSQL(key)); err != nil {
			return dropMark{}
		}
		return dropMark{undoSQL: j.deleteSQL(key)}
	}

	if err := db.Exec(ctx, conn, j.createSQL(database.Dialect)); err != nil {
		return dropMark{}
	}
	_ = db.Exec(ctx, conn, j.claimSQL(key)) // Even an empty journal keeps the rest from passing for whole.
	return dropMark{madeJournal: true, undoSQL: "DROP TABLE " + j.table.Name}
}

// areAllThere reports whether the schema is known to have all of the names still.
func areAllThere(ctx context.Context, database *engine.Database, conn db.Conn, names map[string]bool) bool {
	present, err := database.Tables(ctx, conn)
	for name := range names {
		if err != nil || !present[name] {
			return false
		}
	}
	return true
}
