package runner

import "time"

// maxBacklogSteps bounds the work of recording a backlog, which may be billions of transactions.
const maxBacklogSteps = 20_000

// overdueRecorder records the overdue transactions of a run, once all its terminals have stopped.
//
// A transaction is overdue if it fell due in the window and had not ended when the window did. It adds nothing to the
// throughput. It is in the response times all the same, or a stall at the end of the window would be in no percentile.
type overdueRecorder struct {
	*collector
	windowEnd time.Duration
	// These are the window's medians, by type. A transaction that never got its answer counts with no less, since the
	// short wait of one that fell due just before the end says nothing of how long it would have taken.
	medianResponse, medianCompletion []time.Duration
}

// recordOverdue adds the overdue transactions to the stragglers. The terminals' last samples must be pending.
func (c *collector) recordOverdue() {
	r := c.runner
	o := overdueRecorder{collector: c, windowEnd: r.windowEnd()}
	for kind := range c.window {
		o.medianResponse = append(o.medianResponse, c.window[kind].Latencies.Percentile(50))
		o.medianCompletion = append(o.medianCompletion, c.window[kind].Completions.Percentile(50))
	}

	o.recordStragglers()
	if r.Rate > 0 {
		o.recordBacklog()
	}
	if r.pool != nil && r.Transactions == 0 {
		o.recordUnserved()
	}
}

func (o overdueRecorder) inWindow(due time.Duration) bool {
	return due >= o.runner.Warmup && due < o.windowEnd
}

// record adds count transactions of a type. A queued transaction has a completion time instead of a response time.
func (o overdueRecorder) record(kind uint8, queued bool, took time.Duration, count int64) {
	tally := &o.stragglers.tallies[kind]
	if queued {
		tally.OverdueCompletions.RecordMany(took, count)
	} else {
		tally.Overdue.RecordMany(took, count)
	}
}

// recordUnanswered is record for transactions of which only the wait so far is known.
func (o overdueRecorder) recordUnanswered(kind uint8, queued bool, waited time.Duration, count int64) {
	median := o.medianResponse[kind]
	if queued {
		median = o.medianCompletion[kind]
	}
	o.record(kind, queued, max(waited, median), count)
}

// recordStragglers records the transactions that ended after the window, or were cut off then.
func (o overdueRecorder) recordStragglers() {
	for i := range o.pending {
		sample := &o.pending[i]
		if !o.inWindow(sample.Due) {
			continue
		}
		took := sample.Ended - sample.Due
		if sample.Status == Completed {
			o.record(sample.Type, sample.Queued, took, int64(sample.Count))
		} else {
			o.recordUnanswered(sample.Type, sample.Queued, took, int64(sample.Count))
		}
	}
}

// recordBacklog records the transactions of an open loop that never began.
func (o overdueRecorder) recordBacklog() {
	r := o.runner
	begun := r.ticketsBegun.Load()
	first := max(begun, r.countDueBefore(r.Warmup))
	end := r.countDueBefore(o.windowEnd)
	if r.Transactions > 0 {
		// The transactions beyond the count were never to run.
		end = min(end, begun+r.Transactions-r.placesClaimed.Load())
	}

	step := (end-first)/maxBacklogSteps + 1
	for ticket := first; ticket < end; ticket += step {
		count := min(step, end-ticket)
		kind := uint8(r.terminals[0].work.Draw())
		o.recordUnanswered(kind, false, o.windowEnd-r.dueTime(ticket+count-1), count)
	}
}

// recordUnserved records the transactions of paced terminals that never got a connection.
func (o overdueRecorder) recordUnserved() {
	for _, j := range o.runner.pool.unserved() {
		if o.inWindow(j.due) {
			o.recordUnanswered(j.Type, j.Queue > 0, o.windowEnd-j.due, 1)
		}
	}
}
