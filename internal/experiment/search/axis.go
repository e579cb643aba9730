package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
)

// noStep is the position of a value that is not on an axis.
const noStep = -1

// axis is a dimension as the optimiser sees it. An axis of more than two numbers or sizes is ordered: its steps are
// sorted, and amounts has their values.
type axis struct {
	key     string
	steps   []string
	amounts []amount
}

func newAxis(dimension Dimension, engine db.Scheme) axis {
	a := axis{key: dimension.Key, steps: slices.Clone(dimension.Steps(engine))}
	if len(a.steps) <= 2 {
		return a
	}

	amountOf := map[string]amount{}
	for _, step := range a.steps {
		value, isAmount := parseAmount(step)
		if !isAmount {
			return a
		}
		amountOf[step] = value
	}

	slices.SortStableFunc(a.steps, func(x, y string) int { return cmp.Compare(amountOf[x].number, amountOf[y].number) })
	for _, step := range a.steps {
		a.amounts = append(a.amounts, amountOf[step])
	}
	return a
}

func (a axis) isOrdered() bool { return a.amounts != nil }

// locate finds the step of a point's value. For a number that is no step it returns the nearest one. For any other
// value, or none, it returns noStep.
func (a axis) locate(point Point) (step int, exact bool) {
	value, has := point[a.key]
	if !has {
		return noStep, false
	}
	if step := slices.Index(a.steps, value); step >= 0 {
		return step, true
	}
	if step := slices.IndexFunc(a.steps, func(text string) bool { return SameValue(text, value) }); step >= 0 {
		return step, true
	}

	wanted, isAmount := parseAmount(value)
	if !isAmount || !a.isOrdered() || wanted.isSize != a.amounts[len(a.amounts)-1].isSize {
		return noStep, false
	}
	nearest := slices.MinFunc(a.amounts, func(x, y amount) int {
		return cmp.Compare(math.Abs(x.number-wanted.number), math.Abs(y.number-wanted.number))
	})
	return slices.Index(a.amounts, nearest), false
}
