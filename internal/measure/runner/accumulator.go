package runner

import (
	"golang.org/x/sys/cpu"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// accumulator adds up the samples of one interval.
type accumulator struct {
	tallies         []result.Tally // by type
	counters        [len(workload.Outcome{}.Counters)]int64
	queries         result.Queries
	roundTrips      int64
	statements      int64
	connectionsLost int64
	errors          []result.ErrorCount
	_               cpu.CacheLinePad // each loop writes to its own
}

func newAccumulator(mix workload.Mix) *accumulator {
	return &accumulator{tallies: make([]result.Tally, len(mix.Types()))}
}

func (a *accumulator) add(sample *Sample) {
	tally := &a.tallies[sample.Type]
	count := int64(sample.Count)
	tally.Retried += int64(sample.retries)
	a.roundTrips += int64(sample.roundTrips)
	a.statements += int64(sample.statements)
	if sample.lostConnection {
		a.connectionsLost++
	}

	switch sample.Status {
	case Failed:
		tally.Failed += count
	case Unknown:
		tally.Unknown += count
	case Abandoned:
	case Completed:
		tally.Completed += count
		if sample.Outcome.RolledBack {
			tally.RolledBack++
		}
		tally.Latencies.RecordMany(sample.Response(), count)
		if sample.Queued {
			tally.Completions.Record(sample.Ended - sample.Due)
		}
		a.queries.Add(result.Queries{
			Read:  int64(sample.queries.Read),
			Write: int64(sample.queries.Write),
			Other: int64(sample.queries.Other),
		})
		for i, n := range sample.Outcome.Counters {
			a.counters[i] += int64(n)
		}
	}
}

// merge adds another accumulator's sums.
func (a *accumulator) merge(other *accumulator) {
	for i := range a.tallies {
		a.tallies[i].Add(&other.tallies[i])
	}
	for i, n := range other.counters {
		a.counters[i] += n
	}
	a.queries.Add(other.queries)
	a.roundTrips += other.roundTrips
	a.statements += other.statements
	a.connectionsLost += other.connectionsLost
	for _, count := range other.errors {
		a.errors = result.AddError(a.errors, count)
	}
}

// interval returns the sums so far. They share the accumulator's tallies, so they are valid until it is reset.
func (a *accumulator) interval(mix workload.Mix, phase result.Phase) *result.Interval {
	interval := &result.Interval{
		Phase:           phase,
		Transactions:    map[string]*result.Tally{},
		Counters:        map[string]int64{},
		Queries:         a.queries,
		RoundTrips:      a.roundTrips,
		ConnectionsLost: a.connectionsLost,
		Errors:          a.errors,
	}
	for i, name := range mix.Types() {
		if !a.tallies[i].IsEmpty() {
			interval.Transactions[name] = &a.tallies[i]
		}
	}
	interval.Sent = a.sent(mix.Catalog().Autocommit, interval.Total())
	for i, name := range mix.Counters() {
		interval.Counters[name] = a.counters[i]
	}
	return interval
}

// sent returns what the server was sent, given how the interval's transactions ended.
func (a *accumulator) sent(autocommit bool, counts result.Counts) result.Sent {
	if autocommit {
		return result.Sent{Statements: a.statements, Transactions: a.statements}
	}
	// If an attempt failed at its commit, the ROLLBACK after that is another transaction.
	failedAttempts := counts.Retried + counts.Failed + counts.Unknown
	return result.Sent{Statements: a.statements, Transactions: counts.Completed + 2*failedAttempts}
}

func (a *accumulator) reset() {
	for i := range a.tallies {
		a.tallies[i].Reset()
	}
	*a = accumulator{tallies: a.tallies}
}
