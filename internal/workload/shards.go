package workload

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// sharing is what the shard that makes the tables tells the others, through the journal.
type sharing struct {
	startAt int64 // in Unix nanoseconds
	inserts bool
}

const sharingLayout = "%d_%t"

func (p journalEntries) sharing() (s sharing, shared bool) {
	_, err := fmt.Sscanf(p.notes[sharedRow], sharingLayout, &s.startAt, &s.inserts)
	return s, err == nil && p.spec != nil && p.dropping == 0
}

// loadPart is one shard's load. The first to come makes the tables, and the last to finish completes them.
func (l *loader) loadPart(ctx context.Context, request Request) error {
	for {
		joined, err := l.join(ctx, request)
		if err != nil {
			return err
		}
		if joined {
			break
		}
		if err := l.await(ctx, "shard 1 to make the tables", 500*time.Millisecond); err != nil {
			return err
		}
	}
	if l.resumed = false; l.pending != "" {
		return nil
	}
	for chunk := range l.ownChunks() {
		l.resumed = l.resumed || l.stored[keyOf(chunk)]
	}
	if err := l.fill(ctx); err != nil {
		return err
	}
	if last, err := l.isLast(ctx); !last {
		return err
	}
	conn, state, err := l.lockInTurn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !state.Unfinished {
		return state.wholeUpTo(l.spec)
	}
	if err := l.stillOurs(ctx, conn); err != nil {
		return err
	}
	// The shards need not have run at one time, and a server may lose rows in between.
	l.progress.Awaited.Store(new("the count of all shards' rows"))
	counters := newPool(l.database, engine.Session{}, l.workers)
	err = each(ctx, counters, slices.Values(AllTables(l.workload, l.spec)), func(ctx context.Context, conn db.Conn, table *db.Table) error {
		_, err := l.countRows(ctx, conn, table)
		return err
	})
	l.progress.Awaited.Store(nil)
	if counters.close(); err != nil {
		return err
	}
	return l.complete(ctx)
}

// join makes the tables, or finds those that another shard made. It reports false if that has yet to happen.
func (l *loader) join(ctx context.Context, request Request) (bool, error) {
	conn, state, err := l.lockInTurn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var p journalEntries
	if state.Unfinished {
		p, _ = l.journal.read(ctx, conn) // begin says what is wrong with it, unless it is just being made
	}
	switch s, shared := p.sharing(); {
	case shared && (!request.Replace || s.startAt == request.StartAt.UnixNano()):
		if err := l.spec.agrees(*p.spec, request.Given); err != nil {
			return false, usage.Mark(err)
		}
		if err := state.checkNames(*p.spec); err != nil {
			return false, err
		}
		l.spec, l.stored, l.inserts = *p.spec, p.stored, s.inserts
		return true, l.provide(ctx, conn, request.Workers)
	case l.isIdle(): // the others do not wait for it, so it could come after them and replace their load
		l.pending = "this shard has no rows to store, since there are more shards than parts"
		return true, nil
	case !l.database.Lockless || l.part.Index == 1:
		if err := l.begin(ctx, conn, state, request); err != nil {
			return false, err
		}
		return true, db.Exec(ctx, conn, l.journal.note(sharedRow, fmt.Sprintf(sharingLayout, request.StartAt.UnixNano(), l.inserts)))
	case !state.Unfinished && state.checkNames(l.spec) != nil: // or it would wait for ever
		return false, state.checkNames(l.spec)
	case !request.Replace && !state.Unfinished && !state.Empty():
		return false, state.occupied()
	default:
		return false, nil
	}
}

// lockInTurn waits for as long as another shard has the lock.
func (l *loader) lockInTurn(ctx context.Context) (db.Conn, State, error) {
	defer l.progress.Awaited.Store(nil)
	for {
		conn, state, err := lock(ctx, l.database, l.workload)
		if !errors.Is(err, errLocked) {
			return conn, state, err
		}
		l.progress.Awaited.Store(new("another dbdyno, which has the tables locked"))
	}
}

func (l *loader) await(ctx context.Context, what string, span time.Duration) error {
	if span <= 0 {
		return nil
	}
	l.progress.Awaited.Store(&what)
	defer l.progress.Awaited.Store(nil)
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err()
}

// ownChunks gives each shard a run of chunks with about as many rows as the others'.
func (l *loader) ownChunks() iter.Seq[Chunk] {
	all, total := l.workload.Chunks(l.spec), 0
	for chunk := range all {
		total += int(chunk.Estimate) + 1
	}
	before, own := l.part.Of(total)
	return func(yield func(Chunk) bool) {
		row := 0
		for chunk := range all {
			if row >= before+own || (row >= before && !yield(chunk)) {
				return
			}
			row += int(chunk.Estimate) + 1
		}
	}
}

func (l *loader) isIdle() bool {
	for range l.ownChunks() {
		return false
	}
	return !l.database.Lockless || l.part.Index > 1
}

// stillOurs keeps a shard, which holds no lock, from storing rows in the tables of another load that has replaced its own.
func (l *loader) stillOurs(ctx context.Context, conn db.Conn) error {
	if l.part.Count == 0 {
		return nil
	}
	note, err := l.journal.readNote(ctx, conn, specRow)
	if err != nil {
		return err
	}
	if spec, err := decodeSpec(note); err != nil || l.spec.agrees(*spec, Given{l.spec.Size, true, true, true}) != nil {
		return errors.New("another load has replaced the one that this shard had joined")
	}
	return nil
}

// isLast reports whether all rows are in, and it falls to this shard to complete the load. Each shard looks only after
// its own rows are committed, so one at least finds them all.
func (l *loader) isLast(ctx context.Context) (bool, error) {
	conn, err := l.database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return false, err
	}
	defer conn.Close()
	last, err := l.claimLast(ctx, conn)
	if err != nil { // another shard may have completed the load meanwhile, and dropped the journal
		if state, failure := Inspect(ctx, l.database, conn, l.workload); failure == nil && !state.Unfinished {
			return false, state.wholeUpTo(l.spec)
		}
	}
	return last, err
}

func (l *loader) claimLast(ctx context.Context, conn db.Conn) (bool, error) {
	p, err := l.journal.read(ctx, conn)
	if err != nil {
		return false, err
	}
	for chunk := range l.workload.Chunks(l.spec) {
		if !p.stored[keyOf(chunk)] {
			l.pending = "the last shard to store its rows builds the indexes"
			return false, nil
		}
	}
	own := strconv.Itoa(l.part.Index)
	if err := db.Exec(ctx, conn, l.journal.note(lastRow, own)); l.database.Classify(err) != engine.Duplicate {
		return err == nil, err
	}
	claimant, err := l.journal.readNote(ctx, conn, lastRow)
	if err == nil && claimant != own {
		l.pending = "shard " + claimant + " builds the indexes; if it has stopped, run it again, or load without --shard"
	}
	return err == nil && claimant == own, err
}

// wholeUpTo fails if the tables of a load that has no journal any more were dropped, and not completed.
func (s State) wholeUpTo(spec Spec) error {
	if len(s.upTo(spec.Size.Sets()).Missing) > 0 {
		return errors.New("the tables were dropped while this shard loaded them")
	}
	return nil
}
