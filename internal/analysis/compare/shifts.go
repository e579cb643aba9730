package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

// Shift is what a transaction spent on something at two points, in microseconds: as the mean of their runs, with no test.
type Shift struct {
	Name string  `json:"name"`
	A    float64 `json:"a_us_per_txn"`
	B    float64 `json:"b_us_per_txn"`
}

const mostShifts = 12

// shifts is empty unless both points have a run for which costs is not nil.
func shifts(a, b *Point, costs func(run) map[string]float64) (ranked []Shift) {
	mean := func(p *Point) (sums map[string]float64) {
		var all []map[string]float64
		for _, r := range p.runs {
			if c := costs(r); c != nil {
				all, sums = append(all, c), map[string]float64{}
			}
		}
		for _, c := range all {
			for name, cost := range c {
				sums[name] += cost / float64(len(all))
			}
		}
		return sums
	}
	before, after := mean(a), mean(b)
	if before == nil || after == nil {
		return nil
	}
	names := maps.Clone(before)
	maps.Copy(names, after)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if max(before[name], after[name]) >= 0.05 {
			ranked = append(ranked, Shift{name, math.Round(100*before[name]) / 100, math.Round(100*after[name]) / 100})
		}
	}
	slices.SortStableFunc(ranked, func(x, y Shift) int { return cmp.Compare(math.Abs(y.B-y.A), math.Abs(x.B-x.A)) })
	return ranked[:min(len(ranked), mostShifts)]
}

func waitsOf(r run) map[string]float64 {
	if r.Monitoring == nil || r.Monitoring.Database == nil {
		return nil
	}
	costs := map[string]float64{}
	for _, wait := range r.Monitoring.Database.Waits {
		costs[wait.Name] = 1000 * wait.PerTransaction
	}
	return costs
}

// symbolsOf shares the database's CPU time out among the functions. Percentages alone would have all others grow when one shrinks.
func symbolsOf(r run) map[string]float64 {
	machine, _ := r.DatabaseMachine()
	if r.Profile == nil || machine == nil || machine.DatabaseCores == nil {
		return nil
	}
	stacks, err := result.ReadStacks(r.directory)
	if err != nil || len(stacks) == 0 {
		return nil
	}
	cores, costs := machine.DatabaseCores.Total(), map[string]float64{}
	if r.Profile.KernelPercent == 0 {
		cores = machine.DatabaseCores.User
	}
	for _, stack := range stacks {
		leaf := stack.Frames[len(stack.Frames)-1]
		if leaf.Kernel {
			leaf.Name += " (kernel)"
		}
		costs[leaf.Name] += 1e6 * cores / (r.Throughput.TPS * r.WatchedShare()) * float64(stack.Samples) / float64(max(r.Profile.Samples, 1))
	}
	return costs
}
