package workload

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// pool is connections for work that is safe to repeat. Each is opened when it is first needed.
type pool struct {
	database *engine.Database
	session  engine.Session
	idle     chan db.Conn // nil stands for one that is not open
	working  sync.RWMutex
}

func newPool(database *engine.Database, session engine.Session, size int) *pool {
	p := &pool{database: database, session: session, idle: make(chan db.Conn, size)}
	for range size {
		p.idle <- nil
	}
	return p
}

func (p *pool) close() {
	for range cap(p.idle) {
		if conn := <-p.idle; conn != nil {
			conn.Close()
		}
	}
}

// each does the work for all items, several at a time. The first failure cancels the rest.
func each[T any](ctx context.Context, p *pool, items iter.Seq[T], work func(context.Context, db.Conn, T) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(cap(p.idle))
	for item := range items {
		if working.Err() != nil {
			break
		}
		group.Go(func() error {
			return p.do(working, func(conn db.Conn) error { return work(working, conn, item) })
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// readersFor is workersFor, for work that only reads and so suits an embedded database too.
func readersFor(ctx context.Context, database *engine.Database, workers int) (int, error) {
	if database.Embedded {
		return workers, nil
	}
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return workersFor(ctx, database, conn, workers)
}

// Each runs statements that read, over several connections.
func Each(ctx context.Context, database *engine.Database, statements []string, workers int) error {
	_, err := watched(ctx, database, nil, func(ctx context.Context) (struct{}, error) {
		workers, err := readersFor(ctx, database, workers)
		if err != nil {
			return struct{}{}, err
		}
		p := newPool(database, engine.Session{}, workers)
		defer p.close()
		read := func(ctx context.Context, conn db.Conn, sql string) error { return db.Exec(ctx, conn, sql) }
		return struct{}{}, each(ctx, p, slices.Values(statements), read)
	})
	return err
}

// explainLocks adds the remedy to the error of a server that had no room for the locks of one statement.
func explainLocks(err error) error {
	if engine.OutOfLocks(err) {
		return fmt.Errorf("%w; each partition takes locks,"+
			" so raise the server's max_locks_per_transaction, or use fewer --partitions", err)
	}
	return err
}

// share does the work beside the pool's other work, or else alone.
func (p *pool) share(conn db.Conn, alone bool, work func(db.Conn) error) error {
	if alone {
		p.working.Lock()
		defer p.working.Unlock()
	} else {
		p.working.RLock()
		defer p.working.RUnlock()
	}
	return work(conn)
}

// retryPauses is the waits before further attempts at work that lost its connection or met a conflict.
var retryPauses = []time.Duration{100 * time.Millisecond, time.Second, 3 * time.Second}

// passingClasses is the errors that may not come again. A server that is out of memory frees some as it writes rows out.
var passingClasses = []engine.Class{engine.Conflict, engine.Transient, engine.TimedOut, engine.Exhausted}

func (p *pool) do(ctx context.Context, work func(db.Conn) error) error {
	conn := <-p.idle
	defer func() { p.idle <- conn }()
	alone := false // once the server has had no room for the locks of all workers
	for attempt := 0; ; attempt++ {
		var err error
		passing := true
		if conn == nil {
			conn, err = p.database.Connect(ctx, p.session)
		}
		if err == nil {
			if err = p.share(conn, alone, work); err == nil {
				return nil
			}
			crowded := engine.OutOfLocks(err) && !alone
			alone = alone || crowded
			// A server that is ending a connection may first answer with an ordinary error.
			passing = crowded || db.IsLost(err) || slices.Contains(passingClasses, p.database.Classify(err)) ||
				db.IsLost(db.Exec(ctx, conn, "ROLLBACK"))
			conn.Close()
			conn = nil
		}
		if !passing || attempt == len(retryPauses) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPauses[attempt]):
		}
	}
}
