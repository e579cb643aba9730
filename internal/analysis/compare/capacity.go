package compare

import (
	"cmp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Capacity is what a search for the most warehouses found.
type Capacity struct {
	record.Bracket
	// Point has the runs of the warehouses that held. It is nil if none did.
	Point *Point `json:"-"`
}

// judgeCapacity passes on only the warnings of the point that held. The points above it were meant to be too much.
func (s *Sweep) judgeCapacity(r *record.Record) {
	slices.SortStableFunc(s.Points, func(a, b *Point) int {
		return cmp.Compare(a.Values.Warehouses(), b.Values.Warehouses())
	})
	bracket := r.Bracket()
	held := s.pointWithWarehouses(bracket.Held)
	s.Capacity = &Capacity{Bracket: bracket, Point: held}
	s.Curves = curvesOf(s.Points)

	s.judgeTrials(r)
	judgeRepeats(&s.Findings, s.Points)
	if held != nil {
		judgeRuns(&s.Findings, []*Point{held})
	}

	failed := s.pointWithWarehouses(bracket.Failed)
	if failed != nil && (failed.Limit == result.LimitConnections || slices.Contains(outsideLimits, failed.Limit)) {
		s.Findings.Addf(TopicLimit, finding.Warning,
			"what failed at %d warehouses was limited by %s, so the database may bear more",
			bracket.Failed, failed.Limit.Title())
	}
	if r.Status == result.Finished {
		s.judgeBracket(bracket, r.Plan.Capacity)
	}
}

// judgeBracket says why a search that has ended did not find the most warehouses, if it did not.
func (s *Sweep) judgeBracket(bracket record.Bracket, asked *record.Capacity) {
	switch {
	case bracket.Held == 0:
		s.Findings.Addf(TopicSearch, finding.Error,
			"no number of warehouses from %d on passed; begin the range lower", asked.From)
	case bracket.Grade != result.Pass:
		s.Findings.Addf(TopicSearch, finding.Error,
			"the runs with %d warehouses had too few samples to pass; give them a longer --duration", bracket.Held)
	case bracket.Failed == 0:
		s.Findings.Addf(TopicSearch, finding.Warning, "the top of the range passed, so the most is higher still")
	}
}

// pointWithWarehouses returns nil unless such a point has valid runs.
func (s *Sweep) pointWithWarehouses(warehouses int) *Point {
	for _, point := range withRuns(s.Points) {
		if point.Values.Warehouses() == warehouses {
			return point
		}
	}
	return nil
}

// summarizeGrades gives a point of paced runs their mean efficiency, and the grade of all together.
func (p *Point) summarizeGrades(trials []Trial) {
	var sum, count float64
	for _, trial := range trials {
		if trial.Name != p.Name || trial.Outcome != record.Valid || trial.Grade == "" {
			continue
		}
		p.Grade = cmp.Or(p.Grade, result.Pass).And(trial.Grade)
		sum += trial.Efficiency
		count++
	}
	if count > 0 {
		p.Efficiency = sum / count
	}
}
