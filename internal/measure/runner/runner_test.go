package runner

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// These tests run on a virtual clock, so every figure is exact.

// fake is both the script and the server. A transaction is one write and its COMMIT.
type fake struct {
	catalog *db.Catalog
	write   *db.Statement
	origin  time.Time
	// answer says how long an attempt takes and how it ends. failAtCommit moves the failure from the write.
	answer       func(at time.Duration, input, attempt int) (time.Duration, error)
	failAtCommit bool
	refuse       func(at time.Duration) error
	commits      atomic.Int64
	open         atomic.Int64
	crowd        workload.PacedTerminals // of a paced run
}

var errDeadlock, errRefused = &db.ServerError{Code: "deadlock"}, &db.ServerError{Code: "refused", Message: "no"}

var errNoColumn = &db.ServerError{Code: "no column"}

func newFake(answer func(at time.Duration, input, attempt int) (time.Duration, error)) *fake {
	f := &fake{catalog: db.NewCatalog(db.Controls{}), answer: answer, origin: time.Now()}
	f.write = f.catalog.Write("write", "")
	return f
}

func steady(d time.Duration) *fake {
	return newFake(func(time.Duration, int, int) (time.Duration, error) { return d, nil })
}

func (f *fake) Types() []string                { return []string{"only", result.Delivery} }
func (f *fake) Counters() []string             { return []string{"pairs"} }
func (f *fake) Catalog() *db.Catalog           { return f.catalog }
func (f *fake) Terminal(int) workload.Terminal { return &fakeTerminal{fake: f} }

func (f *fake) Classify(err error) engine.Class {
	if errors.Is(err, errDeadlock) {
		return engine.Conflict
	}
	if errors.Is(err, errNoColumn) {
		return engine.Mismatched
	}
	return engine.Other
}

func (f *fake) Connect(context.Context, int) (db.Conn, error) {
	if f.refuse != nil {
		if err := f.refuse(time.Since(f.origin)); err != nil {
			return nil, err
		}
	}
	f.open.Add(1)
	return &fakeConn{fake: f, interrupted: make(chan struct{})}, nil
}

type fakeTerminal struct {
	*fake
	input, attempt int
}

func (t *fakeTerminal) Draw() int {
	t.input, t.attempt = t.input+1, 0
	return 0
}

func (t *fakeTerminal) Execute(s *db.Session) (workload.Outcome, error) {
	t.attempt++
	s.Begin()
	s.Do(t.write, db.Int(t.input), db.Int(t.attempt))
	return workload.Outcome{Counters: [7]uint16{2}}, s.Commit()
}

type fakeConn struct {
	db.Conn
	fake        *fake
	interrupted chan struct{}
	once        sync.Once
}

func (c *fakeConn) Prepare(context.Context, *db.Catalog) error { return nil }
func (c *fakeConn) Interrupt()                                 { c.once.Do(func() { close(c.interrupted) }) }
func (c *fakeConn) Close()                                     { c.fake.open.Add(-1) }

func (c *fakeConn) Exchange(batch *db.Batch) (int, error) {
	batch.RoundTrips++
	args := batch.Calls[0].Args
	if len(args) == 0 {
		return 1, nil // ROLLBACK
	}
	takes, err := c.fake.answer(time.Since(c.fake.origin), int(args[0].N), int(args[1].N))
	select {
	case <-time.After(takes):
	case <-c.interrupted:
		return 0, &db.LostError{Cause: io.ErrClosedPipe}
	}
	switch {
	case err == nil:
		c.fake.commits.Add(1)
		return 2, nil
	case c.fake.failAtCommit:
		return 1, err
	default:
		return 0, err
	}
}

// outcome is a finished run.
type outcome struct {
	result.Result
	Ending
	only      result.Transaction
	intervals []result.Interval
	took      time.Duration
}

func run(ctx context.Context, t *testing.T, config Config, f *fake) *outcome {
	t.Helper()
	config.newAlarm = newTimerAlarm
	r, err := Connect(ctx, config, f, f)
	if err != nil {
		t.Fatal(err)
	}
	o, summary := &outcome{Result: result.Result{TransactionTypes: f.Types()}}, result.NewSummary()
	o.Ending = r.Run(ctx, f.origin, func(interval *result.Interval) {
		summary.Add(interval)
		o.intervals = append(o.intervals, *interval)
	})
	r.Close()
	summary.Fill(&o.Result)
	o.only, o.took = o.Transactions["only"], time.Since(f.origin)
	if counted := o.WholeRun.Total().Completed; counted != f.commits.Load() || f.open.Load() != 0 {
		t.Errorf("%d commits were counted as %d, and %d connections were left open", f.commits.Load(), counted, f.open.Load())
	}
	return o
}

