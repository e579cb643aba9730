package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// State is which of a workload's objects a database holds, within the first so many sets.
type State struct {
	// Present names the workload's tables and sequences that exist, and Missing its tables that do not.
	Present, Missing []string
	// Strangers describes the tables and views that have one of its names, and are not the workload's.
	Strangers []string
	// Unfinished is true if a load or a drop has begun and not ended.
	Unfinished bool
	// Lookalikes says whose other tables of the same benchmark there are, if any.
	Lookalikes string

	ownership
	workload Workload
	sets     int
	// found counts the sets from the first on, up to one of which the workload has no table. named counts on
	// while a stranger has the name. A table beyond such a gap is not taken for the workload's.
	found, named int
}

// Empty is true if the database holds nothing of the workload.
func (s State) Empty() bool { return len(s.Present) == 0 && !s.Unfinished }

// Inspect finds the state of the sets that the user asked for, or else of all.
func Inspect(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) (State, error) {
	names, err := database.Tables(ctx, conn)
	if err != nil {
		return State{}, err
	}
	state := State{workload: w}
	state.ownership, err = readOwnership(ctx, database, conn, w, names)
	if err != nil {
		return State{}, err
	}
	state.Unfinished = state.own[journalOf(w).table.Name]
	state.found = countSets(w, func(table *db.Table) bool { return state.own[table.Name] })
	state.named = countSets(w, func(table *db.Table) bool { return state.holds(table.Name) })
	if lookalike, ok := w.(Lookalike); ok {
		state.Lookalikes = lookalike.Recognise(names)
	}
	return state.upTo(cmp.Or(w.Sets(), state.found)), nil
}

// countSets counts from the first on, up to one that has no such table.
func countSets(w Workload, exists func(*db.Table) bool) (sets int) {
	for slices.ContainsFunc(w.Tables(sets+1, Spec{}), exists) {
		sets++
	}
	return sets
}

// upTo is the state of that many sets, or of one at least.
func (s State) upTo(sets int) State {
	s.sets, s.Present, s.Missing, s.Strangers = max(sets, 1), nil, nil, nil
	for _, table := range s.tables() {
		if s.own[table.Name] {
			s.Present = append(s.Present, table.Name)
		} else {
			s.Missing = append(s.Missing, table.Name)
		}
		if s.own[table.Sequence] && !table.OwnsSequence {
			s.Present = append(s.Present, table.Sequence)
		}
		if stranger := s.strangers[table.Name]; stranger != "" {
			s.Strangers = append(s.Strangers, stranger)
		}
	}
	return s
}

func (s State) tables() []*db.Table { return AllTables(s.workload, Spec{Size: Size{Tables: s.sets}}) }

// checkNames refuses a load that needs a name which something of the user's has.
func (s State) checkNames(spec Spec) error {
	j := journalOf(s.workload)
	var strangers []string
	for _, table := range append(AllTables(s.workload, spec), j.table, j.trialTable()) {
		stranger := cmp.Or(s.strangers[table.Name], s.strangers[table.Sequence])
		if stranger != "" {
			strangers = append(strangers, stranger)
		}
	}
	return s.refuseStrangers(strangers)
}

func (s State) refuseStrangers(strangers []string) error {
	if len(strangers) == 0 {
		return nil
	}
	return usage.Mark(fmt.Errorf("%s needs the name of %s, and dbdyno neither drops nor writes to what is not the workload's;"+
		" if you changed its columns, change them back; otherwise rename or drop it, or use another database or schema",
		s.workload.Name(), brief(strangers)))
}

// Open opens a workload's data, provided that its load was finished.
func Open(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) (Data, error) {
	return watched(ctx, database, nil, func(ctx context.Context) (Data, error) {
		state, err := Inspect(ctx, database, conn, w)
		if err != nil {
			return nil, err
		}
		return state.open(ctx, database, conn)
	})
}

