package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
)

func ratioText(x float64) string {
	if x >= 0.9 && x < 1.1 {
		return fmt.Sprintf("%.3f", x)
	}
	return Figure(x)
}

func interval(b compare.Bounds, text func(float64) string) string {
	if b.Low == nil {
		return ""
	}
	return text(*b.Low) + " to " + text(*b.High)
}

// Evidence says what a comparison shows.
func Evidence(c compare.Comparison) string {
	switch {
	case c.TooFew:
		return fmt.Sprintf("too few runs; %d more needed", c.More)
	case !c.Significant:
		return "no evidence; about " + Count(c.More, "more run")
	case c.Ratio > 1:
		return "faster"
	default:
		return "slower"
	}
}

// Conclusion is a comparison as a sentence.
func Conclusion(c compare.Comparison) string {
	ratio := ratioText(c.Ratio) + " times the throughput"
	if c.Low != nil {
		ratio += " (95% interval " + interval(c.Bounds, ratioText) + ")"
	}
	switch {
	case c.TooFew:
		return fmt.Sprintf("Too few runs to tell: %s had %s of %s. It takes at least %s on the shorter side.", c.B, ratio, c.A, Count(c.More, "more run"))
	case !c.Significant:
		return fmt.Sprintf("No evidence of a difference: %s had %s of %s. To show one of this size, or of 2%%, takes about %s a side.", c.B, ratio, c.A, Count(c.More, "more run"))
	default:
		return fmt.Sprintf("%s is %s than %s, with %s.", c.B, Evidence(c), c.A, ratio)
	}
}

