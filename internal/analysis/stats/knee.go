package stats

import (
	"math"
	"slices"
)

// minDoublingGain is the least ratio of throughputs at which twice the load still pays.
const minDoublingGain = 1.1

// Knee finds the least load beyond which no point gains 10% for each doubling, so a dip on the way up is no knee.
// There is no knee at the least or the greatest of the loads. The loads may be in any order.
func Knee(load, throughput []float64) (index int, found bool) {
	if len(load) != len(throughput) || len(logarithms(load)) == 0 {
		return 0, false
	}

	least := slices.Min(load)
	greatest := slices.Max(load)
	for i := range load {
		if load[i] == greatest || moreLoadPays(load, throughput, i) {
			continue
		}
		if load[i] == least {
			return 0, false
		}
		if !found || load[i] < load[index] {
			index, found = i, true
		}
	}
	return index, found
}

// moreLoadPays reports whether any greater load gains enough over the point with the given index.
func moreLoadPays(load, throughput []float64, from int) bool {
	for i := range load {
		doublings := math.Log2(load[i] / load[from])
		needed := throughput[from] * math.Pow(minDoublingGain, doublings)
		if load[i] > load[from] && throughput[i] > needed {
			return true
		}
	}
	return false
}
