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

// invitation is what the shard that makes the tables tells the others, through the journal.
type invitation struct {
	startAt     int64 // in Unix nanoseconds
	usesInserts bool
}

const invitationFormat = "%d_%t"

// invitation reports false unless the journal is that of a load which shards may join.
func (e journalEntries) invitation() (invitation, bool) {
	var found invitation
	_, err := fmt.Sscanf(e.notes[invitationKey], invitationFormat, &found.startAt, &found.usesInserts)
	return found, err == nil && e.spec != nil && e.droppingSets == 0
}

// loadPart is one shard's load. The first shard to come makes the tables, and the last to finish completes them.
func (l *loader) loadPart(ctx context.Context, request Request) error {
	if err := l.join(ctx, request); err != nil {
		return err
	}

	l.resumed = false
	if l.pending != "" {
		return nil
	}
	for chunk := range l.ownChunks() {
		l.resumed = l.resumed || l.stored[keyOf(chunk)]
	}
	if err := l.fill(ctx); err != nil {
		return err
	}

	isCompleter, err := l.isCompleter(ctx)
	if err != nil || !isCompleter {
		return err
	}
	return l.completeForAll(ctx)
}

// join waits until there are tables for this shard to fill.
func (l *loader) join(ctx context.Context, request Request) error {
	for {
		joined, err := l.tryToJoin(ctx, request)
		if err != nil || joined {
			return err
		}
		if err := l.wait(ctx, "shard 1 to make the tables", 500*time.Millisecond); err != nil {
			return err
		}
	}
}

// tryToJoin makes the tables, or finds those that another shard made. It reports false if that has yet to happen.
func (l *loader) tryToJoin(ctx context.Context, request Request) (bool, error) {
	conn, state, err := l.lockInTurn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()

	var entries journalEntries
	if state.Unfinished {
		// prepareTables says what is wrong with a journal that cannot be read, unless it is just being made.
		entries, _ = l.journal.read(ctx, conn)
	}
	invited, isOpen := entries.invitation()
	isThisLoad := !request.Replace || invited.startAt == request.StartAt.UnixNano()

	switch {
	case isOpen && isThisLoad:
		l.usesInserts = invited.usesInserts
		return true, l.adopt(ctx, conn, state, entries, request)
	case l.isIdle(): // The others do not wait for it, so it could come after them and replace their load.
		l.pending = "this shard has no rows to store, since there are more shards than parts"
		return true, nil
	case !l.database.Lockless || l.part.Index == 1:
		return true, l.prepareForAll(ctx, conn, state, request)
	default:
		return false, l.checkWorthWaiting(state, request)
	}
}

// adopt takes over the Spec and the stored chunks of the load that another shard began.
func (l *loader) adopt(ctx context.Context, conn db.Conn, state State, entries journalEntries, request Request) error {
	if err := l.spec.checkAgainst(*entries.spec, request.Given); err != nil {
		return usage.Mark(err)
	}
	if err := state.checkNames(*entries.spec); err != nil {
		return err
	}

	l.spec = *entries.spec
	l.stored = entries.stored
	return l.planWork(ctx, conn, request.Workers)
}

// prepareForAll makes the tables, and invites the other shards.
func (l *loader) prepareForAll(ctx context.Context, conn db.Conn, state State, request Request) error {
	if err := l.prepareTables(ctx, conn, state, request); err != nil {
		return err
	}
	note := fmt.Sprintf(invitationFormat, request.StartAt.UnixNano(), l.usesInserts)
	return db.Exec(ctx, conn, l.journal.noteSQL(invitationKey, note))
}

