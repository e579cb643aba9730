package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// capacityFlags make a sweep a search for the most warehouses that pass.
type capacityFlags struct {
	warehouses    [2]int
	minEfficiency float64
}

func (f *capacityFlags) register(flags *pflag.FlagSet) {
	flagtype.Parsed(flags, &f.warehouses, "search-warehouses", "find the most warehouses within `FROM-TO` whose paced run passes TPC-C's limits", parseWarehouseRange)
	flagtype.Float(flags, &f.minEfficiency, "min-efficiency", 0, 1, 100, fmt.Sprintf("the efficiency that passes in that search, in percent (default %.0f)", tpcc.FloorPercent))
}

// apply gives a plan its search, and checks one that came from a file.
func (f *capacityFlags) apply(p *record.Plan) error {
	c := *cmp.Or(p.Capacity, &record.Capacity{})
	c.From, c.To, c.MinEfficiency = cmp.Or(f.warehouses[0], c.From), cmp.Or(f.warehouses[1], c.To), cmp.Or(f.minEfficiency, c.MinEfficiency)
	switch {
	case c == record.Capacity{}:
		return nil
	case c.To == 0:
		return errors.New("--min-efficiency goes with --search-warehouses")
	case len(p.Vary)+len(p.Variants) > 0 || p.Ablate:
		return errors.New("--search-warehouses chooses its own points, so it takes no --vary, --ablate or variants; search once for each configuration")
	case p.Options[record.Warehouses]+p.Options["warehouse-range"]+p.Options["terminals"] != "":
		return errors.New("--search-warehouses sets the warehouses and their terminals; leave out --warehouses, --warehouse-range and --terminals")
	}
	p.Capacity, p.Options["paced"] = &c, cmp.Or(p.Options["paced"], "true")
	return nil
}

// capacityPlan is what a search will do, as far as that is known beforehand.
type capacityPlan struct {
	*record.Capacity `json:"search_warehouses"`
	// Trials is the most that it takes if no run that confirms fails, and Seconds their warm-ups and windows.
	Trials  int     `json:"most_trials"`
	Seconds float64 `json:"seconds"`
}

func (r *resolver) findCapacity(ctx context.Context, out string) error {
	c := r.plan.Capacity
	points := []record.Point{c.Point(c.To)}
	first, setups, err := r.setUpAll(ctx, points)
	if err != nil {
		return err
	}
	top := setups[0]
	points[0].Digest, points[0].FormerDigests = top.Digests()
	if !top.Run.Paced {
		return usage.Mark(errors.New("--search-warehouses goes by the limits of paced runs, so --paced cannot be off"))
	}
	if r.dryRun {
		trials, each := bits.Len(uint(c.To-c.From))+r.plan.Repeat, top.Run.Warmup+top.Run.Duration
		all := time.Duration(trials) * each
		return output(r.app, &capacityPlan{c, trials, all.Seconds()}, fmt.Sprintf("Search from %d warehouses down to %d, by halving, and run the most that pass %d times.\n"+
			"Up to %d trials take %v, plus any load, and each trial's restore and start; more if a repeated run fails.\n", c.To, c.From, r.plan.Repeat, trials, all))
	}
	return r.conduct(ctx, "sweep", out, first, func(directory string) (*record.Record, error) { return r.newRecord(directory, points, first) },
		func(lab *experiment.Runner) error { return lab.FindCapacity(ctx, top) })
}
