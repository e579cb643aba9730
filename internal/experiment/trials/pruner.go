package trials

import (
	"github.com/dbdyno/dbdyno/internal/result"
)

// pruner is a measure.Observer that ends a hopeless run.
type pruner struct {
	// isHopeless is nil for a run that must go on to its end.
	isHopeless func(seconds, throughput float64) bool
	prune      func()

	metric    result.Metric
	seconds   float64
	completed int64
}

func (p *pruner) Started(r *result.Result) { p.metric = r.ComparedMetric() }

func (p *pruner) Checking() {}

func (p *pruner) Interval(interval *result.Interval) {
	if p.isHopeless == nil || interval.Phase != result.Measured {
		return
	}
	p.completed += p.metric.Count(interval.Transactions)
	p.seconds += interval.Seconds
	if p.isHopeless(p.seconds, p.metric.Rate(p.completed, p.seconds)) {
		p.prune()
	}
}
