package experiment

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

// designSize is the fewest runs of a design that tells some changes apart, or else the most within a bound; or 0.
func designSize(changes, most int) (runs int) {
	for n := 4; n <= most && runs <= changes; n += 4 {
		if big.NewInt(int64(n - 1)).ProbablyPrime(0) {
			runs = n
		}
	}
	return runs
}

// design is a Plackett-Burman design, from the squares modulo a prime. Each column is on in half of the rows, and any two
// are on together in a quarter, so that all runs count toward the effect of each.
func design(runs int) (rows [][]bool) {
	prime := runs - 1
	on := make([]bool, prime)
	for i := range prime {
		on[i*i%prime] = true
	}
	for shift := range prime {
		rows = append(rows, slices.Concat(on[shift:], on[:shift]))
	}
	return append(rows, make([]bool, prime))
}

// screen picks the leader, and plans runs that each have half of its changes. With too few, some changes go together.
func (t *tuner) screen(room int) {
	challengers := t.challengers()
	if len(challengers) == 0 {
		return
	}
	// One that was run again has had its luck tested.
	if i := slices.IndexFunc(challengers, func(s standing) bool { return len(s.scores) > 1 && s.tooSlow == challengers[0].tooSlow }); i >= 0 {
		challengers = challengers[i:]
	}
	t.Tuning.Leader = challengers[0].point
	changes := t.changes(t.Tuning.Leader)
	runs := designSize(max(len(changes), 7), room+1)
	if len(changes) == 1 {
		return
	} else if runs == 0 {
		t.note(compare.TopicSearch, finding.Note, "the budget left no trials to find out which of the winner's changes matter")
		return
	}
	rows := design(runs)
	for _, row := range rand.New(rand.NewPCG(t.Seed, 1)).Perm(runs) { // so that drift falls on no change
		some := record.Values{}
		for i, key := range changes.Keys() {
			if rows[row][i%(runs-1)] {
				some[key] = changes[key]
			}
		}
		t.AddTrial(t.addPoint(some), 0, record.Screen)
	}
}

// leastEffect is the gain under which a change does not matter, however surely it shows.
const leastEffect = 0.01

// survivors is the leader's changes that showed a gain in the screening. If none did alone, it is all of them.
func (t *tuner) survivors() record.Values {
	changes, kept := t.changes(t.Tuning.Leader), record.Values{}
	trials := slices.DeleteFunc(slices.Clone(t.Trials), func(trial record.Trial) bool { return trial.Stage != record.Screen })
	worst := math.Inf(1)
	for _, trial := range trials {
		if trial.Outcome == record.Valid {
			worst = min(worst, t.score(trial))
		}
	}
	for key, value := range changes {
		scores := map[bool][]float64{}
		for _, trial := range trials {
			with, score := t.Points[trial.Point].Values[key] == value, worst
			if trial.Outcome == record.Valid {
				score = t.score(trial)
			}
			scores[with] = append(scores[with], score)
		}
		// Chance passes 1.3 standard errors one time in ten.
		if len(trials) > 0 && stat.Mean(scores[true], nil)-stat.Mean(scores[false], nil) > max(leastEffect, 1.3*2*t.noise()/math.Sqrt(float64(len(trials)))) {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return changes
	}
	return kept
}

// noise is the standard deviation of a score, from the points that were run more than once.
func (t *tuner) noise() float64 {
	var squares, freedom float64
	for _, s := range t.standings() {
		if n := float64(len(s.scores)); n > 1 {
			squares, freedom = squares+(n-1)*stat.Variance(s.scores, nil), freedom+n-1
		}
	}
	return max(math.Sqrt(squares/max(freedom, 1)), 0.02)
}
