package runner

import (
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// pacedCollector collects the figures that only a paced run has.
type pacedCollector struct {
	pool  *pool
	state poolState // as last read
	// queuedBefore counts the deferred jobs of the earlier intervals.
	queuedBefore int64
	// oldestDue is when the oldest transaction of the interval was due.
	oldestDue time.Duration
	// stalledSince is the oldestDue of the interval before, if nothing completed in it, or else never.
	stalledSince time.Duration
	interval     result.PacedInterval
}

// readPool must be called before the samples are taken, so that each transaction is seen in the pool or among them.
func (c *pacedCollector) readPool() {
	c.state = c.pool.state()
	c.oldestDue = c.state.oldestDue
	c.interval.Late.Reset()
	c.interval.Waits.Reset()
}

// addSamples is given all samples that were taken, and the end of the interval.
func (c *pacedCollector) addSamples(samples []Sample, to time.Duration) {
	for i := range samples {
		sample := &samples[i]
		c.oldestDue = min(c.oldestDue, sample.Due)
		if sample.Ended >= to {
			continue
		}
		c.interval.Late.Record(sample.Late())
		if !sample.Queued {
			c.interval.Waits.Record(sample.Waited)
		}
	}
}

// stallStart returns from when the time without completions counts as a stall. That is not before a transaction was
// due, since terminals that think want nothing of the server. It is called once for each interval.
func (c *pacedCollector) stallStart(lastCompletion, from time.Duration, anyCompleted bool) time.Duration {
	if c.oldestDue <= from {
		c.oldestDue = min(c.oldestDue, c.stalledSince)
	}
	if anyCompleted {
		c.stalledSince = never
	} else {
		c.stalledSince = c.oldestDue
	}
	return max(lastCompletion, min(c.oldestDue, never/2))
}

func (c *pacedCollector) fill(interval *result.Interval) {
	c.interval.Queued = c.state.queued - c.queuedBefore
	c.interval.Outstanding = c.state.outstanding
	c.queuedBefore = c.state.queued

	interval.Paced = &c.interval
	interval.Backlog = c.state.waiting
}
