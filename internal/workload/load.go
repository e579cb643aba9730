package workload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Request is a load as the user asked for it.
type Request struct {
	Spec Spec
	// Given says which parts of Spec the user chose. An unfinished load keeps its own values for the others.
	Given   Given
	Replace bool
	// Workers is the most connections that store rows at once.
	Workers int
	// Part is this process's share, if several share the load. StartAt is the same for them all, or zero.
	Part    result.Part
	StartAt time.Time
	// Progress, if set, is kept up to date.
	Progress *Progress
}

// Given marks the parts of a Spec that the user chose.
type Given struct {
	Size               Size // zero where the user chose nothing
	Seed, Time, Layout bool
}

// Progress is how far a load has got.
type Progress = result.LoadProgress

// Loaded describes a finished load, or a shard's part of one.
type Loaded struct {
	Spec    Spec
	Resumed bool
	Workers int
	Rows    int64 // stored by this call
	Elapsed time.Duration
	// Dropped names the tables and sequences that the load replaced.
	Dropped []string
	// Notes says what the load had to do without.
	Notes []string
	// Pending says what is left to other shards. It is empty if the load is whole.
	Pending string
}

// LayoutDigest returns a short name for a layout, to store where the layout itself would not fit.
func LayoutDigest(layout engine.Layout) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(layout.Flags())))
}

// loader is one call of Load.
type loader struct {
	database *engine.Database
	workload Loadable
	journal  journal
	part     result.Part
	progress *Progress

	// spec is the request's, or that of the unfinished load which this one goes on with. plan follows from it.
	spec    Spec
	plan    engine.Plan
	workers int
	// usesInserts is true if rows are stored with INSERTs, in place of the server's bulk loading.
	usesInserts bool
	// stored has the chunks of an earlier load. It is nil if this load starts afresh.
	stored map[chunkKey]bool
	// indexWorkers has each table's share of the server's workers. It is nil if the server's own choice will do.
	indexWorkers map[string]int

	// The rest becomes the Loaded.
	rows      atomic.Int64
	resumed   bool
	pending   string
	dropped   []string
	notesLock sync.Mutex
	notes     []string
}

// Load creates and fills the workload's tables, or goes on with a load that was not finished.
// It overwrites nothing unless the request says Replace.
func Load(ctx context.Context, database *engine.Database, w Workload, request Request) (Loaded, error) {
	l, err := newLoader(database, w, request)
	if err != nil {
		return Loaded{}, usage.Mark(err)
	}
	if err := l.wait(ctx, "the time to start", time.Until(request.StartAt)); err != nil {
		return Loaded{}, err
	}

	load := l.loadWhole
	if request.Part.Count > 0 {
		load = l.loadPart
	}
	start := time.Now()
	return withWatchdog(ctx, database, l.progress, func(ctx context.Context) (Loaded, error) {
		if err := load(ctx, request); err != nil {
			return Loaded{}, explainLocks(database, err)
		}
		return Loaded{
			Spec:    l.spec,
			Resumed: l.resumed,
			Workers: l.workers,
			Rows:    l.rows.Load(),
			Elapsed: time.Since(start),
			Dropped: l.dropped,
			Notes:   slices.Concat(l.notes, database.SetupGaps()),
			Pending: l.pending,
		}, nil
	})
}

// newLoader refuses a request that no state of the database could make right.
func newLoader(database *engine.Database, w Workload, request Request) (*loader, error) {
	loadable, ok := w.(Loadable)
	if !ok {
		return nil, fmt.Errorf("%s has no tables to load", w.Name())
	}
	if err := CheckSize(w, request.Spec); err != nil {
		return nil, err
	}
	if _, err := database.Schema.Plan(loadable.Tables(1, request.Spec), request.Spec.Layout); err != nil {
		return nil, err
	}

	return &loader{
		database: database,
		workload: loadable,
		journal:  journalOf(loadable),
		part:     request.Part,
		progress: cmp.Or(request.Progress, &Progress{}),
		spec:     request.Spec,
	}, nil
}

func (l *loader) loadWhole(ctx context.Context, request Request) error {
	conn, state, err := lock(ctx, l.database, l.workload)
	if err != nil {
		return err
	}
	defer conn.Close()

	if err := l.prepareTables(ctx, conn, state, request); err != nil {
		return err
	}
	if err := l.fill(ctx); err != nil {
		return err
	}
	return l.complete(ctx)
}

