package compare

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Capacity is what a search for the most warehouses found.
type Capacity struct {
	record.Bracket
	// Point is that of the warehouses that held, if any did.
	Point *Point `json:"-"`
}

func warehousesOf(p *Point) int {
	n, _ := strconv.Atoi(p.Values[record.Warehouses])
	return n
}

// judgeCapacity passes on only the warnings of the point that held. Those above it were meant to be too much.
func (s *Sweep) judgeCapacity(r *record.Record) {
	slices.SortStableFunc(s.Points, func(a, b *Point) int { return cmp.Compare(warehousesOf(a), warehousesOf(b)) })
	c := &Capacity{Bracket: r.Bracket()}
	s.Capacity, s.Curves = c, curvesOf(s.Points)
	s.judge(r, nil)
	judgeRepeats(&s.Findings, s.Points)
	at := func(warehouses int) *Point {
		if i := slices.IndexFunc(s.Points, func(p *Point) bool { return warehousesOf(p) == warehouses && len(p.runs) > 0 }); i >= 0 {
			return s.Points[i]
		}
		return nil
	}
	if c.Point = at(c.Held); c.Point != nil {
		judgeRuns(&s.Findings, []*Point{c.Point})
	}
	notTheServers := []result.Limit{
		result.LimitConnections, result.LimitClient, result.LimitOtherSessions, result.LimitOtherWork, result.LimitSteal,
	}
	if failed := at(c.Failed); failed != nil && slices.Contains(notTheServers, failed.Limit) {
		s.Findings.Addf(TopicLimit, finding.Warning, "what failed at %d warehouses was limited by %s, so the database may bear more", c.Failed, failed.Limit.Title())
	}
	switch {
	case r.Status != result.Finished:
	case c.Held == 0:
		s.Findings.Addf(TopicSearch, finding.Error, "no number of warehouses from %d on passed; begin the range lower", r.Plan.Capacity.From)
	case c.Grade != result.Pass:
		s.Findings.Addf(TopicSearch, finding.Error, "the runs with %d warehouses had too few samples to pass; give them a longer --duration", c.Held)
	case c.Failed == 0:
		s.Findings.Addf(TopicSearch, finding.Warning, "the top of the range passed, so the most is higher still")
	}
}

// sumGrades gives a point of paced runs their mean efficiency, and the grade of all together.
func (p *Point) sumGrades(trials []Trial) {
	var sum, count float64
	for _, t := range trials {
		if t.Name == p.Name && t.Outcome == record.Valid && t.Grade != "" {
			p.Grade, sum, count = cmp.Or(p.Grade, result.Pass).And(t.Grade), sum+t.Efficiency, count+1
			p.Efficiency = sum / count
		}
	}
}
