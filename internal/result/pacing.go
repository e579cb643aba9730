package result

// Delivery is the transaction type that a paced run queues.
const Delivery = "delivery"

// Pacing is the settings that only a paced run has.
type Pacing struct {
	KeyingMultiplier float64 `json:"keying_time_multiplier"`
	ThinkMultiplier  float64 `json:"think_time_multiplier"`
	PerWarehouse     int     `json:"terminals_per_warehouse"`
	// FirstHome and LastHome are set if only those warehouses have terminals.
	FirstHome int `json:"first_home,omitempty"`
	LastHome  int `json:"last_home,omitempty"`
}

// HasScaledTimes reports whether the keying or think times differ from the specified ones.
func (p *Pacing) HasScaledTimes() bool { return p.KeyingMultiplier != 1 || p.ThinkMultiplier != 1 }

// TerminalsOf returns a part's share of the terminals of a paced run. Terminals stay with their warehouse.
func (p *Pacing) TerminalsOf(part Part, terminals int) int {
	_, homes := part.Of(terminals / p.PerWarehouse)
	return homes * p.PerWarehouse
}

// Sessions is the connections that run transactions: the pool of a paced run, and otherwise one for each terminal.
func (s Settings) Sessions() int {
	if s.Pacing != nil {
		return s.Connections
	}
	return s.Terminals
}

// SessionNoun is what users know those as.
func (s Settings) SessionNoun() string {
	if s.Pacing != nil {
		return "connection"
	}
	return "terminal"
}

// PacedInterval is what an interval of a paced run has besides. Its Backlog is the terminals that waited for a connection.
type PacedInterval struct {
	// Late is how long after it was due the client began each transaction, less any wait for a connection.
	Late Latencies `json:"late_ns"`
	// Waits is how long each transaction that a terminal waited for had no connection.
	Waits Latencies `json:"connection_wait_ns"`
	// Queued is the Deliveries that were queued, and Outstanding those that were in the queue or under way at the end.
	Queued      int64 `json:"deliveries_queued"`
	Outstanding int64 `json:"deliveries_outstanding"`
}

// Plus adds other to p, and returns p. Either may be nil.
func (p *PacedInterval) Plus(other *PacedInterval) *PacedInterval {
	if other == nil {
		return p
	}
	if p == nil {
		p = &PacedInterval{}
	}
	p.Late.Merge(&other.Late)
	p.Waits.Merge(&other.Waits)
	p.Queued += other.Queued
	p.Outstanding += other.Outstanding
	return p
}

// PacedFigures is the sum of those.
type PacedFigures struct {
	Late       Percentiles   `json:"late_ms"`
	Waits      Percentiles   `json:"connection_wait_ms"`
	Deliveries DeliveryQueue `json:"deliveries"`
}

// DeliveryQueue accounts for the Deliveries that terminals queued.
type DeliveryQueue struct {
	// Queued covers the whole run. Unexecuted is those of them that had not been tried to an end when it was over.
	Queued     int64 `json:"queued"`
	Unexecuted int64 `json:"unexecuted"`
	// The backlog is those in the queue or under way.
	BacklogStart int64 `json:"backlog_start"`
	BacklogPeak  int64 `json:"backlog_peak"`
	BacklogEnd   int64 `json:"backlog_end"`
}

// pacedTotal adds paced intervals up.
type pacedTotal struct {
	window     *PacedInterval
	deliveries DeliveryQueue
}

func (t *pacedTotal) add(interval *Interval) {
	paced, d := interval.Paced, &t.deliveries
	if paced == nil {
		return
	}
	switch d.Queued += paced.Queued; interval.Phase {
	case Warmup:
		d.BacklogStart = paced.Outstanding
	case Measured:
		t.window = t.window.Plus(paced)
		d.BacklogPeak, d.BacklogEnd = max(d.BacklogPeak, paced.Outstanding), paced.Outstanding
	case Stragglers:
	}
}

// figures is nil before the window of a paced run. It is given how the Deliveries of the whole run ended.
func (t *pacedTotal) figures(deliveries Counts) *PacedFigures {
	if t.window == nil {
		return nil
	}
	f := &PacedFigures{Late: t.window.Late.Percentiles(), Waits: t.window.Waits.Percentiles(), Deliveries: t.deliveries}
	f.Deliveries.Unexecuted = max(f.Deliveries.Queued-deliveries.Ended(), 0)
	return f
}

// Grade is how a paced run did by a rule of the specification.
type Grade string

// The grades.
const (
	Pass   Grade = "pass"
	Fail   Grade = "fail"
	TooFew Grade = "too_few_samples"
)

// And is the grade of two rules together.
func (g Grade) And(other Grade) Grade {
	if g == Pass || other == Fail {
		return other
	}
	return g
}

// Grades is a paced run by the specification's rules. A run that fails them is still valid: its number is true.
type Grades struct {
	// Grade is that of all rules together.
	Grade Grade `json:"grade"`
	// Efficiency is null if there is no ceiling, for want of New-Orders in the mix or of any keying and think time.
	Efficiency *Efficiency `json:"efficiency"`
	Limits     []TimeLimit `json:"limits"`
	// Queue fails if Deliveries fell ever further behind, so that their times were still rising.
	Queue Grade `json:"delivery_queue"`
}

// PacingRules names the rules that Grades go by.
const PacingRules = "TPC-C's limits"

// EfficiencyFloor is the least efficiency that passes, in percent. Clause 4.1.3 of TPC-C allows a warehouse from 9 to
// 12.86 New-Orders a minute.
const EfficiencyFloor = 100 * 9 / 12.86

// Efficiency is NOPM against what the terminals could enter if every answer took no time.
type Efficiency struct {
	Percent float64 `json:"percent"`
	// Margin is how many points chance may have added or taken away.
	Margin  float64 `json:"margin"`
	Ceiling float64 `json:"ceiling_nopm"`
	// Attainable is the percentage that the run's own mix gives with such answers.
	Attainable float64 `json:"attainable_percent"`
	Floor      float64 `json:"floor_percent"`
	Grade      Grade   `json:"grade"`
}

// Against grades the efficiency by a floor, in percent.
func (e *Efficiency) Against(floor float64) Grade {
	switch {
	case e.Percent-e.Margin >= floor:
		return Pass
	case e.Percent+e.Margin < floor:
		return Fail
	case e.Margin > closeEnough:
		return TooFew
	case e.Percent >= floor:
		return Pass
	default:
		return Fail
	}
}

// closeEnough is the margin within which an efficiency is taken as it stands.
const closeEnough = 5

// TimeLimit is a limit on the 90th percentile of a time.
type TimeLimit struct {
	// Name is a transaction type for its response time, or DeliveryCompletion.
	Name    string  `json:"name"`
	Samples int64   `json:"samples"`
	P90     float64 `json:"p90_ms"`
	Limit   float64 `json:"limit_ms"`
	Grade   Grade   `json:"grade"`
}

// DeliveryCompletion names the time from when a Delivery was due until its work was committed.
const DeliveryCompletion = "delivery_completion"
