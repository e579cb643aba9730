package result

import "slices"

// Phase is the part of a run that an interval belongs to.
type Phase string

// The phases.
const (
	Warmup   Phase = "warmup"
	Measured Phase = "window"
	// Stragglers is one last interval, of the transactions that crossed an edge of the window.
	Stragglers Phase = "stragglers"
)

// Interval is a line of intervals.jsonl: the transactions that ended in one second of a run.
// Intervals add up, within a run and between runs.
type Interval struct {
	Phase Phase `json:"phase"`
	// Second counts from the start of the window, so it is negative during warm-up.
	Second  int     `json:"second"`
	Seconds float64 `json:"seconds"` // 1, except at the start of warm-up and the end of the window

	Transactions  map[string]*Tally `json:"transactions"`
	Counters      map[string]int64  `json:"counters,omitempty"`
	Queries       Queries           `json:"queries"`
	RoundTrips    int64             `json:"round_trips"`
	Sent          Sent              `json:"sent,omitzero"`
	CPUMicros     int64             `json:"client_cpu_us"`
	CPUWaitMicros int64             `json:"client_cpu_wait_us"`
	// BusiestLoopMicros is for how long the busiest of the client's event loops had work to do.
	BusiestLoopMicros int64 `json:"client_busiest_loop_us,omitempty"`
	// PauseMicros is how late the client was in closing the interval.
	PauseMicros int64 `json:"client_pause_us,omitempty"`
	// Stall is set if one ended in the interval, or was going on at its end.
	Stall *Stall `json:"stall,omitempty"`
	// Outages has the outages that ended in the interval, or were going on at its end.
	Outages Outages `json:"outages,omitempty"`
	// Waiting counts the terminals that waited for the server from the interval's start to its end.
	Waiting int `json:"waiting,omitempty"`
	// Busy counts the terminals that were waiting for the server at the end.
	Busy int `json:"busy,omitempty"`
	// Disconnected counts the terminals that had no connection at the end, and Backlog the overdue transactions.
	Disconnected    int          `json:"disconnected,omitempty"`
	Backlog         int64        `json:"backlog,omitempty"`
	ConnectionsLost int64        `json:"connections_lost,omitempty"`
	Errors          []ErrorCount `json:"errors,omitempty"`

	Paced *PacedInterval `json:"paced,omitempty"`
}

// Stall is a second or more of the window in which a transaction was wanted and none completed.
type Stall struct {
	At      float64 `json:"at"` // seconds into the window
	Seconds float64 `json:"seconds"`
}

// Reconnecting begins the kind of an error that a terminal met while it tried to connect again.
const Reconnecting = "reconnect"

// Tally is the transactions of one type. Latencies has the times of the completed ones.
type Tally struct {
	Counts
	Latencies Latencies `json:"latency_ns"`
	// Completions is, for a type that terminals only queue, the times until the work was done.
	Completions Latencies `json:"completion_ns,omitzero"`
	// Overdue is in the stragglers' interval alone. It has the transactions that fell due in the window and had not
	// ended when the window did, each with at least the time that it had waited. OverdueCompletions has their
	// completions.
	Overdue            Latencies `json:"overdue_ns,omitzero"`
	OverdueCompletions Latencies `json:"overdue_completion_ns,omitzero"`
}

// IsEmpty reports whether the tally has no transaction.
func (t *Tally) IsEmpty() bool {
	return t.Counts == Counts{} && t.Overdue.IsZero() && t.OverdueCompletions.IsZero()
}

// Add adds other to t.
func (t *Tally) Add(other *Tally) {
	t.Counts.Add(other.Counts)
	t.Latencies.Merge(&other.Latencies)
	t.Completions.Merge(&other.Completions)
	t.Overdue.Merge(&other.Overdue)
	t.OverdueCompletions.Merge(&other.OverdueCompletions)
}

// Reset empties the tally and keeps its memory.
func (t *Tally) Reset() {
	t.Counts = Counts{}
	t.Latencies.Reset()
	t.Completions.Reset()
	t.Overdue.Reset()
	t.OverdueCompletions.Reset()
}

// Total returns the counts of all types together.
func (i *Interval) Total() Counts {
	var total Counts
	for _, tally := range i.Transactions {
		total.Add(tally.Counts)
	}
	return total
}

// maxErrorKinds bounds a list of errors, so that it does not grow with the number of transactions.
const maxErrorKinds = 20

// AddError adds to the entry of the same kind, or makes one. Once the list is full, new kinds go under "other".
func AddError(list []ErrorCount, added ErrorCount) []ErrorCount {
	index := indexOfKind(list, added.Kind)
	if index < 0 && len(list) >= maxErrorKinds {
		added.Kind = "other"
		index = indexOfKind(list, added.Kind)
	}
	if index < 0 {
		return append(list, added)
	}
	list[index].Count += added.Count
	return list
}

func indexOfKind(list []ErrorCount, kind string) int {
	return slices.IndexFunc(list, func(e ErrorCount) bool { return e.Kind == kind })
}
