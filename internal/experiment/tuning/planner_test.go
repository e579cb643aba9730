package tuning

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

func TestTheSizeOfADesign(t *testing.T) {
	for _, test := range []struct{ changes, most, want int }{
		{changes: 3, most: 99, want: 4},
		{changes: 10, most: 99, want: 12},
		{changes: 12, most: 99, want: 20},
		{changes: 10, most: 11, want: 8},
		{changes: 10, most: 3, want: 0},
	} {
		if got := designSize(test.changes, test.most); got != test.want {
			t.Errorf("%+v gives %d", test, got)
		}
	}
}

func TestAnyTwoColumnsOfADesignAreIndependent(t *testing.T) {
	type cells struct{ a, b bool }
	for _, runs := range []int{4, 8, 12, 20, 24} {
		for a := range runs - 1 {
			for b := range a {
				counts := map[cells]int{}
				for _, row := range design(runs) {
					counts[cells{a: row[a], b: row[b]}]++
				}
				for _, pair := range []cells{{a: true, b: true}, {a: true}, {b: true}} {
					if counts[pair] != runs/4 {
						t.Fatalf("with %d runs, the columns %d and %d have %v", runs, a, b, counts)
					}
				}
			}
		}
	}
}

// simulatedPlanner has a space of the terminals and seven settings, in which a trial takes a second.
func simulatedPlanner(seed uint64, goal record.Goal) *planner {
	dimensions := []search.Dimension{{Key: search.Terminals, Values: []string{"1", "2", "4", "8"}}}
	start := record.Values{search.Terminals: "2"}
	for i := range 7 {
		key := fmt.Sprint(record.SetPrefix, i)
		dimensions = append(dimensions, search.Dimension{Key: key, Values: []string{"a", "b", "c"}})
		start[key] = "a"
	}
	return &planner{
		Record: &record.Record{
			Seed:   seed,
			Plan:   record.Plan{Goal: &goal},
			Points: []record.Point{{Values: start}},
			Tuning: &record.Tuning{Space: search.Space{Engine: db.Postgres, Dimensions: dimensions}},
		},
		meanTrialSeconds: func() float64 { return 1 },
		readResult:       func(record.Trial) (*result.Result, error) { return &result.Result{}, nil },
		notef:            func(finding.Topic, finding.Severity, string, ...any) {},
	}
}

// gainsOfSettingZero has the factor by which each value of set.0 changes the throughput.
var gainsOfSettingZero = map[string]float64{"a": 1, "b": 1.25, "c": 0.9}

// simulateTrial has 2% of noise. Only the terminals and set.0 matter, one value of set.1 does not start, and latency
// grows with the terminals.
func simulateTrial(trial *record.Trial, values record.Values, random *rand.Rand) {
	terminals, _ := strconv.ParseFloat(values[search.Terminals], 64)
	noise := math.Exp(0.02 * random.NormFloat64())
	trial.P99 = terminals
	if values["set.1"] == "c" {
		trial.Outcome = record.Failed
		return
	}
	trial.Outcome = record.Valid
	trial.Throughput = math.Sqrt(terminals) * gainsOfSettingZero[values["set.0"]] * noise
}

func simulateTuning(t *testing.T, seed uint64, goal record.Goal) *planner {
	t.Helper()
	p := simulatedPlanner(seed, goal)
	random := rand.New(rand.NewPCG(seed, 2))
	for done := 0; ; done++ {
		if done == len(p.Trials) {
			if err := p.planMore(goal.BudgetSeconds - float64(done)); err != nil {
				t.Fatal(err)
			}
		}
		if done == len(p.Trials) {
			return p
		}
		trial := &p.Trials[done]
		simulateTrial(trial, p.Points[trial.Point].Values, random)
	}
}

func countConfirming(p *planner) int {
	var count int
	for _, trial := range p.Trials {
		if trial.Stage == record.Confirm {
			count++
		}
	}
	return count
}

func TestATuningKeepsWhatMattersWithinItsBudget(t *testing.T) {
	need.Slow(t)
	const seeds = 30
	for limit, bestTerminals := range map[float64]string{0: "8", 5: "4"} {
		var right, needlessTried, needlessKept int
		for seed := range uint64(seeds) {
			p := simulateTuning(t, seed, record.Goal{BudgetSeconds: 60, MaxLatency: limit})
			kept := p.changesOf(p.Tuning.Winner)
			if kept[search.Terminals] == bestTerminals && kept["set.0"] == "b" {
				right++
			}
			for key := range p.changesOf(p.Tuning.Leader) {
				if key == search.Terminals || key == "set.0" {
					continue
				}
				needlessTried++
				if kept[key] != "" {
					needlessKept++
				}
			}
			if len(p.Trials) > 60 || len(p.Trials) < 45 || countConfirming(p) != 16 || kept["set.1"] == "c" {
				t.Errorf("seed %d: %d trials, of which %d confirm %v", seed, len(p.Trials), countConfirming(p), kept)
			}
		}

		t.Logf("limit %g: %d of %d are right, and %d of %d needless changes are kept",
			limit, right, seeds, needlessKept, needlessTried)
		if right < seeds*8/10 || needlessKept > needlessTried/5 {
			t.Error("too few are right, or too many needless changes are kept")
		}
	}
}

func TestATinyBudgetStillConfirms(t *testing.T) {
	fewest := FewestTrials(2, 0)
	p := simulateTuning(t, 1, record.Goal{BudgetSeconds: float64(fewest)})
	if len(p.Trials) != fewest || p.Trials[fewest-1].Stage != record.Confirm {
		t.Errorf("the trials are %+v", p.Trials)
	}
}
