package runner

import (
	"context"
	"io"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// fakeCrowd has terminals that begin a step apart and always pause for the same time. The first few only queue
// their transactions, all in one queue. The server is told a terminal's number as its input.
type fakeCrowd struct {
	*fake
	terminals, queuing int
	first, step, pause time.Duration
}

func (f *fake) PacedTerminals() workload.PacedTerminals { return f.crowd }

func (c *fakeCrowd) Terminals() int            { return c.terminals }
func (c *fakeCrowd) First(n int) time.Duration { return c.first + time.Duration(n)*c.step }
func (c *fakeCrowd) Next(int) time.Duration    { return c.pause }
func (c *fakeCrowd) NewWorker() workload.Worker {
	return &fakeClerk{fakeTerminal: fakeTerminal{fake: c.fake}}
}

func (c *fakeCrowd) Enter(n int) workload.Entry {
	if n < c.queuing {
		return workload.Entry{Terminal: int32(n), Type: 1, Queue: 1}
	}
	return workload.Entry{Terminal: int32(n)}
}

type fakeClerk struct {
	fakeTerminal
	entry workload.Entry
}

func (c *fakeClerk) Accept(entry workload.Entry) { c.entry = entry }

func (c *fakeClerk) Draw() int {
	c.input, c.attempt = int(c.entry.Terminal), 0
	return int(c.entry.Type)
}

func runPaced(ctx context.Context, t *testing.T, config Config, f *fake, crowd fakeCrowd) *outcome {
	t.Helper()
	crowd.fake, config.Paced, config.Mode, config.newBell = f, true, db.Pipelined, newTimerBell
	f.crowd = &crowd
	return run(ctx, t, config, f)
}

func near(got, want float64) bool { return math.Abs(got-want) <= 0.01*want }

func TestTerminalsThatThinkAreNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each takes 30 s for a round, so for 14 s at a time nothing completes.
		o := runPaced(t.Context(), t, Config{Terminals: 3, Warmup: 30 * time.Second, Duration: 10 * time.Minute}, steady(500*time.Millisecond),
			fakeCrowd{terminals: 2, first: time.Second, step: 15 * time.Second, pause: 29500 * time.Millisecond})
		if o.only.Completed != 40 || o.only.Latency.Max != 500 || o.Pace.StalledSeconds != 0 || o.Pace.BacklogPeak != 0 || o.Unanswered != 0 || o.took != 630*time.Second {
			t.Errorf("%+v, %+v and %+v, after %v", o.only, o.Pace, o.Ending, o.took)
		}
		if p := o.Pacing; p.Late.Max != 0 || p.Waits.Max != 0 {
			t.Errorf("%+v", p)
		}
	})
}

func TestTheWaitForAConnectionIsResponseTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Ten are due at once, and one connection serves them in 300 ms each.
		o := runPaced(t.Context(), t, Config{Terminals: 1, Duration: 10 * time.Second}, steady(300*time.Millisecond),
			fakeCrowd{terminals: 10, first: 500 * time.Millisecond, pause: time.Minute})
		if l := o.only.Latency; o.only.Completed != 10 || l.Min != 300 || l.Max != 3000 || l.Mean != 1650 {
			t.Errorf("%+v", o.only)
		}
		if p := o.Pacing; p.Waits.Max != 2700 || p.Waits.Mean != 1350 || p.Late.Max != 0 || o.Pace.BacklogPeak != 8 || o.Pace.BacklogEnd != 0 {
			t.Errorf("%+v and %+v", p, o.Pace)
		}
	})
}

func TestAFullPoolSlowsEveryTerminalAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// 1,000 terminals want 100 a second of two connections that can do 50, so a round takes 20 s.
		o := runPaced(t.Context(), t, Config{Terminals: 2, Warmup: time.Minute, Duration: 100 * time.Second}, steady(40*time.Millisecond),
			fakeCrowd{terminals: 1000, step: 10 * time.Millisecond, pause: 10 * time.Second})
		if l := o.only.Latency; !near(o.Throughput.TPS, 50) || !near(l.Min, 10_000) || !near(l.Max, 10_000) || !near(float64(o.Pace.BacklogEnd), 498) {
			t.Errorf("%+v, %+v and %+v", o.Throughput, l, o.Pace)
		}
		if o.Pace.StalledSeconds != 0 || o.Unanswered != 0 || o.took > 161*time.Second {
			t.Errorf("%+v and %+v, after %v", o.Pace, o.Ending, o.took)
		}
	})
}

// lateBell rings 20 ms after it should.
type lateBell struct{ bell }

func (b lateBell) set(d time.Duration) { b.bell.set(d + 20*time.Millisecond) }

func TestALateStartIsTheClientsAndIsResponseTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := steady(5 * time.Millisecond)
		f.crowd = &fakeCrowd{fake: f, terminals: 1, first: time.Second, pause: time.Second}
		o := run(t.Context(), t, Config{Terminals: 1, Paced: true, Mode: db.Pipelined, Duration: 10 * time.Second, newBell: func(ctx context.Context) (bell, error) {
			b, err := newTimerBell(ctx)
			return lateBell{b}, err
		}}, f)
		if p := o.Pacing; p.Late.Mean != 20 || p.Waits.Max != 0 || o.only.Latency.Mean != 25 {
			t.Errorf("%+v and %+v", p, o.only)
		}
	})
}

