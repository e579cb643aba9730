package compare

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The ids of findings.
const (
	TopicTrials     finding.Topic = "trials"
	TopicUnlike     finding.Topic = "unlike"
	TopicMixed      finding.Topic = "mixed_runs"
	TopicNoEffect   finding.Topic = "no_effect"
	TopicMatching   finding.Topic = "matching"
	TopicEvidence   finding.Topic = "evidence"
	TopicLimit      finding.Topic = "limit"
	TopicRegression finding.Topic = "regression"
	TopicLatency    finding.Topic = "latency"
	// These are for an experiment's own notes.
	TopicData      finding.Topic = "data"
	TopicPlacement finding.Topic = "placement"
	TopicSearch    finding.Topic = "search"
	TopicFit       finding.Topic = "fit"
	// TopicSettingsFile is for what the reader must know before using the file that a tuning recommends.
	TopicSettingsFile finding.Topic = "settings_file"
)

// Sweep is what a sweep or a tuning shows. That of a tuning has only the runs that confirm it.
type Sweep struct {
	Format    int           `json:"format"`
	Status    result.Status `json:"status"`
	Directory string        `json:"directory"`
	Seconds   float64       `json:"seconds"`
	Plan      record.Plan   `json:"plan"`
	Metric    Metric        `json:"metric"`
	Points    []*Point      `json:"points"`
	// Comparisons has each further point that has runs, against the first that has.
	Comparisons []Comparison `json:"comparisons"`
	// Matched has, for a grid, each point of a further curve against that of the first curve at the same place.
	Matched []Comparison `json:"matched,omitempty"`
	// Contributions has, for an ablation, the whole tuning against each point that lacks a group.
	Contributions []Comparison `json:"contributions,omitempty"`
	Curves        []Curve      `json:"curves,omitempty"`
	Tuning        *Tuning      `json:"tuning,omitempty"`
	Capacity      *Capacity    `json:"most_warehouses,omitempty"`
	Trials        []Trial      `json:"trials"`
	Findings      finding.List `json:"findings"`
}

// Trial is one of the record's, with its point's name and its result's directory.
type Trial struct {
	record.Trial
	Name   string `json:"name"`
	Result string `json:"result,omitempty"`
}

// ReadSweep reads an experiment, however far it has got.
func ReadSweep(path string) (*Sweep, error) {
	r, err := record.Read(path)
	if err != nil {
		return nil, err
	}
	return SweepOf(r.Shown(), record.DirectoryOf(path)), nil
}

// SweepOf judges the experiment in a directory, with the values that its record has.
func SweepOf(r *record.Record, directory string) *Sweep {
	s := &Sweep{Format: record.Format, Status: r.Status, Directory: directory, Seconds: r.Seconds, Plan: r.Plan,
		Comparisons: []Comparison{}, Trials: []Trial{}, Findings: slices.Clone(r.Notes)}
	all := s.readPoints(r)
	if s.Points = all; r.Tuning != nil {
		s.Points = confirmed(r, all)
	}
	s.Metric = commonMetric(s.Points)
	for _, p := range all {
		p.sum(s.Metric)
		p.sumGrades(s.Trials)
		for i, r := range p.runs { // each trial has recorded its own metric
			s.Trials[r.trial].Throughput = p.Samples[i]
		}
	}
	if r.Plan.Capacity != nil {
		s.judgeCapacity(r)
		s.Findings = s.Findings.GravestFirst()
		return s
	}
	measured := slices.DeleteFunc(slices.Clone(s.Points), func(p *Point) bool { return len(p.runs) == 0 })
	for _, p := range measured[min(len(measured), 1):] {
		s.Comparisons = append(s.Comparisons, comparePoints(measured[0], p, true))
	}
	switch {
	case r.Tuning != nil:
		s.judgeTuning(r, all)
	case r.Plan.Ablate:
		s.contributions(measured)
	default:
		s.Curves = curvesOf(s.Points)
		s.Matched = matchCurves(s.Curves)
	}
	s.judge(r, measured)
	s.Findings = s.Findings.GravestFirst()
	return s
}

func (s *Sweep) readPoints(r *record.Record) (points []*Point) {
	for _, point := range r.Points {
		points = append(points, &Point{Name: point.Name, Values: point.Values})
	}
	for _, trial := range r.Trials {
		p, shown := points[trial.Point], Trial{Trial: trial, Name: r.Points[trial.Point].Name}
		if trial.Outcome != record.Pending && trial.Outcome != record.Failed {
			shown.Result = trial.Directory()
		}
		if s.Trials = append(s.Trials, shown); trial.Outcome == record.Pending || (r.Tuning != nil && trial.Stage != record.Confirm) {
			continue
		}
		if trial.Outcome != record.Valid {
			p.LeftOut++
			continue
		}
		directory := filepath.Join(s.Directory, trial.Directory())
		stored, err := verdict.Read(directory)
		if err == nil && !stored.Verdict.Valid {
			err = errors.New("its result is not valid")
		}
		var database record.Database
		if err == nil {
			database, err = record.ReadDatabase(directory)
		}
		if err != nil {
			p.LeftOut++
			s.Findings.Addf(TopicTrials, finding.Warning, "trial %d is left out: %v", trial.Number, err)
		} else {
			p.runs = append(p.runs, run{stored, directory, trial.Round, len(s.Trials) - 1, database})
		}
	}
	return points
}

func (s *Sweep) contributions(points []*Point) {
	for _, without := range points {
		group := without.Values[record.Without]
		whole := slices.IndexFunc(points, func(p *Point) bool {
			return p.Values[record.Without] == "" && p.Values.With(record.Values{record.Without: group}).String() == without.Values.String()
		})
		if group != "" && whole >= 0 {
			s.Contributions = append(s.Contributions, comparePoints(without, points[whole], true))
		}
	}
}

