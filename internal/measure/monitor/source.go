package monitor

import (
	"context"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// source takes a sample whenever an interval has ended, on a goroutine of its own, so that it never holds the run up.
type source struct {
	name   result.Source
	sample func(context.Context) (*result.Sample, error)
	// look, if there is one, is called between samples, each time after a pause.
	look  func(context.Context)
	pause func() time.Duration
	// atWindow is called when the window begins, and atEnd after the last sample. Either may be nil.
	atWindow, atEnd func(context.Context)

	// ended holds the second of the latest interval that has not been sampled. It is closed after the last.
	ended chan int
}

// tick replaces an end that the source has not yet taken.
func (s *source) tick(second int) {
	select {
	case <-s.ended:
	default:
	}
	s.ended <- second
}

// run begins with the interval of a second.
func (s *source) run(ctx context.Context, second int, m *Monitor) {
	var looks <-chan time.Time
	for inWindow := false; ; {
		if !inWindow && second >= 0 && s.atWindow != nil {
			s.atWindow(ctx)
		}
		if inWindow = second >= 0; looks == nil && s.look != nil {
			looks = time.After(s.pause())
		}
		select {
		case <-looks:
			s.look(ctx)
			looks = nil
		case ended, more := <-s.ended:
			if !more {
				if inWindow && s.atEnd != nil {
					s.atEnd(ctx)
				}
				return
			}
			sample, err := s.sample(ctx)
			if err != nil {
				m.missed(s.name, err)
			} else if sample != nil {
				if sample.Source, sample.Second, sample.Phase = s.name, second, result.Warmup; inWindow {
					sample.Phase = result.Measured
				}
				m.add(sample)
			}
			select {
			case later := <-s.ended: // the answer came so late that it covers these intervals too
				ended = max(ended, later)
			default:
			}
			second = ended + 1
		}
	}
}