func TestQueuedTransactionsRunInTurnAndOutlastTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One is queued each second, and takes 1.5 s. The other terminal is not held up.
		f := newFake(func(_ time.Duration, terminal, _ int) (time.Duration, error) {
			return []time.Duration{1500 * time.Millisecond, 0}[terminal], nil
		})
		o := runPaced(t.Context(), t, Config{Terminals: 4, Duration: time.Minute}, f, fakeCrowd{terminals: 2, queuing: 1, first: 100 * time.Millisecond, pause: time.Second})
		delivery, queue := o.Transactions[result.Delivery], o.Pacing.Deliveries
		if delivery.Completed != 39 || delivery.Latency.Max != 0 || delivery.Completion.Min != 1500 || delivery.Completion.Max != 31_000 ||
			delivery.OverdueCompletions != 21 {
			t.Errorf("%+v, completed in %+v", delivery, delivery.Completion)
		}
		if o.only.Completed != 60 || o.only.Latency.Max != 0 || o.only.Completion != nil {
			t.Errorf("%+v", o.only)
		}
		if queue != (result.DeliveryQueue{Queued: 60, BacklogPeak: 21, BacklogEnd: 21}) || o.WholeRun.Transactions[result.Delivery].Completed != 60 || o.took != 90100*time.Millisecond {
			t.Errorf("%+v and %+v, after %v", queue, o.WholeRun, o.took)
		}
	})
}

func TestAnInterruptionDoesNotWaitForTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		o := runPaced(ctx, t, Config{Terminals: 2, Duration: time.Minute}, steady(900*time.Millisecond),
			fakeCrowd{terminals: 1, queuing: 1, first: 50 * time.Millisecond, pause: 100 * time.Millisecond})
		if queue := o.Pacing.Deliveries; !o.Interrupted || queue.Queued != 100 || queue.Unexecuted != 86 || o.took > 13*time.Second {
			t.Errorf("%+v and %+v, after %v", queue, o.Ending, o.took)
		}
	})
}

func TestAStallBeginsWhenATransactionIsWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
			if at > 15*time.Second {
				return time.Hour, nil
			}
			return 0, nil
		})
		// The last answer comes at 12.5 s, and the next transaction is due at 20.5 s.
		o := runPaced(t.Context(), t, Config{Terminals: 2, Duration: time.Minute}, f,
			fakeCrowd{terminals: 3, queuing: 1, first: 500 * time.Millisecond, step: 6 * time.Second, pause: 20 * time.Second})
		if o.Pace.LongestStall != (result.Stall{At: 20.5, Seconds: 39.5}) || o.Pace.StalledSeconds != 39.5 || o.Pace.BacklogEnd != 1 || o.Unanswered != 2 || o.took != 64*time.Second {
			t.Errorf("%+v and %+v, after %v", o.Pace, o.Ending, o.took)
		}
		if queue := o.Pacing.Deliveries; queue.Queued != 3 || queue.Unexecuted != 1 || queue.BacklogEnd != 2 {
			t.Errorf("%+v", queue)
		}
	})
}

func TestATerminalOutlivesALostConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
			if at > 10*time.Second && at < 20*time.Second {
				return 0, &db.LostError{Cause: io.EOF}
			}
			return 0, nil
		})
		o := runPaced(t.Context(), t, Config{Terminals: 1, Duration: time.Minute}, f, fakeCrowd{terminals: 1, first: 1500 * time.Millisecond, pause: 10 * time.Second})
		// The ten seconds of thinking after it are neither a stall nor an outage.
		if o.only.Completed != 5 || o.only.Unknown != 1 || o.WholeRun.ConnectionsLost != 1 || o.Pace.StalledSeconds != 0 || len(o.Outages) > 0 {
			t.Errorf("%+v, %+v and %+v", o.only, o.Pace, o.Outages)
		}
	})
}

func TestAnOutageThatWasShownIsEndedThoughNothingIsWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// As behind a proxy, one transaction hangs and is cut, and no connection is ever refused.
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
			if at > 10*time.Second && at < 12*time.Second {
				return 3 * time.Second, &db.LostError{Cause: io.EOF}
			}
			return 0, nil
		})
		o := runPaced(t.Context(), t, Config{Terminals: 1, Duration: time.Minute}, f, fakeCrowd{terminals: 1, first: 1500 * time.Millisecond, pause: 10 * time.Second})
		if len(o.Outages) != 1 || o.Outages[0].At != 11.5 || !o.Outages[0].Ended {
			t.Errorf("%+v", o.Outages)
		}
	})
}

func TestAPacedRunEndsAtItsCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := runPaced(t.Context(), t, Config{Terminals: 8, Transactions: 100}, steady(7*time.Millisecond),
			fakeCrowd{terminals: 50, queuing: 2, step: time.Millisecond, pause: 50 * time.Millisecond})
		if o.Total().Completed != 100 || o.GaveUp || o.Pacing.Deliveries.Queued == 0 || o.Pacing.Deliveries.Unexecuted != 0 {
			t.Errorf("%+v, %+v and %+v", o.Total(), o.Ending, o.Pacing)
		}
	})
}
