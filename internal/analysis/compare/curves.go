package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/stats"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Curve is the points that differ only in one number.
type Curve struct {
	// Name is what the points share, of all that was varied.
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

// loadKeys are the keys for which a knee means something, the likeliest axis first.
var loadKeys = []string{option.Terminals.Name, option.Rate.Name, "connections", record.Cores, record.Nodes}

// maxAxisValue bounds the numbers along which a curve is drawn.
const maxAxisValue = 1e18

func curvesOf(points []*Point) []Curve {
	points = withRuns(points)
	key := axisOf(points)
	if key == "" {
		return nil
	}

	var curves []Curve
	for _, point := range points {
		name := curveName(point, key)
		i := slices.IndexFunc(curves, func(curve Curve) bool { return curve.Name == name })
		if i < 0 {
			i = len(curves)
			curves = append(curves, Curve{Name: name, Key: key})
		}
		at, _ := axisValue(point, key) // axisOf has checked it
		curves[i].Steps = append(curves[i].Steps, Step{At: at, Name: point.Name, Point: point})
	}

	for i, curve := range curves {
		slices.SortStableFunc(curve.Steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
		curves[i].Knee = curve.findKnee()
	}
	return curves
}

// findKnee returns nil unless the curve is along a load, and each of its steps has enough runs.
func (c Curve) findKnee() *float64 {
	if !slices.Contains(loadKeys, c.Key) {
		return nil
	}

	var loads, throughputs []float64
	for _, step := range c.Steps {
		if len(step.Point.runs) < stats.MinRuns {
			return nil
		}
		loads = append(loads, step.At)
		throughputs = append(throughputs, step.Point.Throughput)
	}
	knee, found := stats.Knee(loads, throughputs)
	if !found {
		return nil
	}
	return &loads[knee]
}

// compareWithFirstCurve compares each step of the further curves with the first curve's step at the same place.
func compareWithFirstCurve(curves []Curve) []Comparison {
	if len(curves) == 0 {
		return nil
	}

	var comparisons []Comparison
	firstSteps := curves[0].Steps
	for _, curve := range curves[1:] {
		for _, step := range curve.Steps {
			i := slices.IndexFunc(firstSteps, func(first Step) bool { return first.At == step.At })
			if i >= 0 {
				comparisons = append(comparisons, comparePoints(firstSteps[i].Point, step.Point, true))
			}
		}
	}
	return comparisons
}

// axisOf returns the key to draw along, or "" if there is none.
func axisOf(points []*Point) string {
	if len(points) == 0 {
		return ""
	}
	for _, key := range slices.Concat(loadKeys, points[0].Values.Keys()) {
		if isAxis(points, key) {
			return key
		}
	}
	return ""
}

// isAxis reports whether all points give a key a number, and not all the same.
func isAxis(points []*Point, key string) bool {
	varies := false
	for _, point := range points {
		if _, isNumber := axisValue(point, key); !isNumber {
			return false
		}
		if point.Values[key] != points[0].Values[key] {
			varies = true
		}
	}
	return varies
}

func axisValue(point *Point, key string) (value float64, isNumber bool) {
	value, err := strconv.ParseFloat(point.Values[key], 64)
	return value, err == nil && value >= 0 && value < maxAxisValue
}

// curveName returns a point's name without the word for a key. A name that has no such word is a variant's, and gives
// way to the point's other values.
func curveName(point *Point, key string) string {
	words := strings.Fields(point.Name)
	i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, key+"=") })
	if i >= 0 {
		return strings.Join(slices.Delete(words, i, i+1), " ")
	}

	others := maps.Clone(point.Values)
	delete(others, key)
	return others.String()
}