func pointsTable(title string, metric compare.Metric, points []*compare.Point, perCore bool) Table {
	t := Table{Title: title, Kinds: "tnnnnnnntt", Rows: [][]string{{"point", "runs", "left out", string(metric), "95% interval", "a core", "p99 ms", "efficiency", "grade", "limit"}}}
	for _, p := range points {
		row := []string{p.Name, strconv.Itoa(len(p.Samples)), "", "-", interval(p.Bounds, Figure), "", "-", "", GradeText(p.Grade), ""}
		if p.LeftOut > 0 {
			row[2] = strconv.Itoa(p.LeftOut)
		}
		if len(p.Samples) > 0 {
			row[3], row[6], row[9] = Figure(p.Throughput), Figure(p.P99), p.Limit.Title()
		}
		if p.Efficiency > 0 {
			row[7] = fmt.Sprintf("%.1f%%", p.Efficiency)
		}
		if perCore && p.Cores > 0 {
			row[5] = Figure(p.PerCore)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// hasTPCC reports whether any point is of that workload, whatever the metric is.
func hasTPCC(points []*compare.Point) bool {
	return slices.ContainsFunc(points, func(p *compare.Point) bool { return p.Example() != nil && p.Example().Throughput.NOPM != nil })
}

func coresDiffer(all []compare.Comparison) bool {
	return slices.ContainsFunc(all, func(c compare.Comparison) bool { return c.PerCore > 0 && math.Abs(c.PerCore/c.Ratio-1) > 1e-9 })
}

func ratiosTable(title string, all []compare.Comparison, perCore bool, name func(compare.Comparison) string) Table {
	t := Table{Title: title, Kinds: "tnnnt", Rows: [][]string{{"", "ratio", "95% interval", "a core", "evidence"}}}
	for _, c := range all {
		row := []string{name(c), ratioText(c.Ratio), interval(c.Bounds, ratioText), "", Evidence(c)}
		if perCore && c.PerCore > 0 {
			row[3] = ratioText(c.PerCore)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// addShifts shows those of the pair that differs most, and on a page those of some more.
func (s *Sheet) addShifts(all []compare.Comparison) {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b compare.Comparison) int {
		return cmp.Compare(math.Abs(math.Log(b.Ratio)), math.Abs(math.Log(a.Ratio)))
	})
	for i, c := range all[:min(len(all), 8)] {
		for n, shifts := range [][]compare.Shift{c.Waits, c.Symbols} {
			what, pair := [...]string{"Waits", "Functions"}[n], c.B
			if c.A != c.B {
				pair = "from " + c.A + " to " + c.B
			}
			t := Table{Title: fmt.Sprintf("%s by their change, in µs a transaction: %s", what, pair), Kinds: "cnnn", Rows: [][]string{{"", "before", "after", "change"}}, Detail: i > 0}
			for _, shift := range shifts[:min(len(shifts), 8)] {
				sign := map[bool]string{true: "+", false: "-"}[shift.B >= shift.A]
				t.Rows = append(t.Rows, []string{shift.Name, Figure(shift.A), Figure(shift.B), sign + Figure(math.Abs(shift.B-shift.A))})
			}
			s.add(t)
		}
	}
}

func knees(curves []compare.Curve, side string) (sentences []string) {
	for _, c := range curves {
		if c.Knee != nil {
			name := strings.TrimSpace(side + " " + c.Name)
			if name != "" {
				name = " of " + name
			}
			sentences = append(sentences, fmt.Sprintf("The knee%s is at %s=%g: beyond that, twice as much gains less than a tenth.", name, c.Key, *c.Knee))
		}
	}
	return sentences
}

// mostDifferences bounds the server's settings and the kernel's knobs in a text.
const mostDifferences = 40

// Comparison is the sheet of two sides.
func Comparison(r *compare.Report) Sheet {
	s := Sheet{Title: "B against A", About: []string{"A: " + describe(r.A), "B: " + describe(r.B)}, Findings: r.Findings, Orders: hasTPCC(slices.Concat(r.A.Points, r.B.Points))}
	if len(r.Comparisons) == 1 {
		c := r.Comparisons[0]
		c.A, c.B = "A", "B"
		s.Answers = append(s.Answers, Conclusion(c))
	} else {
		s.Answers = append(s.Answers, tally("B", "A", r.Comparisons)...)
	}
	if slices.ContainsFunc(r.Differences, func(d compare.Difference) bool { return d.Unlike }) {
		s.Answers = append(s.Answers, "The two are unlike: they did not do the same work.")
	}
	if gate := r.Gated; gate != nil && gate.Passed {
		s.Answers = append(s.Answers, fmt.Sprintf("It passes --fail-below %g.", gate.Ratio))
	} else if gate != nil {
		s.Answers = append(s.Answers, fmt.Sprintf("It fails --fail-below %g; the errors say why.", gate.Ratio))
	}
	s.Answers = slices.Concat(s.Answers, knees(r.A.Curves, "A"), knees(r.B.Curves, "B"))
	s.add(ratiosTable("B over A", r.Comparisons, true, func(c compare.Comparison) string {
		if len(r.Comparisons) == 1 {
			return "B / A"
		} else if c.A == c.B {
			return c.A
		}
		return c.B + " / " + c.A
	}))
	s.add(pointsTable("A", r.Metric, r.A.Points, true))
	s.add(pointsTable("B", r.Metric, r.B.Points, true))
	t := Table{Title: "What differs", Kinds: "tccct", Rows: [][]string{{"kind", "key", "A", "B", ""}}}
	rest := t
	rest.Title, rest.Detail, rest.Rows = "What else differs", true, [][]string{slices.Clone(t.Rows[0])}
	for _, d := range r.Differences {
		into := &t
		if len(t.Rows) > mostDifferences && (d.Kind == compare.Setting || d.Kind == compare.Kernel) {
			into = &rest
		}
		into.Rows = append(into.Rows, []string{strings.ReplaceAll(string(d.Kind), "_", " "), d.Key, cmp.Or(d.A, "-"), cmp.Or(d.B, "-"), map[bool]string{true: "unlike"}[d.Unlike]})
	}
	if len(rest.Rows) > 1 {
		t.Note = fmt.Sprintf("%d more are in the page and the JSON.", len(rest.Rows)-1)
	} else if len(r.Differences) == 0 && len(r.Comparisons) > 0 {
		s.Answers = append(s.Answers, "Nothing that they record differs.")
	}
	s.add(t)
	s.add(rest)
	s.addShifts(r.Comparisons)
	return s
}

func describe(side *compare.Side) string {
	for _, p := range side.Points {
		if r := p.Example(); r != nil {
			return side.Path + ", " + Subject(r)
		}
	}
	return side.Path
}

// tally sums up several comparisons.
func tally(b, a string, all []compare.Comparison) []string {
	counts := map[string]int{}
	for _, c := range all {
		counts[Evidence(c)]++
	}
	if len(all) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Against %s, %s is faster at %d and slower at %d of %s; at %d the runs do not tell.", a, b, counts["faster"], counts["slower"],
		Count(len(all), "point"), len(all)-counts["faster"]-counts["slower"])}
}
