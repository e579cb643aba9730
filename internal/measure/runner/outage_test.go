package runner

import (
	"io"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// down is a server that takes 10 ms for a transaction, and is gone between pairs of times in milliseconds.
func down(times ...time.Duration) *fake {
	gone := func(at time.Duration) error {
		for i := 0; i < len(times); i += 2 {
			if at >= times[i]*time.Millisecond && at < times[i+1]*time.Millisecond {
				return &db.LostError{Cause: io.EOF}
			}
		}
		return nil
	}
	f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) { return 10 * time.Millisecond, gone(at) })
	f.refuse = gone
	return f
}

func TestOutages(t *testing.T) {
	closed := Config{Terminals: 8, Warmup: time.Second, Duration: 9 * time.Second}
	slow := Config{Terminals: 1, Rate: 0.5, Duration: 9 * time.Second}
	oneLoss := func(input int) *fake {
		first := true
		return newFake(func(_ time.Duration, at, _ int) (time.Duration, error) {
			if at == input && first {
				first = false
				return 10 * time.Millisecond, &db.LostError{Cause: io.EOF}
			}
			return 10 * time.Millisecond, nil
		})
	}
	for name, c := range map[string]struct {
		config Config
		server func() *fake
		want   result.Outages
	}{
		"within a second":       {closed, func() *fake { return down(2100, 2400) }, result.Outages{{At: 1.1, Seconds: 0.3, Ended: true}}},
		"from the warm-up on":   {closed, func() *fake { return down(500, 4000) }, result.Outages{{At: -0.5, Seconds: 3.5, Ended: true}}},
		"a second, to the end":  {closed, func() *fake { return down(2000, 4000, 8500, 99000) }, result.Outages{{At: 1, Seconds: 2, Ended: true}, {At: 7.5, Seconds: 1.5}}},
		"at a low rate":         {slow, func() *fake { return down(3000, 7000) }, result.Outages{{At: 4, Seconds: 3, Ended: true}}},
		"a stall is none":       {closed, func() *fake { return steady(3 * time.Second) }, nil},
		"nor is one connection": {Config{Terminals: 1, Duration: 3 * time.Second}, func() *fake { return oneLoss(50) }, nil},
		"nor a rate's own wait": {slow, func() *fake { return oneLoss(2) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				got := run(t.Context(), t, c.config, c.server()).Outages
				if len(got) != len(c.want) {
					t.Fatalf("got %+v, want %+v", got, c.want)
				}
				for i, want := range c.want {
					// A terminal waits up to half a second between attempts.
					if over := got[i].Seconds - want.Seconds; math.Abs(got[i].At-want.At) > 0.011 || over < -0.011 || over > 0.52 || got[i].Ended != want.Ended {
						t.Errorf("got %+v, want %+v", got, c.want)
					}
				}
			})
		})
	}
}
