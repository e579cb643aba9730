package runner

import (
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func (r *Runner) seatCrowd() (err error) {
	script, ok := r.script.(workload.Paced)
	if !ok {
		return errors.New("the workload has no keying and think times")
	}
	r.pool, err = newPool(r, script.PacedTerminals())
	return err
}

// Late is how long after it was due the client began a paced transaction, or queued it, less any wait for a connection.
func (s *Sample) Late() time.Duration { return s.Begun - s.Due - s.Waited }

// Response is the time until the terminal had its answer.
func (s *Sample) Response() time.Duration {
	if s.Queued {
		return s.Late()
	}
	return s.Ended - s.Due
}

// pacedCollector is the collector's part for a paced run.
type pacedCollector struct {
	pool   *pool
	load   load // as last read
	queued int64
	// wanted is since when the oldest transaction of the interval has been wanted, and stalled that of the interval
	// before, if nothing completed in it.
	wanted, stalled time.Duration
	interval        result.PacedInterval
}

// begin must come before the samples are taken, so that each transaction is seen in the pool or among them.
func (c *pacedCollector) begin() {
	// The collector may have taken the one thread that watched the bell. A new goroutine wakes another, which then does so.
	go func() {}()
	c.load = c.pool.load()
	c.wanted = c.load.oldest
	c.interval.Late.Reset()
	c.interval.Waits.Reset()
}

// see is given all samples that were taken, and the end of the interval.
func (c *pacedCollector) see(samples []Sample, to time.Duration) {
	for i := range samples {
		s := &samples[i]
		if c.wanted = min(c.wanted, s.Due); s.Ended >= to {
			continue
		}
		if c.interval.Late.Record(s.Late()); !s.Queued {
			c.interval.Waits.Record(s.Waited)
		}
	}
}

// quietSince is the start of the time without completions that counts as a stall: terminals that think want nothing.
func (c *pacedCollector) quietSince(completion, from time.Duration, completed bool) time.Duration {
	if c.wanted <= from {
		c.wanted = min(c.wanted, c.stalled)
	}
	if c.stalled = c.wanted; completed {
		c.stalled = never
	}
	return max(completion, min(c.wanted, never/2))
}

func (c *pacedCollector) fill(interval *result.Interval) {
	c.interval.Queued, c.interval.Outstanding, c.queued = c.load.queued-c.queued, c.load.outstanding, c.load.queued
	interval.Paced, interval.Backlog = &c.interval, c.load.waiting
}
