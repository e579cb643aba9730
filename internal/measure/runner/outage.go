package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// shortestOutage keeps one connection that was lost among working ones from being called an outage.
const shortestOutage = 100 * time.Millisecond

// outageTracker finds the times in which connections were lost and nothing completed. While all is well, it costs
// one look at each sample.
type outageTracker struct {
	open     bool          // a connection has been lost since the last completion
	since    time.Duration // when the server was first asked in vain
	refused  bool          // a terminal has failed to connect again
	reported bool          // an interval shows the outage as going on, so a later one must end it
	sorted   []Sample      // the pending samples by their ends, kept only to reuse the memory
}

// findOutages returns the outages that ended before a time or are going on then.
// It must be called before the pending samples are counted.
func (c *collector) findOutages(to time.Duration) result.Outages {
	tracker := &c.outage
	if !tracker.open && !anyLostConnection(c.pending) {
		return nil
	}
	refused := slices.ContainsFunc(c.current.errors, isReconnectError)
	tracker.refused = tracker.refused || refused

	tracker.sorted = append(tracker.sorted[:0], c.pending...)
	slices.SortFunc(tracker.sorted, func(a, b Sample) int { return cmp.Compare(a.Ended, b.Ended) })

	var found result.Outages
	lastCompletion := c.lastCompletion
	for i := range tracker.sorted {
		sample := &tracker.sorted[i]
		if sample.Ended >= to {
			break
		}
		switch {
		case sample.Status == Completed:
			if tracker.open {
				found = c.appendOutage(found, sample.Ended, true)
			}
			lastCompletion = sample.Ended
			tracker.open = false
			tracker.refused = refused
		case sample.lostConnection && tracker.open:
			tracker.since = min(tracker.since, max(lastCompletion, sample.Begun))
		case sample.lostConnection:
			tracker.open = true
			tracker.since = max(lastCompletion, sample.Begun)
		}
	}

	if !tracker.open {
		tracker.refused = false
		return found
	}
	return c.appendOutage(found, to, false)
}

// appendOutage adds the open outage up to a time, if it is long enough and there is evidence for it.
func (c *collector) appendOutage(found result.Outages, until time.Duration, ended bool) result.Outages {
	tracker := &c.outage
	length := until - tracker.since
	evident := tracker.refused || tracker.reported || c.missedWork(tracker.since, until)
	if length < shortestOutage || !evident {
		return found
	}

	tracker.reported = !ended
	return append(found, result.Outage{
		At:      (tracker.since - c.runner.Warmup).Seconds(),
		Seconds: length.Seconds(),
		Ended:   ended,
	})
}

// missedWork reports whether transactions should have completed between two times.
// Where terminals sleep or think, a quiet time proves nothing by itself.
func (c *collector) missedWork(since, until time.Duration) bool {
	r := c.runner
	switch {
	case c.paced != nil:
		return until-max(since, c.paced.oldestDue) >= time.Second
	case r.Sleeps():
		// The shift keeps stall from leaving out the warm-up.
		return r.stall(r.Warmup+since, r.Warmup+until) != nil
	default:
		return true
	}
}

func anyLostConnection(samples []Sample) bool {
	for i := range samples {
		if samples[i].lostConnection {
			return true
		}
	}
	return false
}

func isReconnectError(count result.ErrorCount) bool {
	return strings.HasPrefix(count.Kind, result.Reconnecting)
}
