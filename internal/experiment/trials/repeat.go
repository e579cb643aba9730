package trials

import (
	"cmp"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// HoldKey is the name of the option that lets a point with cores or nodes change the host.
const HoldKey = "hold"

// repeatCommand returns a sweep of one trial that has a seed, and runs on the same rows.
func repeatCommand(p record.Plan, point record.Values, seed uint64) []string {
	values := p.Options.With(point).Public()
	values[option.LoadSeed.Name] = cmp.Or(values[option.LoadSeed.Name], values[option.Seed.Name], "1")
	values[option.Seed.Name] = fmt.Sprint(seed - 1) // a trial adds its number to the seed of its sweep
	if !p.MayChangeHost() && values.HasAny(record.Cores, record.Nodes) {
		values[HoldKey] = "false" // the command has no plan that would forbid the change
	}

	words := []string{"dbdyno", "sweep", values[record.Workload], "--repeat=1"}
	for _, key := range values.Keys() {
		value := values[key]
		if !isRepeated(key, value) {
			continue
		}
		if record.IsFlag(key) && value != "" {
			words = append(words, "--"+key+"="+value)
		} else {
			words = append(words, "--vary="+record.Axis{Key: key, Values: []string{value}}.Argument())
		}
	}
	return words
}

// isRepeated reports whether the command that repeats a trial needs a flag for one of the trial's values.
func isRepeated(key, value string) bool {
	if value == "" {
		return record.EmptiesServer(key)
	}
	onlyShowsProgress := record.IsIncidental(key) && record.OptionOf(key).Repeat == option.Never
	return key != record.Workload && !onlyShowsProgress
}
