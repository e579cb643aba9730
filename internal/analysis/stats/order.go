package stats

import (
	"math/rand/v2"
	"slices"
)

// Order returns the order of the points in each round: a random one, then its reverse, and so on. After an even number
// of rounds all points have the same mean position, so linear drift favours none. More rounds only add to the end.
func Order(points, rounds int, seed uint64) [][]int {
	random := rand.New(rand.NewPCG(seed, 0))
	order := make([][]int, rounds)
	for i := range order {
		if i%2 == 0 {
			order[i] = random.Perm(points)
			continue
		}
		order[i] = slices.Clone(order[i-1])
		slices.Reverse(order[i])
	}
	return order
}
