package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

// ForReport returns the record as a report may show it. The earliest records have values in full that are hidden
// today, also in the names of their points, in a tuning's space, and where a server has refused one.
func (r *Record) ForReport() *Record {
	withoutSpace := *r
	if r.Tuning != nil {
		tuning := *r.Tuning
		tuning.Space = search.Space{Engine: tuning.Space.Engine} // or Public would keep the values that it lists
		tuning.Defaults = tuning.Defaults.Public()
		withoutSpace.Tuning = &tuning
	}

	shown := withoutSpace.Public()
	hideInNames(shown.Points, r.Points)
	shown.Trials = r.publicTrials()
	return shown
}

// hideInNames puts the public values of some points into their names, in place of the stored values.
func hideInNames(public, stored []Point) {
	uses := map[string]int{}
	for i := range public {
		point := &public[i]
		for key, value := range point.Values {
			point.Name = strings.Replace(point.Name, "="+stored[i].Values[key], "="+value, 1)
		}

		// Names can now be equal, as for URLs that differ in a hidden part.
		uses[point.Name]++
		if count := uses[point.Name]; count > 1 && point.Name != stored[i].Name {
			point.Name += fmt.Sprintf(" (%d)", count)
		}
	}
}

// publicTrials returns the trials without any hidden value that the reason for a failure quotes.
func (r *Record) publicTrials() []Trial {
	trials := slices.Clone(r.Trials)
	for i := range trials {
		trial := &trials[i]
		for key, value := range r.Plan.Options.With(r.Points[trial.Point].Values) {
			if public := PublicValue(key, value); public != value {
				trial.Why = strings.ReplaceAll(trial.Why, value, public)
			}
		}
	}
	return trials
}
