package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/report/describe"
)

// maxDifferences is the number of rows beyond which only a page lists further server settings and kernel knobs.
const maxDifferences = 40

// OfComparison returns the document of a comparison of two sides.
func OfComparison(r *compare.Report) *Document {
	s := summary{
		title:    "B against A",
		about:    []string{"A: " + describeSide(r.A), "B: " + describeSide(r.B)},
		answers:  comparisonAnswers(r),
		findings: r.Findings,
		notice:   noticeOfPoints(slices.Concat(r.A.Points, r.B.Points)),
		charts:   comparisonCharts(r),
	}

	pairName := func(c compare.Comparison) string {
		switch {
		case len(r.Comparisons) == 1:
			return "B / A"
		case c.A == c.B:
			return c.A
		default:
			return c.B + " / " + c.A
		}
	}
	s.addTable("B over A", ratiosTable(r.Comparisons, true, pairName), "")
	s.addTable("A", pointsTable(r.Metric, r.A.Points, true), "")
	s.addTable("B", pointsTable(r.Metric, r.B.Points, true), "")
	s.addDifferences(r.Differences)
	s.addShifts(r.Comparisons)

	article := s.article(Comparison)
	article.ID = summaryID
	return &Document{Title: article.Title, Articles: []Article{article}, Records: comparisonRecords(r)}
}

func describeSide(side *compare.Side) string {
	for _, point := range side.Points {
		if example := point.Example(); example != nil {
			return side.Path + ", " + describe.Subject(example)
		}
	}
	return side.Path
}

func comparisonAnswers(r *compare.Report) []string {
	var answers []string
	switch {
	case len(r.Comparisons) == 1:
		only := r.Comparisons[0]
		only.A = "A"
		only.B = "B"
		answers = append(answers, conclusion(only))
	case len(r.Comparisons) > 1:
		answers = append(answers, tallySentence(r.Comparisons))
	}

	if slices.ContainsFunc(r.Differences, func(d compare.Difference) bool { return d.Unlike }) {
		answers = append(answers, "The two are unlike: they did not do the same work.")
	}
	if r.Gated != nil {
		answers = append(answers, gateSentence(r.Gated))
	}
	answers = append(answers, kneeSentences(r.A.Curves, "A")...)
	answers = append(answers, kneeSentences(r.B.Curves, "B")...)
	if len(r.Differences) == 0 && len(r.Comparisons) > 0 {
		answers = append(answers, "Nothing that they record differs.")
	}
	return answers
}

// tallySentence sums up the comparisons of several pairs of points.
func tallySentence(comparisons []compare.Comparison) string {
	counts := map[string]int{}
	for _, c := range comparisons {
		counts[evidence(c)]++
	}
	undecided := len(comparisons) - counts[faster] - counts[slower]
	return fmt.Sprintf("Against A, B is faster at %d and slower at %d of %s; at %d the runs do not tell.",
		counts[faster], counts[slower], wording.Count(len(comparisons), "point"), undecided)
}

func gateSentence(gate *compare.Gate) string {
	if gate.Passed {
		return fmt.Sprintf("It passes --fail-below %g.", gate.Ratio)
	}
	return fmt.Sprintf("It fails --fail-below %g; the errors say why.", gate.Ratio)
}

func (s *summary) addDifferences(differences []compare.Difference) {
	var shown, further []compare.Difference
	for _, difference := range differences {
		isMinor := difference.Kind == compare.Setting || difference.Kind == compare.Kernel
		if isMinor && len(shown) >= maxDifferences {
			further = append(further, difference)
		} else {
			shown = append(shown, difference)
		}
	}

	note := ""
	if len(further) > 0 {
		note = fmt.Sprintf("%d more are in the page and the JSON.", len(further))
	}
	s.addTable("What differs", differencesTable(shown), note)
	s.addDetail("What else differs", differencesTable(further), "")
}

func differencesTable(differences []compare.Difference) *Table {
	table := newTable(proseColumns("kind"), codeColumns("key", "A", "B"), proseColumns(""))
	for _, difference := range differences {
		remark := ""
		if difference.Unlike {
			remark = "unlike"
		}
		table.AddRow(
			strings.ReplaceAll(string(difference.Kind), "_", " "),
			difference.Key,
			cmp.Or(difference.A, describe.NoValue),
			cmp.Or(difference.B, describe.NoValue),
			remark,
		)
	}
	return table
}

// comparisonCharts draws both sides together. It draws curves only if both sides vary the same number.
func comparisonCharts(r *compare.Report) []Block {
	var curves []compare.Curve
	if len(r.A.Curves) > 0 && len(r.B.Curves) > 0 && r.A.Curves[0].Key == r.B.Curves[0].Key {
		curves = slices.Concat(labelledCurves("A", r.A), labelledCurves("B", r.B))
	}
	points := slices.Concat(labelledPoints("A", r.A), labelledPoints("B", r.B))
	return throughputCharts(r.Metric, curves, points)
}

func labelledCurves(label string, side *compare.Side) []compare.Curve {
	curves := slices.Clone(side.Curves)
	for i := range curves {
		curves[i].Name = strings.TrimSpace(label + " " + curves[i].Name)
	}
	return curves
}

func labelledPoints(label string, side *compare.Side) []*compare.Point {
	points := make([]*compare.Point, len(side.Points))
	for i, point := range side.Points {
		labelled := *point
		labelled.Name = label + ": " + point.Name
		points[i] = &labelled
	}
	return points
}