func (s *Sweep) judge(r *record.Record, measured []*Point) {
	if pending := r.Count(record.Pending); r.Status != result.Finished {
		s.Findings.Addf(result.TopicIncomplete, finding.Warning, "it has not ended: %d of the %d trials planned so far are still to run", pending, len(r.Trials))
	}
	var causes []string
	numbers := map[string][]string{}
	for _, trial := range s.Trials {
		if cause := string(trial.Outcome) + ": " + trial.Why; (trial.Outcome == record.Failed || trial.Outcome == record.Invalid) && (r.Tuning == nil || trial.Stage == record.Confirm) {
			if numbers[cause] = append(numbers[cause], strconv.Itoa(trial.Number)); len(numbers[cause]) == 1 {
				causes = append(causes, cause)
			}
		}
	}
	for _, cause := range causes {
		s.Findings.Addf(TopicTrials, finding.Warning, "left out (trial %s) as %s", strings.Join(numbers[cause], ", "), cause)
	}
	if goal := r.Plan.Goal; goal != nil && r.Seconds > 1.1*goal.BudgetSeconds {
		s.Findings.Addf(TopicSearch, finding.Note, "it took %.0f s of a budget of %.0f, since the rounds that confirm are never cut short", r.Seconds, goal.BudgetSeconds)
	}
	if len(measured) == 0 {
		return
	}
	if measured[0] != s.Points[0] {
		s.Findings.Addf(TopicTrials, finding.Warning, "the first point has no valid run, so the ratios are against %s", measured[0].Name)
	}
	var unlike []Difference
	for _, p := range measured[1:] {
		for _, d := range differences(measured[0].Example(), p.Example()) {
			_, varied := p.Values[d.Key]
			if _, also := measured[0].Values[d.Key]; d.Kind == Durability || (!varied && !also) {
				unlike = addDifference(unlike, d)
			}
		}
	}
	warnUnlike(&s.Findings, "some points", unlike)
	judgeRepeats(&s.Findings, measured)
	if r.Tuning == nil { // whose points may spell one value in two ways
		judgeEffect(&s.Findings, measured)
	}
	judgeRuns(&s.Findings, measured)
	if n := len(s.Comparisons); n >= 4 && slices.ContainsFunc(s.Comparisons, func(c Comparison) bool { return c.Significant }) {
		s.Findings.Addf(TopicEvidence, finding.Note, "each of the %d comparisons can err one time in twenty, so repeat one that only just shows", n)
	}
}

// judgeEffect warns of a setting or a layout that two points were to differ in, and did not.
func judgeEffect(f *finding.List, points []*Point) {
	first, all := points[0], record.Values{}
	for _, p := range points {
		maps.Copy(all, p.Values)
	}
	for _, key := range all.Keys() {
		name, isSetting := strings.CutPrefix(key, record.SetPrefix)
		shown := func(p *Point) string {
			if isSetting {
				return p.Example().Engine.Settings[name]
			}
			return map[string]string{"partitions": layoutText(p.Example().Data.Layout), "foreign-keys": strconv.FormatBool(p.Example().Settings.ForeignKeys)}[key]
		}
		if i := slices.IndexFunc(points, func(p *Point) bool {
			return p.Values[key] != first.Values[key] && cmp.Or(shown(p), record.Hidden) != record.Hidden && shown(p) == shown(first)
		}); i >= 0 {
			f.Addf(TopicNoEffect, finding.Warning, "%s and %s ran with the same %s, which was %s", first.Name, points[i].Name, name, shown(first))
		}
	}
}

// addDifference keeps one for each subject.
func addDifference(all []Difference, d Difference) []Difference {
	if slices.ContainsFunc(all, func(other Difference) bool { return other.Subject == d.Subject }) {
		return all
	}
	return append(all, d)
}

func warnUnlike(f *finding.List, who string, all []Difference) {
	var texts []string
	for _, d := range all {
		if d.Unlike {
			texts = append(texts, d.String())
		}
	}
	if len(texts) > 0 {
		f.Addf(TopicUnlike, finding.Warning, "%s are unlike, so a ratio between them is not that of the same work: they differ in %s", who, strings.Join(texts, ", "))
	}
}

// judgeRuns passes on what the runs' own verdicts warn of, once for each topic.
func judgeRuns(f *finding.List, points []*Point) {
	var runs int
	var warnings finding.List
	counts := map[finding.Topic]int{}
	for _, p := range points {
		for _, r := range p.runs {
			runs++
			counted := map[finding.Topic]bool{}
			for _, found := range r.Verdict.Findings {
				if found.Severity == finding.Warning && !counted[found.ID] {
					if counted[found.ID], counts[found.ID] = true, counts[found.ID]+1; counts[found.ID] == 1 {
						warnings = append(warnings, found)
					}
				}
			}
		}
	}
	for _, found := range warnings {
		f.Addf(found.ID, finding.Warning, "in %d of %d runs, as in this one: %s", counts[found.ID], runs, found.Message)
	}
	for _, limit := range []result.Limit{result.LimitOtherSessions, result.LimitOtherWork, result.LimitSteal, result.LimitClient} {
		var names []string
		for _, p := range points {
			if p.Limit == limit {
				names = append(names, cmp.Or(p.Name, "the runs"))
			}
		}
		if len(names) > 0 {
			f.Addf(TopicLimit, finding.Warning, "the limit was %s, and not the database, for %s", limit.Title(), strings.Join(names, ", "))
		}
	}
}
