package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The limit on the pause between attempts to connect again doubles from the first of these to the second.
const (
	firstReconnectPause = 20 * time.Millisecond
	maxReconnectPause   = 500 * time.Millisecond
)

// terminal is one client with its connection. In a paced run, it is one of the pool's connections.
type terminal struct {
	runner *Runner
	number int
	task   eventloop.Task
	work   workload.Terminal
	buffer *sampleBuffer
	bulk   workload.Bulk // the same as work if that stores many rows at once, or else nil

	conn    db.Conn // nil while the connection is lost
	streams []*socket.Stream
	session *db.Session
	// cancelInterrupt keeps interrupt, and the end of the run, from interrupting conn.
	cancelInterrupt func() bool

	// busy is 1 more than the time since which the terminal has been waiting for the server, or 0 if it is not.
	busy atomic.Int64
	// mustMove is true if the terminal is to connect anew before its next transaction.
	mustMove atomic.Bool
	// interrupt ends the wait for an answer on the latest connection.
	interrupt atomic.Pointer[context.CancelFunc]

	// In a paced run, the pool's mutex guards these. idle is true while the connection waits for a job, and listed
	// while it is in the pool's list of such connections, which it does not leave by itself.
	idle, listed bool
}

func (t *terminal) setBusy(since time.Duration) { t.busy.Store(int64(since) + 1) }

func (t *terminal) setIdle() { t.busy.Store(0) }

func (t *terminal) busySince() (since time.Duration, busy bool) {
	stored := t.busy.Load()
	return time.Duration(stored - 1), stored != 0
}

// connect opens a connection in mid-run.
func (t *terminal) connect(ctx context.Context) error {
	var err error
	t.task.Offload(func() { err = t.dial(ctx) })
	if err != nil {
		return err
	}
	if err := t.attach(); err != nil {
		t.disconnect()
		return err
	}
	return nil
}

// dial logs in and prepares the statements. It blocks, so it must not run on the loop.
func (t *terminal) dial(ctx context.Context) error {
	r := t.runner
	t.mustMove.Store(false)
	conn, err := r.server.Connect(ctx, t.number)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	if err := conn.Prepare(ctx, r.mix.Catalog()); err != nil {
		conn.Close()
		return fmt.Errorf("prepare a statement: %w", err)
	}
	streams, err := conn.Dedicate(ctx)
	if err != nil {
		conn.Close()
		return err
	}

	t.conn = conn
	t.streams = streams
	t.session = db.NewSession(conn, r.mix.Catalog(), r.Mode)
	interrupted, interrupt := context.WithCancel(r.aborting)
	t.interrupt.Store(&interrupt)
	t.cancelInterrupt = context.AfterFunc(interrupted, conn.Interrupt)
	return nil
}

// attach has the connection wait through the terminal's loop.
func (t *terminal) attach() error {
	for _, stream := range t.streams {
		if err := stream.Attach(t.task); err != nil {
			return err
		}
	}
	return nil
}

func (t *terminal) disconnect() {
	if t.conn == nil {
		return
	}
	t.cancelInterrupt()
	(*t.interrupt.Load())() // This only releases its context.
	for _, stream := range t.streams {
		stream.Detach()
	}
	t.task.Offload(t.conn.Close)
	t.conn = nil
}

// needsConnection reports whether the terminal has lost its connection, or has to give it up.
func (t *terminal) needsConnection() bool { return t.conn == nil || t.mustMove.Load() }

// renewConnection is called between transactions. It reports false if the run ended first.
func (t *terminal) renewConnection() bool {
	if t.conn == nil {
		return t.reconnect()
	}
	// A move loses nothing, so the terminal counts as disconnected only if no host takes it at once.
	t.disconnect()
	return t.connect(t.runner.stopping) == nil || t.reconnect()
}

// reconnect tries until it succeeds or the run ends, and reports whether it succeeded.
func (t *terminal) reconnect() bool {
	r := t.runner
	t.setBusy(r.now())
	r.reconnecting.Add(1)
	defer r.reconnecting.Add(-1)

	for limit := firstReconnectPause; ; limit = min(2*limit, maxReconnectPause) {
		err := t.connect(r.stopping)
		if err == nil || r.stopping.Err() != nil {
			t.setIdle()
			return err == nil
		}
		t.buffer.addError(result.Reconnecting, err)
		t.backOff(limit)
	}
}

// backOff sleeps for a random time up to the limit, so that terminals fall out of step.
func (t *terminal) backOff(limit time.Duration) {
	t.sleepUntil(t.runner.now() + rand.N(limit))
}

// sleepUntil returns false if the run stops first.
func (t *terminal) sleepUntil(at time.Duration) bool {
	r := t.runner
	for left := at - r.now(); left > 0; left = at - r.now() {
		if r.stopping.Err() != nil {
			return false
		}
		t.task.Park(left)
	}
	return true
}
