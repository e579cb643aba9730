package result

import (
	"math"
	"slices"
	"strings"
)

// MaxExamples is how many violations a Condition shows, and bounds any list of lost orders.
const MaxExamples = 5

// Add adds what another shard did in the same second, and keeps no reference to it.
func (i *Interval) Add(other *Interval) {
	if i.Transactions == nil { // it is the first
		i.Transactions, i.Counters, i.Stall, i.Outages = map[string]*Tally{}, map[string]int64{}, other.Stall, other.Outages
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
	i.Seconds, i.PauseMicros, i.Stall = max(i.Seconds, other.Seconds), max(i.PauseMicros, other.PauseMicros), i.Stall.common(other.Stall)
	i.Outages = i.Outages.common(other.Outages)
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

// common is the time in both stalls, if that is long enough to be one.
func (s *Stall) common(other *Stall) *Stall {
	if s == nil || other == nil {
		return nil
	}
	from := max(s.At, other.At)
	if seconds := math.Round(1e9*(min(s.At+s.Seconds, other.At+other.Seconds)-from)) / 1e9; seconds >= 1 {
		return &Stall{from, seconds}
	}
	return nil
}

// Weaker is the one of two readings that promises less. One that could not be made changes nothing.
func (d Durability) Weaker(other Durability) Durability {
	lost, doubted := other.Durable != nil && !*other.Durable, other.Durable == nil && other.Settings != nil
	if lost || (doubted && d.Durable != nil && *d.Durable) {
		return other
	}
	return d
}

// LostBy is the reading with further reasons why commits do not survive, if there are any.
func (d Durability) LostBy(reasons []string) Durability {
	for _, reason := range reasons {
		d.Durable = new(false)
		if !slices.Contains(d.Reasons, reason) {
			d.Reasons = slices.Concat([]string{reason}, d.Reasons)
		}
	}
	return d
}

// Add adds what the same condition showed on another part of the data.
func (c *Condition) Add(other Condition) {
	c.Holds, c.Truncated = c.Holds && other.Holds, c.Truncated || other.Truncated
	c.Violations += other.Violations
	c.Examples = addExamples(c.Examples, other.Examples)
}

func addExamples(examples, more []string) []string {
	return append(examples, more[:min(len(more), max(MaxExamples-len(examples), 0))]...)
}

// JoinExamples lists examples in a sentence, and says so if there may be more than are kept.
func JoinExamples(examples []string) string {
	list := strings.Join(examples, "; ")
	if len(examples) >= MaxExamples {
		return "among them " + list
	}
	return list
}
