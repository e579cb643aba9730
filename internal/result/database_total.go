package result

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// DatabaseTotal adds samples of a server up. The zero value is empty.
type DatabaseTotal struct {
	seconds  float64
	waits    map[string]Wait
	counters map[Counter]int64
}

// Add adds a sample of a server, and keeps no reference to it.
func (t *DatabaseTotal) Add(sample *Sample) {
	if t.waits == nil {
		t.waits = map[string]Wait{}
		t.counters = map[Counter]int64{}
	}

	t.seconds += sample.Seconds
	for _, wait := range sample.Database.Waits {
		before := t.waits[wait.Name]
		wait.Seconds += before.Seconds
		wait.Count += before.Count
		t.waits[wait.Name] = wait
	}
	for counter, count := range sample.Database.Counters {
		t.counters[counter] += count
	}
}

// Figures returns nil if nothing was added. tps is the throughput in the same time. It leaves Checkpointing empty.
func (t *DatabaseTotal) Figures(tps float64) *DatabaseFigures {
	if t.seconds == 0 {
		return nil
	}

	waits := slices.SortedFunc(maps.Values(t.waits), func(a, b Wait) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), strings.Compare(a.Name, b.Name))
	})
	figures := &DatabaseFigures{
		Seconds:  rounded(t.seconds),
		Time:     percentByClass(waits),
		Waits:    []WaitFigures{},
		Unranked: []WaitFigures{},
		Counters: maps.Clone(t.counters),
	}

	transactions := tps * t.seconds
	for _, wait := range waits {
		entry := WaitFigures{Wait: wait, PerTransaction: rounded(ratio(1000*wait.Seconds, transactions))}
		entry.Seconds = rounded(wait.Seconds)
		if wait.Class.Hinders() {
			figures.Waits = append(figures.Waits, entry)
		} else {
			figures.Unranked = append(figures.Unranked, entry)
		}
	}

	hits := t.counters[BufferHits]
	if lookups := hits + t.counters[BufferMisses]; lookups > 0 {
		figures.BufferHitPercent = new(percent(hits, lookups))
	}
	if bytes, ok := t.counters[LogBytes]; ok {
		figures.LogBytes = new(rounded(ratio(float64(bytes), transactions)))
	}
	return figures
}

// percentByClass returns where the terminals' time went.
func percentByClass(waits []Wait) map[WaitClass]float64 {
	byClass := map[WaitClass]float64{}
	var all float64
	for _, wait := range waits {
		if wait.Class != IdleOrTimer {
			byClass[wait.Class] += wait.Seconds
			all += wait.Seconds
		}
	}
	for class, seconds := range byClass {
		byClass[class] = percent(seconds, all)
	}
	return byClass
}
