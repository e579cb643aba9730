package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report/describe"
)

// sweepArticle lays out a sweep, a tuning, or a search for the most warehouses.
func sweepArticle(sweep *compare.Sweep) Article {
	s := summary{
		about:    []string{outcomesSentence(sweep)},
		findings: sweep.Findings,
		notice:   noticeOfPoints(sweep.Points),
		charts:   throughputCharts(sweep.Metric, sweep.Curves, sweep.Points),
		options:  commonOptions(sweep),
	}

	subjects := subjectsOf(sweep)
	switch {
	case sweep.Tuning != nil:
		s.title = "Tuning of " + subjects
		s.addTuning(sweep)
	case sweep.Capacity != nil:
		s.title = "Search for the most warehouses of " + subjects
		s.addCapacity(sweep)
	default:
		s.title = "Sweep of " + subjects
		s.addSweep(sweep)
	}
	s.addShifts(sweep.Comparisons)
	s.addTrials(sweep)
	return s.article(Experiment)
}

// subjectsOf lists the workloads and engines of a sweep's valid runs, or else names the workload of its plan.
func subjectsOf(sweep *compare.Sweep) string {
	var subjects wording.Phrases
	for _, point := range sweep.Points {
		example := point.Example()
		if example != nil && !slices.Contains(subjects, describe.Subject(example)) {
			subjects.Add(describe.Subject(example))
		}
	}
	return cmp.Or(subjects.String(), sweep.Plan.Options[record.Workload])
}

func outcomesSentence(sweep *compare.Sweep) string {
	counts := map[record.Outcome]int{}
	for _, trial := range sweep.Trials {
		counts[trial.Outcome]++
	}
	var outcomes wording.Phrases
	order := []record.Outcome{record.Valid, record.Pruned, record.Invalid, record.Failed, record.Pending}
	for _, outcome := range order {
		if counts[outcome] > 0 {
			outcomes.Addf("%d %s", counts[outcome], outcome)
		}
	}
	trials := wording.Count(len(sweep.Trials), "trial")
	return fmt.Sprintf("%s in %s: %s.", trials, wording.ClockSeconds(sweep.Seconds), outcomes.String())
}

// commonOptions returns the options of the plan that no point varies.
func commonOptions(sweep *compare.Sweep) []Pair {
	var pairs pairList
	for _, key := range sweep.Plan.Options.Keys() {
		varied := slices.ContainsFunc(sweep.Points, func(p *compare.Point) bool { return p.Values[key] != "" })
		if !varied {
			pairs.add(key, sweep.Plan.Options[key])
		}
	}
	return pairs
}

func (s *summary) addSweep(sweep *compare.Sweep) {
	s.answer(sweepAnswer(sweep))
	s.answer(kneeSentences(sweep.Curves, "")...)

	nameOfB := func(c compare.Comparison) string { return c.B }
	perCore := coresDiffer(sweep.Comparisons)
	s.addTable("Points", pointsTable(sweep.Metric, sweep.Points, perCore), "")
	if len(sweep.Matched) > 0 {
		baseline := sweep.Curves[0]
		title := fmt.Sprintf("Against %s, at equal %s", baseline.Name, baseline.Key)
		s.addTable(title, ratiosTable(sweep.Matched, coresDiffer(sweep.Matched), nameOfB), "")
	}
	if len(sweep.Comparisons) > 0 {
		s.addTable("Against "+sweep.Comparisons[0].A, ratiosTable(sweep.Comparisons, perCore, nameOfB), "")
	}

	const note = "Each is the whole tuning over the tuning without that group. " +
		"Groups can stand in for one another, so the ratios need not multiply to the whole."
	s.addTable("What each group contributes", ratiosTable(sweep.Contributions, false, ablatedGroup), note)
}

// ablatedGroup names the group of changes that the point A of an ablation lacks.
func ablatedGroup(c compare.Comparison) string {
	return strings.NewReplacer("untuned", "all groups", "without ", "").Replace(c.A)
}

// sweepAnswer returns the one sentence that best sums a sweep up.
func sweepAnswer(sweep *compare.Sweep) string {
	comparisons := sweep.Comparisons
	switch {
	case len(comparisons) == 0:
		return lonePointSentence(sweep)
	case len(sweep.Matched) > 0:
		return matchedSentence(sweep)
	case len(comparisons) == 1 || len(sweep.Contributions) > 0:
		return conclusion(comparisons[0])
	}
	best := slices.MaxFunc(comparisons, func(a, b compare.Comparison) int { return cmp.Compare(a.Ratio, b.Ratio) })
	return fmt.Sprintf("The highest of %d other points: %s", len(comparisons), conclusion(best))
}

func lonePointSentence(sweep *compare.Sweep) string {
	for _, point := range sweep.Points {
		if len(point.Samples) > 0 {
			runs := wording.Count(len(point.Samples), "run")
			return fmt.Sprintf("%s %s, as the mean of %s.", wording.Figure(point.Throughput), sweep.Metric, runs)
		}
	}
	return "No trial has given a valid run."
}

// matchedSentence sums up a grid, whose further curves are compared with its first.
func matchedSentence(sweep *compare.Sweep) string {
	var gains, losses int
	for _, c := range sweep.Matched {
		switch {
		case !c.Significant:
		case c.Ratio > 1:
			gains++
		default:
			losses++
		}
	}
	baseline := sweep.Curves[0]
	return fmt.Sprintf("Of %s against %s at equal %s, %d showed a gain and %d a loss.",
		wording.Count(len(sweep.Matched), "comparison"), baseline.Name, baseline.Key, gains, losses)
}

func (s *summary) addTrials(sweep *compare.Sweep) {
	table := newTable(
		numberColumns("trial"),
		proseColumns("stage", "point"),
		numberColumns(string(sweep.Metric), "p99 ms"),
		proseColumns("outcome"),
	)
	for _, trial := range sweep.Trials {
		var throughput, p99 string
		isSearch := sweep.Tuning != nil && trial.Stage != record.Confirm
		if trial.Outcome == record.Valid && !isSearch {
			throughput = wording.Figure(trial.Throughput)
			p99 = wording.Figure(trial.P99)
		}
		table.AddRow(strconv.Itoa(trial.Number), string(trial.Stage), trial.Name, throughput, p99, outcomeText(trial))
	}

	note := ""
	if sweep.Tuning != nil {
		note = "Only the trials that confirm have figures here. " +
			"Those of the search were picked for being high, and would flatter."
	}
	s.addDetail("Trials, in their order", table, note)
}

func outcomeText(trial compare.Trial) string {
	text := string(trial.Outcome)
	if trial.Why != "" {
		text += ": " + trial.Why
	}
	if trial.Grade != "" {
		text += "; " + describe.TrialGrade(trial.Trial)
	}
	return text
}