func TestOnlyWhatLiesWhollyInTheWindowCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each terminal ends one at 0.4 s, 0.8 s and so on. From 1.5 s to 4.1 s, those begun at 1.6 s to 3.6 s count.
		o := run(t.Context(), t, Config{Terminals: 20, Warmup: 1500 * time.Millisecond, Duration: 2600 * time.Millisecond}, steady(400*time.Millisecond))
		if o.only.Completed != 20*6 || o.Window.Seconds != 2.6 || o.Counters["pairs"] != 240 || o.Client.RoundTrips != 1 || o.WholeRun.Total().Completed != 20*11 {
			t.Errorf("%+v", o.Result)
		}
		if latency := o.only.Latency; latency.Min != 400 || latency.P50 != 400 || latency.Max != 400 || latency.Mean != 400 {
			t.Errorf("%+v", latency)
		}
		var shape []float64
		for _, interval := range o.intervals[:5] {
			shape = append(shape, float64(interval.Second), interval.Seconds)
		}
		if want := []float64{-2, 0.5, -1, 1, 0, 1, 1, 1, 2, 0.6}; !slices.Equal(shape, want) || o.intervals[5].Phase != result.Stragglers {
			t.Errorf("the intervals' seconds and lengths are %v, want %v", shape, want)
		}
	})
}

func TestACountIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 7, Warmup: time.Second, Transactions: 100}, steady(300*time.Millisecond))
		// The first begin at 1.2 s, and it takes 15 rounds.
		if o.only.Completed != 100 || math.Abs(o.Window.Seconds-4.7) > 1e-6 {
			t.Errorf("%d in %v s", o.only.Completed, o.Window.Seconds)
		}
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
			if o.only.Counts != (result.Counts{Completed: 10, Retried: 5}) || o.only.Latency.Max != 2 {
				t.Errorf("%+v", o.only)
			}
		})
	}
}

func TestFailedWorkNeverCounts(t *testing.T) {
	for _, test := range []struct {
		err      error
		atCommit bool
		want     result.Counts
		lost     int64
	}{
		{errRefused, false, result.Counts{Completed: 8, Failed: 2}, 0},
		{errRefused, true, result.Counts{Completed: 8, Unknown: 2}, 0},
		{&db.LostError{Cause: io.EOF}, true, result.Counts{Completed: 8, Unknown: 2}, 2},
		{errDeadlock, false, result.Counts{Completed: 8, Failed: 2, Retried: 2 * (maxAttempts - 1)}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
				if input%4 == 0 {
					return 2 * time.Millisecond, test.err
				}
				return time.Millisecond, nil
			})
			f.failAtCommit = test.atCommit
			o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10}, f)
			if o.only.Counts != test.want || o.only.Latency.Max != 1 || o.Counters["pairs"] != 16 || o.WholeRun.ConnectionsLost != test.lost {
				t.Errorf("%v gave %+v and %+v", test.err, o.only, o.WholeRun)
			}
			if errs := o.WholeRun.Errors; len(errs) != 1 || errs[0].Count != 2 {
				t.Errorf("%v was listed as %+v", test.err, errs)
			}
		})
	}
}

func TestTheRunGoesOnAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := func(at time.Duration) error {
			if at >= 1900*time.Millisecond && at < 5100*time.Millisecond {
				return &db.LostError{Cause: io.EOF}
			}
			return nil
		}
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) { return 10 * time.Millisecond, down(at) })
		f.refuse = down
		o := run(t.Context(), t, Config{Terminals: 3, Duration: 8 * time.Second}, f)
		if o.WholeRun.ConnectionsLost != 3 || o.Pace.LongestStall.At != 1.9 || math.Abs(o.Pace.StalledSeconds-3.46) > 0.251 || o.only.Completed < 3*(190+239) ||
			o.Pace.DisconnectedSeconds != 3*4 || o.Pace.DisconnectedEnd != 0 {
			t.Errorf("%+v, %+v, %+v", o.only, o.Pace, o.WholeRun)
		}
	})
}

func TestAStallIsMeasuredWhereverItFalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// No whole second is empty.
		slow := map[int]time.Duration{14: 1500 * time.Millisecond, 20: 900 * time.Millisecond, 23: 1250 * time.Millisecond}
		o := run(t.Context(), t, Config{Terminals: 1, Duration: 7 * time.Second}, newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
			return max(slow[input], 100*time.Millisecond), nil
		}))
		if o.Pace.LongestStall != (result.Stall{At: 1.3, Seconds: 1.5}) || o.Pace.StalledSeconds != 2.75 {
			t.Errorf("%+v", o.Pace)
		}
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
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Duration: 5 * time.Second}, freezingAt(1500*time.Millisecond))
		if o.took != 5*time.Second+graceStep || o.Unanswered != 4 || o.WholeRun.Total().Unknown != 4 || o.Window.Seconds != 5 || o.Pace.StalledSeconds != 3.5 {
			t.Errorf("it took %v, with %+v, %+v, %+v", o.took, o.Ending, o.WholeRun, o.Pace)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 4, Transactions: 1e9}, freezingAt(1500*time.Millisecond))
		if !o.GaveUp || o.took != 2*time.Second+patience+graceStep {
			t.Errorf("a run for a count took %v, with %+v", o.took, o.Ending)
		}
	})
}

