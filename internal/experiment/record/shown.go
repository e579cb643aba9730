package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// Shown is the record for a report. The earliest records have values in full that are hidden today, also in the names
// of their points, in a tuning's space, and where a server has refused one.
func (r *Record) Shown() *Record {
	bare := *r
	if r.Tuning != nil {
		tuning := *r.Tuning
		tuning.Space = search.Space{Engine: tuning.Space.Engine} // or Public would keep the values that it lists
		tuning.Defaults = tuning.Defaults.Public()
		bare.Tuning = &tuning
	}
	shown := bare.Public()
	shown.Trials = slices.Clone(r.Trials)
	seen := map[string]int{}
	for i, stored := range r.Points {
		point := &shown.Points[i]
		for key, public := range point.Values {
			point.Name = strings.Replace(point.Name, "="+stored.Values[key], "="+public, 1)
		}
		seen[point.Name]++
		if count := seen[point.Name]; count > 1 && point.Name != stored.Name { // as of URLs that differ in a hidden part
			point.Name += fmt.Sprintf(" (%d)", count)
		}
	}
	for i, trial := range r.Trials {
		for key, value := range r.Plan.Options.With(r.Points[trial.Point].Values) {
			if public := PublicValue(key, value); public != value {
				shown.Trials[i].Why = strings.ReplaceAll(shown.Trials[i].Why, value, public)
			}
		}
	}
	return shown
}
