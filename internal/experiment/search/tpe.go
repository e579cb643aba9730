package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"
)

const (
	// goodShare of the trials, the best ones, are those that a proposal should resemble.
	goodShare = 0.3
	// bands is about how many runs of neighbouring steps an ordered axis is cut into.
	bands = 5
)

// estimate asks goptuna's tree-structured Parzen estimator for a step on each axis.
//
// Its sampler of numbers draws from the process's global source, which no seed reaches, while among choices that are
// fewer than its candidates it draws nothing. So every axis is put to it as a choice, an ordered one as a choice of band.
func estimate(axes []axis, history []Observation, random *rand.Rand) (steps []int) {
	cuts, seen := make([]cut, len(axes)), make([][]int, len(axes))
	for i, a := range axes {
		cuts[i] = cutOf(a, random)
		seen[i] = make([]int, cuts[i].band(len(a.steps)-1)+1)
	}
	// A study in memory, with choices for its only distribution, has no way to fail.
	study, _ := goptuna.CreateStudy("tune", goptuna.StudyOptionDirection(goptuna.StudyDirectionMaximize))
	scored := 0
	for _, o := range history {
		// A failure ranks last. Left out, its part of the space would look unexplored and draw more trials.
		trial := goptuna.FrozenTrial{State: goptuna.TrialStateComplete, Value: math.Inf(-1), InternalParams: map[string]float64{}}
		if !o.Failed && !math.IsNaN(o.Score) && !math.IsInf(o.Score, 0) {
			trial.Value, scored = o.Score, scored+1
		}
		for i, a := range axes {
			if step, _ := a.locate(o.Point); step >= 0 {
				trial.InternalParams[a.key] = float64(cuts[i].band(step))
				seen[i][cuts[i].band(step)]++
			}
		}
		_, _ = study.Storage.CloneTrial(study.ID, trial)
	}
	sampler := tpe.NewSampler(
		tpe.SamplerOptionNumberOfStartupTrials(0),
		tpe.SamplerOptionNumberOfEICandidates(math.MaxInt),
		tpe.SamplerOptionGammaFunc(func(trials int) int { return min(int(math.Ceil(goodShare*float64(trials))), scored) }),
		tpe.SamplerOptionWeights(func(trials int) []float64 { return slices.Repeat([]float64{1}, trials) }),
	)
	for i, a := range axes {
		choices := goptuna.CategoricalDistribution{Choices: make([]string, len(seen[i]))}
		band, _ := sampler.Sample(study, goptuna.FrozenTrial{}, a.key, choices)
		steps = append(steps, cuts[i].draw(int(band), random))
	}
	// The estimator alone never goes back to a value whose one trial went badly for another reason.
	if i, band := leastSeen(seen, random); len(history)%2 == 0 {
		steps[i] = cuts[i].draw(band, random)
	}
	return steps
}

// leastSeen is the axis and the band that lack most of their share of the trials.
func leastSeen(seen [][]int, random *rand.Rand) (axis, band int) {
	axis = slices.MinFunc(random.Perm(len(seen)), func(a, b int) int {
		return slices.Min(seen[a])*len(seen[a]) - slices.Min(seen[b])*len(seen[b])
	})
	return axis, slices.Index(seen[axis], slices.Min(seen[axis]))
}

// cut divides the steps of an axis into bands. Its shift is drawn for each proposal, so that no border stays in place.
type cut struct{ steps, width, shift int }

func cutOf(a axis, random *rand.Rand) cut {
	width := 1
	if a.numbers != nil {
		width = (len(a.steps) + bands - 1) / bands
	}
	return cut{len(a.steps), width, random.IntN(width)}
}

func (c cut) band(step int) int { return (step + c.shift) / c.width }

func (c cut) draw(band int, random *rand.Rand) (step int) {
	first, end := max(band*c.width-c.shift, 0), min((band+1)*c.width-c.shift, c.steps)
	return first + random.IntN(end-first)
}
