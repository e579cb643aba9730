package runner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestTerminalsThatThinkAreNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each takes 30 s for a round, so for 14 s at a time nothing completes.
		config := Config{Terminals: 3, Warmup: 30 * time.Second, Duration: 10 * time.Minute}
		terminals := pacing{terminals: 2, first: time.Second, step: 15 * time.Second, pause: 29500 * time.Millisecond}
		o := runPaced(t.Context(), t, config, steady(500*time.Millisecond), terminals)

		equal(t, "completed", o.only.Completed, 40)
		equal(t, "greatest latency", o.only.Latency.Max, 500)
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 0)
		equal(t, "peak backlog", o.Pace.BacklogPeak, 0)
		equal(t, "unanswered", o.Unanswered, 0)
		equal(t, "time taken", o.took, 630*time.Second)
		equal(t, "latest start", o.Pacing.Late.Max, 0)
		equal(t, "longest wait", o.Pacing.Waits.Max, 0)
	})
}

func TestTheWaitForAConnectionIsResponseTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Ten are due at once, and one connection serves them in 300 ms each.
		config := Config{Terminals: 1, Duration: 10 * time.Second}
		terminals := pacing{terminals: 10, first: 500 * time.Millisecond, pause: time.Minute}
		o := runPaced(t.Context(), t, config, steady(300*time.Millisecond), terminals)

		equal(t, "completed", o.only.Completed, 10)
		equal(t, "least latency", o.only.Latency.Min, 300)
		equal(t, "greatest latency", o.only.Latency.Max, 3000)
		equal(t, "mean latency", o.only.Latency.Mean, 1650)
		equal(t, "longest wait", o.Pacing.Waits.Max, 2700)
		equal(t, "mean wait", o.Pacing.Waits.Mean, 1350)
		equal(t, "latest start", o.Pacing.Late.Max, 0)
		equal(t, "peak backlog", o.Pace.BacklogPeak, 8)
		equal(t, "backlog at the end", o.Pace.BacklogEnd, 0)
	})
}

func TestAFullPoolSlowsEveryTerminalAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// 1,000 terminals want 100 a second of two connections that can do 50, so a round takes 20 s.
		config := Config{Terminals: 2, Warmup: time.Minute, Duration: 100 * time.Second}
		terminals := pacing{terminals: 1000, step: 10 * time.Millisecond, pause: 10 * time.Second}
		o := runPaced(t.Context(), t, config, steady(40*time.Millisecond), terminals)

		near(t, "throughput", o.Throughput.TPS, 50)
		near(t, "least latency", o.only.Latency.Min, 10_000)
		near(t, "greatest latency", o.only.Latency.Max, 10_000)
		near(t, "backlog at the end", float64(o.Pace.BacklogEnd), 498)
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 0)
		equal(t, "unanswered", o.Unanswered, 0)
		if o.took > 161*time.Second {
			t.Errorf("the run took %v", o.took)
		}
	})
}

// lateLoop has tasks that wake 20 ms after they should.
type lateLoop struct{ eventloop.Loop }

func newLateLoop() (eventloop.Loop, error) { return lateLoop{Loop: eventloop.NewGoroutines()}, nil }

func (l lateLoop) Add(body func()) eventloop.Task { return lateTask{Task: l.Loop.Add(body)} }

type lateTask struct{ eventloop.Task }

func (t lateTask) Park(limit time.Duration) {
	if limit != eventloop.Forever {
		limit += 20 * time.Millisecond
	}
	t.Task.Park(limit)
}

func TestALateStartIsTheClientsAndIsResponseTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Terminals: 1, Duration: 10 * time.Second, newLoop: newLateLoop}
		terminals := pacing{terminals: 1, first: time.Second, pause: time.Second}
		o := runPaced(t.Context(), t, config, steady(5*time.Millisecond), terminals)

		equal(t, "mean lateness", o.Pacing.Late.Mean, 20)
		equal(t, "longest wait", o.Pacing.Waits.Max, 0)
		equal(t, "mean latency", o.only.Latency.Mean, 25)
	})
}

