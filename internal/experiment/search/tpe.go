package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/c-bata/goptuna"
	"github.com/c-bata/goptuna/tpe"
)

const (
	// goodShare is the share of the trials, the best ones, that a proposal should resemble.
	goodShare = 0.3
	// bandsPerAxis is about how many runs of neighbouring steps an ordered axis is cut into.
	bandsPerAxis = 5
)

// estimate asks goptuna's tree-structured Parzen estimator for a step on each axis.
//
// Its sampler of numbers draws from the process's global source, which no seed reaches. Among choices that are fewer
// than its candidates, it draws nothing. So every axis is put to it as a choice, an ordered one as a choice of band.
func estimate(axes []axis, history []Observation, random *rand.Rand) []int {
	banded := make([]*bandedAxis, len(axes))
	for i, a := range axes {
		banded[i] = newBandedAxis(a, random)
	}
	study, scored := newStudy(banded, history)
	sampler := newSampler(scored)

	var steps []int
	for _, a := range banded {
		choices := goptuna.CategoricalDistribution{Choices: make([]string, len(a.trials))}
		band, _ := sampler.Sample(study, goptuna.FrozenTrial{}, a.key, choices)
		steps = append(steps, a.drawStep(int(band), random))
	}

	// The estimator alone never goes back to a value whose one trial went badly for another reason.
	i, band := leastTried(banded, random)
	if len(history)%2 == 0 {
		steps[i] = banded[i].drawStep(band, random)
	}
	return steps
}

// newStudy puts the history into a study, and counts the trials of each band. scored counts those with a score.
// A study in memory, with choices for its only distribution, has no way to fail.
func newStudy(axes []*bandedAxis, history []Observation) (study *goptuna.Study, scored int) {
	study, _ = goptuna.CreateStudy("tune", goptuna.StudyOptionDirection(goptuna.StudyDirectionMaximize))
	for _, observation := range history {
		// A failure ranks last. Left out, its part of the space would look unexplored and draw more trials.
		trial := goptuna.FrozenTrial{
			State:          goptuna.TrialStateComplete,
			Value:          math.Inf(-1),
			InternalParams: map[string]float64{},
		}
		if !observation.Failed && !math.IsNaN(observation.Score) && !math.IsInf(observation.Score, 0) {
			trial.Value = observation.Score
			scored++
		}

		for _, a := range axes {
			if step, _ := a.locate(observation.Point); step != noStep {
				band := a.bandOf(step)
				trial.InternalParams[a.key] = float64(band)
				a.trials[band]++
			}
		}
		_, _ = study.Storage.CloneTrial(study.ID, trial)
	}
	return study, scored
}

func newSampler(scored int) *tpe.Sampler {
	countGood := func(trials int) int { return min(int(math.Ceil(goodShare*float64(trials))), scored) }
	equalWeights := func(trials int) []float64 { return slices.Repeat([]float64{1}, trials) }
	return tpe.NewSampler(
		tpe.SamplerOptionNumberOfStartupTrials(0),
		tpe.SamplerOptionNumberOfEICandidates(math.MaxInt),
		tpe.SamplerOptionGammaFunc(countGood),
		tpe.SamplerOptionWeights(equalWeights),
	)
}

// leastTried returns the axis and the band that lack most of their share of the trials.
func leastTried(axes []*bandedAxis, random *rand.Rand) (index, band int) {
	coverage := func(i int) int { return slices.Min(axes[i].trials) * len(axes[i].trials) }
	index = slices.MinFunc(random.Perm(len(axes)), func(a, b int) int { return coverage(a) - coverage(b) })
	trials := axes[index].trials
	return index, slices.Index(trials, slices.Min(trials))
}

// bandedAxis divides the steps of an axis into bands.
// Its shift is drawn for each proposal, so that no border stays in place.
type bandedAxis struct {
	axis
	width, shift int
	// trials counts the trials in each band.
	trials []int
}

func newBandedAxis(a axis, random *rand.Rand) *bandedAxis {
	width := 1
	if a.isOrdered() {
		width = (len(a.steps) + bandsPerAxis - 1) / bandsPerAxis
	}
	banded := &bandedAxis{axis: a, width: width, shift: random.IntN(width)}
	banded.trials = make([]int, banded.bandOf(len(a.steps)-1)+1)
	return banded
}

func (a *bandedAxis) bandOf(step int) int { return (step + a.shift) / a.width }

func (a *bandedAxis) drawStep(band int, random *rand.Rand) int {
	first := max(band*a.width-a.shift, 0)
	end := min((band+1)*a.width-a.shift, len(a.steps))
	return first + random.IntN(end-first)
}
