package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// axis is a dimension as the optimiser sees it. If all its steps are numbers or sizes, it is ordered: they are sorted.
type axis struct {
	key     string
	steps   []string
	numbers []amount
}

func axisOf(d Dimension, engine db.Scheme) axis {
	a := axis{key: d.Key, steps: slices.Clone(d.Steps(engine))}
	number := func(step string) float64 {
		n, _ := parseAmount(step)
		return n.number
	}
	if len(a.steps) > 2 && !slices.ContainsFunc(a.steps, func(step string) bool { _, ok := parseAmount(step); return !ok }) {
		slices.SortStableFunc(a.steps, func(x, y string) int { return cmp.Compare(number(x), number(y)) })
		for _, step := range a.steps {
			n, _ := parseAmount(step)
			a.numbers = append(a.numbers, n)
		}
	}
	return a
}

// locate finds the step of a point's value. For a number that is no step it is the nearest one, and for any other
// value, or none, it is -1.
func (a axis) locate(point Point) (step int, exact bool) {
	value, has := point[a.key]
	if !has {
		return -1, false
	}
	if step = slices.Index(a.steps, value); step < 0 {
		step = slices.IndexFunc(a.steps, func(text string) bool { return SameValue(text, value) })
	}
	n, numeric := parseAmount(value)
	if step >= 0 || !numeric || a.numbers == nil || n.size != a.numbers[len(a.numbers)-1].size {
		return step, step >= 0
	}
	return slices.Index(a.numbers, slices.MinFunc(a.numbers, func(x, y amount) int {
		return cmp.Compare(math.Abs(x.number-n.number), math.Abs(y.number-n.number))
	})), false
}

// SameValue is true of two spellings of a word or of an amount.
func SameValue(a, b string) bool {
	x, isAmount := parseAmount(a)
	y, alsoAmount := parseAmount(b)
	return strings.EqualFold(a, b) || (isAmount && alsoAmount && x == y)
}
