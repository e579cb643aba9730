package stats

import "math"

// payingGain is what twice the load has to bring.
const payingGain = 1.1

// Knee finds the least load beyond which no point gains 10% for each doubling, so a dip on the way up is no knee.
// There is none if that is the least or the greatest of the loads, which may be in any order.
func Knee(load, throughput []float64) (index int, found bool) {
	if len(load) != len(throughput) || logs(load) == nil {
		return 0, false
	}
	for i := range load {
		var below, above, pays bool
		for j := range load {
			below, above = below || load[j] < load[i], above || load[j] > load[i]
			pays = pays || (load[j] > load[i] && throughput[j] > throughput[i]*math.Pow(payingGain, math.Log2(load[j]/load[i])))
		}
		switch {
		case pays || !above:
		case !below:
			return 0, false
		case !found || load[i] < load[index]:
			index, found = i, true
		}
	}
	return index, found
}
