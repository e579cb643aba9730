package runner

import (
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Fate is how a transaction ended.
type Fate uint8

// The fates.
const (
	Completed Fate = iota
	Failed
	Unknown
	Abandoned // it met a conflict after the window, and was not tried again
)

// Sample is one transaction. Its times count from the start of the run, and its work is from Begun to Ended.
type Sample struct {
	Due, Begun, Ended time.Duration
	// Waited is how long a paced transaction had no connection.
	Waited   time.Duration
	Terminal int32
	// Count is 1, or the number of transactions that a workload.Bulk stored at once.
	Count          int32
	roundTrips     uint32
	statements     uint32 // that were sent, in all attempts
	queries        db.Queries
	Outcome        workload.Outcome
	retries        uint8
	Type           uint8
	Fate           Fate
	lostConnection bool
	// Queued is true if its terminal went on without waiting for it.
	Queued bool
}

// shard holds the samples of some terminals until the collector takes them, so that there is one set of
// histograms however many terminals there are.
type shard struct {
	mutex   sync.Mutex
	samples []Sample
	errors  []result.ErrorCount
	_       [72]byte // keeps shards on cache lines of their own
}

// add reads the clock under the lock. So a collector that takes the samples after some moment has all that
// ended before it.
func (s *shard) add(r *Runner, sample *Sample) {
	s.mutex.Lock()
	sample.Ended = r.now()
	s.samples = append(s.samples, *sample)
	s.mutex.Unlock()
}

// kindedError is an error whose message names a row. Its kind does not.
type kindedError interface {
	error
	Kind() string
}

// addError counts an error under a kind that leaves out what varies, such as keys and ports.
func (s *shard) addError(doing string, err error) {
	kind := doing + ": " + err.Error()
	if refusal, ok := errors.AsType[*db.ServerError](err); ok {
		kind = doing + ": " + refusal.Code
	} else if kinded, ok := errors.AsType[kindedError](err); ok {
		kind = doing + ": " + kinded.Kind()
	} else if db.IsLost(err) || doing == result.Reconnecting {
		kind = doing + ": connection"
	}
	s.mutex.Lock()
	s.errors = result.AddError(s.errors, result.ErrorCount{Kind: kind, Example: doing + ": " + err.Error(), Count: 1})
	s.mutex.Unlock()
}

// collector turns samples into intervals.
type collector struct {
	runner     *Runner
	emit       func(*result.Interval)
	current    accumulator
	stragglers accumulator
	pending    []Sample // taken from the shards, but of a later interval
	watched    Sample   // a copy for Watch, so that no other sample has to be on the heap
	outage     outageWatch
	process    process
	cpu, wait  time.Duration
	completion time.Duration   // the latest in a closed interval
	paced      *pacedCollector // nil unless the run is
	window     []result.Tally  // so far, by type
}

func newCollector(r *Runner, emit func(*result.Interval)) *collector {
	types := len(r.script.Types())
	c := &collector{
		runner: r, emit: emit, process: process{helper: r.Helper},
		current: accumulator{tallies: make([]result.Tally, types)}, stragglers: accumulator{tallies: make([]result.Tally, types)},
	}
	c.window = make([]result.Tally, types)
	if r.pool != nil {
		c.paced = &pacedCollector{pool: r.pool, stalled: never}
	}
	c.cpu, c.wait = c.process.cpuTime(), c.process.cpuWait()
	return c
}

// take moves the shards' samples to pending, and their errors to the current interval.
func (c *collector) take() {
	for i := range c.runner.shards {
		shard := &c.runner.shards[i]
		shard.mutex.Lock()
		c.pending = append(c.pending, shard.samples...)
		for _, e := range shard.errors {
			c.current.errors = result.AddError(c.current.errors, e)
		}
		shard.samples, shard.errors = shard.samples[:0], nil
		shard.mutex.Unlock()
	}
}

// takeUntil is take, for an interval that ends at the given time.
func (c *collector) takeUntil(to time.Duration) {
	if c.paced == nil {
		c.take()
		return
	}
	c.paced.begin()
	c.take()
	c.paced.see(c.pending, to)
}

// lastEnd is when the latest transaction ended, or 0 if that was in an interval already closed.
func (c *collector) lastEnd() (last time.Duration) {
	c.take()
	for i := range c.pending {
		last = max(last, c.pending[i].Ended)
	}
	return last
}

// close emits the interval between two times that have passed. It reports whether the server was silent in it.
func (c *collector) close(from, to time.Duration) (silent bool) {
	r := c.runner
	cpu, late, waiting, backlog := c.process.cpuTime(), r.now()-to, r.waitingSince(from), r.backlog(to)
	busy := r.waitingSince(never)
	c.takeUntil(to)
	outages := c.outages(to)
	anyEnded, quietSince, quietUntil := false, c.completion, to
	c.pending = slices.DeleteFunc(c.pending, func(s Sample) bool {
		switch {
		case s.Ended >= to:
			return false
		case s.Begun < r.Warmup && s.Ended >= r.Warmup:
			c.stragglers.add(&s) // its response time is not wholly in the window (clause 5.4.2)
		default:
			if c.current.add(&s); r.Watch != nil && from >= r.Warmup {
				c.watched = s
				r.Watch(&c.watched)
			}
		}
		if anyEnded = true; s.Fate == Completed {
			quietUntil, c.completion = min(quietUntil, s.Ended), max(c.completion, s.Ended)
		}
		return true
	})
	for kind := range c.current.tallies {
		tally := &c.current.tallies[kind]
		if tally.Completed > tally.RolledBack {
			r.failures.succeeded(kind)
		}
		if from >= r.Warmup {
			c.window[kind].Add(tally)
		}
	}
	interval := c.current.interval(r.script, result.Measured)
	if from < r.Warmup {
		interval.Phase = result.Warmup
	}
	interval.Second = int(math.Floor((from - r.Warmup).Seconds()))
	interval.Seconds = (to - from).Seconds()
	interval.CPUMicros, c.cpu = (cpu - c.cpu).Microseconds(), cpu
	wait := c.process.cpuWait()
	interval.CPUWaitMicros, c.wait = max(wait-c.wait, 0).Microseconds(), wait
	interval.PauseMicros, interval.Waiting, interval.Backlog = late.Microseconds(), waiting, backlog
	interval.Busy, interval.Disconnected, interval.Stall = busy, int(r.offline.Load()), r.stall(quietSince, quietUntil)
	interval.Outages = outages
	if c.paced != nil {
		c.paced.fill(interval)
		interval.Stall = r.stall(c.paced.quietSince(quietSince, from, quietUntil < to), quietUntil)
	}
	c.emit(interval)
	c.current.reset()
	return !anyEnded && waiting > 0
}

// finish emits what crossed an edge of the window. All terminals have stopped.
func (c *collector) finish() {
	c.takeUntil(never)
	for i := range c.pending {
		c.stragglers.add(&c.pending[i])
	}
	c.recordOverdue()
	c.stragglers.errors = c.current.errors
	interval := c.stragglers.interval(c.runner.script, result.Stragglers)
	if c.paced != nil {
		c.paced.fill(interval)
	}
	c.emit(interval)
}

// accumulator is an interval in the making.
type accumulator struct {
	tallies    []result.Tally
	counters   [len(workload.Outcome{}.Counters)]int64
	queries    result.Queries
	roundTrips int64
	statements int64
	lost       int64
	errors     []result.ErrorCount
}

func (a *accumulator) add(s *Sample) {
	tally, count := &a.tallies[s.Type], int64(s.Count)
	tally.Retried += int64(s.retries)
	a.roundTrips += int64(s.roundTrips)
	a.statements += int64(s.statements)
	if s.lostConnection {
		a.lost++
	}
	switch s.Fate {
	case Failed:
		tally.Failed += count
	case Unknown:
		tally.Unknown += count
	case Abandoned:
	case Completed:
		tally.Completed += count
		if s.Outcome.RolledBack {
			tally.RolledBack++
		}
		if tally.Latencies.RecordMany(s.Response(), count); s.Queued {
			tally.Completions.Record(s.Ended - s.Due)
		}
		a.queries.Add(result.Queries{Read: int64(s.queries.Read), Write: int64(s.queries.Write), Other: int64(s.queries.Other)})
		for i, n := range s.Outcome.Counters {
			a.counters[i] += int64(n)
		}
	}
}

func (a *accumulator) interval(script workload.Mix, phase result.Phase) *result.Interval {
	interval := &result.Interval{
		Phase: phase, Transactions: map[string]*result.Tally{}, Counters: map[string]int64{},
		Queries: a.queries, RoundTrips: a.roundTrips, ConnectionsLost: a.lost, Errors: a.errors,
	}
	for i, name := range script.Types() {
		if !a.tallies[i].IsEmpty() {
			interval.Transactions[name] = &a.tallies[i]
		}
	}
	interval.Sent = a.sent(script.Catalog().Autocommit, interval.Total())
	for i, name := range script.Counters() {
		interval.Counters[name] = a.counters[i]
	}
	return interval
}

// sent is given how the interval's transactions ended.
func (a *accumulator) sent(autocommit bool, counts result.Counts) result.Sent {
	if autocommit {
		return result.Sent{Statements: a.statements, Transactions: a.statements}
	}
	// If an attempt failed at its commit, the ROLLBACK after that is another transaction.
	failedAttempts := counts.Retried + counts.Failed + counts.Unknown
	return result.Sent{Statements: a.statements, Transactions: counts.Completed + 2*failedAttempts}
}

func (a *accumulator) reset() {
	for i := range a.tallies {
		a.tallies[i].Reset()
	}
	*a = accumulator{tallies: a.tallies}
}
