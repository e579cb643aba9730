package experiment

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// FindCapacity searches for the most warehouses that pass. It is given the setup of the most that it may try. Those are
// loaded once, and each trial uses the first so many.
func (l *Runner) FindCapacity(ctx context.Context, top *Setup) error {
	r, resolve, earlier := l.Record, l.Resolve, len(l.Record.Trials)-l.Record.Count(record.Pending)
	l.Resolve = func(ctx context.Context, values record.Values) (*Setup, error) {
		setup, err := resolve(ctx, values)
		if err == nil && !setup.loadsForEachTrial() {
			setup.Load = top.Load
		}
		return setup, err
	}
	more := func() error {
		if n := len(r.Trials); n > earlier && r.Trials[n-1].Outcome == record.Failed {
			return fmt.Errorf("trial %d left no result, so the search cannot tell which way to go: %s", n, r.Trials[n-1].Why)
		}
		bracket := r.Bracket()
		next := r.Plan.Capacity.Next(bracket, r.Plan.Repeat)
		if next == 0 {
			return nil
		}
		point, stage := r.Plan.Capacity.Point(next), record.Search
		index := slices.IndexFunc(r.Points, func(p record.Point) bool { return p.Name == point.Name })
		if index < 0 {
			index, r.Points = len(r.Points), append(r.Points, point)
		}
		if next == bracket.Held {
			stage = record.Confirm
		}
		r.AddTrial(index, 0, stage)
		return nil
	}
	return l.conduct(ctx, []*Setup{top}, more, func(trial record.Trial) supervisor {
		return supervisor{title: fmt.Sprintf("Trial %d, to %s", trial.Number, trial.Stage)}
	})
}

// loadsForEachTrial is true for a database that is not restored from a snapshot: with --replace, or a temporary SQLite.
func (s *Setup) loadsForEachTrial() bool {
	temporaryFile := s.Target.Scheme == db.SQLite && s.Target.Database == ""
	return s.Server == nil && s.Temporary == nil && (s.Load.Replace || temporaryFile)
}

// grade gives the trial of a paced run its grade, by the plan's own floor if it has one.
func (l *Runner) grade(trial *record.Trial, grades *result.Grades) {
	if grades == nil {
		return
	}
	trial.Grade, trial.Missed = result.Pass, nil
	apply := func(rule string, grade result.Grade) {
		if trial.Grade = trial.Grade.And(grade); grade == result.Fail {
			trial.Missed = append(trial.Missed, rule)
		}
	}
	if e := grades.Efficiency; e != nil {
		floor := e.Floor
		if c := l.Record.Plan.Capacity; c != nil && c.MinEfficiency > 0 {
			floor = c.MinEfficiency
		}
		trial.Efficiency = e.Percent
		apply(string(result.TopicEfficiency), e.Against(floor))
	}
	for _, limit := range grades.Limits {
		apply(limit.Name, limit.Grade)
	}
	apply(string(result.TopicDeliveryQueue), grades.Queue)
}
