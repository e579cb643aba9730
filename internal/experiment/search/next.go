package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Observation is how a point did. The point may lack keys, or have values that are not in the space.
type Observation struct {
	Point Point `json:"point"`
	// Score is higher for a better point.
	Score float64 `json:"score"`
	// Failed is true if the server would not start, or the run was invalid.
	Failed bool `json:"failed,omitempty"`
}

// startup is how many trials are spread over the space before the optimiser guides them.
const startup = 6

// Next proposes a point that is like the best of the history and unlike the rest. It repeats no point while the
// space has others. The same arguments give the same point.
func Next(space Space, history []Observation, seed uint64) Point {
	p := proposer{random: rand.New(rand.NewPCG(seed, uint64(len(history))+1)), tried: map[string]bool{}}
	for _, d := range space.Dimensions {
		p.axes = append(p.axes, axisOf(d, space.Engine))
	}
	if len(p.axes) == 0 {
		return Point{}
	}
	for _, o := range history {
		var steps []int
		for _, a := range p.axes {
			if step, exact := a.locate(o.Point); exact {
				steps = append(steps, step)
			}
		}
		if len(steps) == len(p.axes) {
			p.tried[fmt.Sprint(steps)] = true
		}
	}
	var steps []int
	if len(history) < startup {
		steps = p.spread(len(history), seed)
	} else {
		steps = estimate(p.axes, history, p.random)
	}
	point := Point{}
	for i, step := range p.untried(steps) {
		point[p.axes[i].key] = p.axes[i].steps[step]
	}
	return point
}

// proposer works with points as the index of a step on each axis.
type proposer struct {
	axes   []axis
	tried  map[string]bool
	random *rand.Rand
}

// spread is a row of a Latin hypercube, so that the first trials cover each axis evenly.
func (p proposer) spread(row int, seed uint64) (steps []int) {
	design := rand.New(rand.NewPCG(seed, 0))
	for _, a := range p.axes {
		steps = append(steps, (design.Perm(startup)[row]*len(a.steps)+p.random.IntN(len(a.steps)))/startup)
	}
	return steps
}

// untried leaves a point that was tried by a few random changes, and then counts on as an odometer does. If all
// points were tried, it is the one it was given.
func (p proposer) untried(from []int) []int {
	steps := slices.Clone(from)
	for range 2 * len(p.axes) {
		if !p.tried[fmt.Sprint(steps)] {
			return steps
		}
		i := p.random.IntN(len(p.axes))
		steps[i] = p.random.IntN(len(p.axes[i].steps))
	}
	for range len(p.tried) + 1 {
		if !p.tried[fmt.Sprint(steps)] {
			return steps
		}
		for i, a := range p.axes {
			if steps[i] = (steps[i] + 1) % len(a.steps); steps[i] != 0 {
				break
			}
		}
	}
	return from
}
