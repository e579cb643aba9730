package tuning

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
)

// startingPoint is the index of the point with the suggested settings.
const startingPoint = 0

// The most that a budget of any size gives the stages after the search.
const (
	maxFinalists     = 4
	maxDefaultRounds = 8
)

// planner decides what to try next. It goes by the record alone, so that a tuning resumes where it was.
type planner struct {
	*record.Record
	meanTrialSeconds func() float64
	readResult       func(record.Trial) (*result.Result, error)
	notef            func(topic finding.Topic, severity finding.Severity, format string, args ...any)
}

// startingRun returns the first valid run of the starting point.
func (p *planner) startingRun() (*result.Result, error) {
	for _, trial := range p.Trials {
		if trial.Point == startingPoint && trial.Outcome == record.Valid {
			return p.readResult(trial)
		}
	}
	return nil, errors.New("the suggested settings gave no valid run, so there is nothing to start from: " +
		p.Trials[0].Why)
}

// objectToLostDurability catches a loss of durability that the space's own check has missed.
func (p *planner) objectToLostDurability(r *result.Result) string {
	start, err := p.startingRun()
	if err != nil || p.Plan.Goal.Unsafe || compare.IsDurable(r) {
		return ""
	}
	// Counting the reasons also works where no trial is durable, as on a tmpfs.
	if !compare.IsDurable(start) && len(r.Durability.Reasons) <= len(start.Durability.Reasons) {
		return ""
	}
	return "it gave up durability, which only --unsafe allows: " + strings.Join(r.Durability.Reasons, "; ")
}

// allotment is what the stages after the search get of the budget.
type allotment struct {
	finalists, screeningTrials int
	// The confirming stage runs each of confirmedPoints in each of its rounds.
	rounds, confirmedPoints int
}

func (a allotment) confirmingTrials() int { return a.confirmedPoints * a.rounds }

func (p *planner) allot() allotment {
	total := int(p.Plan.Goal.BudgetSeconds / p.meanTrialSeconds())

	a := allotment{confirmedPoints: 2} // the starting point and the winner
	mayGiveOwnOtherTerminals := p.Tuning.KeepsOwn && slices.Contains(p.Tuning.Space.Keys(), search.Terminals)
	if p.Tuning.Current != startingPoint || mayGiveOwnOtherTerminals {
		a.confirmedPoints++
	}
	roundsInAThird := total / 3 / a.confirmedPoints
	a.rounds = cmp.Or(p.Plan.Repeat, min(max(roundsInAThird, stats.MinRuns), maxDefaultRounds))

	rest := total - a.confirmingTrials()
	a.finalists = min(rest/12, maxFinalists)
	a.screeningTrials = designSize(len(p.Tuning.Space.Dimensions), rest*2/5)
	return a
}

// planMore adds the next trials, or none when the tuning is over. A stage that adds none gives way to the next.
func (p *planner) planMore(secondsLeft float64) error {
	if len(p.Trials) == 0 {
		for range startTrials {
			p.AddTrial(startingPoint, 0, record.Start)
		}
		return nil
	}
	start, err := p.startingRun()
	if err != nil {
		return err
	}

	allotted := p.allot()
	trialsLeft := int(secondsLeft/p.meanTrialSeconds() - 0.5) // half a trial puts the server back
	spare := trialsLeft - allotted.confirmingTrials()

	last := p.Trials[len(p.Trials)-1]
	switch last.Stage {
	case record.Start:
		p.Tuning.Defaults = observedDefaults(p.Tuning.Space, p.Points[startingPoint].Values, start)
		fallthrough
	case record.Search:
		hasTime := spare > allotted.finalists+allotted.screeningTrials
		mustSearch := len(p.Trials) < startTrials+minSearchTrials
		if (hasTime || mustSearch) && p.planSearchTrial() {
			return nil
		}
		if p.planFinals(min(allotted.finalists, spare)) {
			return nil
		}
		fallthrough
	case record.Final:
		if p.planScreening(spare) {
			return nil
		}
		fallthrough
	case record.Screen:
		p.pickWinner()
		p.planConfirming(0, allotted.rounds)
	case record.Confirm:
		p.planConfirming(last.Round, p.Plan.Repeat)
	}
	return nil
}

