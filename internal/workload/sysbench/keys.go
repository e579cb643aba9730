package sysbench

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// newKeys returns a function that draws numbers from low to high, with the chances that sysbench gives them.
func newKeys(r *workload.Random, keys result.Keys, low, high int) func() int {
	values := float64(high - low + 1)
	bell := func() (sum float64) {
		for range keys.Iterations {
			sum += r.Fraction()
		}
		return sum / float64(keys.Iterations)
	}
	switch keys.Type {
	case result.Gaussian:
		return func() int { return min(low+int(values*bell()), high) }
	case result.Special:
		// One number both chooses the hot rows and picks among them. So in sysbench the first quarter of
		// those is never picked, and the same has to hold here for the same contention.
		span, ordinary := values-1, 1-float64(keys.HotDraws)/100
		hot := span * float64(keys.HotRows) / 100
		return func() int {
			if x := r.Fraction(); x >= ordinary {
				return min(low+int((span-hot)/2+x*(hot+1)), high)
			}
			return low + int(span*bell())
		}
	case result.Pareto:
		power := math.Log(keys.ParetoH) / math.Log1p(-keys.ParetoH)
		return func() int { return min(low+int(values*math.Pow(r.Fraction(), power)), high) }
	case result.Zipfian:
		z := newZipf(keys.ZipfianExponent, values)
		return func() int { return low + z.draw(r) - 1 }
	default:
		return func() int { return r.Between(low, high) }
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
	z.from, z.to = z.area(1.5)-1, z.area(ranks+0.5)
	return z
}

// area is the integral of t^-exponent from 1 to x, and rankAt its inverse.
func (z *zipf) area(x float64) float64 {
	if z.exponent == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.exponent)*math.Log(x)) / (1 - z.exponent)
}

func (z *zipf) rankAt(area float64) float64 {
	if z.exponent == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p(max((1-z.exponent)*area, -1)) / (1 - z.exponent))
}

// draw keeps a point if it lies in the last k^-exponent of rank k's stretch of the area.
func (z *zipf) draw(r *workload.Random) int {
	for {
		point := z.from + r.Fraction()*(z.to-z.from)
		rank := min(max(math.Round(z.rankAt(point)), 1), z.ranks)
		if point >= z.area(rank+0.5)-math.Pow(rank, -z.exponent) {
			return int(rank)
		}
	}
}
