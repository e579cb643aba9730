package report

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// addCapacity reports on a search for the most warehouses whose paced run passes.
func (s *summary) addCapacity(sweep *compare.Sweep) {
	s.answer(passedSentence(sweep.Capacity))
	if sentence := failedSentence(sweep); sentence != "" {
		s.answer(sentence)
	}
	s.addTable("Points", pointsTable(sweep.Metric, sweep.Points, false), "")
}

func passedSentence(capacity *compare.Capacity) string {
	point := capacity.Point
	if point == nil {
		return "No number of warehouses has passed."
	}
	warehouses := wording.Count(capacity.Held, "warehouse")
	if capacity.Grade != result.Pass {
		return warehouses + " failed no limit, but had too few samples to pass."
	}

	figures := wording.Figure(point.Throughput) + " " + result.NOPM.Unit
	if point.Efficiency > 0 {
		figures += " and " + percent(point.Efficiency) + " efficiency"
	}
	return fmt.Sprintf("%s passed in %s, with %s.", warehouses, wording.Count(capacity.Runs, "run"), figures)
}

// failedSentence says what went wrong with the fewest warehouses that failed. It is empty if none did.
func failedSentence(sweep *compare.Sweep) string {
	failed := sweep.Capacity.Failed
	subject := "A run with " + wording.Count(failed, "warehouse")
	for _, trial := range sweep.Trials {
		switch {
		case trial.Name != sweep.Plan.Capacity.Point(failed).Name:
		case trial.Outcome == record.Invalid:
			return subject + " was invalid."
		case trial.Grade == result.Fail:
			return subject + " missed the limits on " + strings.Join(trial.Missed, ", ") + "."
		}
	}
	return ""
}
