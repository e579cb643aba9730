package workload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Request is a load as the user asked for it.
type Request struct {
	Spec Spec
	// Given says which parts of Spec the user chose. An unfinished load keeps its own for the others.
	Given   Given
	Replace bool
	// Workers is the most connections that store rows at once.
	Workers int
	// Part is this process's, if several share the load. StartAt is the same for them all, or zero.
	Part    result.Part
	StartAt time.Time
	// Progress, if set, is kept up to date.
	Progress *Progress
}

// Given marks the parts of a Spec.
type Given struct {
	Size               Size // zero where the user chose nothing
	Seed, Time, Layout bool
}

// Loaded is a finished load, or a shard's part of one.
type Loaded struct {
	Spec    Spec
	Resumed bool
	Workers int
	Rows    int64 // stored by this call
	Elapsed time.Duration
	// Dropped names the tables and sequences that it replaced.
	Dropped []string
	// Notes says what the load had to do without.
	Notes []string
	// Pending says what is left to other shards. It is empty if the load is whole.
	Pending string
}

// LayoutDigest is a short name for a layout, to store where the layout itself would not fit.
func LayoutDigest(layout engine.Layout) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(layout.Flags())))
}

// Load creates and fills the workload's tables, or goes on with a load that was not finished.
// It overwrites nothing unless the request says Replace.
func Load(ctx context.Context, database *engine.Database, w Workload, request Request) (Loaded, error) {
	if err := CheckSize(w, request.Spec); err != nil {
		return Loaded{}, usage.Mark(err)
	}
	if _, err := database.Schema.Plan(w.Tables(1, request.Spec), request.Spec.Layout); err != nil {
		return Loaded{}, usage.Mark(err)
	}
	l := &loader{database: database, workload: w, journal: journalOf(w), spec: request.Spec, part: request.Part, progress: cmp.Or(request.Progress, &Progress{})}
	if err := l.await(ctx, "the time to start", time.Until(request.StartAt)); err != nil {
		return Loaded{}, err
	}
	load := l.loadWhole
	if request.Part.Count > 0 {
		load = l.loadPart
	}
	start := time.Now()
	return watched(ctx, database, l.progress, func(ctx context.Context) (Loaded, error) {
		if err := load(ctx, request); err != nil {
			return Loaded{}, explainLocks(err)
		}
		return Loaded{
			Spec: l.spec, Resumed: l.resumed, Workers: l.workers, Rows: l.rows.Load(), Elapsed: time.Since(start),
			Dropped: l.dropped, Notes: l.notes, Pending: l.pending,
		}, nil
	})
}

func (l *loader) loadWhole(ctx context.Context, request Request) error {
	conn, state, err := lock(ctx, l.database, l.workload)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := l.begin(ctx, conn, state, request); err != nil {
		return err
	}
	if err := l.fill(ctx); err != nil {
		return err
	}
	return l.complete(ctx)
}

// begin sees to it that there are tables to fill, under the lock.
func (l *loader) begin(ctx context.Context, conn db.Conn, state State, request Request) (err error) {
	if state.Unfinished && !request.Replace && l.journal.isDropping(ctx, conn) {
		state, err = l.finishDrop(ctx, conn, state)
		if err != nil {
			return err
		}
	}
	state = state.upTo(l.spec.Size.Sets())
	switch {
	case request.Replace:
		state = state.upTo(max(state.sets, state.named)).withJournalsSets(ctx, conn)
	case state.Unfinished:
		state, err = l.resume(ctx, conn, state, request.Given)
	case !state.Empty():
		err = cmp.Or(state.checkNames(l.spec), state.occupied())
	}
	if err == nil {
		err = state.checkNames(l.spec)
	}
	if err == nil {
		err = l.provide(ctx, conn, request.Workers)
	}
	l.resumed = l.stored != nil
	if err == nil && !l.resumed {
		err = l.create(ctx, conn, state)
	}
	if err != nil {
		return err
	}
	return l.chooseWay(ctx, conn)
}

