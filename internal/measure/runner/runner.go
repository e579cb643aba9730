// Package runner drives terminals against connections, and reports what they did second by second.
package runner

import (
	"context"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const (
	// After the window, stragglers may go on while one of them ends every graceStep, up to graceLimit.
	graceStep  = 2 * time.Second
	graceLimit = 10 * time.Second
	// stallLimit ends a run for a count of transactions, which has no time to end at, once it has stalled that long.
	stallLimit = 30 * time.Second
	// never is later than any time of a run.
	never = time.Duration(math.MaxInt64)
)

// Server is what a run needs of a database.
type Server interface {
	// Connect opens a connection for the terminal with the given number.
	Connect(ctx context.Context, terminal int) (db.Conn, error)
	Classify(err error) engine.Class
}

// Cluster is a Server with several hosts.
type Cluster interface {
	// Refused is told that the host of a terminal has answered with an error which asks for another host.
	Refused(terminal int, err error)
}

// Ending says how a run ended.
type Ending struct {
	Interrupted bool
	// GaveUp is true if a run for a count was ended because no transaction ended any more.
	GaveUp bool
	// PersistentError is set if the run was stopped because a type of transaction always fails.
	PersistentError error
	// Unanswered counts the terminals that were still waiting for the server when they had to stop.
	Unanswered int
}

// Runner is a run with its terminals connected.
type Runner struct {
	Config
	mix       workload.Mix
	server    Server
	terminals []*terminal
	loops     []*clientLoop
	pool      *pool // nil unless the run is paced
	failures  failureTracker
	// spareProcessors is what the run has added to GOMAXPROCS.
	spareProcessors int

	origin time.Time    // all other times are offsets from this one
	end    atomic.Int64 // the end of the window

	// In an open loop, each transaction has a ticket, which says when it is due.
	ticketsTaken atomic.Int64
	ticketsBegun atomic.Int64

	// In a window that ends at a count, each transaction claims a place before it begins, and fills it when it ends.
	placesClaimed atomic.Int64
	placesFilled  atomic.Int64
	countReached  chan struct{} // is closed when all places are filled

	reconnecting atomic.Int64 // the number of terminals that are connecting again

	// stopping ends when no transaction may begin, and aborting when none may go on.
	stopping, aborting context.Context
	stop, abort        context.CancelFunc
}

// Connect connects all terminals and prepares their statements. The caller must Close the runner.
func Connect(ctx context.Context, config Config, mix workload.Mix, server Server) (*Runner, error) {
	r := &Runner{
		Config:       config,
		mix:          mix,
		server:       server,
		failures:     failureTracker{byType: make([]typeFailures, len(mix.Types()))},
		countReached: make(chan struct{}),
	}
	r.stopping, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.aborting, r.abort = context.WithCancel(context.WithoutCancel(ctx))

	slog.Debug("connecting terminals", "connections", config.Terminals, "mode", config.Mode, "paced", config.Paced)
	if err := r.open(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Move asks a terminal to connect anew once its transaction has ended. Any goroutine may call it.
func (r *Runner) Move(terminal int) {
	t := r.terminals[terminal]
	t.mustMove.Store(true)
	t.task.Wake()
}

// CutIfWaiting cuts a terminal's connection if the terminal has been waiting for an answer for so long. Its transaction
// ends as if the connection had been lost. Any goroutine may call it while the terminals run.
func (r *Runner) CutIfWaiting(terminal int, atLeast time.Duration) {
	t := r.terminals[terminal]
	interrupt := t.interrupt.Load()
	if since, busy := t.busySince(); busy && r.now()-since >= atLeast {
		(*interrupt)()
	}
}

// Close closes the connections.
func (r *Runner) Close() {
	for _, t := range r.terminals {
		t.disconnect()
	}
	for _, loop := range r.loops {
		loop.Close()
	}
	AddProcessors(-r.spareProcessors)
	r.spareProcessors = 0
	r.stop()
	r.abort()
}

func (r *Runner) now() time.Duration { return time.Since(r.origin) }

func (r *Runner) windowEnd() time.Duration { return time.Duration(r.end.Load()) }

func (r *Runner) setWindowEnd(end time.Duration) { r.end.Store(int64(end)) }

// Run runs the terminals from origin, which is now, and hands each interval to emit as it ends.
// The interval is valid during that call only. If ctx ends, the window ends there and then.
func (r *Runner) Run(ctx context.Context, origin time.Time, emit func(*result.Interval)) Ending {
	r.origin = origin
	r.setWindowEnd(never)
	if r.Duration > 0 {
		r.setWindowEnd(r.Warmup + r.Duration)
	}
	c := newCollector(r, emit)
	stopped := r.startLoops()

	ending := r.collectIntervals(ctx, c)
	if r.pool != nil {
		r.pool.drain(ctx)
	}
	r.stop()
	ending.Unanswered = r.awaitStragglers(stopped)
	c.finish()
	return ending
}

// collectIntervals closes one interval after another until the window has ended.
func (r *Runner) collectIntervals(ctx context.Context, c *collector) Ending {
	var ending Ending
	var from, stalled time.Duration
	end := r.windowEnd()
	for from < end {
		to := min(r.nextBoundary(from), end)
		c.openInterval(span{from: from, to: to})
		boundary := time.NewTimer(to - r.now())
		select {
		case <-boundary.C:
		case <-ctx.Done():
			c.takeSamples() // so that the loops add up nothing that ends after the window
			ending.Interrupted = ending.Interrupted || r.now() < end
			end = min(end, max(r.now(), from+1))
		case <-r.countReached:
			end = min(end, max(c.lastEnd(), from)+1)
		}
		boundary.Stop()
		to = min(to, end)
		r.setWindowEnd(end)

		silent := c.closeInterval(from, to)
		if silent {
			stalled += to - from
		} else {
			stalled = 0
		}

		switch {
		case r.Duration == 0 && stalled >= stallLimit:
			ending.GaveUp = true
		case to < end:
			ending.PersistentError = r.failures.persistentError(r.mix.Types(), r.Terminals)
		}
		if ending.GaveUp || ending.PersistentError != nil {
			end = to
			r.setWindowEnd(end)
		}
		from = to
	}
	return ending
}

// nextBoundary returns the end of the interval that begins at a time.
// Intervals end whole seconds before and after the start of the window.
func (r *Runner) nextBoundary(from time.Duration) time.Duration {
	intoSecond := (from - r.Warmup) % time.Second
	if intoSecond < 0 {
		intoSecond += time.Second
	}
	return from - intoSecond + time.Second
}

// awaitStragglers lets open transactions end, since the ledger needs their outcome. It cuts the connections
// of the transactions that do not end, and returns their number.
func (r *Runner) awaitStragglers(stopped <-chan struct{}) int {
	waiting := r.countWaitingSince(never)
	deadline := r.now() + graceLimit
	for {
		select {
		case <-stopped:
			return 0
		case <-time.After(graceStep):
		}

		before := waiting
		waiting = r.countWaitingSince(never)
		if waiting >= before || r.now() >= deadline {
			slog.Debug("cutting the connections of stragglers", "terminals", waiting)
			r.abort()
			<-stopped
			return waiting
		}
	}
}

// countWaitingSince counts the terminals that have been waiting for the server since the given time, or longer.
func (r *Runner) countWaitingSince(since time.Duration) int {
	waiting := 0
	for _, t := range r.terminals {
		if from, busy := t.busySince(); busy && from <= since {
			waiting++
		}
	}
	return waiting
}