// checkWorthWaiting returns the error that shard 1 will meet, since this shard would otherwise wait for ever.
func (l *loader) checkWorthWaiting(state State, request Request) error {
	if state.Unfinished {
		return nil
	}
	if err := state.checkNames(l.spec); err != nil {
		return err
	}
	if !request.Replace && !state.Empty() {
		return state.refuseOverwrite()
	}
	return nil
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

// ownChunks gives each shard consecutive chunks, with about as many rows as the others get.
func (l *loader) ownChunks() iter.Seq[Chunk] {
	weight := func(chunk Chunk) int { return int(chunk.Estimate) + 1 }
	all := l.workload.Chunks(l.spec)
	total := 0
	for chunk := range all {
		total += weight(chunk)
	}

	start, own := l.part.Of(total)
	return func(yield func(Chunk) bool) {
		offset := 0
		for chunk := range all {
			if offset >= start+own {
				return
			}
			if offset >= start && !yield(chunk) {
				return
			}
			offset += weight(chunk)
		}
	}
}

// isIdle reports whether this shard has nothing to do. On a server without locks, shard 1 always makes the tables.
func (l *loader) isIdle() bool {
	for range l.ownChunks() {
		return false
	}
	return !l.database.Lockless || l.part.Index > 1
}

// checkNotReplaced keeps a shard, which holds no lock, from storing rows in the tables of another load that has
// replaced its own.
func (l *loader) checkNotReplaced(ctx context.Context, conn db.Conn) error {
	if l.part.Count == 0 {
		return nil
	}
	note, err := l.journal.readNote(ctx, conn, specKey)
	if err != nil {
		return err
	}

	everything := Given{Size: l.spec.Size, Seed: true, Time: true, Layout: true}
	spec, err := decodeSpec(note)
	if err != nil || l.spec.checkAgainst(*spec, everything) != nil {
		return errors.New("another load has replaced the one that this shard had joined")
	}
	return nil
}

// isCompleter reports whether all rows are in, and it falls to this shard to complete the load.
// Each shard looks only after its own rows are committed, so one at least finds them all.
func (l *loader) isCompleter(ctx context.Context) (bool, error) {
	conn, err := l.database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return false, err
	}
	defer conn.Close()

	claimed, claimErr := l.claimCompletion(ctx, conn)
	if claimErr == nil {
		return claimed, nil
	}

	// Another shard may have completed the load meanwhile, and dropped the journal.
	state, err := Inspect(ctx, l.database, conn, l.workload)
	if err == nil && !state.Unfinished {
		return false, state.checkNotDropped(l.spec)
	}
	return false, claimErr
}

func (l *loader) claimCompletion(ctx context.Context, conn db.Conn) (bool, error) {
	entries, err := l.journal.read(ctx, conn)
	if err != nil {
		return false, err
	}
	for chunk := range l.workload.Chunks(l.spec) {
		if !entries.stored[keyOf(chunk)] {
			l.pending = "the last shard to store its rows builds the indexes"
			return false, nil
		}
	}

	self := strconv.Itoa(l.part.Index)
	err = db.Exec(ctx, conn, l.journal.noteSQL(completerKey, self))
	if l.database.Classify(err) != engine.Duplicate {
		return err == nil, err
	}

	completer, err := l.journal.readNote(ctx, conn, completerKey)
	if err != nil {
		return false, err
	}
	if completer != self {
		l.pending = "shard " + completer + " builds the indexes;" +
			" if it has stopped, run it again, or load without --shard"
	}
	return completer == self, nil
}

// completeForAll completes a load whose rows all shards have stored.
func (l *loader) completeForAll(ctx context.Context) error {
	conn, state, err := l.lockInTurn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	if !state.Unfinished {
		return state.checkNotDropped(l.spec)
	}
	if err := l.checkNotReplaced(ctx, conn); err != nil {
		return err
	}
	if err := l.checkRowCounts(ctx); err != nil {
		return err
	}
	return l.complete(ctx)
}

// checkRowCounts compares all tables with the journal. The shards need not have run at one time, and a server may lose
// rows in between.
func (l *loader) checkRowCounts(ctx context.Context) error {
	readers := newPool(l.database, engine.Session{}, l.workers)
	defer readers.close()
	l.progress.Awaited.Store(new("the count of all shards' rows"))
	defer l.progress.Awaited.Store(nil)

	tables := slices.Values(AllTables(l.workload, l.spec))
	return forEach(ctx, readers, tables, func(ctx context.Context, conn db.Conn, table *db.Table) error {
		_, err := l.countRows(ctx, conn, table)
		return err
	})
}

// checkNotDropped fails if the tables of a load that has no journal any more were dropped, and not completed.
func (s State) checkNotDropped(spec Spec) error {
	if len(s.upTo(spec.Size.Sets()).Missing) > 0 {
		return errors.New("the tables were dropped while this shard loaded them")
	}
	return nil
}
