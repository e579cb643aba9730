package runner

import "time"

// A transaction is overdue if it fell due in the window and had not ended when the window did. It adds nothing to the
// throughput. It is in the response times all the same, or a stall at the end of the window would be in no percentile.

// mostOverdueSteps bounds the work of recording a backlog, which may be billions of transactions.
const mostOverdueSteps = 20_000

// overdue records the overdue transactions of a run, once all its terminals have stopped.
type overdue struct {
	*collector
	end time.Duration // of the window
	// medianResponse and medianCompletion are those of the window, by type. A transaction that never got its answer counts
	// with no less, since the short wait of one that fell due just before the end says nothing of how long it would have taken.
	medianResponse, medianCompletion []time.Duration
}

// recordOverdue needs the last samples of the terminals to be pending.
func (c *collector) recordOverdue() {
	r := c.runner
	o := overdue{collector: c, end: time.Duration(r.end.Load())}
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

func (o overdue) inWindow(due time.Duration) bool { return due >= o.runner.Warmup && due < o.end }

// record adds that many transactions of a type. Those that terminals only queue have a completion time.
func (o overdue) record(kind uint8, queued bool, took time.Duration, count int64) {
	tally := &o.stragglers.tallies[kind]
	if queued {
		tally.OverdueCompletions.RecordMany(took, count)
	} else {
		tally.Overdue.RecordMany(took, count)
	}
}

// recordUnanswered is record for transactions of which only the wait so far is known.
func (o overdue) recordUnanswered(kind uint8, queued bool, waited time.Duration, count int64) {
	median := o.medianResponse[kind]
	if queued {
		median = o.medianCompletion[kind]
	}
	o.record(kind, queued, max(waited, median), count)
}

// recordStragglers records the transactions that ended after the window, or were cut off then.
func (o overdue) recordStragglers() {
	for i := range o.pending {
		s := &o.pending[i]
		switch {
		case !o.inWindow(s.Due):
		case s.Fate == Completed:
			o.record(s.Type, s.Queued, s.Ended-s.Due, int64(s.Count))
		default:
			o.recordUnanswered(s.Type, s.Queued, s.Ended-s.Due, int64(s.Count))
		}
	}
}

// recordBacklog records the transactions of an open loop that never began.
func (o overdue) recordBacklog() {
	r := o.runner
	from, to := max(r.begun.Load(), r.dueBefore(r.Warmup)), r.dueBefore(o.end)
	if r.Transactions > 0 { // those beyond the count were never to run
		to = min(to, r.begun.Load()+r.Transactions-r.claimed.Load())
	}
	step := (to-from)/mostOverdueSteps + 1
	for ticket := from; ticket < to; ticket += step {
		count := min(step, to-ticket)
		kind := uint8(r.terminals[0].work.Draw())
		o.recordUnanswered(kind, false, o.end-r.due(ticket+count-1), count)
	}
}

// recordUnserved records the transactions of paced terminals that never got a connection.
func (o overdue) recordUnserved() {
	for _, j := range o.runner.pool.unserved() {
		if o.inWindow(j.due) {
			o.recordUnanswered(j.Type, j.Queue > 0, o.end-j.due, 1)
		}
	}
}
