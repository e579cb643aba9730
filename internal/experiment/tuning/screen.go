package tuning

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
)

// designSize returns the fewest runs of a design that tells some changes apart. If that is more than most, it returns
// the largest design within that bound, or 0 if there is none.
func designSize(changes, most int) int {
	var runs int
	for candidate := 4; candidate <= most && runs <= changes; candidate += 4 {
		if big.NewInt(int64(candidate - 1)).ProbablyPrime(0) {
			runs = candidate
		}
	}
	return runs
}

// design returns a Plackett-Burman design, from the squares modulo a prime. Each column is on in half of the rows, and
// any two are on together in a quarter, so that all runs count toward the effect of each.
func design(runs int) [][]bool {
	prime := runs - 1
	isSquare := make([]bool, prime)
	for i := range prime {
		isSquare[i*i%prime] = true
	}

	var rows [][]bool
	for shift := range prime {
		rows = append(rows, slices.Concat(isSquare[shift:], isSquare[:shift]))
	}
	return append(rows, make([]bool, prime))
}

// minScreenedColumns makes a design of eight runs the smallest that is asked for.
const minScreenedColumns = 7

// planScreening picks the leader, and adds trials that each have half of its changes. If the spare trials are too few,
// some changes go together.
func (p *planner) planScreening(spare int) (added bool) {
	challengers := p.challengers()
	if len(challengers) == 0 {
		return false
	}
	p.Tuning.Leader = pickLeader(challengers)
	changes := p.changesOf(p.Tuning.Leader)
	if len(changes) == 1 {
		return false
	}
	runs := designSize(max(len(changes), minScreenedColumns), spare+1)
	if runs == 0 {
		p.notef(compare.TopicSearch, finding.Note,
			"the budget left no trials to find out which of the winner's changes matter")
		return false
	}

	rows := design(runs)
	random := rand.New(rand.NewPCG(p.Seed, 1))
	for _, i := range random.Perm(runs) { // in a random order, so that drift falls on no change
		row := rows[i]
		some := record.Values{}
		for column, key := range changes.Keys() {
			if row[column%len(row)] {
				some[key] = changes[key]
			}
		}
		p.AddTrial(p.addPoint(some), 0, record.Screen)
	}
	return true
}

// pickLeader prefers a challenger that was run again, since its luck has been tested.
func pickLeader(challengers []standing) (point int) {
	best := challengers[0]
	for _, challenger := range challengers {
		if len(challenger.scores) > 1 && challenger.tooSlow == best.tooSlow {
			return challenger.point
		}
	}
	return best.point
}

const (
	// minEffect is the gain under which a change does not matter, however surely it shows.
	minEffect = 0.01
	// minStandardErrors is the gain that chance passes one time in ten.
	minStandardErrors = 1.3
)

// changesThatMatter returns the leader's changes that showed a gain in the screening, or all of them if none did alone.
func (p *planner) changesThatMatter() record.Values {
	changes := p.changesOf(p.Tuning.Leader)
	screened := p.screeningScores()
	if len(screened) == 0 {
		return changes
	}

	// An effect is the difference of two means, each of half the trials.
	standardError := 2 * p.noise() / math.Sqrt(float64(len(screened)))
	threshold := max(minEffect, minStandardErrors*standardError)
	kept := record.Values{}
	for key, value := range changes {
		if effectOf(key, value, screened) > threshold {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return changes
	}
	return kept
}

// scoredPoint is the values and the score of one trial.
type scoredPoint struct {
	values record.Values
	score  float64
}

// screeningScores gives a trial that is not valid the worst score of the valid ones.
func (p *planner) screeningScores() []scoredPoint {
	worst := math.Inf(1)
	for _, trial := range p.Trials {
		if trial.Stage == record.Screen && trial.Outcome == record.Valid {
			worst = min(worst, p.score(trial))
		}
	}

	var screened []scoredPoint
	for _, trial := range p.Trials {
		if trial.Stage != record.Screen {
			continue
		}
		score := worst
		if trial.Outcome == record.Valid {
			score = p.score(trial)
		}
		screened = append(screened, scoredPoint{values: p.Points[trial.Point].Values, score: score})
	}
	return screened
}

// effectOf returns the mean score of the trials that had a change, less the mean score of the others.
func effectOf(key, value string, screened []scoredPoint) float64 {
	var with, without []float64
	for _, point := range screened {
		if point.values[key] == value {
			with = append(with, point.score)
		} else {
			without = append(without, point.score)
		}
	}
	return stat.Mean(with, nil) - stat.Mean(without, nil)
}
