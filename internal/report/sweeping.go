package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// Sweep is the sheet of a sweep or a tuning.
func Sweep(sweep *compare.Sweep) Sheet {
	s, kind := Sheet{Findings: sweep.Findings, Orders: hasTPCC(sweep.Points)}, "Sweep"
	if sweep.Tuning != nil {
		kind = "Tuning"
	} else if sweep.Capacity != nil {
		kind = "Search for the most warehouses"
	}
	var subjects []string
	for _, p := range sweep.Points {
		if r := p.Example(); r != nil && !slices.Contains(subjects, Subject(r)) {
			subjects = append(subjects, Subject(r))
		}
	}
	s.Title = kind + " of " + cmp.Or(strings.Join(subjects, ", "), sweep.Plan.Options[record.Workload])
	s.About = []string{outcomes(sweep)}
	switch {
	case sweep.Tuning != nil:
		s.tuning(sweep)
	case sweep.Capacity != nil:
		s.capacity(sweep)
	default:
		s.sweep(sweep)
	}
	s.addShifts(sweep.Comparisons)
	trials := Table{Title: "Trials, in their order", Kinds: "nttnnt", Rows: [][]string{{"trial", "stage", "point", string(sweep.Metric), "p99 ms", "outcome"}}, Detail: true}
	for _, t := range sweep.Trials {
		row := []string{strconv.Itoa(t.Number), string(t.Stage), t.Name, "", "", strings.TrimSuffix(string(t.Outcome)+": "+t.Why, ": ")}
		if t.Outcome == record.Valid && (sweep.Tuning == nil || t.Stage == record.Confirm) {
			row[3], row[4] = Figure(t.Throughput), Figure(t.P99)
		}
		if t.Grade != "" {
			row[5] += "; " + TrialGrade(t.Trial)
		}
		trials.Rows = append(trials.Rows, row)
	}
	if sweep.Tuning != nil {
		trials.Note = "Only the trials that confirm have figures here. Those of the search were picked for being high, and would flatter."
	}
	s.add(trials)
	return s
}

func outcomes(sweep *compare.Sweep) string {
	counts := map[record.Outcome]int{}
	for _, t := range sweep.Trials {
		counts[t.Outcome]++
	}
	var parts []string
	for _, outcome := range []record.Outcome{record.Valid, record.Pruned, record.Invalid, record.Failed, record.Pending} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return fmt.Sprintf("%s in %s: %s.", Count(len(sweep.Trials), "trial"), clock(time.Duration(sweep.Seconds*float64(time.Second))), strings.Join(parts, ", "))
}

func (s *Sheet) sweep(sweep *compare.Sweep) {
	all := sweep.Comparisons
	if len(all) > 0 {
		best := slices.MaxFunc(all, func(a, b compare.Comparison) int { return cmp.Compare(a.Ratio, b.Ratio) })
		if len(sweep.Contributions) > 0 {
			best = all[0]
		}
		if s.Answers = append(s.Answers, Conclusion(best)); len(sweep.Matched) > 0 {
			s.Answers = []string{matchedSentence(sweep)}
		} else if len(all) > 1 && len(sweep.Contributions) == 0 {
			s.Answers[0] = fmt.Sprintf("The highest of %d other points: %s", len(all), s.Answers[0])
		}
	} else if i := slices.IndexFunc(sweep.Points, func(p *compare.Point) bool { return len(p.Samples) > 0 }); i >= 0 {
		s.Answers = []string{fmt.Sprintf("%s %s, as the mean of %s.", Figure(sweep.Points[i].Throughput), sweep.Metric, Count(len(sweep.Points[i].Samples), "run"))}
	} else {
		s.Answers = []string{"No trial has given a valid run."}
	}
	s.Answers = append(s.Answers, knees(sweep.Curves, "")...)
	s.add(pointsTable("Points", sweep.Metric, sweep.Points, coresDiffer(all)))
	if len(sweep.Matched) > 0 {
		first := sweep.Curves[0]
		s.add(ratiosTable(fmt.Sprintf("Against %s, at equal %s", first.Name, first.Key), sweep.Matched, coresDiffer(sweep.Matched), func(c compare.Comparison) string { return c.B }))
	}
	if len(all) > 0 {
		s.add(ratiosTable("Against "+all[0].A, all, coresDiffer(all), func(c compare.Comparison) string { return c.B }))
	}
	contributions := ratiosTable("What each group contributes", sweep.Contributions, false, func(c compare.Comparison) string {
		return strings.NewReplacer("untuned", "all groups", "without ", "").Replace(c.A)
	})
	contributions.Note = "Each is the whole tuning over the tuning without that group. Groups can stand in for one another, so the ratios need not multiply to the whole."
	s.add(contributions)
}

func matchedSentence(sweep *compare.Sweep) string {
	var faster, slower int
	for _, c := range sweep.Matched {
		if c.Significant && c.Ratio > 1 {
			faster++
		} else if c.Significant {
			slower++
		}
	}
	first := sweep.Curves[0]
	return fmt.Sprintf("Of %s against %s at equal %s, %d showed a gain and %d a loss.", Count(len(sweep.Matched), "comparison"), first.Name, first.Key, faster, slower)
}

func recommendedChanges(changes []record.SettingChange) Table {
	t := Table{Title: "What the recommendation changes", Kinds: "ccct", Rows: [][]string{{"key", "old", "new", ""}}}
	for _, change := range changes {
		origin := ""
		if change.Given {
			origin = "as you asked"
		}
		t.Rows = append(t.Rows, []string{change.Key, cmp.Or(change.Old, "default"), change.New, origin})
	}
	return t
}

func (s *Sheet) tuning(sweep *compare.Sweep) {
	t := sweep.Tuning
	if t.Recommended == nil {
		s.Answers = []string{"The tuning has not ended, so nothing is confirmed yet."}
		return
	}
	switch over := t.OverStart; {
	case t.Confirmed && over.Significant && over.Ratio > 1:
		s.Answers = []string{"Confirmed: " + Conclusion(*over)}
	case t.Confirmed:
		s.Answers = []string{fmt.Sprintf("Confirmed: tuned keeps the 99th percentile within %g ms in every run, and suggested does not.", sweep.Plan.Goal.MaxLatency), Conclusion(*over)}
	case over != nil:
		s.Answers = []string{"No gain over the suggested settings was confirmed.", Conclusion(*over)}
	default:
		s.Answers = []string{"No gain over the suggested settings was found."}
	}
	if t.OverCurrent != nil {
		s.Answers = append(s.Answers, Conclusion(*t.OverCurrent))
	}
	if t.OwnStand {
		s.Answers = append(s.Answers, "No other settings were confirmed to gain over the server's own, so those stand.")
	}
	s.Answers = append(s.Answers, fmt.Sprintf("Recommended: %s, with %s terminals.", t.Recommended.Name, t.Recommended.Values[search.Terminals]))
	s.add(recommendedChanges(t.RecommendedChanges))
	s.add(pointsTable("The runs that confirm", sweep.Metric, sweep.Points, false))
	changes := Table{Title: "The search's changes", Kinds: "ccct", Rows: [][]string{{"key", "suggested", "tuned", ""}}}
	for _, change := range t.Changes {
		fate := "dropped, since it showed no gain"
		if change.Kept {
			fate = "not confirmed"
		}
		if change.Kept && t.Recommended.Values[change.Key] == change.To {
			fate = "kept"
		}
		changes.Rows = append(changes.Rows, []string{change.Key, cmp.Or(change.From, "default"), change.To, fate})
	}
	s.add(changes)
}
