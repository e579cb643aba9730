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

// Sessions returns how many connections run transactions: the pool of a paced run, or else one for each terminal.
func (s Settings) Sessions() int {
	if s.Pacing != nil {
		return s.Connections
	}
	return s.Terminals
}

// SessionNoun returns the word by which users know a session of this run.
func (s Settings) SessionNoun() string {
	if s.Pacing != nil {
		return "connection"
	}
	return "terminal"
}

// PacedInterval is what only an interval of a paced run has.
// The Backlog of such an interval is the terminals that waited for a connection.
type PacedInterval struct {
	// Late is how long after it was due the client began each transaction, less any wait for a connection.
	Late Latencies `json:"late_ns"`
	// Waits is how long each transaction that a terminal waited for had no connection.
	Waits Latencies `json:"connection_wait_ns"`
	// Queued counts the Deliveries that were queued, and Outstanding the ones in the queue or under way at the end.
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

// PacedFigures sums up the paced intervals of a run.
type PacedFigures struct {
	Late       Percentiles   `json:"late_ms"`
	Waits      Percentiles   `json:"connection_wait_ms"`
	Deliveries DeliveryQueue `json:"deliveries"`
}

// DeliveryQueue accounts for the Deliveries that terminals queued.
type DeliveryQueue struct {
	// Queued covers the whole run. Unexecuted counts the ones that had not been tried to an end when it was over.
	Queued     int64 `json:"queued"`
	Unexecuted int64 `json:"unexecuted"`
	// The backlog is the Deliveries in the queue or under way.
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
	paced := interval.Paced
	if paced == nil {
		return
	}

	queue := &t.deliveries
	queue.Queued += paced.Queued
	switch interval.Phase {
	case Warmup:
		queue.BacklogStart = paced.Outstanding
	case Measured:
		t.window = t.window.Plus(paced)
		queue.BacklogPeak = max(queue.BacklogPeak, paced.Outstanding)
		queue.BacklogEnd = paced.Outstanding
	case Stragglers:
	}
}

// figures returns nil before the window of a paced run. It is given how the Deliveries of the whole run ended.
func (t *pacedTotal) figures(deliveries Counts) *PacedFigures {
	if t.window == nil {
		return nil
	}
	queue := t.deliveries
	queue.Unexecuted = max(queue.Queued-deliveries.Ended(), 0)
	return &PacedFigures{Late: t.window.Late.Percentiles(), Waits: t.window.Waits.Percentiles(), Deliveries: queue}
}
