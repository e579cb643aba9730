package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Shift is what a transaction spent on something at two points, in microseconds. Each figure is the mean of a point's
// runs, and no test is made.
type Shift struct {
	Name string  `json:"name"`
	A    float64 `json:"a_us_per_txn"`
	B    float64 `json:"b_us_per_txn"`
}

const (
	maxShifts = 12
	// minCost is the fewest microseconds that are worth showing.
	minCost = 0.05
)

// costs is the microseconds that a transaction spent on each of some waits or functions. It is nil if not measured.
type costs map[string]float64

// rankShifts returns the largest changes in cost. It returns none unless both points have a run that measured costs.
func rankShifts(a, b *Point, costsOf func(run) costs) []Shift {
	before := meanCosts(a, costsOf)
	after := meanCosts(b, costsOf)
	if before == nil || after == nil {
		return nil
	}

	round := func(cost float64) float64 { return math.Round(100*cost) / 100 }
	var shifts []Shift
	for _, name := range keysOfBoth(before, after) {
		if max(before[name], after[name]) >= minCost {
			shifts = append(shifts, Shift{Name: name, A: round(before[name]), B: round(after[name])})
		}
	}
	slices.SortFunc(shifts, func(x, y Shift) int {
		largestFirst := cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A))
		return cmp.Or(largestFirst, cmp.Compare(x.Name, y.Name))
	})
	return shifts[:min(len(shifts), maxShifts)]
}

func meanCosts(point *Point, costsOf func(run) costs) costs {
	var measured []costs
	for _, r := range point.runs {
		if ofRun := costsOf(r); ofRun != nil {
			measured = append(measured, ofRun)
		}
	}
	if len(measured) == 0 {
		return nil
	}

	means := costs{}
	for _, ofRun := range measured {
		for name, cost := range ofRun {
			means[name] += cost / float64(len(measured))
		}
	}
	return means
}

func waitCosts(r run) costs {
	if r.Monitoring == nil || r.Monitoring.Database == nil {
		return nil
	}
	waits := costs{}
	for _, wait := range r.Monitoring.Database.Waits {
		waits[wait.Name] = 1000 * wait.PerTransaction
	}
	return waits
}

// symbolCosts shares the database's CPU time out among its functions. With percentages alone, all other functions
// would grow when one shrinks.
func symbolCosts(r run) costs {
	machine, _ := r.DatabaseMachine()
	if r.Profile == nil || machine == nil || machine.DatabaseCores == nil {
		return nil
	}
	stacks, err := result.ReadStacks(r.directory)
	if err != nil || len(stacks) == 0 {
		return nil
	}

	cores := machine.DatabaseCores.Total()
	if r.Profile.KernelPercent == 0 {
		cores = machine.DatabaseCores.User
	}
	perTransaction := 1e6 * cores / (r.Throughput.TPS * r.WatchedShare())

	symbols := costs{}
	for _, stack := range stacks {
		leaf := stack.Frames[len(stack.Frames)-1]
		name := leaf.Name
		if leaf.Kernel {
			name += " (kernel)"
		}
		symbols[name] += perTransaction * float64(stack.Samples) / float64(max(r.Profile.Samples, 1))
	}
	return symbols
}
