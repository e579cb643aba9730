package search

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// landscape is a server whose best throughput is 1. Each seed puts the peaks elsewhere.
type landscape struct {
	space Space
	peaks [3]float64
	// best is the choice that is faster than the two others.
	best string
}

// newLandscape makes four ranges and a choice that matter, and the rest that do not.
func newLandscape(dimensions int, random *rand.Rand) landscape {
	l := landscape{best: string(rune('a' + random.IntN(3)))}
	for i := range dimensions {
		dimension := Dimension{Key: fmt.Sprint(SetPrefix, i), Max: 16}
		if i >= 4 && i%2 == 0 {
			dimension = Dimension{Key: dimension.Key, Values: []string{"a", "b", "c"}}
		}
		l.space.Dimensions = append(l.space.Dimensions, dimension)
	}
	for i := range l.peaks {
		l.peaks[i] = float64(2+random.IntN(13)) / 16
	}
	return l
}

// throughput is 0 over the cliff, which is a quarter of the space and begins where the first range is at its best.
func (l landscape) throughput(point Point) float64 {
	var x [4]float64
	for i := range x {
		x[i], _ = strconv.ParseFloat(point[fmt.Sprint(SetPrefix, i)], 64)
		x[i] /= 16
	}
	if x[0] > 0.75 {
		return 0
	}

	hill := func(offset, depth float64) float64 { return 1 - depth*(1-math.Exp(-offset*offset/0.1)) }
	throughput := 0.7 + 0.4*x[0]
	throughput *= hill(x[1]-l.peaks[0], 0.4)
	// Where the second hill peaks depends on the place on the first.
	throughput *= hill(x[2]-l.peaks[1]-(x[1]-l.peaks[0])/2, 0.2)
	throughput *= hill(x[3]-l.peaks[2], 0.1)
	if point[SetPrefix+"4"] != l.best {
		throughput *= 0.92
	}
	return throughput
}

type strategy func(Space, []Observation, uint64) Point

func atRandom(space Space, history []Observation, seed uint64) Point {
	random := rand.New(rand.NewPCG(seed, uint64(len(history))))
	point := Point{}
	for _, dimension := range space.Dimensions {
		steps := dimension.Steps(space.Engine)
		point[dimension.Key] = steps[random.IntN(len(steps))]
	}
	return point
}

// simulation is a search of a landscape whose scores have noise.
type simulation struct {
	dimensions, trials int
	noise              float64
}

// run returns, after each trial, the true throughput of the point with the best score.
func (s simulation) run(next strategy, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	server := newLandscape(s.dimensions, random)

	var history []Observation
	var picks []float64
	var bestScore, pick float64
	for range s.trials {
		point := next(server.space, history, seed)
		throughput := server.throughput(point)
		score := throughput * math.Exp(s.noise*random.NormFloat64())
		history = append(history, Observation{Point: point, Score: score, Failed: throughput == 0})

		if score > bestScore {
			bestScore = score
			pick = throughput
		}
		picks = append(picks, pick)
	}
	return picks
}

var full = flag.Bool("full", false, "simulate more seeds, more trials and more noise")

func TestSearchBeatsRandom(t *testing.T) {
	need.Slow(t)
	seeds := 100
	budgets := []int{20, 30, 40}
	noises := []float64{0.03}
	if *full {
		seeds = 200
		budgets = append(budgets, 80)
		noises = append(noises, 0.06)
	}

	for _, dimensions := range []int{6, 12} {
		for _, noise := range noises {
			t.Run(fmt.Sprintf("%d dimensions, noise %v", dimensions, noise), func(t *testing.T) {
				t.Parallel()
				s := simulation{dimensions: dimensions, trials: slices.Max(budgets), noise: noise}
				var guided, blind [][]float64
				for seed := range uint64(seeds) {
					guided = append(guided, s.run(Next, seed))
					blind = append(blind, s.run(atRandom, seed))
				}
				for _, trials := range budgets {
					expectClearGain(t, guided, blind, trials)
				}
			})
		}
	}
}

// expectClearGain compares the picks of two strategies after some trials, seed by seed.
func expectClearGain(t *testing.T, guided, blind [][]float64, trials int) {
	t.Helper()
	var picks, gains []float64
	for seed := range guided {
		pick := guided[seed][trials-1]
		picks = append(picks, pick)
		gains = append(gains, pick-blind[seed][trials-1])
	}

	mean := stat.Mean(picks, nil)
	gain, deviation := stat.MeanStdDev(gains, nil)
	standardError := stat.StdErr(deviation, float64(len(gains)))
	t.Logf("%d trials: %.1f%% of the best, at random %.1f%%; the standard error of the difference is %.1f",
		trials, 100*mean, 100*(mean-gain), 100*standardError)
	if gain < 2*standardError {
		t.Error("the search has no clear gain")
	}
}