func TestAnInterruptEndsTheWindowAndKeepsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3505*time.Millisecond)
		defer cancel()
		o := run(ctx, t, Config{Terminals: 2, Warmup: time.Second, Duration: time.Hour}, steady(10*time.Millisecond))
		if !o.Interrupted || o.Window.Seconds != 2.505 || o.only.Completed != 500 || o.Unanswered != 0 {
			t.Errorf("%+v, %+v, %+v", o.Ending, o.Window, o.only)
		}
	})
}

func TestAnOpenLoopKeepsItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 5, Warmup: time.Second, Duration: 10 * time.Second, Rate: 100}, steady(5*time.Millisecond))
		if o.only.Completed != 1000 || math.Abs(o.only.Latency.Max-5) > 1e-3 || o.Pace.BacklogPeak != 0 {
			t.Errorf("%+v, %+v", o.only, o.Pace)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 5, Duration: 10 * time.Second, Rate: 0.25}, steady(5*time.Millisecond))
		if o.only.Completed != 3 || o.Pace.StalledSeconds != 0 || o.took != 10*time.Second {
			t.Errorf("a slow rate took %v and gave %+v, %+v", o.took, o.only, o.Pace)
		}
	})
}

func TestOverloadShowsAsBacklogAndLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Number n is due at n × 10 ms, and ends at (n + 1) × 30 ms.
		o := run(t.Context(), t, Config{Terminals: 1, Duration: 10 * time.Second, Rate: 100}, steady(30*time.Millisecond))
		if o.only.Completed != 333 || o.Pace.BacklogEnd != 1000-334 || math.Abs(o.only.Latency.Max-(10_020-3330)) > 1e-3 {
			t.Errorf("%+v, %+v", o.only, o.Pace)
		}
	})
}

func TestAFailureToConnectClosesTheOthers(t *testing.T) {
	f, connections := steady(0), atomic.Int64{}
	f.refuse = func(time.Duration) error {
		if connections.Add(1) == 30 {
			return errRefused
		}
		return nil
	}
	if _, err := Connect(t.Context(), Config{Terminals: 100}, f, f); !errors.Is(err, errRefused) || f.open.Load() != 0 {
		t.Errorf("got %v, with %d connections open", err, f.open.Load())
	}
}

// This one is on the real clock, with the system's own timers.
func TestAnAlarmWakesNoSoonerThanAsked(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	a, err := newPreciseAlarm(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer a.close()
	if start := time.Now(); !a.sleep(3*time.Millisecond) || time.Since(start) < 3*time.Millisecond {
		t.Errorf("it woke after %v", time.Since(start))
	}
	if cancel(); a.sleep(time.Hour) {
		t.Error("it slept through the end of its context")
	}
}

func TestARateLimitSlowsButNeverCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each terminal may begin one every 2 s. That of input 2 takes 5 s, and the ones after it keep their distance.
		f := newFake(func(_ time.Duration, input, _ int) (time.Duration, error) {
			return map[bool]time.Duration{true: 5 * time.Second, false: time.Millisecond}[input == 2], nil
		})
		var begun []time.Duration
		o := run(t.Context(), t, Config{Terminals: 2, RateLimit: 1, Transactions: 8, EvenShares: true, Watch: func(s *Sample) {
			if s.Terminal == 0 {
				begun = append(begun, s.Begun/time.Second)
			}
		}}, f)
		if want := []time.Duration{1, 3, 8, 10}; !slices.Equal(begun, want) || o.only.Completed != 8 || o.only.Latency.Max != 5000 {
			t.Errorf("the first terminal began at %v, not at %v, in %+v", begun, want, o.only)
		}
	})
}

func TestWaitingUnderARateLimitIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := run(t.Context(), t, Config{Terminals: 1, RateLimit: 0.1, Duration: 65 * time.Second}, steady(time.Millisecond))
		if o.only.Completed != 6 || o.Pace.StalledSeconds != 0 {
			t.Errorf("%+v", o.Result)
		}
	})
}

// fakeBulk stores up to a hundred at once.
type fakeBulk struct {
	*fake
	taken *atomic.Int64
}

func (f fakeBulk) Terminal(int) workload.Terminal {
	return struct {
		workload.Terminal
		workload.Bulk
	}{&fakeTerminal{fake: f.fake}, f}
}
func (fakeBulk) Most() int        { return 100 }
func (f fakeBulk) Take(count int) { f.taken.Add(int64(count)) }

func TestABulkRunEndsAtItsCountOfRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fakeBulk{steady(time.Second), new(atomic.Int64)}
		r, err := Connect(t.Context(), Config{Terminals: 2, Transactions: 450}, f, f)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		var all result.Tally
		r.Run(t.Context(), f.origin, func(interval *result.Interval) {
			if tally := interval.Transactions["only"]; tally != nil && interval.Phase == result.Measured {
				all.Add(tally)
			}
		})
		if all.Completed != 450 || all.Latencies.Count() != 450 || f.taken.Load() != 450 || f.commits.Load() != 5 {
			t.Errorf("%d rows in %d statements were counted as %+v", f.taken.Load(), f.commits.Load(), all.Counts)
		}
	})
}
