package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
)

// FewestTrials is what a budget has to hold: two of the starting point, two of the search, and three rounds of confirming.
const FewestTrials = 4 + 2*stats.MinRuns

// Window is the time that each trial of a tuning measures by default. Its warm-up is half as long.
func Window(budget time.Duration) time.Duration {
	return min(max(budget/120, 2*time.Second), 5*time.Minute).Round(2 * time.Second)
}

// Tune searches, screens and confirms. It is given the setup of the plan's options.
func (l *Runner) Tune(ctx context.Context, setup *Setup) error {
	t := &tuner{Record: l.Record, meanSeconds: l.meanSeconds, note: l.note,
		firstRun: func(trial record.Trial) (*result.Result, error) {
			return result.Read(filepath.Join(l.Directory, trial.Directory()))
		}}
	if l.Record.Count(record.Valid) == 0 { // the cause may be gone
		l.Record.Trials, l.Record.Tuning = nil, nil
	}
	return l.conduct(ctx, []*Setup{setup}, func() error {
		if l.Record.Tuning == nil {
			site := l.sites[siteOf(setup)]
			data := l.dataset(ctx, site, setup)
			if data.err != nil {
				return data.err
			}
			if err := BeginTuning(l.Record, setup, site.loan.Server, data.size); err != nil {
				return err
			}
			if err := CheckSpace(l.Record, setup); err != nil {
				return err
			}
		}
		return t.plan(t.Plan.Goal.BudgetSeconds - time.Since(l.begun).Seconds())
	}, func(trial record.Trial) supervisor {
		t.Tuning.KeepsOwn = setup.hasUsersSettings() // which a tuning that is resumed may not have stored
		left := max(time.Duration(t.Plan.Goal.BudgetSeconds)*time.Second-time.Since(l.begun), 0).Round(time.Second)
		s := supervisor{title: fmt.Sprintf("Trial %d (%s), %v of the budget left", trial.Number, trial.Stage, left)}
		if trial.Point != 0 && trial.Point != t.Tuning.Current {
			s.objection = t.objection
		}
		if best := t.bestThroughput(); trial.Stage == record.Search {
			patience := max(setup.Run.Duration.Seconds()/3, 2)
			s.hopeless = func(seconds, throughput float64) bool { return seconds >= patience && throughput < hopelessBelow*best }
		}
		return s
	})
}

// hopelessBelow is the share of the best throughput under which a trial of the search is ended early.
const hopelessBelow = 0.7

// tuner decides what to try next, from the record alone, so that a tuning resumes where it was.
type tuner struct {
	*record.Record
	meanSeconds func() float64
	firstRun    func(record.Trial) (*result.Result, error)
	note        func(topic finding.Topic, severity finding.Severity, format string, args ...any)
}

func (t *tuner) start() (*result.Result, error) {
	i := slices.IndexFunc(t.Trials, func(trial record.Trial) bool { return trial.Point == 0 && trial.Outcome == record.Valid })
	if i < 0 {
		return nil, errors.New("the suggested settings gave no valid run, so there is nothing to start from: " + t.Trials[0].Why)
	}
	return t.firstRun(t.Trials[i])
}

// objection catches a loss of durability that the space's own check has missed.
func (t *tuner) objection(r *result.Result) string {
	start, err := t.start()
	if err != nil || t.Plan.Goal.Unsafe {
		return ""
	}
	// Counting the reasons also works where no trial is durable, as on a tmpfs.
	durable := func(r *result.Result) bool { return r.Durability.Durable != nil && *r.Durability.Durable }
	if durable(r) || (!durable(start) && len(r.Durability.Reasons) <= len(start.Durability.Reasons)) {
		return ""
	}
	return "it gave up durability, which only --unsafe allows: " + strings.Join(r.Durability.Reasons, "; ")
}

// score is the logarithm of the throughput, less a penalty for a latency over the limit.
func (t *tuner) score(trial record.Trial) float64 {
	score := math.Log(max(trial.Throughput, 1e-3))
	if limit := t.Plan.Goal.MaxLatency; limit > 0 && trial.P99 > limit {
		score -= 0.2 + 2*math.Log(trial.P99/limit)
	}
	return score
}

// standing is how a point has done.
type standing struct {
	point           int
	scores          []float64
	throughput, p99 float64
	mean            float64
	failed, tooSlow bool
}

