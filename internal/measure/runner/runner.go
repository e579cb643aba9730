// Package runner drives terminals against connections, and reports what they did second by second.
package runner

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Config is the shape of a run.
type Config struct {
	// Terminals is the clients that have a connection of their own. If Paced, they serve the script's crowd.
	Terminals int
	Paced     bool
	Mode      db.Mode
	Warmup    time.Duration
	// The window ends after Duration or after Transactions, whichever is not zero and comes first.
	Duration     time.Duration
	Transactions int64
	// EvenShares gives each terminal the same part of Transactions, in place of what it manages.
	EvenShares bool
	// Rate, if not zero, is the transactions a second that fall due whether or not earlier ones have ended.
	Rate float64
	// Phase puts them off by that part of the time between two, so that the shards of a run take turns.
	Phase float64
	// RateLimit, if not zero, slows a closed loop to that many transactions a second. Each terminal waits out
	// its share of the time, and never makes up for a slow transaction.
	RateLimit float64
	// RetriedErrors is the codes of the server's errors that are retried like a deadlock, or AllErrors.
	RetriedErrors []string
	// Helper is the id of a process whose CPU time counts as the client's, if there is one.
	Helper int
	// Watch, if set, is shown each transaction of the window, before the interval that holds it is emitted.
	Watch func(*Sample)

	newAlarm func(context.Context) (alarm, error) // for tests on a virtual clock
	newBell  func(context.Context) (bell, error)
}

// AllErrors stands in Config.RetriedErrors for every error that the server answers with.
const AllErrors = "all"

// retriesError reports whether the user has asked for an error to be retried.
func (c Config) retriesError(err error) bool {
	if len(c.RetriedErrors) == 0 {
		return false
	}
	if slices.Contains(c.RetriedErrors, AllErrors) {
		return db.RefusedWith(err)
	}
	return db.RefusedWith(err, c.RetriedErrors...)
}

// UsesAlarms is true if terminals sleep between transactions.
func (c Config) UsesAlarms() bool { return c.Rate > 0 || c.RateLimit > 0 }

// Server is what a run needs of a database.
type Server interface {
	// Connect opens a connection for the terminal with the given number.
	Connect(ctx context.Context, terminal int) (db.Conn, error)
	Classify(err error) engine.Class
}

// Ending is how a run ended.
type Ending struct {
	Interrupted bool
	// GaveUp is true if a run for a count was ended because no transaction ended any more.
	GaveUp bool
	// Hopeless is set if the run was stopped because a type of transaction always fails.
	Hopeless error
	// Unanswered is the terminals that were still waiting for the server when they had to stop.
	Unanswered int
}

const (
	// After the window, stragglers may go on while one of them ends every graceStep, up to graceLimit.
	graceStep  = 2 * time.Second
	graceLimit = 10 * time.Second
	// A run for a count has no time to end at, so it ends after this long a stall.
	patience = 30 * time.Second
	never    = time.Duration(math.MaxInt64)
)

// Runner is a run with its terminals connected.
type Runner struct {
	Config
	script    workload.Mix
	server    Server
	terminals []*terminal
	shards    []shard
	pool      *pool // in a paced run
	failures  failureWatch

	origin  time.Time    // all other times are offsets from it
	end     atomic.Int64 // of the window
	tickets atomic.Int64 // transactions of an open loop that terminals have taken on
	begun   atomic.Int64 // and those that they have begun
	claimed atomic.Int64 // places taken in a window that ends at a count
	filled  atomic.Int64 // and those whose transaction has ended
	full    chan struct{}
	offline atomic.Int64 // terminals that are connecting again

	// stopping ends when no transaction may begin, and aborting when none may go on.
	stopping, aborting context.Context
	stop, abort        context.CancelFunc
}

