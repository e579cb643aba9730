package runner

import (
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// dueTime returns when the open loop's transaction with a ticket should begin.
func (r *Runner) dueTime(ticket int64) time.Duration {
	nanoseconds := (float64(ticket) + r.Phase) / r.Rate * float64(time.Second)
	return time.Duration(min(nanoseconds, float64(never/2)))
}

// countDueBefore returns how many transactions of an open loop fall due before the given time.
func (r *Runner) countDueBefore(at time.Duration) int64 {
	return int64(math.Ceil(at.Seconds()*r.Rate - r.Phase))
}

// backlog returns how many transactions of an open loop were due before the given time and have not begun.
func (r *Runner) backlog(at time.Duration) int64 {
	if r.Rate == 0 {
		return 0
	}
	return max(0, r.countDueBefore(at)-r.ticketsBegun.Load())
}

// limitPeriod returns the least time between the transactions of one terminal under a rate limit, or 0.
func (r *Runner) limitPeriod() time.Duration {
	if r.RateLimit == 0 {
		return 0
	}
	nanoseconds := float64(r.Terminals) / r.RateLimit * float64(time.Second)
	return time.Duration(min(nanoseconds, float64(never/4)))
}

// stall returns the stall in a time without completions. It returns nil if less than a second of that time remains
// once the warm-up and the pauses that the rate asks for are taken off.
func (r *Runner) stall(since, until time.Duration) *result.Stall {
	if r.Rate > 0 {
		since += r.dueTime(1) - r.dueTime(0)
	}
	since = max(since+r.limitPeriod(), r.Warmup)
	if until-since < time.Second {
		return nil
	}
	return &result.Stall{At: (since - r.Warmup).Seconds(), Seconds: (until - since).Seconds()}
}
