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

// outageWatch finds the times in which connections were lost and nothing completed. While all is well it costs
// one look at each sample.
type outageWatch struct {
	open    bool          // a connection has been lost since the last completion
	since   time.Duration // when the server was first asked in vain
	refused bool          // a terminal has failed to connect again
	shown   bool          // an interval has it as going on, so a later one must end it
	samples []Sample
}

// outages returns those that ended before a time or are going on then. It is called before the pending samples are counted.
func (c *collector) outages(to time.Duration) (found result.Outages) {
	w, lost := &c.outage, false
	for i := range c.pending {
		lost = lost || c.pending[i].lostConnection
	}
	if !w.open && !lost {
		return nil
	}
	refused := slices.ContainsFunc(c.current.errors, func(e result.ErrorCount) bool { return strings.HasPrefix(e.Kind, result.Reconnecting) })
	w.refused = w.refused || refused
	report := func(until time.Duration, ended bool) {
		// Where terminals sleep, a quiet time proves nothing by itself.
		r := c.runner
		missed := !r.UsesAlarms() || r.stall(r.Warmup+w.since, r.Warmup+until) != nil
		if c.paced != nil {
			missed = until-max(w.since, c.paced.wanted) >= time.Second
		}
		if until-w.since >= shortestOutage && (missed || w.refused || w.shown) {
			w.shown = !ended
			found = append(found, result.Outage{At: (w.since - r.Warmup).Seconds(), Seconds: (until - w.since).Seconds(), Ended: ended})
		}
	}
	w.samples = append(w.samples[:0], c.pending...)
	slices.SortFunc(w.samples, func(a, b Sample) int { return cmp.Compare(a.Ended, b.Ended) })
	completion := c.completion
	for i := 0; i < len(w.samples) && w.samples[i].Ended < to; i++ {
		switch s := &w.samples[i]; {
		case s.Fate == Completed:
			if w.open {
				report(s.Ended, true)
			}
			completion, w.open, w.refused = s.Ended, false, refused
		case s.lostConnection && w.open:
			w.since = min(w.since, max(completion, s.Begun))
		case s.lostConnection:
			w.open, w.since = true, max(completion, s.Begun)
		}
	}
	if w.refused = w.refused && w.open; w.open {
		report(to, false)
	}
	return found
}
