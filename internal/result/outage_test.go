package result

import (
	"slices"
	"testing"
)

func ended(at, seconds float64) Outages   { return Outages{{At: at, Seconds: seconds, Ended: true}} }
func ongoing(at, seconds float64) Outages { return Outages{{At: at, Seconds: seconds}} }

func TestAnOutageOfARunIsWhatAllItsShardsHad(t *testing.T) {
	// Each row is what two shards report in one second.
	seconds := [][]Outages{
		{ongoing(0.25, 0.75), ongoing(0.5, 0.5)},
		{ended(0.25, 1.5), ongoing(0.5, 1.5)},
		{nil, ended(0.5, 1.75)},
		{ended(3.25, 0.5), nil},
		{ongoing(4.5, 0.5), ongoing(4.25, 0.75)},
	}
	summary := NewSummary()
	for _, shards := range seconds {
		var sum Interval
		for _, outages := range shards {
			sum.Add(&Interval{Outages: outages})
		}
		summary.Add(&sum)
	}

	var r Result
	summary.Fill(&r)
	if want := slices.Concat(ended(0.5, 1.25), ongoing(4.5, 0.5)); !slices.Equal(r.Outages, want) {
		t.Errorf("got %+v, want %+v", r.Outages, want)
	}
}

func TestAShardThatDoesNotKnowHidesNoLossAndClaimsNone(t *testing.T) {
	sum := Losses{Lost: new(int64)}
	sum.Add(Losses{})
	if sum.Lost != nil {
		t.Errorf("none and not known make %d", *sum.Lost)
	}

	sum.Add(Losses{Lost: new(int64(3))})
	sum.Add(Losses{Lost: new(int64(4))})
	if sum.Lost == nil || *sum.Lost != 7 {
		t.Errorf("%+v", sum)
	}
}
