package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Observation records how a point did. The point may lack keys, or have values that are not in the space.
type Observation struct {
	Point Point `json:"point"`
	// Score is higher for a better point.
	Score float64 `json:"score"`
	// Failed is true if the server would not start, or the run was invalid.
	Failed bool `json:"failed,omitempty"`
}

// startupTrials is the number of trials that are spread over the space before the optimiser guides them.
const startupTrials = 6

// Next proposes a point that is like the best of the history and unlike the rest. It repeats no point while the
// space has others. The same arguments give the same point.
func Next(space Space, history []Observation, seed uint64) Point {
	if len(space.Dimensions) == 0 {
		return Point{}
	}
	p := newProposer(space, history, seed)

	var steps []int
	if len(history) < startupTrials {
		steps = p.latinHypercubeRow(len(history), seed)
	} else {
		steps = estimate(p.axes, history, p.random)
	}

	point := Point{}
	for i, step := range p.nearestUntried(steps) {
		point[p.axes[i].key] = p.axes[i].steps[step]
	}
	return point
}

// proposer works with a point as the index of a step on each axis.
type proposer struct {
	axes   []axis
	tried  map[string]bool
	random *rand.Rand
}

func newProposer(space Space, history []Observation, seed uint64) *proposer {
	p := &proposer{
		tried:  map[string]bool{},
		random: rand.New(rand.NewPCG(seed, uint64(len(history))+1)),
	}
	for _, dimension := range space.Dimensions {
		p.axes = append(p.axes, newAxis(dimension, space.Engine))
	}
	for _, observation := range history {
		p.markTried(observation.Point)
	}
	return p
}

// markTried records a point, if it is exactly one of the space's.
func (p *proposer) markTried(point Point) {
	var steps []int
	for _, a := range p.axes {
		step, exact := a.locate(point)
		if !exact {
			return
		}
		steps = append(steps, step)
	}
	p.tried[fmt.Sprint(steps)] = true
}

func (p *proposer) wasTried(steps []int) bool { return p.tried[fmt.Sprint(steps)] }

// latinHypercubeRow returns one of the first trials, which together cover each axis evenly.
func (p *proposer) latinHypercubeRow(row int, seed uint64) []int {
	design := rand.New(rand.NewPCG(seed, 0)) // the same for all rows
	var steps []int
	for _, a := range p.axes {
		stratum := design.Perm(startupTrials)[row]
		offset := p.random.IntN(len(a.steps))
		steps = append(steps, (stratum*len(a.steps)+offset)/startupTrials)
	}
	return steps
}

// nearestUntried leaves a point that was tried by a few random changes, and then counts on as an odometer does.
// If all points were tried, it returns the one that it was given.
func (p *proposer) nearestUntried(from []int) []int {
	steps := slices.Clone(from)
	for range 2 * len(p.axes) {
		if !p.wasTried(steps) {
			return steps
		}
		i := p.random.IntN(len(p.axes))
		steps[i] = p.random.IntN(len(p.axes[i].steps))
	}

	for range len(p.tried) + 1 {
		if !p.wasTried(steps) {
			return steps
		}
		p.increment(steps)
	}
	return from
}

// increment turns the first axis on by a step, and carries over to the next.
func (p *proposer) increment(steps []int) {
	for i, a := range p.axes {
		steps[i] = (steps[i] + 1) % len(a.steps)
		if steps[i] != 0 {
			return
		}
	}
}
