// Package compare sets stored runs side by side. A sample is a run, never a second of one, and only valid runs count.
package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Metric is the throughput that is compared.
type Metric string

// The metrics.
const (
	NOPM Metric = "NOPM"
	TPS  Metric = "transactions a second"
)

// MetricOf is NOPM for a run whose mix has New-Orders.
func MetricOf(r *result.Result) Metric {
	if leading, _ := r.Leading(); leading == result.NewOrder {
		return NOPM
	}
	return TPS
}

// commonMetric is NOPM if that is the metric of all runs.
func commonMetric(points []*Point) Metric {
	metric := TPS
	for _, p := range points {
		for _, r := range p.runs {
			if metric = MetricOf(r.Result); metric == TPS {
				return TPS
			}
		}
	}
	return metric
}

// Of is a run's throughput.
func (m Metric) Of(r *result.Result) float64 {
	if m == NOPM && r.Throughput.NOPM != nil {
		return *r.Throughput.NOPM
	}
	return r.Throughput.TPS
}

type run struct {
	*result.Result
	directory string
	round     int
	trial     int // its place in a sweep's trials
	database  record.Database
}

// Point is the runs of one configuration. Its means are geometric.
type Point struct {
	Name   string        `json:"name"`
	Values record.Values `json:"values"`
	// Samples is the throughput of each valid run, and LeftOut the number of the others.
	Samples    []float64 `json:"samples"`
	LeftOut    int       `json:"left_out"`
	Throughput float64   `json:"throughput"`
	Bounds
	// P99 is that of the leading transaction.
	P99 float64 `json:"p99_ms"`
	// Cores is those that the database could use, or 0 if that is not known.
	Cores   int     `json:"cores,omitempty"`
	PerCore float64 `json:"throughput_per_core,omitempty"`
	// Limit is the commonest among its runs.
	Limit result.Limit `json:"limit,omitempty"`
	// The paced runs of a sweep have a grade together, and a mean efficiency.
	Grade      result.Grade `json:"grade,omitempty"`
	Efficiency float64      `json:"efficiency_percent,omitempty"`

	runs []run
}

// Bounds is a 95% interval. They are null without two runs.
type Bounds struct {
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

func boundsOf(interval *stats.Interval) Bounds {
	if interval == nil {
		return Bounds{}
	}
	return Bounds{&interval.Low, &interval.High}
}

// Example is its first valid run, or nil.
func (p *Point) Example() *result.Result {
	if len(p.runs) == 0 {
		return nil
	}
	return p.runs[0].Result
}

func (p *Point) sum(metric Metric) {
	var latencies []float64
	limits := map[result.Limit]int{}
	p.Samples = []float64{}
	for _, r := range p.runs {
		_, leading := r.Leading()
		p.Samples, latencies = append(p.Samples, metric.Of(r.Result)), append(latencies, leading.Latency.P99)
		if d := r.Verdict.Diagnosis; d != nil {
			limits[d.Limit]++
		}
	}
	mean, interval := stats.Mean(p.Samples)
	p.Throughput, p.Bounds = mean, boundsOf(interval)
	if p.P99, _ = stats.Mean(latencies); len(limits) > 0 {
		p.Limit = slices.MaxFunc(slices.Sorted(maps.Keys(limits)), func(a, b result.Limit) int { return cmp.Compare(limits[a], limits[b]) })
	}
	if p.Cores = coresOf(p.Example()); p.Cores > 0 {
		p.PerCore = p.Throughput / float64(p.Cores)
	}
}

// coresOf counts the threads of a core as one.
func coresOf(r *result.Result) int {
	if r == nil {
		return 0
	}
	_, machine := r.DatabaseMachine()
	cpus := r.Client.CPUs
	if machine == nil || r.WatchedShare() < 1 || (!r.Engine.Embedded && r.Monitoring.Processes == nil) {
		return 0
	} else if !r.Engine.Embedded {
		cpus = r.Monitoring.Processes.CPUs
	}
	cores := map[[2]int]bool{}
	for _, cpu := range machine.CPUs {
		if cpus.Has(cpu.ID) {
			cores[[2]int{cpu.Socket, append(cpu.Siblings, cpu.ID)[0]}] = true
		}
	}
	return len(cores)
}

// Comparison is how the point B differs from the point A.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// Ratio is B over A.
	Ratio float64 `json:"ratio"`
	Bounds
	Significant bool `json:"significant"`
	// More is how many more runs a side should settle it, and TooFew is true if there are not even enough for a test.
	More   int  `json:"more_runs"`
	TooFew bool `json:"too_few_runs"`
	// Paired is true if the runs were compared round by round.
	Paired bool `json:"paired"`
	// PerCore is the ratio for each core, where both have a number of those.
	PerCore float64 `json:"ratio_per_core,omitempty"`
	// Waits and Symbols are ranked by how much they changed.
	Waits   []Shift `json:"waits,omitempty"`
	Symbols []Shift `json:"symbols,omitempty"`
}

// pairedFrom is the rounds from which taking drift out gains more than the degrees of freedom that it costs.
const pairedFrom = 5

// comparePoints is for points with runs, which were interleaved if they are of one experiment.
func comparePoints(a, b *Point, interleaved bool) Comparison {
	paired := interleaved && len(a.runs) >= pairedFrom && slices.EqualFunc(a.runs, b.runs, func(x, y run) bool { return x.round == y.round })
	test := stats.Compare
	if paired {
		test = stats.ComparePaired
	}
	found := test(a.Samples, b.Samples)
	c := Comparison{A: a.Name, B: b.Name, Ratio: found.Ratio, Bounds: boundsOf(found.Interval), Significant: found.Significant, More: found.More,
		TooFew: min(len(a.runs), len(b.runs)) < stats.MinRuns, Paired: paired, Waits: shifts(a, b, waitsOf), Symbols: shifts(a, b, symbolsOf)}
	if a.Cores > 0 && b.Cores > 0 {
		c.PerCore = c.Ratio * float64(a.Cores) / float64(b.Cores)
	}
	return c
}
