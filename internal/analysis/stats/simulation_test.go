package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

const simulations = 5000

var methods = map[string]func(a, b []float64) Comparison{"Welch": Compare, "paired": ComparePaired}

// machine disturbs simulated runs. Its noise has a standard deviation of 3%.
type machine struct {
	name string
	// heavyTails draws the noise from a t distribution with three degrees of freedom.
	heavyTails bool
	// slope is the drift from one run to the next, and walk the standard deviation of a random step.
	slope, walk float64
}

var steadyMachine = machine{name: "normal"}

var machines = []machine{
	steadyMachine,
	{name: "normal, linear drift", slope: -0.005},
	{name: "normal, random walk", walk: 0.01},
	{name: "heavy", heavyTails: true},
	{name: "heavy, linear drift", heavyTails: true, slope: -0.005},
	{name: "heavy, random walk", heavyTails: true, walk: 0.01},
}

// sweep returns the runs of two points, of which the second is faster by a ratio.
func (m machine) sweep(random *rand.Rand, points, rounds int, ratio float64) (a, b []float64) {
	runs := make([][]float64, points)
	var level float64
	for _, round := range Order(points, rounds, random.Uint64()) {
		for _, point := range round {
			noise := random.NormFloat64()
			if m.heavyTails {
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

// percentTrue returns how often a simulation comes out true.
func percentTrue(seed int, simulate func(*rand.Rand) bool) float64 {
	random := rand.New(rand.NewPCG(1, uint64(seed)))
	var count float64
	for range simulations {
		if simulate(random) {
			count++
		}
	}
	return 100 * count / simulations
}

// percentSignificant returns how often a method calls two points of a sweep different.
func (m machine) percentSignificant(method string, points, rounds int, ratio float64) float64 {
	return percentTrue(rounds, func(random *rand.Rand) bool {
		a, b := m.sweep(random, points, rounds, ratio)
		return methods[method](a, b).Significant
	})
}

func TestEqualsAreSeldomCalledDifferent(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	for method := range methods {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			for _, m := range machines {
				var rates []float64
				for rounds := 2; rounds <= 10; rounds++ {
					rates = append(rates, m.percentSignificant(method, 2, rounds, 1))
				}
				amongEight := m.percentSignificant(method, 8, 5, 1)

				t.Logf("%-20s 2 to 10 runs: %.1f%%; 5 runs among 8 points: %.1f%%", m.name, rates, amongEight)
				if max(slices.Max(rates), amongEight) > 5 {
					t.Errorf("%s: more than 5%% were called different", m.name)
				}
			}
		})
	}
}

// saggingSweep returns the runs of two equal points on a machine that slows by a fifth in the middle of the sweep.
func saggingSweep(random *rand.Rand, rounds int) (a, b []float64) {
	var runs [2][]float64
	for i, point := range slices.Concat(Order(2, rounds, random.Uint64())...) {
		offset := (float64(i)+0.5)/float64(rounds) - 1
		runs[point] = append(runs[point], math.Exp(0.2*offset*offset+0.01*random.NormFloat64()))
	}
	return runs[0], runs[1]
}

// A sagging machine fools the interval of two rounds, and of no more.
func TestMinRunsIsTheLeastThatWillDo(t *testing.T) {
	t.Parallel()
	for method, compare := range methods {
		for rounds := 2; rounds <= MinRuns+1; rounds++ {
			rate := percentTrue(rounds, func(random *rand.Rand) bool {
				interval := compare(saggingSweep(random, rounds)).Interval
				return interval.Low > 1 || interval.High < 1
			})

			t.Logf("%s, %d runs: the interval leaves out 1 in %.1f%%", method, rounds, rate)
			fooled := rate > 5
			if fooled != (rounds < MinRuns) {
				t.Error("MinRuns is wrong")
			}
		}
	}
}

func TestUnequalSidesAreSeldomCalledDifferent(t *testing.T) {
	t.Parallel()
	for _, short := range []int{3, 4, 6} {
		rate := percentTrue(short, func(random *rand.Rand) bool {
			a, b := steadyMachine.sweep(random, 2, 10, 1)
			return Compare(a[:short], b).Significant
		})

		t.Logf("%d runs against 10: %.1f%%", short, rate)
		if rate > 5 {
			t.Error("more than 5% were called different")
		}
	}
}

func TestSixRunsFindTenPercent(t *testing.T) {
	t.Parallel()
	for _, m := range machines {
		welch := m.percentSignificant("Welch", 2, 6, 1.1)
		paired := m.percentSignificant("paired", 2, 6, 1.1)

		t.Logf("%-20s Welch %.1f%%, paired %.1f%%", m.name, welch, paired)
		if min(welch, paired) < 90 {
			t.Errorf("%s: the gain was found less than 90%% of the time", m.name)
		}
	}
}

// The runs that More asks for should find the difference that was seen, four times in five.
func TestMoreRunsSuffice(t *testing.T) {
	t.Parallel()
	for _, ratio := range []struct{ seen, toFind float64 }{
		{seen: 1, toFind: 1.02},
		{seen: 1.03, toFind: 1.03},
		{seen: 1.05, toFind: 1.05},
	} {
		// Both sides have a standard deviation of just 3%, and are not correlated.
		stepA := math.Exp(0.03)
		stepB := math.Pow(stepA, 1/math.Sqrt(3))
		a := []float64{1 / stepA, 1, stepA}
		b := []float64{ratio.seen * stepB, ratio.seen / stepB / stepB, ratio.seen * stepB}

		for method, compare := range methods {
			runs := len(a) + compare(a, b).More
			rate := steadyMachine.percentSignificant(method, 2, runs, ratio.toFind)

			t.Logf("%s at a ratio of %v asks for %d runs, which find %v %.1f%% of the time",
				method, ratio.seen, runs, ratio.toFind, rate)
			if rate < 78 || rate > 88 {
				t.Error("the rate is not about 80%")
			}
		}
	}
}
