package tuning

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
)

// score returns the logarithm of a trial's throughput, less a penalty for a latency over the limit.
func (p *planner) score(trial record.Trial) float64 {
	score := math.Log(max(trial.Throughput, 1e-3))
	if limit := p.Plan.Goal.MaxLatency; limit > 0 && trial.P99 > limit {
		score -= 0.2 + 2*math.Log(trial.P99/limit)
	}
	return score
}

// standing is how a point has done in its valid runs.
type standing struct {
	point                     int
	scores                    []float64
	meanScore, meanThroughput float64
	// tooSlow is true if the mean latency is over the limit.
	tooSlow bool
}

// standings returns the points that have a valid run and no failed one, the best first.
func (p *planner) standings() []standing {
	var all []standing
	for point := range p.Points {
		if s, ranks := p.standingOf(point); ranks {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b standing) int {
		switch {
		case a.tooSlow == b.tooSlow:
			return cmp.Compare(b.meanScore, a.meanScore)
		case b.tooSlow:
			return -1
		default:
			return 1
		}
	})
	return all
}

func (p *planner) standingOf(point int) (s standing, ranks bool) {
	var scores, throughputs, latencies []float64
	for _, trial := range p.Trials {
		if trial.Point != point {
			continue
		}
		if trial.Outcome == record.Failed || trial.Outcome == record.Invalid {
			return standing{}, false
		}
		if trial.Outcome == record.Valid {
			scores = append(scores, p.score(trial))
			throughputs = append(throughputs, trial.Throughput)
			latencies = append(latencies, trial.P99)
		}
	}
	if len(scores) == 0 {
		return standing{}, false
	}

	limit := p.Plan.Goal.MaxLatency
	return standing{
		point:          point,
		scores:         scores,
		meanScore:      stat.Mean(scores, nil),
		meanThroughput: stat.Mean(throughputs, nil),
		tooSlow:        limit > 0 && stat.Mean(latencies, nil) > limit,
	}, true
}

// challengers returns the standings of the points that differ from the starting point.
func (p *planner) challengers() []standing {
	return slices.DeleteFunc(p.standings(), func(s standing) bool { return len(p.changesOf(s.point)) == 0 })
}

// bestThroughput returns 0 until a point has kept the limit on latency.
func (p *planner) bestThroughput() float64 {
	all := p.standings()
	if len(all) == 0 || all[0].tooSlow {
		return 0
	}
	return all[0].meanThroughput
}

// minNoise is the least standard deviation that a score is taken to have.
const minNoise = 0.02

// noise returns the standard deviation of a score, pooled from the points that were run more than once.
func (p *planner) noise() float64 {
	var squares, freedom float64
	for _, s := range p.standings() {
		if len(s.scores) < 2 {
			continue
		}
		own := float64(len(s.scores) - 1)
		squares += own * stat.Variance(s.scores, nil)
		freedom += own
	}
	return max(math.Sqrt(squares/max(freedom, 1)), minNoise)
}
