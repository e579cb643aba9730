package tuning

import (
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// goalTime is the type of the budget and of the limit on latency.
func goalTime(least time.Duration) option.Type[time.Duration] {
	return option.Time(least, option.LongestRun, "give a time above 0s and up to a year")
}

// The options that make the goal of a tuning.
var (
	BudgetOption = option.Define(goalTime(1), option.Option{
		Name: "budget", Default: "1h0m0s",
		Help:  "the time for all of it, the confirming included",
		Group: option.ExperimentGroup, Verbs: option.Tune, Common: option.Tune,
		Scope: option.Command, Effect: option.Harmless,
	})
	MaxLatencyOption = option.Define(goalTime(0), option.Option{
		Name:  "max-latency",
		Help:  "the most that the 99th percentile of New-Order, or of sysbench's transaction, may be",
		Group: option.ExperimentGroup, Verbs: option.Tune, Common: option.Tune,
		Scope: option.Command, Effect: option.Harmless,
	})
	SpaceOption = option.Define(option.Text(), option.Option{
		Name:  "space",
		Help:  "search the space in the TOML `FILE`; --dry-run prints the built-in one",
		Group: option.ExperimentGroup, Verbs: option.Tune,
		Path: option.LocalPath, Scope: option.Command, Effect: option.Harmless,
	})
	KeepOption = option.Define(option.Text(), option.Option{
		Name:  "keep",
		Help:  "leave this `KEY` of the space as it starts; repeatable",
		Group: option.ExperimentGroup, Verbs: option.Tune, Common: option.Tune,
		List: option.Commas, Scope: option.Command, Effect: option.Harmless,
	})
	HostKnobsOption = option.Define(option.Bool(), option.Option{
		Name:  "host-knobs",
		Help:  "search the machine's knobs too",
		Group: option.ExperimentGroup, Verbs: option.Tune,
		Scope: option.Command, Effect: option.Harmless,
	})
)

// GoalOf returns the goal that the options of `dbdyno tune` describe.
func GoalOf(values option.Values) (*record.Goal, error) {
	goal := &record.Goal{
		BudgetSeconds: BudgetOption.Get(values).Seconds(),
		MaxLatency:    MaxLatencyOption.Get(values).Seconds() * 1000,
		Keep:          KeepOption.All(values),
		HostKnobs:     HostKnobsOption.Get(values),
		Unsafe:        option.Unsafe.Get(values),
		Memory:        option.Memory.Get(values),
	}
	var err error
	if path := SpaceOption.Get(values); path != "" {
		goal.Space, err = filepath.Abs(path)
	}
	return goal, err
}
