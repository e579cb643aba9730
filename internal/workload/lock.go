package workload

import (
	"context"
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

var errLocked = errors.New("another dbdyno is loading or dropping these tables; wait for it, or end its connections")

// lock returns a connection that keeps other loads and drops away while it is open, and the state under that lock.
func lock(ctx context.Context, database *engine.Database, w Loadable) (db.Conn, State, error) {
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return nil, State{}, err
	}
	if err := waitForLock(ctx, database, conn, journalOf(w).table.Name); err != nil {
		conn.Close()
		return nil, State{}, err
	}

	state, err := Inspect(ctx, database, conn, w)
	if err != nil {
		conn.Close()
		return nil, State{}, err
	}
	return conn, state, nil
}

// waitForLock gives the server a moment to notice that an earlier loader has gone.
func waitForLock(ctx context.Context, database *engine.Database, conn db.Conn, name string) error {
	const attempts, pause = 30, 100 * time.Millisecond
	if database.Lockless {
		return nil
	}

	for range attempts {
		locked, err := database.Schema.TryLock(ctx, conn, name)
		if locked || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return errLocked
}