// finishDrop removes what an interrupted drop left, and no more. It returns the state after that.
func (l *loader) finishDrop(ctx context.Context, conn db.Conn, state State) (State, error) {
	if err := l.drop(ctx, conn, state.upTo(1).withJournalsSets(ctx, conn)); err != nil {
		return State{}, err
	}
	return Inspect(ctx, l.database, conn, l.workload)
}

// drop removes the old tables, and tells which they were.
func (l *loader) drop(ctx context.Context, conn db.Conn, state State) error {
	if err := drop(ctx, l.database, conn, state); err != nil {
		return err
	}
	l.dropped = slices.Concat(l.dropped, state.Present)
	l.progress.Dropped.Store(new(l.dropped))
	for _, stranger := range state.Strangers {
		l.note(stranger + " is not the workload's, and was left alone")
	}
	return nil
}

func (s State) occupied() error {
	return usage.Mark(fmt.Errorf("the database already holds %s; pass --replace to overwrite them", brief(s.Present)))
}

// provide works out what follows from the Spec, once that is settled.
func (l *loader) provide(ctx context.Context, conn db.Conn, workers int) (err error) {
	if l.plan, err = l.database.Schema.Plan(AllTables(l.workload, l.spec), l.spec.Layout); err != nil {
		return err
	}
	shards := max(l.part.Count, 1) // which share the server's room
	all, err := workersFor(ctx, l.database, conn, workers*shards)
	l.workers = max(all/shards, 1)
	return err
}

func brief(names []string) string {
	if len(names) <= 3 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:2], ", "), len(names)-2)
}

// workersFor cuts the number of workers to what the server has room for.
func workersFor(ctx context.Context, database *engine.Database, conn db.Conn, workers int) (int, error) {
	if database.Embedded {
		return 1, nil
	}
	if database.Pooler() != result.NoPooler { // which has its own limit; one session is left for the watch
		room := database.FreePoolSessions(ctx, workers+1)
		if room == 1 {
			stopAsking(ctx)
		}
		return max(room-1, 1), nil
	}
	limits, err := database.Server.Limits(ctx, conn)
	if err != nil {
		return 0, fmt.Errorf("read the server's limits: %w", err)
	}
	for _, limit := range limits.Connections {
		workers = min(workers, int(limit.Free))
	}
	return max(workers, 1), nil
}

// resume takes over the journal's Spec and stored chunks, once it is sure that the tables are as the
// journal left them. If the load had stored no row yet, it leaves the loader to start afresh, and returns
// the state of all that is then to be dropped.
func (l *loader) resume(ctx context.Context, conn db.Conn, state State, given Given) (State, error) {
	p, err := l.journal.read(ctx, conn)
	if err != nil {
		return state, err
	}
	begun := state.upTo(p.sets())
	whole := p.created() && len(begun.Missing) == 0
	if whole {
		if err := l.spec.agrees(*p.spec, given); err != nil {
			return state, usage.Mark(err)
		}
	}
	if err := begun.refuseStrangers(begun.Strangers); err != nil {
		return state, err
	}
	if whole || begun.sets > state.sets {
		state = begun
	}
	for _, table := range state.tables() {
		if !state.own[table.Name] {
			continue
		}
		switch rows, err := l.countRows(ctx, conn, table); {
		case err != nil:
			return state, fmt.Errorf("cannot resume: %w", err)
		case rows > 0 && !whole:
			return state, fmt.Errorf("cannot resume: the unfinished load has lost %s; pass --replace to start again", brief(begun.Missing))
		}
	}
	if whole {
		l.spec, l.stored = *p.spec, p.stored
	}
	return state, nil
}

// countRows fails unless the journal accounts for them.
func (l *loader) countRows(ctx context.Context, conn db.Conn, table *db.Table) (int64, error) {
	actual, recorded, err := l.journal.rowCounts(ctx, conn, l.database.Dialect, table)
	switch {
	case err != nil:
		return 0, fmt.Errorf("count the rows of %s: %w", table.Name, err)
	case actual != recorded:
		return 0, fmt.Errorf("%s holds %d rows where the unfinished load stored %d; pass --replace to start again", table.Name, actual, recorded)
	default:
		return actual, nil
	}
}