// prepareTables sees to it that there are tables to fill. The caller holds the lock.
func (l *loader) prepareTables(ctx context.Context, conn db.Conn, state State, request Request) error {
	state, err := l.claimTables(ctx, conn, state, request)
	if err != nil {
		return err
	}
	if err := state.checkNames(l.spec); err != nil {
		return err
	}
	if err := l.planWork(ctx, conn, request.Workers); err != nil {
		return err
	}

	l.resumed = l.stored != nil
	slog.Debug("loading", "workload", l.workload.Name(), "size", l.spec.Size.String(), "seed", l.spec.Seed,
		"resumed", l.resumed, "workers", l.workers)
	if !l.resumed {
		if err := l.create(ctx, conn, state); err != nil {
			return err
		}
	}
	return l.chooseLoadMethod(ctx, conn)
}

// claimTables decides what becomes of the tables that are there: they are resumed, replaced or refused.
// Unless it resumes, the state that it returns covers all that is to be dropped.
func (l *loader) claimTables(ctx context.Context, conn db.Conn, state State, request Request) (State, error) {
	if state.Unfinished && !request.Replace && l.journal.isDropping(ctx, conn) {
		var err error
		state, err = l.finishDrop(ctx, conn, state)
		if err != nil {
			return State{}, err
		}
	}

	state = state.upTo(l.spec.Size.Sets())
	switch {
	case request.Replace:
		return state.upTo(max(state.sets, state.namedSets)).withJournalsSets(ctx, conn), nil
	case state.Unfinished:
		return l.resume(ctx, conn, state, request.Given)
	case state.Empty():
		return state, nil
	}

	// Replacing would not free a name that the user's own table has, so that is said first.
	if err := state.checkNames(l.spec); err != nil {
		return State{}, err
	}
	return State{}, state.refuseOverwrite()
}

// finishDrop removes what an interrupted drop left, and no more. It returns the state after that.
func (l *loader) finishDrop(ctx context.Context, conn db.Conn, state State) (State, error) {
	if err := l.drop(ctx, conn, state.upTo(1).withJournalsSets(ctx, conn)); err != nil {
		return State{}, err
	}
	return Inspect(ctx, l.database, conn, l.workload)
}

// drop removes the old tables and their routines, and records which they were.
func (l *loader) drop(ctx context.Context, conn db.Conn, state State) error {
	if err := drop(ctx, l.database, conn, state); err != nil {
		return err
	}

	// A routine that stays would serve the new tables too, so it does not hold the load up.
	routines, err := dropRoutines(ctx, l.database, conn, l.workload, state.sets)
	if db.IgnoreRefusal(err) != nil {
		return err
	}
	if err != nil {
		l.note(fmt.Sprintf("could not %v", err))
	}

	l.dropped = slices.Concat(l.dropped, state.Present, routines.names)
	l.progress.Dropped.Store(new(l.dropped))
	for _, stranger := range state.Strangers {
		l.note(stranger + " is not the workload's, and was left alone")
	}
	return nil
}

// planWork works out the statements and the number of workers, once the Spec is settled.
func (l *loader) planWork(ctx context.Context, conn db.Conn, workers int) error {
	plan, err := l.database.Schema.Plan(AllTables(l.workload, l.spec), l.spec.Layout)
	if err != nil {
		return err
	}
	l.plan = plan

	shards := max(l.part.Count, 1) // They share the server's free connections.
	workersOfAll, err := fitWorkers(ctx, l.database, conn, workers*shards)
	if err != nil {
		return err
	}
	l.workers = max(workersOfAll/shards, 1)
	return nil
}

// note records something that the user should be told, once.
func (l *loader) note(text string) {
	l.notesLock.Lock()
	defer l.notesLock.Unlock()
	if !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
	}
}

// wait sleeps, and shows in the progress what for.
func (l *loader) wait(ctx context.Context, awaited string, duration time.Duration) error {
	if duration <= 0 {
		return nil
	}
	l.progress.Awaited.Store(&awaited)
	defer l.progress.Awaited.Store(nil)

	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
