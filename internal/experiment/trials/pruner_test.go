package trials

import (
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

func TestThePrunerJudgesTheHeadlineFigureOfTheWindow(t *testing.T) {
	var seen []float64
	pruned := false
	p := &pruner{
		isHopeless: func(seconds, throughput float64) bool {
			seen = append(seen, throughput)
			return seconds >= 2
		},
		prune: func() { pruned = true },
	}
	second := func(phase result.Phase, newOrders int64) {
		tallies := map[string]*result.Tally{result.NewOrder: {}, "payment": {}}
		tallies[result.NewOrder].Completed = newOrders
		tallies["payment"].Completed = 1000
		p.Interval(&result.Interval{Phase: phase, Seconds: 1, Transactions: tallies})
	}

	p.Started(&result.Result{TransactionTypes: []string{result.NewOrder, "payment"}})
	second(result.Warmup, 99)
	second(result.Measured, 10)
	if pruned {
		t.Error("the run was pruned after one second")
	}
	second(result.Measured, 20)
	if !pruned || !slices.Equal(seen, []float64{600, 900}) {
		t.Errorf("the pruner saw %v, and pruned: %v", seen, pruned)
	}
}
