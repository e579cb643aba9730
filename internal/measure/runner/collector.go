package runner

import (
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// collector turns samples into intervals.
type collector struct {
	runner *Runner
	emit   func(*result.Interval)

	current    *accumulator
	stragglers *accumulator   // the transactions that crossed an edge of the window
	spare      *accumulator   // is empty, and goes to a loop in exchange for that loop's own
	window     []result.Tally // the window so far, by type
	pending    []Sample       // taken from the buffers, and not yet counted
	shown      Sample         // a copy for Config.OnSample, so that no other sample has to be on the heap
	// lastCompletion is when the latest transaction of a closed interval completed.
	lastCompletion time.Duration

	outage outageTracker
	paced  *pacedCollector // nil unless the run is paced

	loops   loopWatch
	process clientProcess
	// cpuTime and cpuWait are the process's readings at the end of the last interval.
	cpuTime, cpuWait time.Duration
}

func newCollector(r *Runner, emit func(*result.Interval)) *collector {
	c := &collector{
		runner:     r,
		emit:       emit,
		current:    newAccumulator(r.mix),
		stragglers: newAccumulator(r.mix),
		spare:      newAccumulator(r.mix),
		window:     make([]result.Tally, len(r.mix.Types())),
		loops:      loopWatch{loops: r.loops, busy: make([]time.Duration, len(r.loops))},
		process:    clientProcess{helper: r.HelperPID},
	}
	if r.pool != nil {
		c.paced = &pacedCollector{pool: r.pool, stalledSince: never}
	}
	c.cpuTime = c.process.cpuTime()
	c.cpuWait = c.process.cpuWait()
	return c
}

// openInterval lets the loops add up the transactions of an interval, unless every sample is needed.
func (c *collector) openInterval(interval span) {
	if c.paced != nil || c.runner.OnSample != nil {
		return
	}
	for _, loop := range c.runner.loops {
		loop.buffer.sumUp(interval)
	}
}

// takeSamples moves the loops' samples to pending, and their sums to the current interval. From then on they keep
// every sample, so the interval may end at any later time.
func (c *collector) takeSamples() {
	for _, loop := range c.runner.loops {
		c.pending, c.spare = loop.buffer.take(c.pending, c.spare)
		c.current.merge(c.spare)
		c.spare.reset()
	}
}

// takeSamplesFor is takeSamples for the interval that ends at the given time.
func (c *collector) takeSamplesFor(to time.Duration) {
	if c.paced == nil {
		c.takeSamples()
		return
	}
	c.paced.readPool()
	c.takeSamples()
	c.paced.addSamples(c.pending, to)
}

// lastEnd returns when the latest transaction ended, or 0 if that was in an interval that is already closed.
func (c *collector) lastEnd() time.Duration {
	c.takeSamples()
	var last time.Duration
	for i := range c.pending {
		last = max(last, c.pending[i].Ended)
	}
	return last
}

// closeInterval emits the interval between two times that have passed.
// It reports whether the server was silent: terminals waited for it all that time, and no transaction ended.
func (c *collector) closeInterval(from, to time.Duration) (silent bool) {
	r := c.runner
	// These change from moment to moment, so they are read before any work on the samples.
	cpuTime := c.process.cpuTime()
	busiestLoop := c.loops.busiest()
	pause := r.now() - to
	waiting := r.countWaitingSince(from)
	backlog := r.backlog(to)
	busy := r.countWaitingSince(never)

	c.takeSamplesFor(to)
	outages := c.findOutages(to)
	quietSince := c.lastCompletion
	anyEnded, quietUntil := c.countPending(from, to)
	c.recordTallies(from >= r.Warmup)

	interval := c.current.interval(r.mix, result.Measured)
	if from < r.Warmup {
		interval.Phase = result.Warmup
	}
	interval.Second = int(math.Floor((from - r.Warmup).Seconds()))
	interval.Seconds = (to - from).Seconds()
	c.fillCPU(interval, cpuTime)
	interval.BusiestLoopMicros = busiestLoop.Microseconds()
	interval.PauseMicros = pause.Microseconds()
	interval.Waiting = waiting
	interval.Backlog = backlog
	interval.Busy = busy
	interval.Disconnected = int(r.reconnecting.Load())
	interval.Outages = outages
	if c.paced != nil {
		c.paced.fill(interval)
		quietSince = c.paced.stallStart(quietSince, from, quietUntil < to)
	}
	interval.Stall = r.stall(quietSince, quietUntil)

	c.emit(interval)
	c.current.reset()
	return !anyEnded && waiting > 0
}

// countPending counts the samples that ended in an interval, and leaves the later ones pending.
// It returns whether there were any, and when the first completed, or the interval's end if none did.
func (c *collector) countPending(from, to time.Duration) (anyEnded bool, firstCompletion time.Duration) {
	r := c.runner
	firstCompletion = to
	later := c.pending[:0]
	for i := range c.pending {
		sample := &c.pending[i]
		if sample.Ended >= to {
			later = append(later, *sample)
			continue
		}

		anyEnded = true
		if sample.Status == Completed {
			firstCompletion = min(firstCompletion, sample.Ended)
			c.lastCompletion = max(c.lastCompletion, sample.Ended)
		}
		if r.crossesStart(sample) {
			c.stragglers.add(sample) // its response time is not wholly in the window (TPC-C clause 5.4.2)
			continue
		}
		c.current.add(sample)
		if r.OnSample != nil && from >= r.Warmup {
			c.shown = *sample
			r.OnSample(&c.shown)
		}
	}
	c.pending = later
	return anyEnded, firstCompletion
}

// recordTallies notes which types committed in the current interval, and adds it to the window if it belongs there.
func (c *collector) recordTallies(inWindow bool) {
	for kind := range c.current.tallies {
		tally := &c.current.tallies[kind]
		if tally.Completed > tally.RolledBack {
			c.runner.failures.recordSuccess(kind)
		}
		if inWindow {
			c.window[kind].Add(tally)
		}
	}
}

// fillCPU sets the client's use of the CPU since the last interval, given its CPU time at the end of this one.
func (c *collector) fillCPU(interval *result.Interval, cpuTime time.Duration) {
	interval.CPUMicros = (cpuTime - c.cpuTime).Microseconds()
	c.cpuTime = cpuTime

	cpuWait := c.process.cpuWait()
	interval.CPUWaitMicros = max(cpuWait-c.cpuWait, 0).Microseconds()
	c.cpuWait = cpuWait
}

// finish emits the transactions that crossed an edge of the window. All terminals must have stopped.
func (c *collector) finish() {
	c.takeSamplesFor(never)
	for i := range c.pending {
		c.stragglers.add(&c.pending[i])
	}
	c.recordOverdue()
	c.stragglers.errors = c.current.errors

	interval := c.stragglers.interval(c.runner.mix, result.Stragglers)
	if c.paced != nil {
		c.paced.fill(interval)
	}
	c.emit(interval)
}
