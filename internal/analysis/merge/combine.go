package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

// combine returns all of the merged result that does not come from intervals. The first shard describes the server.
func combine(all shards) *result.Result {
	first := all[0].Result
	r := new(*first)
	r.Settings = first.Shard.Whole
	r.Shard = nil
	r.Merged = &result.Merged{Shards: first.Shard.Count, StartAt: first.Shard.StartAt}
	r.Hosts = combineHosts(all)
	r.Ledger = combineLedgers(all)
	r.Consistency = combineChecks(all)
	r.Client.CoresAvailable = countCores(all)
	r.Client.CPUs = nil

	r.Status = result.Finished
	r.WholeRun = result.WholeRun{}
	r.Client.PeakRSS = 0
	r.Client.Loops = 0
	r.Notes = nil
	for _, s := range all {
		if s.Status != result.Finished {
			r.Status = result.Interrupted
		}
		r.WholeRun.Unanswered += s.WholeRun.Unanswered
		r.WholeRun.GaveUp = r.WholeRun.GaveUp || s.WholeRun.GaveUp
		r.WholeRun.StoppedBy = cmp.Or(r.WholeRun.StoppedBy, s.WholeRun.StoppedBy)
		r.Client.PeakRSS += s.Client.PeakRSS
		r.Client.Loops += s.Client.Loops
		r.Durability = r.Durability.Weaker(s.Durability)
		for _, note := range s.Notes {
			if !slices.Contains(r.Notes, note) {
				r.Notes = append(r.Notes, note)
			}
		}
	}
	return r
}

// combineHosts adds up the terminals of each address, joins its absences, and keeps the first error.
func combineHosts(all shards) []result.Host {
	var hosts []result.Host
	for _, s := range all {
		for _, host := range s.Hosts {
			index := slices.IndexFunc(hosts, func(known result.Host) bool { return known.Address == host.Address })
			if index < 0 {
				hosts = append(hosts, host)
				continue
			}
			sum := &hosts[index]
			if sum.MeanTerminals != nil || host.MeanTerminals != nil {
				sum.MeanTerminals = new(sum.Mean(sum.Terminals) + host.Mean(host.Terminals))
			}
			sum.Away = sum.Away.Join(host.Away)
			sum.Terminals += host.Terminals
			sum.Error = cmp.Or(sum.Error, host.Error)
		}
	}
	return hosts
}

// countCores counts the cores only once for shards that share the same CPUs of one machine.
func countCores(all shards) int {
	type cpuSet struct{ machine, cpus string }
	coresOf := map[cpuSet]int{}
	for _, s := range all {
		set := cpuSet{machine: s.Shard.Client, cpus: s.Client.CPUs.String()}
		coresOf[set] = max(coresOf[set], s.Client.CoresAvailable)
	}

	total := 0
	for _, cores := range coresOf {
		total += cores
	}
	return total
}

// combineLedgers adds the ledgers up, since each shard has read only its own part of the data.
func combineLedgers(all shards) *result.Ledger {
	if all[0].Ledger == nil {
		return nil
	}
	sum := &result.Ledger{Losses: result.Losses{Lost: new(int64)}}
	var after int64
	for _, s := range all {
		own := cmp.Or(s.Ledger, &result.Ledger{})
		sum.Add(own.Losses)
		sum.Before += own.Before
		switch {
		case own.After != nil:
			after += *own.After
		case sum.Error == "":
			sum.Error = fmt.Sprintf("shard %d: %s", s.Shard.Index, cmp.Or(own.Error, "it did not get that far"))
		}
	}
	if sum.Error == "" {
		sum.After = &after
	}
	return sum
}

// combineChecks puts the shards' parts of a consistency check together.
// If a part is missing, it keeps only the conditions that failed.
func combineChecks(all shards) *result.Consistency {
	sum := &result.Consistency{}
	checked := 0
	for _, s := range all {
		own := s.Consistency
		if own == nil {
			continue
		}
		checked++
		if own.Error != "" && sum.Error == "" {
			sum.Error = fmt.Sprintf("shard %d: %s", s.Shard.Index, own.Error)
		}
		sum.Unfinished = sum.Unfinished || own.Unfinished
		for i, condition := range own.Conditions {
			if i < len(sum.Conditions) {
				sum.Conditions[i].Add(condition)
			} else {
				sum.Conditions = append(sum.Conditions, condition)
			}
		}
	}
	if checked == 0 {
		return nil
	}

	sum.Unfinished = sum.Unfinished || checked < all[0].Shard.Count
	if sum.Unfinished || sum.Error != "" {
		sum.Conditions = slices.DeleteFunc(sum.Conditions, func(c result.Condition) bool { return c.Holds })
	}
	return sum
}
