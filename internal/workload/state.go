package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// State says which of a workload's objects a database holds, within the first so many sets.
type State struct {
	// Present names the workload's tables and sequences that exist, and Missing its tables that do not.
	Present, Missing []string
	// Strangers describes the tables and views that have one of the workload's names, and are not the workload's.
	Strangers []string
	// Unfinished is true if a load or a drop has begun and not ended.
	Unfinished bool
	// Lookalikes says whose other tables of the same benchmark there are, if any.
	Lookalikes string
	// RoutinesMayRemain is true after a drop of tables by a user from whom the server hides routines.
	RoutinesMayRemain bool

	ownership
	workload Loadable
	// sets is how many sets the lists above cover.
	sets int
	// loadedSets counts from the first set up to one of which the workload has no table. namedSets counts on while a
	// stranger has the name. A table beyond such a gap is not taken for the workload's.
	loadedSets, namedSets int
}

// Empty reports whether the database holds nothing of the workload.
func (s State) Empty() bool { return len(s.Present) == 0 && !s.Unfinished }

// Inspect finds the state of the sets that the user asked for, or else of all.
func Inspect(ctx context.Context, database *engine.Database, conn db.Conn, w Workload) (State, error) {
	loadable, ok := w.(Loadable)
	if !ok {
		return State{}, nil
	}

	names, err := database.Tables(ctx, conn)
	if err != nil {
		return State{}, err
	}
	owners, err := readOwnership(ctx, database, conn, loadable, names)
	if err != nil {
		return State{}, err
	}

	state := State{
		Unfinished: owners.own[journalOf(loadable).table.Name],
		ownership:  owners,
		workload:   loadable,
		loadedSets: countSets(loadable, func(table *db.Table) bool { return owners.own[table.Name] }),
		namedSets:  countSets(loadable, func(table *db.Table) bool { return owners.isTaken(table.Name) }),
	}
	if lookalike, ok := w.(Lookalike); ok {
		state.Lookalikes = lookalike.Recognise(names)
	}
	return state.upTo(cmp.Or(loadable.Sets(), state.loadedSets)), nil
}

// countSets counts from the first set up to one in which no table passes the test, or that only repeats the first.
func countSets(w Loadable, exists func(*db.Table) bool) int {
	firstName := FirstTable(w)
	for sets := 0; ; sets++ {
		next := w.Tables(sets+1, Spec{})
		if !slices.ContainsFunc(next, exists) || (sets > 0 && next[0].Name == firstName) {
			return sets
		}
	}
}

// upTo returns the state of that many sets, or of one at least.
func (s State) upTo(sets int) State {
	s.sets = max(sets, 1)
	s.Present = nil
	s.Missing = nil
	s.Strangers = nil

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

// withJournalsSets returns the state of all the sets that an unfinished load or drop had to do with.
func (s State) withJournalsSets(ctx context.Context, conn db.Conn) State {
	if !s.Unfinished {
		return s
	}
	entries, _ := s.journal().read(ctx, conn) // A journal that cannot be read must still be dropped.
	return s.upTo(max(s.sets, entries.sets()))
}

func (s State) tables() []*db.Table { return tablesUpTo(s.workload, s.sets) }

func (s State) journal() journal { return journalOf(s.workload) }

// checkNames refuses a load that needs a name which something of the user's has.
func (s State) checkNames(spec Spec) error {
	var strangers []string
	for _, table := range append(AllTables(s.workload, spec), s.journal().table, s.journal().trialTable()) {
		if stranger := cmp.Or(s.strangers[table.Name], s.strangers[table.Sequence]); stranger != "" {
			strangers = append(strangers, stranger)
		}
	}
	return s.refuseStrangers(strangers)
}

func (s State) refuseStrangers(strangers []string) error {
	if len(strangers) == 0 {
		return nil
	}
	return usage.Mark(fmt.Errorf(
		"%s needs the name of %s, and dbdyno neither drops nor writes to what is not the workload's;"+
			" if you changed its columns, change them back;"+
			" otherwise rename or drop it, or use another database or schema",
		s.workload.Name(), abridge(strangers)))
}

// refuseOverwrite returns the error for a load that finds the workload's tables.
func (s State) refuseOverwrite() error {
	return usage.Mark(spelling.Errorf("the database already holds %s; pass %v to overwrite them",
		abridge(s.Present), option.Replace))
}

// abridge joins a few names, or the first of many.
func abridge(names []string) string {
	if len(names) <= 3 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:2], ", "), len(names)-2)
}
