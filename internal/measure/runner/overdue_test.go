package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

// lockedFor is a server that answers in 5 ms, but for a time in which it answers nothing.
func lockedFor(from, until time.Duration) *fake {
	return newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
		if at >= from && at < until {
			return until - at, nil
		}
		return 5 * time.Millisecond, nil
	})
}

func TestAStallGivesTheSamePercentilesWhereverItFalls(t *testing.T) {
	for name, from := range map[string]time.Duration{"in the middle": 6 * time.Second, "at the end": 13 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			config := Config{Terminals: 50, Warmup: time.Second, Duration: 20 * time.Second, Rate: 200}
			o := run(t.Context(), t, config, lockedFor(from, from+8*time.Second))
			// Of 4,000 transactions, the 40 that fell due in the first 0.2 s of the stall waited longest.
			if l := o.only.Latency; o.only.Timed() != 4000 || !near(l.P99, 7800) || !near(l.Max, 8000) || !near(l.Min, 5) {
				t.Errorf("a stall %s gave %+v", name, o.only)
			}
		})
	}
}

func TestWhatIsOverdueAddsNoThroughput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Duration: 10 * time.Second, Rate: 100}, lockedFor(6*time.Second, time.Hour))
		if o.only.Completed != 600 || o.only.Overdue != 400 || o.Throughput.TPS != 60 || !near(o.only.Latency.P90, 3000) {
			t.Errorf("%+v, %+v", o.only, o.Throughput)
		}
	})
}

func TestAClosedLoopShowsAStallAtItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Duration: 2 * time.Second}, lockedFor(time.Second, 3*time.Second))
		if o.only.Completed != 800 || o.only.Overdue != 4 || o.only.Latency.Max != 2000 || !near(o.only.Latency.P999, 2000) {
			t.Errorf("%+v", o.only)
		}
	})
}

func TestPacedTerminalsWithoutAConnectionAtTheEndAreInThePercentiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One falls due every 100 ms, and from the 61st on none is answered in the window.
		o := runPaced(t.Context(), t, Config{Terminals: 2, Duration: 10 * time.Second}, lockedFor(6*time.Second, 10*time.Second),
			fakeCrowd{terminals: 100, step: 100 * time.Millisecond, pause: time.Minute})
		if o.only.Completed != 60 || o.only.Overdue != 40 || !near(o.only.Latency.P90, 3000) {
			t.Errorf("%+v", o.only)
		}
	})
}

func TestAHugeBacklogIsRecordedWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 1, Duration: 100 * time.Second, Rate: 1e9}, steady(time.Second))
		if o.only.Timed() != 100e9 || !near(o.only.Latency.P90, 90_000) {
			t.Errorf("%+v", o.only)
		}
	})
}

func TestWhatIsBeyondACountIsNotOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10, Rate: 100}, steady(time.Second))
		if o.only.Completed != 10 || o.only.Overdue != 0 {
			t.Errorf("%+v", o.only)
		}
	})
}