func TestQueuedTransactionsRunInTurnAndOutlastTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One is queued each second, and takes 1.5 s. The other terminal is not held up.
		f := newFake(func(_ time.Duration, terminal, _ int) (time.Duration, error) {
			if terminal == 0 {
				return 1500 * time.Millisecond, nil
			}
			return 0, nil
		})
		terminals := pacing{terminals: 2, queuing: 1, first: 100 * time.Millisecond, pause: time.Second}
		o := runPaced(t.Context(), t, Config{Terminals: 4, Duration: time.Minute}, f, terminals)

		queued := o.Transactions[result.Delivery]
		equal(t, "queued and completed", queued.Completed, 39)
		equal(t, "greatest latency of queuing", queued.Latency.Max, 0)
		equal(t, "quickest completion", queued.Completion.Min, 1500)
		equal(t, "slowest completion", queued.Completion.Max, 31_000)
		equal(t, "overdue completions", queued.OverdueCompletions, 21)

		equal(t, "others completed", o.only.Completed, 60)
		equal(t, "others' greatest latency", o.only.Latency.Max, 0)
		equal(t, "others' completion times", o.only.Completion, nil)

		equal(t, "queue", o.Pacing.Deliveries, result.DeliveryQueue{Queued: 60, BacklogPeak: 21, BacklogEnd: 21})
		equal(t, "queued and completed in the whole run", o.WholeRun.Transactions[result.Delivery].Completed, 60)
		equal(t, "time taken", o.took, 90100*time.Millisecond)
	})
}

func TestAnInterruptionDoesNotWaitForTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		terminals := pacing{terminals: 1, queuing: 1, first: 50 * time.Millisecond, pause: 100 * time.Millisecond}
		o := runPaced(ctx, t, Config{Terminals: 2, Duration: time.Minute}, steady(900*time.Millisecond), terminals)

		equal(t, "interrupted", o.Interrupted, true)
		equal(t, "queued", o.Pacing.Deliveries.Queued, 100)
		equal(t, "unexecuted", o.Pacing.Deliveries.Unexecuted, 86)
		if o.took > 13*time.Second {
			t.Errorf("the run took %v", o.took)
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
		terminals := pacing{
			terminals: 3,
			queuing:   1,
			first:     500 * time.Millisecond,
			step:      6 * time.Second,
			pause:     20 * time.Second,
		}
		o := runPaced(t.Context(), t, Config{Terminals: 2, Duration: time.Minute}, f, terminals)

		equal(t, "longest stall", o.Pace.LongestStall, result.Stall{At: 20.5, Seconds: 39.5})
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 39.5)
		equal(t, "backlog at the end", o.Pace.BacklogEnd, 1)
		equal(t, "unanswered", o.Unanswered, 2)
		equal(t, "time taken", o.took, 64*time.Second)

		queue := o.Pacing.Deliveries
		equal(t, "queued", queue.Queued, 3)
		equal(t, "unexecuted", queue.Unexecuted, 1)
		equal(t, "queue at the end", queue.BacklogEnd, 2)
	})
}

func TestATerminalOutlivesALostConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
			if at > 10*time.Second && at < 20*time.Second {
				return 0, errLost
			}
			return 0, nil
		})
		terminals := pacing{terminals: 1, first: 1500 * time.Millisecond, pause: 10 * time.Second}
		o := runPaced(t.Context(), t, Config{Terminals: 1, Duration: time.Minute}, f, terminals)

		equal(t, "completed", o.only.Completed, 5)
		equal(t, "unknown", o.only.Unknown, 1)
		equal(t, "connections lost", o.WholeRun.ConnectionsLost, 1)
		// The ten seconds of thinking after the loss are neither a stall nor an outage.
		equal(t, "stalled seconds", o.Pace.StalledSeconds, 0)
		equal(t, "outages", len(o.Outages), 0)
	})
}

func TestAnOutageThatWasShownIsEndedThoughNothingIsWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// As behind a proxy, one transaction hangs and is cut, and no connection is ever refused.
		f := newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
			if at > 10*time.Second && at < 12*time.Second {
				return 3 * time.Second, errLost
			}
			return 0, nil
		})
		terminals := pacing{terminals: 1, first: 1500 * time.Millisecond, pause: 10 * time.Second}
		o := runPaced(t.Context(), t, Config{Terminals: 1, Duration: time.Minute}, f, terminals)

		if len(o.Outages) != 1 || o.Outages[0].At != 11.5 || !o.Outages[0].Ended {
			t.Errorf("got %+v, want one outage from 11.5 s that ended", o.Outages)
		}
	})
}

func TestAPacedRunEndsAtItsCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		terminals := pacing{terminals: 50, queuing: 2, step: time.Millisecond, pause: 50 * time.Millisecond}
		o := runPaced(t.Context(), t, Config{Terminals: 8, Transactions: 100}, steady(7*time.Millisecond), terminals)

		equal(t, "completed", o.Total().Completed, 100)
		equal(t, "gave up", o.GaveUp, false)
		equal(t, "unexecuted", o.Pacing.Deliveries.Unexecuted, 0)
		if o.Pacing.Deliveries.Queued == 0 {
			t.Error("nothing was queued")
		}
	})
}
