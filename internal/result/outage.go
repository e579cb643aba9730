package result

import (
	"cmp"
	"slices"
)

// Outage is a time in which connections were lost and no transaction completed.
type Outage struct {
	At      float64 `json:"at"` // seconds into the window; negative in the warm-up
	Seconds float64 `json:"seconds"`
	// Ended is false if nothing has completed since.
	Ended bool `json:"ended"`
}

func (o Outage) end() float64 { return o.At + o.Seconds }

// Outages are in order, and do not overlap.
type Outages []Outage

// Join returns both lists as one, and changes neither. Outages that overlap become one: they are the same, seen at
// a later time.
func (all Outages) Join(others Outages) Outages {
	if len(others) == 0 {
		return all
	}

	sorted := slices.Concat(all, others)
	slices.SortFunc(sorted, func(a, b Outage) int { return cmp.Compare(a.At, b.At) })
	joined := Outages{sorted[0]}
	for _, next := range sorted[1:] {
		last := &joined[len(joined)-1]
		switch {
		case next.At >= last.end():
			joined = append(joined, next)
		case next.end() > last.end(), next.end() == last.end() && next.Ended:
			last.Seconds = next.end() - last.At
			last.Ended = next.Ended
		}
	}
	return joined
}

// overlap returns the times at which both of two shards had an outage.
func (all Outages) overlap(others Outages) Outages {
	var both Outages
	for _, a := range all {
		for _, b := range others {
			firstToEnd := a
			if b.end() < a.end() || (b.end() == a.end() && b.Ended) {
				firstToEnd = b
			}
			start := max(a.At, b.At)
			if start < firstToEnd.end() {
				both = append(both, Outage{At: start, Seconds: firstToEnd.end() - start, Ended: firstToEnd.Ended})
			}
		}
	}
	return both
}

// Longest returns the longest outage, or the zero Outage if there is none.
func (all Outages) Longest() (longest Outage) {
	for _, o := range all {
		if o.Seconds > longest.Seconds {
			longest = o
		}
	}
	return longest
}

// Seconds adds the outages up.
func (all Outages) Seconds() (sum float64) {
	for _, o := range all {
		sum += o.Seconds
	}
	return sum
}