// planSearchTrial adds a trial of the point that the search proposes, unless the space has no point left.
func (p *planner) planSearchTrial() (added bool) {
	history := p.history()
	proposed := record.Values(search.Next(p.Tuning.Space, history, p.Seed))
	for _, observation := range history {
		tried := record.Values(observation.Point)
		if maps.Equal(tried.With(proposed), tried) {
			return false
		}
	}

	changes := record.Values{}
	for key, value := range proposed {
		atStart := cmp.Or(p.Points[startingPoint].Values[key], p.Tuning.Defaults[key])
		if !search.SameValue(value, atStart) {
			changes[key] = value
		}
	}
	p.AddTrial(p.addPoint(changes), 0, record.Search)
	return true
}

func (p *planner) history() []search.Observation {
	var history []search.Observation
	for _, trial := range p.Trials {
		history = append(history, search.Observation{
			Point:  search.Point(p.Tuning.Defaults.With(p.Points[trial.Point].Values)),
			Score:  p.score(trial),
			Failed: trial.Outcome != record.Valid && trial.Outcome != record.Pruned,
		})
	}
	return history
}

// planFinals runs up to a number of the best challengers again. The number may be negative.
func (p *planner) planFinals(most int) (added bool) {
	challengers := p.challengers()
	count := min(len(challengers), most)
	for i := range count {
		p.AddTrial(challengers[i].point, 0, record.Final)
	}
	return count > 0
}

// addPoint adds the starting point with some changes, and returns the index of the new point.
func (p *planner) addPoint(changes record.Values) int {
	var words []string
	for _, key := range changes.Keys() {
		words = append(words, strings.TrimPrefix(key, record.SetPrefix)+"="+record.PublicValue(key, changes[key]))
	}
	p.Points = append(p.Points, record.Point{
		Name:   cmp.Or(strings.Join(words, " "), "no change"),
		Values: p.Points[startingPoint].Values.With(changes),
	})
	return len(p.Points) - 1
}

// changesOf returns the values in which a point differs from the starting point.
func (p *planner) changesOf(point int) record.Values {
	changes := maps.Clone(p.Points[point].Values)
	maps.DeleteFunc(changes, func(key, value string) bool { return p.Points[startingPoint].Values[key] == value })
	return changes
}

func (p *planner) pickWinner() {
	kept := p.changesThatMatter()
	if len(kept) == 0 {
		p.notef(compare.TopicSearch, finding.Warning,
			"no trial of the search was valid and near the starting point, so there was nothing to confirm")
		return
	}
	p.Tuning.Winner = p.addPoint(kept)
	p.Points[p.Tuning.Winner].Name = "tuned"
	p.matchTerminals(kept)
}

// matchTerminals gives the user's own settings the winner's terminals, so that a gain from more terminals is not taken
// for a gain over those settings.
func (p *planner) matchTerminals(kept record.Values) {
	terminals, changed := kept[search.Terminals]
	if !p.Tuning.KeepsOwn || !changed {
		return
	}

	own := record.Values{search.Terminals: terminals}
	if p.Tuning.Current != startingPoint {
		p.Points[p.Tuning.Current].Values = own
	} else if len(kept) > 1 { // otherwise the winner is the user's own settings with those terminals
		p.Tuning.Current = len(p.Points)
		p.Points = append(p.Points, record.Point{Name: "current", Values: own})
	}
}

// planConfirming adds the rounds beyond those that are done.
func (p *planner) planConfirming(done, rounds int) {
	points := []int{startingPoint, p.Tuning.Current, p.Tuning.Winner}
	slices.Sort(points)
	points = slices.Compact(points)

	for round, order := range stats.Order(len(points), rounds, p.Seed) {
		if round < done {
			continue
		}
		for _, i := range order {
			p.AddTrial(points[i], round+1, record.Confirm)
		}
	}
}
