package result

import "cmp"

// Ledger sets the client's count of commits against the database's, over the whole run. It counts the transactions of
// the run's headline metric. Its keys have TPC-C's words, whatever the workload.
type Ledger struct {
	Committed int64  `json:"committed_new_orders"`
	Unknown   int64  `json:"unknown_new_orders"`
	Before    int64  `json:"next_order_ids_before"`
	After     *int64 `json:"next_order_ids_after"` // null if it was not read
	Error     string `json:"error,omitempty"`      // why not
	Losses
}

// Losses says what became of a run's commits in the database.
type Losses struct {
	// Lost counts the commits that were acknowledged and are not there. It is nil if that could not be found out.
	Lost *int64 `json:"lost_new_orders"`
	// UnknownFound counts the unknown commits that are there.
	UnknownFound int64 `json:"unknown_found,omitempty"`
	// UnknownUnchecked counts the unknown commits that were too many to look for.
	UnknownUnchecked int64 `json:"unknown_unchecked,omitempty"`
	// LostExamples says where some of the losses are.
	LostExamples []string `json:"lost_examples,omitempty"`
	LostError    string   `json:"lost_error,omitempty"` // why the search failed
}

// LostOrders returns how many acknowledged commits a run is known to have lost.
func (r *Result) LostOrders() int64 {
	if r.Ledger == nil {
		return 0
	}
	return r.Ledger.knownLost()
}

func (l *Losses) knownLost() int64 {
	if l.Lost == nil {
		return 0
	}
	return *l.Lost
}

// Add adds the losses of another shard. If only one of the two is known, what that one lost is still lost.
func (l *Losses) Add(other Losses) {
	sum := l.knownLost() + other.knownLost()
	bothAreKnown := l.Lost != nil && other.Lost != nil
	l.Lost = nil
	if bothAreKnown || sum > 0 {
		l.Lost = &sum
	}

	l.UnknownFound += other.UnknownFound
	l.UnknownUnchecked += other.UnknownUnchecked
	l.LostExamples = addExamples(l.LostExamples, other.LostExamples)
	l.LostError = cmp.Or(l.LostError, other.LostError)
}

// count sets the client's side of the ledger from the transactions of the whole run.
func (l *Ledger) count(wholeRun map[string]Counts, metric Metric) {
	var counted Counts
	for name, counts := range wholeRun {
		if metric.Counts(name) {
			counted.Add(counts)
		}
	}
	l.Committed = counted.Completed - counted.RolledBack
	l.Unknown = counted.Unknown
}
