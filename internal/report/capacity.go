package report

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// TrialGrade is the efficiency and the grade of a paced trial, with the rules that it missed.
func TrialGrade(t record.Trial) string {
	text := GradeText(t.Grade)
	if t.Efficiency > 0 {
		text = fmt.Sprintf("%.1f%% efficiency, %s", t.Efficiency, text)
	}
	if len(t.Missed) > 0 {
		text += " by " + strings.Join(t.Missed, ", ")
	}
	return text
}

func (s *Sheet) capacity(sweep *compare.Sweep) {
	c := sweep.Capacity
	switch p := c.Point; {
	case p == nil:
		s.Answers = []string{"No number of warehouses has passed."}
	case c.Grade != result.Pass:
		s.Answers = []string{fmt.Sprintf("%s failed no limit, but had too few samples to pass.", Count(c.Held, "warehouse"))}
	default:
		s.Answers = []string{fmt.Sprintf("%s passed in %s, with %s NOPM%s.", Count(c.Held, "warehouse"), Count(c.Runs, "run"), Figure(p.Throughput),
			map[bool]string{true: fmt.Sprintf(" and %.1f%% efficiency", p.Efficiency)}[p.Efficiency > 0])}
	}
	for _, t := range sweep.Trials {
		if t.Name == sweep.Plan.Capacity.Point(c.Failed).Name && (t.Outcome == record.Invalid || t.Grade == result.Fail) {
			why := "missed the limits on " + strings.Join(t.Missed, ", ")
			if t.Outcome == record.Invalid {
				why = "was invalid"
			}
			s.Answers = append(s.Answers, fmt.Sprintf("A run with %s %s.", Count(c.Failed, "warehouse"), why))
			break
		}
	}
	s.add(pointsTable("Points", sweep.Metric, sweep.Points, false))
}
