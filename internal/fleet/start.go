package fleet

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	pings = 8
	// notice is how long before the start the shards are told of it, on top of their messages' time.
	notice = 1500 * time.Millisecond
)

// clock is what is known of a shard's. The quickest answer is taken to have been given halfway, which is wrong
// by at most half of its time.
type clock struct {
	asked           time.Time
	answers         int
	quickest, ahead time.Duration
}

func (c *clock) add(theirs, now time.Time) {
	took := now.Sub(c.asked)
	if c.answers++; c.answers == 1 || took < c.quickest {
		c.quickest, c.ahead = took, theirs.Sub(c.asked.Add(took/2))
	}
}

// gather reads the clocks once all shards wait for a step. It does so for each, since clocks drift during a long load.
func (c *controller) gather() {
	if !c.stopping.IsZero() || slices.ContainsFunc(c.shards, func(s *shard) bool { return s.step == "" && !s.ended }) {
		return
	}
	if slices.ContainsFunc(c.shards, func(s *shard) bool { return s.step != c.shards[0].step }) {
		waiting := slices.IndexFunc(c.shards, func(s *shard) bool { return s.step != "" })
		c.fail(c.shards[waiting], errors.New("it waits for a step that another shard does not take"))
		return
	}
	for _, s := range c.shards {
		if s.clock = (clock{}); !s.ended {
			s.ping()
		}
	}
}

func (s *shard) ping() {
	s.clock.asked = time.Now()
	s.link.send(message{Ping: true})
}

// readClock lets the step begin once all clocks are known.
func (c *controller) readClock(s *shard, theirs time.Time) {
	if s.clock.add(theirs, time.Now()); s.clock.answers < pings {
		s.ping()
		return
	}
	if !c.stopping.IsZero() || slices.ContainsFunc(c.shards, func(s *shard) bool { return s.clock.answers < pings }) {
		return
	}
	at := time.Now()
	if c.running = s.step == Running; c.running {
		slowest := slices.MaxFunc(c.shards, func(a, b *shard) int { return cmp.Compare(a.clock.quickest, b.clock.quickest) })
		at = at.Add(notice + 4*slowest.clock.quickest)
		c.noteClocks(slowest.clock.quickest / 2)
	}
	for _, s := range c.shards {
		s.step = ""
		s.link.send(message{Go: &Start{at.Truncate(time.Millisecond).UTC(), s.clock.ahead}})
	}
}

// noteClocks tells of the greatest correction, unless it is slight or may be an error of the measurement.
func (c *controller) noteClocks(doubt time.Duration) {
	s := slices.MaxFunc(c.shards, func(a, b *shard) int { return cmp.Compare(a.clock.ahead.Abs(), b.clock.ahead.Abs()) })
	if ahead := s.clock.ahead; ahead.Abs() > max(doubt, 100*time.Millisecond) {
		c.report.Findings.Addf(result.TopicClocks, finding.Note, "the clock of %s was %+.3f s from the controller's; all were corrected for, to within %.1f ms",
			c.name(s), ahead.Seconds(), 1000*doubt.Seconds())
	}
}