// Connect connects all terminals and prepares their statements. The caller must Close the runner.
func Connect(ctx context.Context, config Config, script workload.Mix, server Server) (*Runner, error) {
	if config.newAlarm == nil {
		config.newAlarm, config.newBell = newPreciseAlarm, newPreciseBell
	}
	r := &Runner{Config: config, script: script, server: server, full: make(chan struct{})}
	r.stopping, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.aborting, r.abort = context.WithCancel(context.WithoutCancel(ctx))
	r.failures.types = make([]failures, len(script.Types()))
	r.shards = make([]shard, min(config.Terminals, 4*runtime.GOMAXPROCS(0)))
	noun, work := "terminal", script.Terminal
	if config.Paced {
		if err := r.seatCrowd(); err != nil {
			r.Close()
			return nil, err
		}
		noun, work = "connection", func(int) workload.Terminal { return r.pool.crowd.NewWorker() }
	}
	group, connecting := errgroup.WithContext(ctx)
	group.SetLimit(16) // a server's listen queue may be short
	for number := 0; number < config.Terminals && connecting.Err() == nil; number++ {
		t := &terminal{runner: r, number: number, work: work(number), shard: &r.shards[number%len(r.shards)]}
		r.terminals = append(r.terminals, t)
		group.Go(func() error {
			if err := t.open(connecting); err != nil {
				return fmt.Errorf("%s %d of %d: %w", noun, number+1, config.Terminals, err)
			}
			return nil
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the connections.
func (r *Runner) Close() {
	for _, t := range r.terminals {
		t.close()
	}
	if r.pool != nil {
		r.pool.bell.close()
	}
	r.stop()
	r.abort()
}

func (r *Runner) now() time.Duration { return time.Since(r.origin) }

// Run runs the terminals from the given moment, which is now, and hands each interval to emit as it ends.
// The interval is valid during that call only. If ctx ends, the window ends there and then.
func (r *Runner) Run(ctx context.Context, origin time.Time, emit func(*result.Interval)) Ending {
	r.origin = origin
	r.end.Store(int64(never))
	if r.Duration > 0 {
		r.end.Store(int64(r.Warmup + r.Duration))
	}
	c := newCollector(r, emit)
	var running sync.WaitGroup
	for _, t := range r.terminals {
		running.Go(t.run)
	}
	if r.pool != nil {
		running.Go(r.pool.wake)
	}
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()

	ending := r.measure(ctx, c)
	if r.pool != nil {
		r.pool.end(ctx)
	}
	r.stop()
	ending.Unanswered = r.awaitStragglers(done)
	c.finish()
	return ending
}

// measure closes one interval after another until the window has ended.
func (r *Runner) measure(ctx context.Context, c *collector) (ending Ending) {
	var stalled time.Duration
	for from, end := time.Duration(0), time.Duration(r.end.Load()); from < end; {
		// Intervals are whole seconds before and after the start of the window.
		to := min(from+time.Second-((from-r.Warmup)%time.Second+time.Second)%time.Second, end)
		timer := time.NewTimer(to - r.now())
		select {
		case <-timer.C:
		case <-ctx.Done():
			ending.Interrupted = ending.Interrupted || r.now() < end
			end = min(end, max(r.now(), from+1))
		case <-r.full:
			end = min(end, max(c.lastEnd(), from)+1)
		}
		timer.Stop()
		to = min(to, end)
		r.end.Store(int64(end))
		if stalled += to - from; !c.close(from, to) {
			stalled = 0
		}
		if from = to; r.Duration == 0 && stalled >= patience {
			ending.GaveUp, end = true, to
			r.end.Store(int64(end))
		}
		if to < end {
			ending.Hopeless = r.failures.hopeless(r.script.Types(), r.Terminals)
		}
		if ending.Hopeless != nil {
			end = to
			r.end.Store(int64(end))
		}
	}
	return ending
}

// awaitStragglers lets open transactions end, since the ledger needs their outcome. It cuts the connections
// of those that do not, and returns their number.
func (r *Runner) awaitStragglers(done <-chan struct{}) int {
	waiting := r.waitingSince(never)
	for deadline := r.now() + graceLimit; ; {
		select {
		case <-done:
			return 0
		case <-time.After(graceStep):
		}
		before := waiting
		if waiting = r.waitingSince(never); waiting >= before || r.now() >= deadline {
			r.abort()
			<-done
			return waiting
		}
	}
}

// waitingSince counts the terminals that have been waiting for the server since the given time, or longer.
func (r *Runner) waitingSince(since time.Duration) int {
	waiting := 0
	for _, t := range r.terminals {
		if from, busy := t.busy(); busy && from <= since {
			waiting++
		}
	}
	return waiting
}

// due is when a transaction of an open loop should begin.
func (r *Runner) due(ticket int64) time.Duration {
	return time.Duration(min((float64(ticket)+r.Phase)/r.Rate*float64(time.Second), float64(never/2)))
}

// backlog is how many transactions of an open loop were due before the given time and have not begun.
func (r *Runner) backlog(at time.Duration) int64 {
	if r.Rate == 0 {
		return 0
	}
	return max(0, r.dueBefore(at)-r.begun.Load())
}

// dueBefore is how many transactions of an open loop fall due before the given time.
func (r *Runner) dueBefore(at time.Duration) int64 {
	return int64(math.Ceil(at.Seconds()*r.Rate - r.Phase))
}

// period is the least time between the transactions of one terminal.
func (r *Runner) period() time.Duration {
	if r.RateLimit == 0 {
		return 0
	}
	return time.Duration(min(float64(r.Terminals)/r.RateLimit*float64(time.Second), float64(never/4)))
}

// stall returns the stall, if any, in a time without completions.
func (r *Runner) stall(since, until time.Duration) *result.Stall {
	if r.Rate > 0 {
		since += r.due(1) - r.due(0) // an open loop may want nothing for that long
	}
	if since = max(since+r.period(), r.Warmup); until-since < time.Second {
		return nil
	}
	return &result.Stall{At: (since - r.Warmup).Seconds(), Seconds: (until - since).Seconds()}
}
