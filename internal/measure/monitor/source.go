package monitor

import (
	"context"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// source takes a sample whenever an interval has ended. It has a goroutine of its own, so it never holds the run up.
type source struct {
	name result.Source
	// sample may return nil without an error, if it has nothing to store.
	sample func(context.Context) (*result.Sample, error)
	// poll, if set, is called between samples, each time after a pollDelay.
	poll      func(context.Context)
	pollDelay func() time.Duration
	// atWindowStart is called when the window begins, and atWindowEnd after the last sample. Either may be nil.
	atWindowStart, atWindowEnd func(context.Context)

	// intervalEnds holds the second of the latest interval that has not been sampled. It is closed after the last.
	intervalEnds chan int
}

// tick tells the source that the interval of a second has ended. That replaces any end that it has not yet taken.
func (s *source) tick(second int) {
	select {
	case <-s.intervalEnds:
	default:
	}
	s.intervalEnds <- second
}

// runSource takes a source's samples, from the interval of the given second until the monitor ends.
func (m *Monitor) runSource(s *source, second int) {
	var nextPoll <-chan time.Time
	inWindow := false
	for {
		if !inWindow && second >= 0 && s.atWindowStart != nil {
			s.atWindowStart(m.ctx)
		}
		inWindow = second >= 0
		if nextPoll == nil && s.poll != nil {
			nextPoll = time.After(s.pollDelay())
		}

		select {
		case <-nextPoll:
			s.poll(m.ctx)
			nextPoll = nil
		case ended, open := <-s.intervalEnds:
			if !open {
				if inWindow && s.atWindowEnd != nil {
					s.atWindowEnd(m.ctx)
				}
				return
			}
			m.takeSample(s, second)
			second = s.skipCovered(ended) + 1
		}
	}
}

// takeSample keeps a source's sample of the time since a second began.
func (m *Monitor) takeSample(s *source, second int) {
	sample, err := s.sample(m.ctx)
	if err != nil {
		m.reportMissedSample(s.name, err)
		return
	}
	if sample == nil {
		return
	}

	sample.Source = s.name
	sample.Second = second
	sample.Phase = result.Measured
	if second < 0 {
		sample.Phase = result.Warmup
	}
	m.locked(func() { m.samples = append(m.samples, sample) })
}

// skipCovered returns the last second that a sample covers, given the one that it was asked for.
// An answer that came late also covers the intervals that ended meanwhile.
func (s *source) skipCovered(asked int) int {
	select {
	case later := <-s.intervalEnds:
		return max(asked, later)
	default:
		return asked
	}
}
