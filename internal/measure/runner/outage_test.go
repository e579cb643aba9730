package runner

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// downtime is from when until when a server is gone, in milliseconds.
type downtime struct{ from, until int64 }

// downDuring returns a server that takes 10 ms for a transaction, and is gone at some times.
func downDuring(downtimes ...downtime) *fake {
	gone := func(at time.Duration) error {
		for _, d := range downtimes {
			if at.Milliseconds() >= d.from && at.Milliseconds() < d.until {
				return errLost
			}
		}
		return nil
	}
	f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) { return 10 * time.Millisecond, gone(at) })
	f.refuse = gone
	return f
}

// losingOnce returns a server that loses the connection the first time that it gets an input.
func losingOnce(lostInput int) *fake {
	lost := false
	return newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
		if input == lostInput && !lost {
			lost = true
			return 10 * time.Millisecond, errLost
		}
		return 10 * time.Millisecond, nil
	})
}

func TestTheRunGoesOnAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := downDuring(downtime{from: 1900, until: 5100})
		o := run(t.Context(), t, Config{Terminals: 3, Duration: 8 * time.Second}, f)

		equal(t, "connections lost", o.WholeRun.ConnectionsLost, 3)
		equal(t, "start of the stall", o.Pace.LongestStall.At, 1.9)
		within(t, "stalled seconds", o.Pace.StalledSeconds, 3.46, 0.251)
		equal(t, "disconnected seconds", o.Pace.DisconnectedSeconds, 3*4)
		equal(t, "disconnected at the end", o.Pace.DisconnectedEnd, 0)
		if o.only.Completed < 3*(190+239) {
			t.Errorf("only %d completed", o.only.Completed)
		}
	})
}

func TestOutages(t *testing.T) {
	closedLoop := Config{Terminals: 8, Warmup: time.Second, Duration: 9 * time.Second}
	lowRate := Config{Terminals: 1, Rate: 0.5, Duration: 9 * time.Second}
	tests := map[string]struct {
		config    Config
		downtimes []downtime
		want      result.Outages
	}{
		"within a second": {
			config:    closedLoop,
			downtimes: []downtime{{from: 2100, until: 2400}},
			want:      result.Outages{{At: 1.1, Seconds: 0.3, Ended: true}},
		},
		"from the warm-up on": {
			config:    closedLoop,
			downtimes: []downtime{{from: 500, until: 4000}},
			want:      result.Outages{{At: -0.5, Seconds: 3.5, Ended: true}},
		},
		"a second one that lasts to the end": {
			config:    closedLoop,
			downtimes: []downtime{{from: 2000, until: 4000}, {from: 8500, until: 99000}},
			want:      result.Outages{{At: 1, Seconds: 2, Ended: true}, {At: 7.5, Seconds: 1.5}},
		},
		"at a low rate": {
			config:    lowRate,
			downtimes: []downtime{{from: 3000, until: 7000}},
			want:      result.Outages{{At: 4, Seconds: 3, Ended: true}},
		},
	}
	for name, test := range tests {
		onVirtualClock(t, name, func(t *testing.T) {
			got := run(t.Context(), t, test.config, downDuring(test.downtimes...)).Outages
			if len(got) != len(test.want) {
				t.Fatalf("got %+v, want %+v", got, test.want)
			}
			for i, want := range test.want {
				within(t, "start", got[i].At, want.At, 0.011)
				equal(t, "ended", got[i].Ended, want.Ended)
				// A terminal waits up to half a second between attempts.
				if excess := got[i].Seconds - want.Seconds; excess < -0.011 || excess > 0.52 {
					t.Errorf("got %+v, want %+v", got, test.want)
				}
			}
		})
	}
}

func TestWhatIsNoOutage(t *testing.T) {
	tests := map[string]struct {
		config Config
		server func() *fake
	}{
		"a stall": {
			config: Config{Terminals: 8, Warmup: time.Second, Duration: 9 * time.Second},
			server: func() *fake { return steady(3 * time.Second) },
		},
		"one lost connection": {
			config: Config{Terminals: 1, Duration: 3 * time.Second},
			server: func() *fake { return losingOnce(50) },
		},
		"a rate's own wait": {
			config: Config{Terminals: 1, Rate: 0.5, Duration: 9 * time.Second},
			server: func() *fake { return losingOnce(2) },
		},
	}
	for name, test := range tests {
		onVirtualClock(t, name, func(t *testing.T) {
			o := run(t.Context(), t, test.config, test.server())
			if len(o.Outages) > 0 {
				t.Errorf("got %+v", o.Outages)
			}
		})
	}
}
