package runner

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOpenLoopKeepsItsRate(t *testing.T) {
	onVirtualClock(t, "fast", func(t *testing.T) {
		config := Config{Terminals: 5, Warmup: time.Second, Duration: 10 * time.Second, Rate: 100}
		o := run(t.Context(), t, config, steady(5*time.Millisecond))

		equal(t, "completed", o.only.Completed, 1000)
		within(t, "greatest latency", o.only.Latency.Max, 5, 1e-3)
		equal(t, "peak backlog", o.Pace.BacklogPeak, 0)
	})
	onVirtualClock(t, "slow", func(t *testing.T) {
		config := Config{Terminals: 5, Duration: 10 * time.Second, Rate: 0.25}
		o := run(t.Context(), t, config, steady(5*time.Millisecond))

		equal(t, "completed", o.only.Completed, 3)
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 0)
		equal(t, "time taken", o.took, 10*time.Second)
	})
}

func TestOverloadShowsAsBacklogAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Number n is due at n × 10 ms, and ends at (n + 1) × 30 ms.
		config := Config{Terminals: 1, Duration: 10 * time.Second, Rate: 100}
		o := run(t.Context(), t, config, steady(30*time.Millisecond))

		equal(t, "completed", o.only.Completed, 333)
		equal(t, "backlog at the end", o.Pace.BacklogEnd, 1000-334)
		within(t, "greatest latency", o.only.Latency.Max, 10_020-3330, 1e-3)
	})
}

func TestARateLimitSlowsButNeverCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each terminal may begin one every 2 s. That of input 2 takes 5 s, and the ones after it keep their distance.
		f := newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
			if input == 2 {
				return 5 * time.Second, nil
			}
			return time.Millisecond, nil
		})
		var begun []int
		config := Config{Terminals: 2, RateLimit: 1, Transactions: 8, EvenShares: true}
		config.OnSample = func(sample *Sample) {
			if sample.Terminal == 0 {
				begun = append(begun, int(sample.Begun/time.Second))
			}
		}
		o := run(t.Context(), t, config, f)

		if want := []int{1, 3, 8, 10}; !slices.Equal(begun, want) {
			t.Errorf("the first terminal began in the seconds %v, want %v", begun, want)
		}
		equal(t, "completed", o.only.Completed, 8)
		equal(t, "greatest latency", o.only.Latency.Max, 5000)
	})
}

func TestWaitingUnderARateLimitIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Terminals: 1, RateLimit: 0.1, Duration: 65 * time.Second}
		o := run(t.Context(), t, config, steady(time.Millisecond))

		equal(t, "completed", o.only.Completed, 6)
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 0)
	})
}
