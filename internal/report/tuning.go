package report

import (
	"cmp"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/experiment/search"
)

func (s *summary) addTuning(sweep *compare.Sweep) {
	tuning := sweep.Tuning
	recommended := tuning.Recommended
	if recommended == nil {
		s.answer("The tuning has not ended, so nothing is confirmed yet.")
		return
	}

	s.answer(gainSentences(sweep)...)
	if tuning.OverCurrent != nil {
		s.answer(conclusion(*tuning.OverCurrent))
	}
	if tuning.OwnStand {
		s.answer("No other settings were confirmed to gain over the server's own, so those stand.")
	}
	s.answer(fmt.Sprintf("Recommended: %s, with %s terminals.", recommended.Name, recommended.Values[search.Terminals]))

	s.addTable("What the recommendation changes", recommendedChangesTable(tuning.RecommendedChanges), "")
	s.addTable("The runs that confirm", pointsTable(sweep.Metric, sweep.Points, false), "")
	s.addTable("The search's changes", searchChangesTable(tuning), "")
}

// gainSentences says whether the search's winner beat the suggested settings that it started from.
func gainSentences(sweep *compare.Sweep) []string {
	tuning := sweep.Tuning
	gain := tuning.OverStart
	switch {
	case tuning.Confirmed && gain.Significant && gain.Ratio > 1:
		return []string{"Confirmed: " + conclusion(*gain)}
	case tuning.Confirmed:
		const format = "Confirmed: tuned keeps the 99th percentile within %g ms in every run, and suggested does not."
		return []string{fmt.Sprintf(format, sweep.Plan.Goal.MaxLatency), conclusion(*gain)}
	case gain != nil:
		return []string{"No gain over the suggested settings was confirmed.", conclusion(*gain)}
	default:
		return []string{"No gain over the suggested settings was found."}
	}
}

func recommendedChangesTable(changes []record.SettingChange) *Table {
	table := newTable(codeColumns("key", "old", "new"), proseColumns(""))
	for _, change := range changes {
		origin := ""
		if change.Given {
			origin = "as you asked"
		}
		table.AddRow(change.Key, cmp.Or(change.Old, "default"), change.New, origin)
	}
	return table
}

func searchChangesTable(tuning *compare.Tuning) *Table {
	table := newTable(codeColumns("key", "suggested", "tuned"), proseColumns(""))
	for _, change := range tuning.Changes {
		var outcome string
		switch {
		case !change.Kept:
			outcome = "dropped, since it showed no gain"
		case tuning.Recommended.Values[change.Key] == change.To:
			outcome = "kept"
		default:
			outcome = "not confirmed"
		}
		table.AddRow(change.Key, cmp.Or(change.From, "default"), change.To, outcome)
	}
	return table
}
