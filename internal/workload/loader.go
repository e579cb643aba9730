package workload

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// loader fills tables that exist.
type loader struct {
	database *engine.Database
	workload Workload
	journal  journal
	spec     Spec
	part     result.Part
	plan     engine.Plan
	workers  int
	stored   map[chunkKey]bool // by an earlier load
	progress *Progress
	rows     atomic.Int64
	inserts  bool // in place of the server's faster way
	resumed  bool
	pending  string
	dropped  []string

	noting sync.Mutex
	notes  []string
}

func keyOf(chunk Chunk) chunkKey { return chunkKey{chunk.Table.Name, chunk.Number} }

// fill stores this process's chunks.
func (l *loader) fill(ctx context.Context) error {
	var total, skipped int64
	chunks := l.ownChunks()
	for chunk := range chunks {
		if ctx.Err() != nil { // there may be billions
			return context.Cause(ctx)
		}
		if total += chunk.Estimate; l.stored[keyOf(chunk)] {
			skipped += chunk.Estimate
		}
	}
	l.progress.Rows.Store(skipped)
	l.progress.SkippedRows.Store(skipped)
	l.progress.TotalRows.Store(total)

	workers := newPool(l.database, engine.Session{Writes: true}, l.workers)
	defer workers.close()
	l.progress.Storing.Store(true)
	defer l.progress.Storing.Store(false)
	return each(ctx, workers, chunks, l.store)
}

// complete makes a load whole once all rows are in.
func (l *loader) complete(ctx context.Context) error {
	workers := newPool(l.database, engine.Session{Writes: true}, l.workers)
	defer workers.close()
	l.progress.TotalSteps.Store(int64(len(slices.Concat(slices.Concat(l.plan.Finish...)...))))
	for _, stage := range l.plan.Finish {
		if err := each(ctx, workers, slices.Values(stage), l.finish); err != nil {
			return err
		}
	}
	if err := each(ctx, workers, slices.Values(l.workload.CompletionRows(l.spec)), l.store); err != nil {
		return err
	}
	return workers.do(ctx, func(conn db.Conn) error { return l.database.Schema.Drop(ctx, conn, []*db.Table{l.journal.table}) })
}

// store commits a chunk together with its row in the journal, so that it is stored once or not at all.
func (l *loader) store(ctx context.Context, conn db.Conn, chunk Chunk) (err error) {
	key := keyOf(chunk)
	if l.stored[key] {
		return nil
	}
	var shown int64 // what this call has added to the progress
	show := func(rows int64) {
		l.progress.Rows.Add(rows - shown)
		shown = rows
	}
	defer func() {
		if err == nil {
			show(chunk.Estimate)
			return
		}
		show(0)
		err = fmt.Errorf("fill %s: %w", chunk.Table.Name, err)
	}()
	if err := db.Exec(ctx, conn, "BEGIN", l.journal.claim(key)); err != nil {
		if l.database.Classify(err) == engine.Duplicate {
			return db.Exec(ctx, conn, "ROLLBACK")
		}
		return err
	}
	if err := l.stillOurs(ctx, conn); err != nil {
		return err
	}
	add := conn.Copy
	if l.inserts {
		add = conn.Insert
	}
	rows, err := add(ctx, chunk.Table, func(yield func([]db.Value) bool) {
		var sent int64
		for row := range chunk.Rows {
			if sent++; sent%4096 == 0 {
				show(min(sent, chunk.Estimate))
			}
			if !yield(row) {
				return
			}
		}
	})
	if err == nil {
		err = db.Exec(ctx, conn, l.journal.count(key, rows), "COMMIT")
	}
	if err == nil {
		l.rows.Add(rows)
		l.progress.Chunks.Add(1)
	}
	return err
}
