package runner

import (
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// run runs transactions until the window has ended.
func (t *terminal) run() {
	if worker, ok := t.work.(workload.Worker); ok {
		t.runPaced(t.runner.pool, worker)
		return
	}
	t.runUnpaced()
}

// runUnpaced runs the terminal's own transactions, in a closed or an open loop.
func (t *terminal) runUnpaced() {
	r := t.runner
	remaining := int64(math.MaxInt64)
	if r.EvenShares {
		remaining = r.Transactions / int64(r.Terminals)
	}
	sleeps := r.Sleeps()
	period := r.limitPeriod()
	notBefore := period / time.Duration(r.Terminals) * time.Duration(t.number+1) // terminals take turns

	for remaining > 0 {
		if t.needsConnection() && !t.renewConnection() {
			return
		}
		sample := Sample{Type: uint8(t.work.Draw()), Terminal: int32(t.number)}
		if r.Rate > 0 {
			ticket := r.ticketsTaken.Add(1) - 1
			sample.Due = r.dueTime(ticket)
			notBefore = sample.Due
		}
		if sleeps && !t.sleepUntil(notBefore) {
			return
		}

		sample.Begun = r.now()
		counted := r.countsFrom(sample.Begun)
		admitted := t.admit(&sample, counted)
		if !admitted {
			return
		}
		if r.Rate > 0 {
			r.ticketsBegun.Add(1)
		} else {
			sample.Due = sample.Begun
		}
		t.runAndRecord(&sample)

		notBefore = max(notBefore+period, sample.Ended)
		if counted {
			remaining--
			r.fillPlaces(int64(sample.Count))
		}
	}
}

// runPaced runs the jobs of the pool on the terminal's connection.
func (t *terminal) runPaced(p *pool, worker workload.Worker) {
	r := t.runner
	var freeSince time.Duration
	for {
		if t.needsConnection() {
			if !t.renewConnection() {
				return
			}
			freeSince = r.now()
		}
		j, ok := p.take(t)
		if !ok && r.stopping.Err() != nil {
			return
		}
		if !ok {
			continue // to move
		}

		worker.Accept(j.Entry)
		kind := uint8(worker.Draw())
		sample := Sample{Type: kind, Terminal: j.Terminal, Due: j.due, Queued: j.Queue > 0, Begun: r.now()}
		counted := r.countsFrom(sample.Begun)
		admitted := t.admit(&sample, counted)
		if !admitted {
			// Wait, so that the window's last interval shows the backlog as it stands, and no more than the count.
			for p.closed.Err() == nil {
				t.task.Park(eventloop.Forever)
			}
			if !sample.Queued {
				p.dismiss(j)
				continue
			}
			// A queued transaction runs after the window.
			sample.Count = 1
			sample.Begun = r.now()
			counted = false
		}
		switch {
		case sample.Queued:
			sample.Waited = sample.Begun - j.entered
		case j.poolWasBusy:
			sample.Waited = max(freeSince-j.entered, 0)
		}
		t.runAndRecord(&sample)

		freeSince = sample.Ended
		p.finish(t.number, j, sample.Ended)
		if counted {
			r.fillPlaces(1)
		}
	}
}

// countsFrom reports whether a transaction that begins at a time takes a place in a window that ends at a count.
func (r *Runner) countsFrom(begun time.Duration) bool {
	return r.Transactions > 0 && begun >= r.Warmup
}

// admit reports whether a transaction may begin: the window has not ended, and its count is not used up.
// It claims the places in that count, and sets how many transactions the sample stands for.
func (t *terminal) admit(sample *Sample, counted bool) bool {
	r := t.runner
	if sample.Begun >= r.windowEnd() {
		return false
	}

	count := int64(1)
	if t.bulk != nil {
		count = int64(t.bulk.Most())
	}
	if counted {
		excess := r.placesClaimed.Add(count) - r.Transactions
		count -= max(excess, 0)
	}
	if count > 0 && t.bulk != nil {
		t.bulk.Take(int(count))
	}
	sample.Count = int32(count)
	return count > 0
}

// fillPlaces counts transactions that have ended, and ends the window with the last one.
func (r *Runner) fillPlaces(count int64) {
	filled := r.placesFilled.Add(count)
	if filled == r.Transactions {
		close(r.countReached)
	}
}

// runAndRecord runs the transaction that was drawn, and hands its sample to the collector.
func (t *terminal) runAndRecord(sample *Sample) {
	t.setBusy(sample.Begun)
	t.execute(sample)
	t.buffer.add(t.runner, sample)
	t.setIdle()
}