// standings is the points that have a valid run and no failed one, the best first.
func (t *tuner) standings() (all []standing) {
	for point := range t.Points {
		s := standing{point: point}
		for _, trial := range t.Trials {
			if trial.Point == point && trial.Outcome == record.Valid {
				s.scores, s.throughput, s.p99 = append(s.scores, t.score(trial)), s.throughput+trial.Throughput, s.p99+trial.P99
			}
			s.failed = s.failed || (trial.Point == point && (trial.Outcome == record.Failed || trial.Outcome == record.Invalid))
		}
		if n := float64(len(s.scores)); n > 0 && !s.failed {
			s.mean, s.throughput, s.tooSlow = stat.Mean(s.scores, nil), s.throughput/n, t.Plan.Goal.MaxLatency > 0 && s.p99/n > t.Plan.Goal.MaxLatency
			all = append(all, s)
		}
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(all, func(a, b standing) int { return cmp.Or(rank[a.tooSlow]-rank[b.tooSlow], cmp.Compare(b.mean, a.mean)) })
	return all
}

func (t *tuner) bestThroughput() float64 {
	if all := t.standings(); len(all) > 0 && !all[0].tooSlow {
		return all[0].throughput
	}
	return 0
}

// allotment is how many trials the stages after the search get.
type allotment struct{ finalists, screening, rounds, arms int }

func (t *tuner) allot() allotment {
	trials, a := int(t.Plan.Goal.BudgetSeconds/t.meanSeconds()), allotment{arms: 2}
	if t.Tuning.Current != 0 || (t.Tuning.KeepsOwn && slices.Contains(t.Tuning.Space.Keys(), search.Terminals)) {
		a.arms++
	}
	a.rounds = cmp.Or(t.Plan.Repeat, min(max(trials/3/a.arms, stats.MinRuns), 8))
	rest := trials - a.arms*a.rounds
	a.finalists, a.screening = min(rest/12, 4), designSize(len(t.Tuning.Space.Dimensions), rest*2/5)
	return a
}

// plan adds the next trials, or none when the tuning is over. left is the seconds that the budget still has.
func (t *tuner) plan(left float64) error {
	if len(t.Trials) == 0 {
		t.AddTrial(0, 0, record.Start)
		t.AddTrial(0, 0, record.Start)
		return nil
	}
	start, err := t.start()
	if err != nil {
		return err
	}
	a, planned := t.allot(), len(t.Trials)
	room := int(left/t.meanSeconds()-0.5) - a.arms*a.rounds // half a trial puts the server back
	switch t.Trials[planned-1].Stage {
	case record.Start:
		t.Tuning.Defaults = defaults(t.Tuning.Space, t.Points[0].Values, start)
		fallthrough
	case record.Search:
		if (room > a.finalists+a.screening || planned < 4) && t.propose() {
			return nil
		}
		for _, s := range t.challengers()[:min(len(t.challengers()), max(min(a.finalists, room), 0))] {
			t.AddTrial(s.point, 0, record.Final)
		}
		if len(t.Trials) > planned {
			return nil
		}
		fallthrough
	case record.Final:
		if t.screen(room); len(t.Trials) > planned {
			return nil
		}
		fallthrough
	case record.Screen:
		t.pickWinner()
		t.confirm(0, a.rounds)
	case record.Confirm:
		t.confirm(t.Trials[planned-1].Round, t.Plan.Repeat)
	}
	return nil
}

// propose is false if the space has no point left.
func (t *tuner) propose() bool {
	var history []search.Observation
	for _, trial := range t.Trials {
		point := search.Point(t.Tuning.Defaults.With(t.Points[trial.Point].Values))
		history = append(history, search.Observation{Point: point, Score: t.score(trial), Failed: trial.Outcome != record.Valid && trial.Outcome != record.Pruned})
	}
	proposed := search.Next(t.Tuning.Space, history, t.Seed)
	if slices.ContainsFunc(history, func(o search.Observation) bool {
		return maps.Equal(record.Values(o.Point).With(record.Values(proposed)), record.Values(o.Point))
	}) {
		return false
	}
	changes := record.Values{}
	for key, value := range proposed {
		if !search.SameValue(value, cmp.Or(t.Points[0].Values[key], t.Tuning.Defaults[key])) {
			changes[key] = value
		}
	}
	t.AddTrial(t.addPoint(changes), 0, record.Search)
	return true
}

// addPoint adds the starting point with some changes, and returns its index.
func (t *tuner) addPoint(changes record.Values) int {
	name := strings.ReplaceAll(" "+changes.String(), " "+record.SetPrefix, " ")[1:]
	t.Points = append(t.Points, record.Point{Name: cmp.Or(name, "no change"), Values: t.Points[0].Values.With(changes)})
	return len(t.Points) - 1
}

// changes is how a point differs from the starting point.
func (t *tuner) changes(point int) record.Values {
	changes := maps.Clone(t.Points[point].Values)
	maps.DeleteFunc(changes, func(key, value string) bool { return t.Points[0].Values[key] == value })
	return changes
}

func (t *tuner) challengers() []standing {
	return slices.DeleteFunc(t.standings(), func(s standing) bool { return len(t.changes(s.point)) == 0 })
}

func (t *tuner) pickWinner() {
	if kept := t.survivors(); len(kept) > 0 {
		t.Tuning.Winner = t.addPoint(kept)
		t.Points[t.Tuning.Winner].Name = "tuned"
		t.matchTerminals(kept)
	} else {
		t.note(compare.TopicSearch, finding.Warning, "no trial of the search was valid and near the starting point, so there was nothing to confirm")
	}
}

// matchTerminals gives the user's own settings the winner's terminals, so that a gain from more terminals is not taken
// for a gain over those settings.
func (t *tuner) matchTerminals(kept record.Values) {
	terminals, changed := kept[search.Terminals]
	switch {
	case !t.Tuning.KeepsOwn || !changed:
	case t.Tuning.Current != 0:
		t.Points[t.Tuning.Current].Values = record.Values{search.Terminals: terminals}
	case len(kept) > 1:
		t.Tuning.Current = len(t.Points)
		t.Points = append(t.Points, record.Point{Name: "current", Values: record.Values{search.Terminals: terminals}})
	}
}

// confirm adds the rounds beyond those that are done.
func (t *tuner) confirm(done, rounds int) {
	arms := slices.Compact(slices.Sorted(slices.Values([]int{0, t.Tuning.Current, t.Tuning.Winner})))
	for round, order := range stats.Order(len(arms), rounds, t.Seed) {
		for _, arm := range order {
			if round >= done {
				t.AddTrial(arms[arm], round+1, record.Confirm)
			}
		}
	}
}
