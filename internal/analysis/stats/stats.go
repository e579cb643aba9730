// Package stats says what a few runs show. A sample is one run's throughput. Noise grows with throughput, so all
// is worked out on logarithms: means are geometric, and differences are ratios.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// MinRuns is the fewest runs a side that can show a difference. With two, one side has both the first and the last
// run, so a drift that bends looks like a difference.
const MinRuns = 3

const (
	// alpha is below 5% because Welch's test is approximate, and errs more often than it says with unequal sides.
	alpha = 0.04
	power = 0.8
	// leastNoise is the standard deviation that runs are taken to have at least, however well they agree.
	leastNoise = 0.005
	// leastRatio is the smallest difference that is worth more runs.
	leastRatio = 1.02
)

// Interval holds the true value at least 95% of the time.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Comparison is how the runs b differ from the runs a.
type Comparison struct {
	// Ratio is b over a. It is 0 if a side has no samples, or one that is not positive.
	Ratio float64 `json:"ratio"`
	// Interval needs two runs a side.
	Interval *Interval `json:"interval"`
	// Significant is true if the interval leaves out 1, and each side has MinRuns.
	Significant bool `json:"significant"`
	// More is how many runs the shorter side lacks: to have MinRuns, or else to show a difference of this size, but
	// of no less than 2%, four times in five. It is 0 only if Significant.
	More int `json:"more_runs"`
}

// Mean is the geometric mean, with an interval from two samples on. It is 0 without samples, or if one is not positive.
func Mean(samples []float64) (mean float64, interval *Interval) {
	x := logs(samples)
	if len(x) == 0 {
		return 0, nil
	}
	if len(x) == 1 {
		return samples[0], nil
	}
	center, n := stat.Mean(x, nil), float64(len(x))
	return math.Exp(center), around(center, variance(x, 1)/n, n-1, 0.05)
}

// Compare is Welch's test, for runs that have nothing in common.
func Compare(a, b []float64) Comparison {
	x, y := logs(a), logs(b)
	runs := min(len(x), len(y))
	if runs == 0 {
		return Comparison{More: MinRuns}
	}
	shift := stat.Mean(y, nil) - stat.Mean(x, nil)
	if runs == 1 {
		return Comparison{Ratio: math.Exp(shift), More: MinRuns - 1}
	}
	nx, ny := float64(len(x)), float64(len(y))
	vx, vy := variance(x, 1)/nx, variance(y, 1)/ny
	// A short side that agrees by chance must not borrow the long side's degrees of freedom.
	freedom := min((vx+vy)*(vx+vy)/(vx*vx/(nx-1)+vy*vy/(ny-1)), 2*float64(runs-1))
	return judge(shift, around(shift, vx+vy, freedom, alpha), runs, needed(shift, vx*nx+vy*ny, 2))
}

// ComparePaired takes a[i] and b[i] to be of one round, which takes drift out. Sides of unequal length have no
// pairs, and are left to Compare.
func ComparePaired(a, b []float64) Comparison {
	x, y := logs(a), logs(b)
	if len(x) != len(y) || len(x) < 2 {
		return Compare(a, b)
	}
	for i := range y {
		y[i] -= x[i]
	}
	shift, spread, n := stat.Mean(y, nil), variance(y, 2), float64(len(y))
	return judge(shift, around(shift, spread/n, n-1, alpha), len(y), needed(shift, spread, 1))
}

func judge(shift float64, interval *Interval, runs, needed int) Comparison {
	c := Comparison{Ratio: math.Exp(shift), Interval: interval}
	switch {
	case runs < MinRuns:
		c.More = MinRuns - runs
	case interval.Low > 1 || interval.High < 1:
		c.Significant = true
	default:
		c.More = max(needed-runs, 1)
	}
	return c
}

// needed is the runs a side that show a shift, given the variance of one difference. The last term is Guenther's
// allowance for estimating that variance from one series of samples or from two.
func needed(shift, variance, series float64) int {
	shift = max(math.Abs(shift), math.Log(leastRatio))
	z := distuv.UnitNormal.Quantile(1 - alpha/2)
	distance := (z + distuv.UnitNormal.Quantile(power)) / shift
	return int(math.Ceil(distance*distance*variance + z*z/(2*series)))
}

// logs is nil if a sample has no finite logarithm.
func logs(samples []float64) []float64 {
	x := slices.Clone(samples)
	for i := range x {
		if x[i] = math.Log(x[i]); math.IsNaN(x[i]) || math.IsInf(x[i], 0) {
			return nil
		}
	}
	return x
}

// variance is that of values which each have the noise of so many runs.
func variance(x []float64, runs float64) float64 {
	return max(stat.Variance(x, nil), runs*leastNoise*leastNoise)
}

func around(center, variance, freedom, alpha float64) *Interval {
	half := distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: freedom}.Quantile(1 - alpha/2)
	return &Interval{math.Exp(center - half), math.Exp(center + half)}
}
