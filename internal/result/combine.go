package result

import (
	"math"
	"slices"
)

// Add adds what another shard did in the same second, and keeps no reference to it.
// The whole run has a stall or an outage only while all its shards have one.
func (i *Interval) Add(other *Interval) {
	if isFirst := i.Transactions == nil; isFirst {
		i.Transactions = map[string]*Tally{}
		i.Counters = map[string]int64{}
		i.Stall = other.Stall
		i.Outages = other.Outages
	}

	for name, tally := range other.Transactions {
		if i.Transactions[name] == nil {
			i.Transactions[name] = &Tally{}
		}
		i.Transactions[name].Add(tally)
	}
	for name, count := range other.Counters {
		i.Counters[name] += count
	}
	for _, e := range other.Errors {
		i.Errors = AddError(i.Errors, e)
	}

	i.Seconds = max(i.Seconds, other.Seconds)
	i.BusiestLoopMicros = max(i.BusiestLoopMicros, other.BusiestLoopMicros)
	i.PauseMicros = max(i.PauseMicros, other.PauseMicros)
	i.Stall = i.Stall.overlap(other.Stall)
	i.Outages = i.Outages.overlap(other.Outages)

	i.Queries.Add(other.Queries)
	i.RoundTrips += other.RoundTrips
	i.Sent = i.Sent.Plus(other.Sent)
	i.CPUMicros += other.CPUMicros
	i.CPUWaitMicros += other.CPUWaitMicros
	i.Waiting += other.Waiting
	i.Busy += other.Busy
	i.Disconnected += other.Disconnected
	i.Backlog += other.Backlog
	i.Paced = i.Paced.Plus(other.Paced)
	i.ConnectionsLost += other.ConnectionsLost
}

// overlap returns the time that is in both stalls, or nil if that is too short to be a stall.
func (s *Stall) overlap(other *Stall) *Stall {
	if s == nil || other == nil {
		return nil
	}
	start := max(s.At, other.At)
	end := min(s.At+s.Seconds, other.At+other.Seconds)
	seconds := math.Round(1e9*(end-start)) / 1e9
	if seconds < 1 {
		return nil
	}
	return &Stall{At: start, Seconds: seconds}
}

// Weaker returns the one of two readings that promises less. A reading that could not be made changes nothing.
func (d Durability) Weaker(other Durability) Durability {
	isDurable := d.Durable != nil && *d.Durable
	otherIsNot := other.Durable != nil && !*other.Durable
	otherIsInDoubt := other.Durable == nil && other.Settings != nil
	if otherIsNot || (otherIsInDoubt && isDurable) {
		return other
	}
	return d
}

// LostBy returns the reading with further reasons why commits do not survive, if there are any.
func (d Durability) LostBy(reasons []string) Durability {
	for _, reason := range reasons {
		d.Durable = new(false)
		if !slices.Contains(d.Reasons, reason) {
			d.Reasons = slices.Concat([]string{reason}, d.Reasons)
		}
	}
	return d
}
