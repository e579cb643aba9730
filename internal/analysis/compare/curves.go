package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// Curve is the points that differ only in one number.
type Curve struct {
	// Name is what they share, of all that was varied.
	Name  string `json:"name"`
	Key   string `json:"key"`
	Steps []Step `json:"steps"`
	// Knee is where doubling the load stops gaining a tenth.
	Knee *float64 `json:"knee,omitempty"`
}

// Step is a point of a curve.
type Step struct {
	At    float64 `json:"at"`
	Name  string  `json:"point"`
	Point *Point  `json:"-"`
}

// loads is the keys for which a knee means something, the likeliest axis first.
var loads = []string{search.Terminals, "rate", "connections", record.Cores, record.Nodes}

func curvesOf(points []*Point) (curves []Curve) {
	points = slices.DeleteFunc(slices.Clone(points), func(p *Point) bool { return len(p.runs) == 0 })
	key := axisOf(points)
	for _, p := range points {
		at, err := strconv.ParseFloat(p.Values[key], 64)
		if key == "" || err != nil {
			continue
		}
		rest := maps.Clone(p.Values)
		delete(rest, key)
		name := withoutWord(p.Name, key+"=", rest)
		i := slices.IndexFunc(curves, func(c Curve) bool { return c.Name == name })
		if i < 0 {
			i, curves = len(curves), append(curves, Curve{Name: name, Key: key})
		}
		curves[i].Steps = append(curves[i].Steps, Step{at, p.Name, p})
	}
	for i, c := range curves {
		slices.SortStableFunc(c.Steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
		var load, throughput []float64
		for _, step := range c.Steps {
			load, throughput = append(load, step.At), append(throughput, step.Point.Throughput)
		}
		repeated := !slices.ContainsFunc(c.Steps, func(step Step) bool { return len(step.Point.runs) < stats.MinRuns })
		if knee, found := stats.Knee(load, throughput); found && repeated && slices.Contains(loads, key) {
			curves[i].Knee = &load[knee]
		}
	}
	return curves
}

func matchCurves(curves []Curve) (matched []Comparison) {
	for _, c := range curves[min(len(curves), 1):] {
		for _, step := range c.Steps {
			if i := slices.IndexFunc(curves[0].Steps, func(first Step) bool { return first.At == step.At }); i >= 0 {
				matched = append(matched, comparePoints(curves[0].Steps[i].Point, step.Point, true))
			}
		}
	}
	return matched
}

// axisOf is the key to draw along: one that all points give a number, and not all the same.
func axisOf(points []*Point) string {
	if len(points) == 0 {
		return ""
	}
	for _, key := range append(slices.Clone(loads), points[0].Values.Keys()...) {
		numeric, varies := true, false
		for _, p := range points {
			n, err := strconv.ParseFloat(p.Values[key], 64)
			numeric, varies = numeric && err == nil && n >= 0 && n < 1e18, varies || p.Values[key] != points[0].Values[key]
		}
		if numeric && varies {
			return key
		}
	}
	return ""
}

// withoutWord takes a key's word out of a point's name. A name that has none is a variant's, and gives way to the other values.
func withoutWord(name, prefix string, others record.Values) string {
	words := strings.Fields(name)
	i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) })
	if i < 0 {
		return others.String()
	}
	return strings.Join(slices.Delete(words, i, i+1), " ")
}
