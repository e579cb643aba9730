package console

import "github.com/dbdyno/dbdyno/internal/result"

// intervalSum adds up some intervals of a run.
type intervalSum struct {
	seconds float64
	byType  map[string]*result.Tally
	all     result.Tally
}

// add adds an interval's counts and response times.
func (s *intervalSum) add(interval *result.Interval) {
	s.seconds += interval.Seconds
	for name, tally := range interval.Transactions {
		s.tallyOf(name).Add(tally)
		s.all.Add(tally)
	}
}

// addCounts adds only an interval's counts, which costs much less than merging its histograms.
func (s *intervalSum) addCounts(interval *result.Interval) {
	s.seconds += interval.Seconds
	for name, tally := range interval.Transactions {
		s.tallyOf(name).Counts.Add(tally.Counts)
		s.all.Counts.Add(tally.Counts)
	}
}

func (s *intervalSum) tallyOf(name string) *result.Tally {
	if s.byType == nil {
		s.byType = map[string]*result.Tally{}
	}
	if s.byType[name] == nil {
		s.byType[name] = &result.Tally{}
	}
	return s.byType[name]
}

func (s *intervalSum) reset() {
	s.seconds = 0
	s.all.Reset()
	for _, tally := range s.byType {
		tally.Reset()
	}
}

func (s *intervalSum) tps() float64 {
	return float64(s.all.Completed) / s.seconds
}

func (s *intervalSum) rate(metric result.Metric) float64 {
	return metric.Rate(metric.Count(s.byType), s.seconds)
}
