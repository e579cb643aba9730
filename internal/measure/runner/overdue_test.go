package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

// lockedBetween returns a server that answers in 5 ms, except for a time in which it answers nothing.
func lockedBetween(from, until time.Duration) *fake {
	return newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
		if at >= from && at < until {
			return until - at, nil
		}
		return 5 * time.Millisecond, nil
	})
}

func TestAStallGivesTheSamePercentilesWhereverItFalls(t *testing.T) {
	starts := map[string]time.Duration{"in the middle": 6 * time.Second, "at the end": 13 * time.Second}
	for name, start := range starts {
		onVirtualClock(t, name, func(t *testing.T) {
			config := Config{Terminals: 50, Warmup: time.Second, Duration: 20 * time.Second, Rate: 200}
			o := run(t.Context(), t, config, lockedBetween(start, start+8*time.Second))

			// Of 4,000 transactions, the 40 that fell due in the first 0.2 s of the stall waited longest.
			equal(t, "timed", o.only.Timed(), 4000)
			near(t, "p99", o.only.Latency.P99, 7800)
			near(t, "greatest latency", o.only.Latency.Max, 8000)
			near(t, "least latency", o.only.Latency.Min, 5)
		})
	}
}

func TestWhatIsOverdueAddsNoThroughput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Terminals: 4, Duration: 10 * time.Second, Rate: 100}
		o := run(t.Context(), t, config, lockedBetween(6*time.Second, time.Hour))

		equal(t, "completed", o.only.Completed, 600)
		equal(t, "overdue", o.only.Overdue, 400)
		equal(t, "throughput", o.Throughput.TPS, 60)
		near(t, "p90", o.only.Latency.P90, 3000)
	})
}

func TestAClosedLoopShowsAStallAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Terminals: 4, Duration: 2 * time.Second}
		o := run(t.Context(), t, config, lockedBetween(time.Second, 3*time.Second))

		equal(t, "completed", o.only.Completed, 800)
		equal(t, "overdue", o.only.Overdue, 4)
		equal(t, "greatest latency", o.only.Latency.Max, 2000)
		near(t, "p99.9", o.only.Latency.P999, 2000)
	})
}

func TestPacedTerminalsWithoutAConnectionAtTheEndAreInThePercentiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One falls due every 100 ms, and from the 61st on none is answered in the window.
		config := Config{Terminals: 2, Duration: 10 * time.Second}
		terminals := pacing{terminals: 100, step: 100 * time.Millisecond, pause: time.Minute}
		o := runPaced(t.Context(), t, config, lockedBetween(6*time.Second, 10*time.Second), terminals)

		equal(t, "completed", o.only.Completed, 60)
		equal(t, "overdue", o.only.Overdue, 40)
		near(t, "p90", o.only.Latency.P90, 3000)
	})
}

func TestAHugeBacklogIsRecordedWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 1, Duration: 100 * time.Second, Rate: 1e9}, steady(time.Second))

		equal(t, "timed", o.only.Timed(), 100e9)
		near(t, "p90", o.only.Latency.P90, 90_000)
	})
}

func TestWhatIsBeyondACountIsNotOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10, Rate: 100}, steady(time.Second))

		equal(t, "completed", o.only.Completed, 10)
		equal(t, "overdue", o.only.Overdue, 0)
	})
}
