// Package stats says what a few runs show. A sample is one run's throughput. Noise grows with throughput, so
// everything is worked out on logarithms: means are geometric, and differences are ratios.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// MinRuns is the fewest runs a side that can show a difference. With two, one side has both the first and the last
// run, so a drift that bends looks like a difference.
const MinRuns = 3

const (
	// alpha is below 5% because Welch's test is approximate, and errs more often than it says with unequal sides.
	alpha = 0.04
	// meanAlpha is for the interval of one mean, which is exact.
	meanAlpha = 0.05
	// power is how often the runs that Comparison.More asks for should show the difference.
	power = 0.8
	// minNoise is the least standard deviation that runs are taken to have, however well they agree.
	minNoise = 0.005
	// minRatio is the smallest difference that is worth more runs.
	minRatio = 1.02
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

// Mean returns the geometric mean, and from two samples on its interval. The mean is 0 without samples, or if one of
// them is not positive.
func Mean(samples []float64) (mean float64, interval *Interval) {
	logs := logarithms(samples)
	if len(logs) == 0 {
		return 0, nil
	}
	if len(logs) == 1 {
		return samples[0], nil
	}

	center := stat.Mean(logs, nil)
	count := float64(len(logs))
	return math.Exp(center), intervalAround(center, flooredVariance(logs, 1)/count, count-1, meanAlpha)
}

// Compare makes Welch's test, for runs that have nothing in common.
func Compare(a, b []float64) Comparison {
	logsA := logarithms(a)
	logsB := logarithms(b)
	runs := min(len(logsA), len(logsB))
	if runs == 0 {
		return Comparison{More: MinRuns}
	}

	shift := stat.Mean(logsB, nil) - stat.Mean(logsA, nil)
	if runs == 1 {
		return Comparison{Ratio: math.Exp(shift), More: MinRuns - 1}
	}

	countA := float64(len(logsA))
	countB := float64(len(logsB))
	meanVarianceA := flooredVariance(logsA, 1) / countA
	meanVarianceB := flooredVariance(logsB, 1) / countB
	shiftVariance := meanVarianceA + meanVarianceB

	// These are Welch and Satterthwaite's degrees of freedom. They are capped, since a short side that agrees by
	// chance must not borrow the long side's.
	weights := meanVarianceA*meanVarianceA/(countA-1) + meanVarianceB*meanVarianceB/(countB-1)
	freedom := min(shiftVariance*shiftVariance/weights, 2*float64(runs-1))

	interval := intervalAround(shift, shiftVariance, freedom, alpha)
	needed := runsNeeded(shift, meanVarianceA*countA+meanVarianceB*countB, 2)
	return newComparison(shift, interval, runs, needed)
}

// ComparePaired takes a[i] and b[i] to be of one round, which takes drift out. Sides of unequal length have no
// pairs, and are left to Compare.
func ComparePaired(a, b []float64) Comparison {
	logsA := logarithms(a)
	logsB := logarithms(b)
	if len(logsA) != len(logsB) || len(logsA) < 2 {
		return Compare(a, b)
	}

	differences := make([]float64, len(logsA))
	for i := range differences {
		differences[i] = logsB[i] - logsA[i]
	}
	shift := stat.Mean(differences, nil)
	variance := flooredVariance(differences, 2)
	count := float64(len(differences))

	interval := intervalAround(shift, variance/count, count-1, alpha)
	return newComparison(shift, interval, len(differences), runsNeeded(shift, variance, 1))
}

// newComparison judges a shift of the logarithms, given the runs a side that there are and that would show it.
func newComparison(shift float64, interval *Interval, runs, needed int) Comparison {
	comparison := Comparison{Ratio: math.Exp(shift), Interval: interval}
	switch {
	case runs < MinRuns:
		comparison.More = MinRuns - runs
	case interval.Low > 1 || interval.High < 1:
		comparison.Significant = true
	default:
		comparison.More = max(needed-runs, 1)
	}
	return comparison
}

// runsNeeded returns the runs a side that show a shift, given the variance of one difference.
func runsNeeded(shift, variance, series float64) int {
	shift = max(math.Abs(shift), math.Log(minRatio))
	critical := distuv.UnitNormal.Quantile(1 - alpha/2)
	distance := (critical + distuv.UnitNormal.Quantile(power)) / shift
	// Guenther's allowance is for estimating the variance, from one series of samples or from two.
	allowance := critical * critical / (2 * series)
	return int(math.Ceil(distance*distance*variance + allowance))
}

// logarithms returns nil if a sample has no finite logarithm.
func logarithms(samples []float64) []float64 {
	logs := make([]float64, len(samples))
	for i, sample := range samples {
		logs[i] = math.Log(sample)
		if math.IsNaN(logs[i]) || math.IsInf(logs[i], 0) {
			return nil
		}
	}
	return logs
}

// flooredVariance returns the variance of values that each hold the noise of some runs. minNoise sets its floor.
func flooredVariance(values []float64, runsEach float64) float64 {
	return max(stat.Variance(values, nil), runsEach*minNoise*minNoise)
}

// intervalAround returns Student's interval around a logarithm, as an interval of plain values.
func intervalAround(center, variance, freedom, errorRate float64) *Interval {
	half := distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: freedom}.Quantile(1 - errorRate/2)
	return &Interval{Low: math.Exp(center - half), High: math.Exp(center + half)}
}
