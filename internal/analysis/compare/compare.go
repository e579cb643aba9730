package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Report is how the side B differs from the side A.
type Report struct {
	Format int    `json:"format"`
	Metric Metric `json:"metric"`
	A      *Side  `json:"a"`
	B      *Side  `json:"b"`
	// Comparisons has each pair of points that match, and have runs.
	Comparisons []Comparison `json:"comparisons"`
	// Differences has each subject once, with its values in the first pair that differs in it.
	Differences []Difference `json:"differences"`
	Findings    finding.List `json:"findings"`
	// Gated is there with --fail-below.
	Gated *Gate `json:"gate,omitempty"`

	// compared has the points of each comparison, and unmatched those that have no match on the other side.
	compared  [][2]*Point
	unmatched []*Point
}

// Sides compares two, point by point. It fails if no points match, and returns the report all the same, for a gate to judge.
func Sides(a, b *Side) (*Report, error) {
	r := &Report{Format: result.Format, Metric: commonMetric(slices.Concat(a.Points, b.Points)), A: a, B: b, Comparisons: []Comparison{}, Differences: []Difference{}}
	for _, side := range []*Side{a, b} {
		for _, p := range side.Points {
			p.sum(r.Metric)
			p.Name = cmp.Or(p.Name, side.Path)
		}
		side.Curves = curvesOf(side.Points)
		for _, f := range side.findings {
			r.Findings.Addf(f.ID, f.Severity, "in %s, %s", side.Path, f.Message)
		}
	}
	pairs := match(a.Points, b.Points)
	if len(pairs) == 0 {
		r.unmatched = slices.Concat(a.Points, b.Points)
		return r, fmt.Errorf("no point of one matches a point of the other; name one of each as SWEEP#POINT\n%s has: %s\n%s has: %s", a.Path, names(a.Points), b.Path, names(b.Points))
	}
	var used []*Point
	for _, pair := range pairs {
		for _, p := range pair {
			if !slices.Contains(used, p) {
				used = append(used, p)
			}
		}
		r.add(pair[0], pair[1])
	}
	r.unmatched = slices.DeleteFunc(slices.Concat(a.Points, b.Points), func(p *Point) bool { return slices.Contains(used, p) })
	if len(r.unmatched) > 0 {
		r.Findings.Addf(TopicMatching, finding.Warning, "these points have no match on the other side: %s", names(r.unmatched))
	}
	sortDifferences(r.Differences)
	warnUnlike(&r.Findings, "the two", r.Differences)
	if i := slices.IndexFunc(r.Differences, func(d Difference) bool { return d.Key == "database's cores" }); i >= 0 && r.Differences[i].A != "" && r.Differences[i].B != "" {
		r.Findings.Addf(TopicUnlike, finding.Warning, "the database had %s cores and %s, so see the ratio for each core too", r.Differences[i].A, r.Differences[i].B)
	}
	judgeRuns(&r.Findings, used)
	noteHidden(&r.Findings, used)
	if slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Significant }) && apart(used, a.Points) {
		r.Findings.Addf(TopicEvidence, finding.Note, "one side ran after the other, so the interval does not cover a machine that changed in between; `dbdyno sweep` interleaves them")
	}
	r.Findings = r.Findings.GravestFirst()
	return r, nil
}

func (r *Report) add(a, b *Point) {
	if len(a.runs) == 0 || len(b.runs) == 0 {
		r.Findings.Addf(TopicTrials, finding.Error, "%s cannot be compared with %s: they have %d and %d valid runs", a.Name, b.Name, len(a.runs), len(b.runs))
		return
	}
	if shareARun(a, b) {
		r.Findings.Addf(TopicEvidence, finding.Warning, "%s and %s share a run", a.Name, b.Name)
	}
	r.Comparisons = append(r.Comparisons, comparePoints(a, b, filepath.Dir(a.runs[0].directory) == filepath.Dir(b.runs[0].directory) && a.runs[0].round > 0))
	r.compared = append(r.compared, [2]*Point{a, b})
	definitions := changes(Schema, a.runs[0].database.Definitions, b.runs[0].database.Definitions)
	if a.Example().Engine.Name != b.Example().Engine.Name || a.Example().Workload != b.Example().Workload {
		definitions = nil // all of them would differ
	}
	for _, d := range slices.Concat(differences(a.Example(), b.Example()), definitions[:min(len(definitions), mostChanges)]) {
		r.Differences = addDifference(r.Differences, d)
	}
}

// match pairs points by their names. Failing that, two match if they agree on each key that either was given, as far
// as the other's runs show it.
func match(as, bs []*Point) (pairs [][2]*Point) {
	if len(as) == 1 && len(bs) == 1 {
		return [][2]*Point{{as[0], bs[0]}}
	}
	agree := func(a, b *Point) bool {
		return !slices.ContainsFunc(a.Values.With(b.Values).Keys(), func(key string) bool {
			x, y := cmp.Or(valueIn(a.Example(), key), a.Values[key]), cmp.Or(valueIn(b.Example(), key), b.Values[key])
			_, inA := a.Values[key]
			_, inB := b.Values[key]
			return x != y && ((inA && inB) || (x != "" && y != ""))
		})
	}
	for _, same := range []func(a, b *Point) bool{func(a, b *Point) bool { return a.Name == b.Name }, agree} {
		for _, a := range as {
			for _, b := range bs {
				if same(a, b) {
					pairs = append(pairs, [2]*Point{a, b})
				}
			}
		}
		if len(pairs) > 0 {
			break
		}
	}
	return pairs
}

func names(points []*Point) string {
	var all []string
	for _, p := range points {
		all = append(all, p.Name)
	}
	return strings.Join(all, "; ")
}

// apart reports whether all runs of one side began before all of the other's.
func apart(used, sideA []*Point) bool {
	starts := map[bool][]int64{}
	for _, p := range used {
		for _, r := range p.runs {
			starts[slices.Contains(sideA, p)] = append(starts[slices.Contains(sideA, p)], r.Window.Start.UnixNano())
		}
	}
	return slices.Max(starts[true]) < slices.Min(starts[false]) || slices.Max(starts[false]) < slices.Min(starts[true])
}
