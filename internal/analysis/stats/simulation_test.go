package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

const experiments = 5000

var methods = map[string]func(a, b []float64) Comparison{"Welch": Compare, "paired": ComparePaired}

// machine is what disturbs runs. Its noise has a standard deviation of 3%.
type machine struct {
	name string
	// heavy draws the noise from a t distribution with three degrees of freedom.
	heavy bool
	// slope is the drift from one run to the next, and walk the standard deviation of a random step.
	slope, walk float64
}

var machines = []machine{
	{"normal", false, 0, 0}, {"normal, linear drift", false, -0.005, 0}, {"normal, random walk", false, 0, 0.01},
	{"heavy", true, 0, 0}, {"heavy, linear drift", true, -0.005, 0}, {"heavy, random walk", true, 0, 0.01},
}

// sweep returns the runs of two points, of which the second is faster by a ratio.
func (m machine) sweep(random *rand.Rand, points, rounds int, ratio float64) (a, b []float64) {
	runs, level := make([][]float64, points), 0.0
	for _, round := range Order(points, rounds, random.Uint64()) {
		for _, point := range round {
			noise := random.NormFloat64()
			if m.heavy {
				noise = distuv.StudentsT{Sigma: 1 / math.Sqrt(3), Nu: 3, Src: random}.Rand()
			}
			level += m.slope + m.walk*random.NormFloat64()
			runs[point] = append(runs[point], 1000*math.Exp(level+0.03*noise))
		}
	}
	for i := range runs[1] {
		runs[1][i] *= ratio
	}
	return runs[0], runs[1]
}

// percent is how often an experiment comes out true.
func percent(seed int, experiment func(*rand.Rand) bool) float64 {
	random, count := rand.New(rand.NewPCG(1, uint64(seed))), 0.0
	for range experiments {
		if experiment(random) {
			count++
		}
	}
	return 100 * count / experiments
}

func (m machine) found(method string, points, rounds int, ratio float64) float64 {
	return percent(rounds, func(random *rand.Rand) bool {
		return methods[method](m.sweep(random, points, rounds, ratio)).Significant
	})
}

func TestEqualsAreSeldomCalledDifferent(t *testing.T) {
	t.Parallel()
	for method := range methods {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			for _, m := range machines {
				var rates []float64
				for rounds := 2; rounds <= 10; rounds++ {
					rates = append(rates, m.found(method, 2, rounds, 1))
				}
				wide := m.found(method, 8, 5, 1)
				if t.Logf("%-20s 2 to 10 runs: %.1f%%; 5 runs among 8 points: %.1f%%", m.name, rates, wide); max(slices.Max(rates), wide) > 5 {
					t.Error("that is more than 5%")
				}
			}
		})
	}
}

// A machine that slows by a fifth in the middle of a sweep fools the interval of two rounds, and of no more.
func TestMinRunsIsTheLeastThatWillDo(t *testing.T) {
	t.Parallel()
	for method, compare := range methods {
		for rounds := 2; rounds <= MinRuns+1; rounds++ {
			rate := percent(rounds, func(random *rand.Rand) bool {
				var runs [2][]float64
				for i, point := range slices.Concat(Order(2, rounds, random.Uint64())...) {
					offset := (float64(i)+0.5)/float64(rounds) - 1
					runs[point] = append(runs[point], math.Exp(0.2*offset*offset+0.01*random.NormFloat64()))
				}
				interval := compare(runs[0], runs[1]).Interval
				return interval.Low > 1 || interval.High < 1
			})
			if t.Logf("%s, %d runs: the interval leaves out 1 in %.1f%%", method, rounds, rate); (rate > 5) != (rounds < MinRuns) {
				t.Error("MinRuns is wrong")
			}
		}
	}
}

func TestUnequalSidesAreSeldomCalledDifferent(t *testing.T) {
	t.Parallel()
	for _, short := range []int{3, 4, 6} {
		rate := percent(short, func(random *rand.Rand) bool {
			a, b := machines[0].sweep(random, 2, 10, 1)
			return Compare(a[:short], b).Significant
		})
		if t.Logf("%d runs against 10: %.1f%%", short, rate); rate > 5 {
			t.Error("that is more than 5%")
		}
	}
}

func TestSixRunsFindTenPercent(t *testing.T) {
	t.Parallel()
	for _, m := range machines {
		welch, paired := m.found("Welch", 2, 6, 1.1), m.found("paired", 2, 6, 1.1)
		if t.Logf("%-20s Welch %.1f%%, paired %.1f%%", m.name, welch, paired); min(welch, paired) < 90 {
			t.Error("that is less than 90%")
		}
	}
}

// The runs that More asks for should find the difference that was seen four times in five.
func TestMoreRunsSuffice(t *testing.T) {
	t.Parallel()
	for seen, shown := range map[float64]float64{1: 1.02, 1.03: 1.03, 1.05: 1.05} {
		step := math.Exp(0.03)
		// Both have a standard deviation of just 3%, and are not correlated.
		a := []float64{1 / step, 1, step}
		side := math.Pow(step, 1/math.Sqrt(3))
		b := []float64{seen * side, seen / side / side, seen * side}
		for method, compare := range methods {
			runs := len(a) + compare(a, b).More
			rate := machines[0].found(method, 2, runs, shown)
			text := fmt.Sprintf("%s at a ratio of %v asks for %d runs, which find %v %.1f%% of the time", method, seen, runs, shown, rate)
			if t.Log(text); rate < 78 || rate > 88 {
				t.Error("that is not about 80%")
			}
		}
	}
}