func (s State) open(ctx context.Context, database *engine.Database, conn db.Conn) (Data, error) {
	w := s.workload
	switch {
	case s.Unfinished && journalOf(w).isDropping(ctx, conn):
		return nil, fmt.Errorf("a drop of the tables is unfinished; finish it with `dbdyno drop %s`, or load them anew", w.Name())
	case s.Unfinished:
		return nil, fmt.Errorf("the load is unfinished; run `dbdyno load %s` again to resume it", w.Name())
	case len(s.Strangers) > 0:
		return nil, s.refuseStrangers(s.Strangers)
	case s.Empty() && s.Lookalikes != "":
		return nil, fmt.Errorf("%s holds %s; dbdyno cannot use them, but can load its own beside them", database.Target, s.Lookalikes)
	case s.Empty():
		return nil, fmt.Errorf("%s holds no %s tables; load them with `dbdyno load %[2]s`", database.Target, w.Name())
	case s.found > 0 && s.sets > s.found:
		return nil, usage.Mark(fmt.Errorf("the database holds the tables of --tables %d, but %d were asked for, and lacks %s;"+
			" load more with --replace, or ask for fewer", s.found, s.sets, brief(s.Missing)))
	case len(s.Missing) > 0:
		return nil, fmt.Errorf("the database lacks %s; load again with `dbdyno load %s --replace`", brief(s.Missing), w.Name())
	}
	data, err := w.Open(ctx, database, conn, s.sets)
	if err != nil {
		return nil, err
	}
	reached, err := database.Schema.Reached(ctx, conn, s.tables())
	if err != nil {
		return nil, fmt.Errorf("look for tables that depend on the workload's: %w", err)
	}
	return opened{Data: data, found: s.found, reached: reached}, nil
}

// opened is a workload's data, with what the schema around it shows.
type opened struct {
	Data
	found   int      // sets that are loaded, in use or not
	reached []string // the user's tables that a write may change
}

func (o opened) Describe() result.Data {
	description := o.Data.Describe()
	description.Tables = o.found
	return description
}

func (o opened) NewMix(plan Plan) (Mix, error) {
	script, err := o.Data.NewMix(plan)
	if err == nil && len(o.reached) > 0 && script.Catalog().Writes() {
		return nil, usage.Mark(fmt.Errorf("the run could change rows of %s,"+
			" through a foreign key to the workload's tables or by inheritance from them;"+
			" remove that tie, or use another database or schema", brief(o.reached)))
	}
	return script, err
}

// NeedsLoad reports whether a run has to be preceded by the load. Finished data will do, unless it was
// loaded with other table options than those that the request gives, or lacks rows; either is a usage error.
func NeedsLoad(ctx context.Context, database *engine.Database, w Workload, request Request) (bool, error) {
	return watched(ctx, database, nil, func(ctx context.Context) (bool, error) { return needsLoad(ctx, database, w, request) })
}

func needsLoad(ctx context.Context, database *engine.Database, w Workload, request Request) (bool, error) {
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return false, err
	}
	defer conn.Close()
	state, err := Inspect(ctx, database, conn, w)
	if err != nil || request.Replace || state.Empty() || state.Unfinished {
		return true, err
	}
	data, err := state.open(ctx, database, conn)
	if layout := request.Spec.Layout; err == nil && request.Given.Layout && data.Describe().Layout != LayoutDigest(layout) {
		err = usage.Mark(fmt.Errorf("the tables were not loaded with %s by dbdyno; pass --replace to load them so, or leave that out", layout.Flags()))
	}
	if err != nil {
		return false, err
	}
	return false, data.CheckRows()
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
	if database.Lockless {
		return nil
	}
	for range 30 {
		if locked, err := database.Schema.TryLock(ctx, conn, name); locked || err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return errLocked
}

var errLocked = errors.New("another dbdyno is loading or dropping these tables; wait for it, or end its connections")
