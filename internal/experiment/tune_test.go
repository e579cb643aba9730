package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestAnyTwoColumnsOfADesignAreIndependent(t *testing.T) {
	if got := fmt.Sprint(designSize(3, 99), designSize(10, 99), designSize(12, 99), designSize(10, 11), designSize(10, 3)); got != "4 12 20 8 0" {
		t.Errorf("the sizes are %s", got)
	}
	for _, runs := range []int{4, 8, 12, 20, 24} {
		for a := range runs - 1 {
			for b := range a {
				counts := map[[2]bool]int{}
				for _, row := range design(runs) {
					counts[[2]bool{row[a], row[b]}]++
				}
				if counts[[2]bool{true, true}] != runs/4 || counts[[2]bool{true, false}] != runs/4 || counts[[2]bool{false, true}] != runs/4 {
					t.Fatalf("with %d runs, the columns %d and %d have %v", runs, a, b, counts)
				}
			}
		}
	}
}

// simulate tunes a stand-in with 2% of noise, on which a trial takes a second. Only the terminals and set.0 matter,
// one value of set.1 does not start, and latency grows with the terminals.
func simulate(t *testing.T, seed uint64, goal record.Goal) *tuner {
	t.Helper()
	space, start := search.Space{Engine: db.Postgres, Dimensions: []search.Dimension{{Key: search.Terminals, Values: []string{"1", "2", "4", "8"}}}}, record.Values{search.Terminals: "2"}
	for i := range 7 {
		key := fmt.Sprint(record.SetPrefix, i)
		space.Dimensions, start[key] = append(space.Dimensions, search.Dimension{Key: key, Values: []string{"a", "b", "c"}}), "a"
	}
	random := rand.New(rand.NewPCG(seed, 2))
	tuner := &tuner{Record: &record.Record{Seed: seed, Plan: record.Plan{Goal: &goal}, Points: []record.Point{{Values: start}}, Tuning: &record.Tuning{Space: space}},
		meanSeconds: func() float64 { return 1 }, firstRun: func(record.Trial) (*result.Result, error) { return &result.Result{}, nil },
		note: func(finding.Topic, finding.Severity, string, ...any) {}}
	for done := 0; ; done++ {
		if done == len(tuner.Trials) {
			if err := tuner.plan(goal.BudgetSeconds - float64(done)); err != nil {
				t.Fatal(err)
			} else if done == len(tuner.Trials) {
				return tuner
			}
		}
		trial := &tuner.Trials[done]
		values := tuner.Points[trial.Point].Values
		terminals, _ := strconv.ParseFloat(values[search.Terminals], 64)
		trial.Outcome, trial.P99 = record.Valid, terminals
		trial.Throughput = math.Sqrt(terminals) * map[string]float64{"a": 1, "b": 1.25, "c": 0.9}[values["set.0"]] * math.Exp(0.02*random.NormFloat64())
		if values["set.1"] == "c" {
			trial.Outcome, trial.Throughput = record.Failed, 0
		}
	}
}

func TestATuningKeepsWhatMattersWithinItsBudget(t *testing.T) {
	const seeds = 30
	for limit, terminals := range map[float64]string{0: "8", 5: "4"} {
		var right, needless, tried int
		for seed := range uint64(seeds) {
			tuner := simulate(t, seed, record.Goal{BudgetSeconds: 60, MaxLatency: limit})
			kept := tuner.changes(tuner.Tuning.Winner)
			if kept[search.Terminals] == terminals && kept["set.0"] == "b" {
				right++
			}
			for key := range tuner.changes(tuner.Tuning.Leader) {
				if key != search.Terminals && key != "set.0" {
					tried, needless = tried+1, needless+min(len(kept[key]), 1)
				}
			}
			confirming := slices.DeleteFunc(slices.Clone(tuner.Trials), func(trial record.Trial) bool { return trial.Stage != record.Confirm })
			if len(tuner.Trials) > 60 || len(tuner.Trials) < 45 || len(confirming) != 16 || kept["set.1"] == "c" {
				t.Errorf("seed %d: %d trials, of which %d confirm %v", seed, len(tuner.Trials), len(confirming), kept)
			}
		}
		if t.Logf("limit %g: %d of %d are right, and %d of %d needless changes are kept", limit, right, seeds, needless, tried); right < seeds*8/10 || needless > tried/5 {
			t.Error("that is too few, or too many")
		}
	}
}

func TestATinyBudgetStillConfirms(t *testing.T) {
	if tuner := simulate(t, 1, record.Goal{BudgetSeconds: FewestTrials}); len(tuner.Trials) != FewestTrials || tuner.Trials[FewestTrials-1].Stage != record.Confirm {
		t.Errorf("the trials are %+v", tuner.Trials)
	}
}
