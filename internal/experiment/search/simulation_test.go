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
)

// landscape is a server whose best throughput is 1. Each seed puts the peaks elsewhere.
type landscape struct {
	space Space
	peaks [3]float64
	// best is the choice that is faster than the two others.
	best string
}

// newLandscape has four ranges and a choice that matter, and the rest that do not.
func newLandscape(dimensions int, random *rand.Rand) landscape {
	l := landscape{best: string(rune('a' + random.IntN(3)))}
	for i := range dimensions {
		d := Dimension{Key: fmt.Sprint(SetPrefix, i), Max: 16}
		if i >= 4 && i%2 == 0 {
			d = Dimension{Key: d.Key, Values: []string{"a", "b", "c"}}
		}
		l.space.Dimensions = append(l.space.Dimensions, d)
	}
	for i := range l.peaks {
		l.peaks[i] = float64(2+random.IntN(13)) / 16
	}
	return l
}

// value is 0 over the cliff, which is a quarter of the space and begins where the first range is at its best.
func (l landscape) value(p Point) float64 {
	var x [4]float64
	for i := range x {
		x[i], _ = strconv.ParseFloat(p[fmt.Sprint(SetPrefix, i)], 64)
		x[i] /= 16
	}
	if x[0] > 0.75 {
		return 0
	}
	hill := func(off, depth float64) float64 { return 1 - depth*(1-math.Exp(-off*off/0.1)) }
	// Where the second hill peaks depends on the place on the first.
	value := (0.7 + 0.4*x[0]) * hill(x[1]-l.peaks[0], 0.4) * hill(x[2]-l.peaks[1]-(x[1]-l.peaks[0])/2, 0.2) * hill(x[3]-l.peaks[2], 0.1)
	if p[SetPrefix+"4"] != l.best {
		value *= 0.92
	}
	return value
}

type strategy func(Space, []Observation, uint64) Point

func atRandom(space Space, history []Observation, seed uint64) Point {
	random, point := rand.New(rand.NewPCG(seed, uint64(len(history)))), Point{}
	for _, d := range space.Dimensions {
		steps := d.Steps(space.Engine)
		point[d.Key] = steps[random.IntN(len(steps))]
	}
	return point
}

// picks runs a search, and returns the true value of the point with the best score after each trial.
func picks(next strategy, dimensions, trials int, noise float64, seed uint64) (values []float64) {
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	l := newLandscape(dimensions, random)
	var history []Observation
	var score, value float64
	for range trials {
		point := next(l.space, history, seed)
		o := Observation{point, l.value(point) * math.Exp(noise*random.NormFloat64()), l.value(point) == 0}
		if history = append(history, o); o.Score > score {
			score, value = o.Score, l.value(point)
		}
		values = append(values, value)
	}
	return values
}

var full = flag.Bool("full", false, "simulate more seeds, more trials and more noise")

func TestSearchBeatsRandom(t *testing.T) {
	seeds, budgets, noises := 100, []int{20, 30, 40}, []float64{0.03}
	if *full {
		seeds, budgets, noises = 200, append(budgets, 80), append(noises, 0.06)
	}
	for _, dimensions := range []int{6, 12} {
		for _, noise := range noises {
			t.Run(fmt.Sprintf("%d dimensions, noise %v", dimensions, noise), func(t *testing.T) {
				t.Parallel()
				var guided, blind [][]float64
				for seed := range uint64(seeds) {
					guided = append(guided, picks(Next, dimensions, slices.Max(budgets), noise, seed))
					blind = append(blind, picks(atRandom, dimensions, slices.Max(budgets), noise, seed))
				}
				for _, trials := range budgets {
					var ours, gains []float64
					for seed := range seeds {
						ours, gains = append(ours, guided[seed][trials-1]), append(gains, guided[seed][trials-1]-blind[seed][trials-1])
					}
					mean := stat.Mean(ours, nil)
					gain, deviation := stat.MeanStdDev(gains, nil)
					doubt := stat.StdErr(deviation, float64(seeds))
					t.Logf("%d trials: %.1f%% of the best, at random %.1f%%; the standard error of the difference is %.1f", trials, 100*mean, 100*(mean-gain), 100*doubt)
					if gain < 2*doubt {
						t.Error("that is no clear gain")
					}
				}
			})
		}
	}
}
