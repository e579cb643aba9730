package resulttest

import (
	"math"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// The share and the typical response time of each transaction type.
var (
	mixPercent    = []float64{45, 43, 4, 4, 4}
	typicalMillis = []float64{6, 2.5, 0.6, 9, 2}
)

const diskFull = "new_order: ERROR: could not extend file: No space left on device"

// moment is the state of the run in one interval.
type moment struct {
	phase   result.Phase
	second  int
	seconds float64
	// load is about 1 when all goes well.
	load          float64
	checkpointing bool
}

// stepAt returns the length of the interval that begins at a second. None crosses an edge of the window or the stall.
func (r run) stepAt(second int) int {
	step := r.Step
	for _, edge := range []int{0, r.StallAt, r.StallAt + 1, r.Seconds} {
		if edge > second {
			step = min(step, edge-second)
		}
	}
	return step
}

func (r run) momentAt(second int) moment {
	m := moment{phase: result.Measured, second: second, seconds: float64(r.stepAt(second)), load: r.about(1)}
	checkpointPeriod := min(max(r.Seconds/2, 10), 7200)
	inPeriod := second % checkpointPeriod

	switch {
	case r.Idle:
		m.load = 0
	case second < 0:
		m.phase = result.Warmup
		m.load *= 1 - 0.7*math.Exp(-4*float64(second+r.Warmup)/float64(r.Warmup))
	case second == r.StallAt && second > 0:
		m.load = 0
	case inPeriod >= checkpointPeriod/2 && inPeriod < 3*checkpointPeriod/4:
		m.checkpointing = true
		m.load *= 0.85
	}
	return m
}

// tps returns the throughput at a load of 1.
func (r run) tps() float64 { return 400 * float64(r.CPUs) }

func (r run) interval(m moment, types []string) *result.Interval {
	interval := &result.Interval{
		Phase:        m.phase,
		Second:       m.second,
		Seconds:      m.seconds,
		Transactions: map[string]*result.Tally{},
	}
	if m.load == 0 {
		interval.Stall = &result.Stall{At: float64(m.second), Seconds: m.seconds}
		return interval
	}

	for i, name := range types {
		interval.Transactions[name] = r.tally(m, i)
	}
	if r.Invalid {
		first := interval.Transactions[types[0]]
		first.Failed = first.Completed / 20
		interval.Errors = []result.ErrorCount{
			{Kind: "new_order: 53100", Example: r.text(diskFull), Count: first.Failed},
		}
	}

	completed := interval.Total().Completed
	interval.Queries = result.Queries{Read: 12 * completed, Write: 13 * completed}
	interval.RoundTrips = 3 * completed
	interval.CPUMicros = 150 * completed
	return interval
}

// tally spreads the transactions of one type over a few response times.
func (r run) tally(m moment, typeIndex int) *result.Tally {
	const draws = 50
	tally := &result.Tally{}
	tally.Completed = int64(r.tps() * m.load * m.seconds * mixPercent[typeIndex] / 100)
	for draw := range int64(draws) {
		millis := typicalMillis[typeIndex] / m.load * math.Exp(0.4*r.NormFloat64())
		tally.Latencies.RecordMany(time.Duration(1e6*millis), (tally.Completed+draw)/draws)
	}
	return tally
}
