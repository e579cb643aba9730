package result

import "slices"

// Metric defines a figure of throughput.
type Metric struct {
	// Unit follows the figure in a sentence, as in "1,200 NOPM".
	Unit string `json:"unit"`
	// Key is the figure's name in a table or a progress line, as in "nopm".
	Key string `json:"key"`
	// Counted is the type of the transactions that the figure counts. If it is empty, all count.
	Counted string `json:"counted,omitempty"`
	// PerSeconds is the time that the figure is for: 60 for a count a minute.
	PerSeconds float64 `json:"per_seconds"`
	// Cut is true if the figure is shown cut to a whole number, and not rounded.
	Cut bool `json:"cut,omitempty"`
	// Notice is a sentence that has to be shown with the figure, if the benchmark's owner asks for one.
	Notice string `json:"notice,omitempty"`
}

// NewOrder is the transaction type that NOPM and the ledger count.
const NewOrder = "new_order"

var (
	// TPS is the metric that every run has.
	TPS = Metric{Unit: "transactions a second", Key: "tps", PerSeconds: 1}
	// NOPM is the metric of TPC-C.
	NOPM = Metric{
		Unit:       "NOPM",
		Key:        "nopm",
		Counted:    NewOrder,
		PerSeconds: 60,
		Cut:        true, // clause 5.4.4
		Notice: "This workload is derived from the TPC-C benchmark and as such is not comparable to published" +
			" TPC-C results, as its results do not comply with the TPC-C specification.",
	}
)

// HeadlineMetric returns the metric that a report of the run leads with. It is known from the start of the run.
func (r *Result) HeadlineMetric() Metric {
	switch {
	case r.Settings.Headline != nil:
		return *r.Settings.Headline
	case r.Throughput.NOPM != nil, slices.Contains(r.TransactionTypes, NewOrder):
		return NOPM // Format 1 does not name the metric of TPC-C.
	default:
		return TPS
	}
}

// ComparedMetric returns the metric by which the run is compared with others: its headline metric, or TPS if the mix
// leaves out the transactions that the headline metric counts.
func (r *Result) ComparedMetric() Metric {
	metric := r.HeadlineMetric()
	if metric.Counted == "" || r.isInMix(slices.Index(r.TransactionTypes, metric.Counted)) {
		return metric
	}
	return TPS
}

// isInMix reports whether the run deals transactions of the type with that index.
func (r *Result) isInMix(index int) bool {
	mix := r.Settings.Mix
	return index >= 0 && (index >= len(mix) || mix[index] > 0)
}

// Of returns the figure of a run's window.
func (m Metric) Of(r *Result) float64 {
	switch {
	case m == TPS:
		return r.Throughput.TPS
	case m == NOPM && r.Throughput.NOPM != nil:
		return *r.Throughput.NOPM
	case m.Counted == "":
		return m.Rate(r.Total().Completed, r.Window.Seconds)
	default:
		return m.Rate(r.Transactions[m.Counted].Completed, r.Window.Seconds)
	}
}

// Count returns how many of the tallied transactions count towards the figure.
func (m Metric) Count(tallies map[string]*Tally) int64 {
	var completed int64
	for name, tally := range tallies {
		if m.Counts(name) {
			completed += tally.Completed
		}
	}
	return completed
}

// Counts reports whether transactions of a type count towards the figure.
func (m Metric) Counts(transactionType string) bool {
	return m.Counted == "" || m.Counted == transactionType
}

// Rate returns the figure for a count of transactions in a time, or 0 for no time.
func (m Metric) Rate(completed int64, seconds float64) float64 {
	return ratio(m.PerSeconds*float64(completed), seconds)
}

// Notice returns the sentence that has to be shown with the run's figures, or "" if there is none.
func (r *Result) Notice() string { return r.HeadlineMetric().Notice }

// Notice returns the sentence that has to be shown with the test's figures, which are in NOPM.
func (t *CrashTest) Notice() string { return NOPM.Notice }