// agrees compares the parts that the user gave with those that a load was begun with.
func (s Spec) agrees(begun Spec, given Given) error {
	var flags string
	switch {
	case given.Size.Or(begun.Size) != begun.Size:
		flags = begun.Size.String()
	case given.Seed && s.Seed != begun.Seed:
		flags = fmt.Sprint("--seed ", begun.Seed)
	case given.Time && !s.Time.Equal(begun.Time):
		flags = "--load-time " + begun.Time.Format(time.RFC3339)
	case given.Layout && s.Layout.Flags() != begun.Layout.Flags():
		if flags = begun.Layout.Flags(); flags == "" {
			flags = "no table options"
		}
	default:
		return nil
	}
	return fmt.Errorf("an unfinished load was begun with %s; give the same to resume it, or --replace to start again", flags)
}

// create makes the journal and the empty tables. If the server refuses the DDL, nothing is left behind.
func (l *loader) create(ctx context.Context, conn db.Conn, state State) error {
	if !state.Empty() {
		if err := l.rehearse(ctx, conn); err != nil {
			return fmt.Errorf("try the table options: %w; the old tables are untouched", err)
		}
		if err := l.drop(ctx, conn, state); err != nil {
			return err
		}
	}
	if err := l.journal.create(ctx, conn, l.database.Dialect, l.spec); err != nil {
		if l.database.Classify(err) == engine.Forbidden {
			err = fmt.Errorf("%w; the user needs the right to create tables, as from %s", err, l.database.Dialect.GrantCreate)
		}
		return fmt.Errorf("create the load's journal: %w", err)
	}
	made := []*db.Table{l.journal.table}
	if err := l.prepare(ctx, conn, l.plan.Before); err != nil {
		_ = l.database.Schema.Drop(ctx, conn, made)
		return err
	}
	for _, table := range AllTables(l.workload, l.spec) {
		own, err := l.createTable(ctx, conn, table)
		if own != nil {
			made = append(made, own)
		}
		if err != nil {
			// Should this fail too, the next load finds the journal and clears up.
			_ = l.database.Schema.Drop(ctx, conn, made)
			return fmt.Errorf("create the table %s: %w", table.Name, err)
		}
	}
	return db.Exec(ctx, conn, l.journal.claim(chunkKey{ownRows, createdRow}))
}

// createTable returns as much of the table as it made, for Drop. What already had one of its names is someone else's.
func (l *loader) createTable(ctx context.Context, conn db.Conn, table *db.Table) (*db.Table, error) {
	plan, err := l.database.Schema.Plan([]*db.Table{table}, l.spec.Layout.For(table))
	if err != nil {
		return nil, err
	}
	for i, sql := range plan.Create {
		err := db.Exec(ctx, conn, sql)
		switch {
		case err == nil:
		case l.database.Classify(err) != engine.AlreadyExists:
			return table, err
		case i == 0:
			return nil, err
		case strings.HasPrefix(sql, "CREATE TABLE "+table.Name+" "):
			_ = db.Exec(ctx, conn, "DROP SEQUENCE "+table.Sequence) // which is all that comes before the table
			return nil, err
		default:
			return table, err
		}
	}
	return table, nil
}

// rehearse tries the layout on empty tables of other names, so that a misspelt option or a missing right is found
// before the old data is dropped.
func (l *loader) rehearse(ctx context.Context, conn db.Conn) error {
	if err := l.prepare(ctx, conn, l.plan.Before); err != nil {
		return err
	}
	layout := l.spec.Layout
	if layout.TableOptions == "" && len(layout.Tablespaces) == 0 {
		return nil
	}
	trial := []*db.Table{l.journal.trialTable()}
	spaces := []string{""}
	for _, name := range layout.Tablespaces {
		spaces = append(spaces, name)
	}
	for _, name := range spaces {
		if layout.Tablespaces = nil; name != "" {
			layout.Tablespaces = map[string]string{engine.AllTables: name}
		}
		plan, err := l.database.Schema.Plan(trial, layout)
		if err == nil {
			err = l.database.Schema.Drop(ctx, conn, trial)
		}
		if err == nil {
			err = db.Exec(ctx, conn, plan.Create...)
		}
		if err != nil {
			return err
		}
	}
	return l.database.Schema.Drop(ctx, conn, trial)
}
