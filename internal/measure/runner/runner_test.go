package runner

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestOnlyWhatLiesWhollyInTheWindowCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each terminal ends one at 0.4 s, 0.8 s and so on. From 1.5 s to 4.1 s, those begun at 1.6 s to 3.6 s count.
		config := Config{Terminals: 20, Warmup: 1500 * time.Millisecond, Duration: 2600 * time.Millisecond}
		o := run(t.Context(), t, config, steady(400*time.Millisecond))

		equal(t, "completed", o.only.Completed, 20*6)
		equal(t, "completed in the whole run", o.WholeRun.Total().Completed, 20*11)
		equal(t, "window", o.Window.Seconds, 2.6)
		equal(t, "counter", o.Counters["pairs"], 240)
		equal(t, "round trips", o.Client.RoundTrips, 1)

		latency := o.only.Latency
		equal(t, "least latency", latency.Min, 400)
		equal(t, "median latency", latency.P50, 400)
		equal(t, "greatest latency", latency.Max, 400)
		equal(t, "mean latency", latency.Mean, 400)

		var shape []float64
		for _, interval := range o.intervals[:5] {
			shape = append(shape, float64(interval.Second), interval.Seconds)
		}
		if want := []float64{-2, 0.5, -1, 1, 0, 1, 1, 1, 2, 0.6}; !slices.Equal(shape, want) {
			t.Errorf("the intervals' seconds and lengths are %v, want %v", shape, want)
		}
		equal(t, "last phase", o.intervals[5].Phase, result.Stragglers)
	})
}

func TestACountIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Terminals: 7, Warmup: time.Second, Transactions: 100}
		o := run(t.Context(), t, config, steady(300*time.Millisecond))

		equal(t, "completed", o.only.Completed, 100)
		// The first begin at 1.2 s, and it takes 15 rounds.
		within(t, "window", o.Window.Seconds, 4.7, 1e-6)
	})
}

func TestConflictsAreRetriedWithTheSameInput(t *testing.T) {
	for _, atCommit := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(func(_ time.Duration, input, attempt int) (time.Duration, error) {
				if input%2 == 0 && attempt == 1 {
					return time.Millisecond, errDeadlock
				}
				return time.Millisecond, nil
			})
			f.failAtCommit = atCommit
			o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10}, f)

			equal(t, "counts", o.only.Counts, result.Counts{Completed: 10, Retried: 5})
			equal(t, "greatest latency", o.only.Latency.Max, 2)
		})
	}
}

func TestFailedWorkNeverCounts(t *testing.T) {
	tests := map[string]struct {
		err      error
		atCommit bool
		want     result.Counts
		lost     int64
	}{
		"refused write":  {err: errRefused, want: result.Counts{Completed: 8, Failed: 2}},
		"refused commit": {err: errRefused, atCommit: true, want: result.Counts{Completed: 8, Unknown: 2}},
		"lost commit":    {err: errLost, atCommit: true, want: result.Counts{Completed: 8, Unknown: 2}, lost: 2},
		"endless deadlock": {
			err:  errDeadlock,
			want: result.Counts{Completed: 8, Failed: 2, Retried: 2 * (maxAttempts - 1)},
		},
	}
	for name, test := range tests {
		onVirtualClock(t, name, func(t *testing.T) {
			f := newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
				if input%4 == 0 {
					return 2 * time.Millisecond, test.err
				}
				return time.Millisecond, nil
			})
			f.failAtCommit = test.atCommit
			o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10}, f)

			equal(t, "counts", o.only.Counts, test.want)
			equal(t, "greatest latency", o.only.Latency.Max, 1)
			equal(t, "counter", o.Counters["pairs"], 16)
			equal(t, "connections lost", o.WholeRun.ConnectionsLost, test.lost)
			if errs := o.WholeRun.Errors; len(errs) != 1 || errs[0].Count != 2 {
				t.Errorf("the error was listed as %+v", errs)
			}
		})
	}
}

func TestAStallIsMeasuredWhereverItFalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// No whole second is empty.
		slow := map[int]time.Duration{
			14: 1500 * time.Millisecond,
			20: 900 * time.Millisecond,
			23: 1250 * time.Millisecond,
		}
		f := newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
			return max(slow[input], 100*time.Millisecond), nil
		})
		o := run(t.Context(), t, Config{Terminals: 1, Duration: 7 * time.Second}, f)

		equal(t, "longest stall", o.Pace.LongestStall, result.Stall{At: 1.3, Seconds: 1.5})
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 2.75)
	})
}

func freezingAt(freeze time.Duration) *fake {
	return newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
		if at >= freeze {
			return time.Hour, nil
		}
		return 10 * time.Millisecond, nil
	})
}

func TestAFrozenServerDoesNotHoldTheRun(t *testing.T) {
	onVirtualClock(t, "for a time", func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Duration: 5 * time.Second}, freezingAt(1500*time.Millisecond))

		equal(t, "time taken", o.took, 5*time.Second+graceStep)
		equal(t, "unanswered", o.Unanswered, 4)
		equal(t, "unknown", o.WholeRun.Total().Unknown, 4)
		equal(t, "window", o.Window.Seconds, 5)
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 3.5)
	})
	onVirtualClock(t, "for a count", func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Transactions: 1e9}, freezingAt(1500*time.Millisecond))

		equal(t, "gave up", o.GaveUp, true)
		equal(t, "time taken", o.took, 2*time.Second+stallLimit+graceStep)
	})
}

func TestAnInterruptEndsTheWindowAndKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3505*time.Millisecond)
		defer cancel()
		o := run(ctx, t, Config{Terminals: 2, Warmup: time.Second, Duration: time.Hour}, steady(10*time.Millisecond))

		equal(t, "interrupted", o.Interrupted, true)
		equal(t, "window", o.Window.Seconds, 2.505)
		equal(t, "completed", o.only.Completed, 500)
		equal(t, "unanswered", o.Unanswered, 0)
	})
}

func TestAFailureToConnectClosesTheOthers(t *testing.T) {
	var attempts atomic.Int64
	f := steady(0)
	f.refuse = func(time.Duration) error {
		attempt := attempts.Add(1)
		if attempt == 30 {
			return errRefused
		}
		return nil
	}

	_, err := Connect(t.Context(), withGoroutines(Config{Terminals: 100}), f, f)
	if !errors.Is(err, errRefused) {
		t.Errorf("got %v, want the refusal", err)
	}
	equal(t, "connections left open", f.openConns.Load(), 0)
}

// fakeBulk is a mix whose terminals store up to a hundred rows at once.
type fakeBulk struct {
	*fake
	rows *atomic.Int64
}

func (f fakeBulk) Terminal(int) workload.Terminal {
	return struct {
		workload.Terminal
		workload.Bulk
	}{Terminal: &fakeTerminal{fake: f.fake}, Bulk: f}
}

func (fakeBulk) Most() int        { return 100 }
func (f fakeBulk) Take(count int) { f.rows.Add(int64(count)) }

func TestABulkRunEndsAtItsCountOfRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fakeBulk{fake: steady(time.Second), rows: new(atomic.Int64)}
		r, err := Connect(t.Context(), withGoroutines(Config{Terminals: 2, Transactions: 450}), f, f)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()

		var window result.Tally
		r.Run(t.Context(), f.origin, func(interval *result.Interval) {
			if tally := interval.Transactions["only"]; tally != nil && interval.Phase == result.Measured {
				window.Add(tally)
			}
		})

		equal(t, "completed", window.Completed, 450)
		equal(t, "latencies", window.Latencies.Count(), 450)
		equal(t, "rows", f.rows.Load(), 450)
		equal(t, "commits", f.commits.Load(), 5)
	})
}
