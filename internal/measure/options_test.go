package measure

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func TestTheSharesOfShardsAddUpToTheWholeRun(t *testing.T) {
	whole := Options{Config: runner.Config{Terminals: 11, Rate: 1100, Transactions: math.MaxInt64}}
	var sum runner.Config
	for index := 1; index <= 3; index++ {
		whole.Part = result.Part{Index: index, Count: 3}
		own := whole.ForShard()
		sum.Terminals += own.Terminals
		sum.Rate += own.Rate
		sum.Transactions += own.Transactions
		if own.Monitor.ClientOnly != (index > 1) || own.Transactions <= 0 {
			t.Errorf("shard %d has %+v", index, own)
		}
	}
	if sum.Terminals != 11 || math.Abs(sum.Rate-1100) > 1e-9 || sum.Transactions != math.MaxInt64 {
		t.Errorf("the shares add up to %+v", sum)
	}
}

func TestAPoolIsFittedToThePacedTerminals(t *testing.T) {
	pacing := tpcc.SpecifiedPacing()
	paced := tpcc.New(tpcc.Options{Home: tpcc.FixedHome, Mix: tpcc.DefaultMix(), Pacing: &pacing})
	// A terminal enters a transaction every 20.8 s, so 10,000 of them keep just over 24 connections busy.
	const most = 500
	connectionsByWarehouses := map[int]int{0: most, 1: smallestPool, 1000: 25, 100_000: most}
	for warehouses, want := range connectionsByWarehouses {
		options := Options{Config: runner.Config{Terminals: most, Paced: true}, FitPool: true}
		if got := options.WithFittedPool(paced, workload.Size{Warehouses: warehouses}).Terminals; got != want {
			t.Errorf("%d warehouses get %d connections, want %d", warehouses, got, want)
		}
	}
}

func TestALimitsErrorNamesItsOptionsAsData(t *testing.T) {
	limits := engine.Limits{PreparedStatements: []engine.Limit{{Setting: "max_prepared", Value: 100, Free: 90}}}
	for noun, paced := range map[string]bool{"terminals": false, "connections": true} {
		demand := hostDemand{
			host:           result.Host{Address: "db:1", Terminals: 5},
			statementsEach: 30,
			sessions:       Options{Config: runner.Config{Paced: paced}}.sessionsFlag(),
		}
		err := errors.Join(demand.check(limits)...)

		want := fmt.Sprintf("5 %s need 150 prepared statements on db:1, but max_prepared = 100 leaves room for 90; "+
			"raise it to 160 or more, or give it at most 3 with --%[1]s, or pass --statements text", noun)
		if fmt.Sprint(err) != want {
			t.Errorf("got %q, want %q", err, want)
		}
		if terms := fmt.Sprint(spelling.Terms(err)); terms != "[--statements text --"+noun+"]" {
			t.Errorf("the terms are %s", terms)
		}
	}
}
