package sysbench

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// newKeys returns a function that draws numbers from low to high, with the chances that sysbench gives them.
func newKeys(random *workload.Random, keys result.Keys, low, high int) func() int {
	values := float64(high - low + 1)
	switch keys.Type {
	case result.Gaussian:
		return func() int { return min(low+int(values*drawBell(random, keys.Iterations)), high) }
	case result.Special:
		return newSpecialKeys(random, keys, low, high)
	case result.Pareto:
		power := math.Log(keys.ParetoH) / math.Log1p(-keys.ParetoH)
		return func() int { return min(low+int(values*math.Pow(random.Fraction(), power)), high) }
	case result.Zipfian:
		z := newZipf(keys.ZipfianExponent, values)
		return func() int { return low + z.draw(random) - 1 }
	default:
		return func() int { return random.Between(low, high) }
	}
}

// drawBell returns the mean of so many uniform fractions.
func drawBell(random *workload.Random, iterations int) float64 {
	var sum float64
	for range iterations {
		sum += random.Fraction()
	}
	return sum / float64(iterations)
}

// newSpecialKeys uses one number both to choose the hot rows and to pick among them, as sysbench does. So the first
// quarter of the hot rows is never picked, and the same has to hold here for the same contention.
func newSpecialKeys(random *workload.Random, keys result.Keys, low, high int) func() int {
	span := float64(high - low)
	hotRows := span * float64(keys.HotRows) / 100
	ordinaryShare := 1 - float64(keys.HotDraws)/100
	return func() int {
		fraction := random.Fraction()
		if fraction < ordinaryShare {
			return low + int(span*drawBell(random, keys.Iterations))
		}
		return min(low+int((span-hotRows)/2+fraction*(hotRows+1)), high)
	}
}

// zipf gives rank k a chance in proportion to k^-exponent, by Hörmann and Derflinger's rejection-inversion.
// The standard library's needs an exponent above 1.
type zipf struct {
	exponent, ranks float64
	from, to        float64 // the area under the curve that is drawn from
}

func newZipf(exponent, ranks float64) *zipf {
	z := &zipf{exponent: exponent, ranks: ranks}
	z.from = z.area(1.5) - 1
	z.to = z.area(ranks + 0.5)
	return z
}

// area returns the integral of t^-exponent from 1 to x.
func (z *zipf) area(x float64) float64 {
	if z.exponent == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.exponent)*math.Log(x)) / (1 - z.exponent)
}

// rankAt is the inverse of area.
func (z *zipf) rankAt(area float64) float64 {
	if z.exponent == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p(max((1-z.exponent)*area, -1)) / (1 - z.exponent))
}

// draw keeps a point if it lies in the last k^-exponent of rank k's stretch of the area.
func (z *zipf) draw(random *workload.Random) int {
	for {
		point := z.from + random.Fraction()*(z.to-z.from)
		rank := min(max(math.Round(z.rankAt(point)), 1), z.ranks)
		if point >= z.area(rank+0.5)-math.Pow(rank, -z.exponent) {
			return int(rank)
		}
	}
}
