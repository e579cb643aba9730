// Package merge makes one result from the shards of a run. It reads only what they stored.
package merge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Shards merges result directories into another. They must be all the shards of one run, but for those that are known to
// be lost, by number and with the reason; those make the result invalid. A refusal is a usage error.
func Shards(ctx context.Context, paths []string, out *result.Directory, lost map[int]string) (*result.Result, error) {
	all, err := read(ctx, paths, lost)
	if err != nil {
		return nil, err
	}
	r, summary := whole(all), result.NewSummary()
	r.Merged.Lost, r.Merged.Findings = slices.Sorted(maps.Keys(lost)), judge(all, lost)
	end := all.commonEnd()
	err = addIntervals(ctx, all, end, func(interval *result.Interval) error {
		summary.Add(interval)
		return out.Append(interval)
	})
	if err == nil {
		err = copyWatching(all[0].path, end, summary, out)
	}
	if err != nil {
		return nil, err
	}
	summary.Fill(r)
	r.Verdict = verdict.Judge(r)
	if err := out.Save(r); err != nil {
		return nil, fmt.Errorf("store the result: %w", err)
	}
	return r, nil
}

// whole is all of the merged result that does not come from intervals. The first shard describes the server.
func whole(all shards) *result.Result {
	first := all[0].Result
	r := new(*first)
	r.Settings, r.Shard, r.Merged = first.Shard.Whole, nil, &result.Merged{Shards: first.Shard.Count, StartAt: first.Shard.StartAt}
	r.Status, r.WholeRun, r.Hosts, r.Notes = result.Finished, result.WholeRun{}, nil, nil
	r.Client.PeakRSS, r.Client.CoresAvailable, r.Client.CPUs = 0, 0, nil
	r.Ledger, r.Consistency = ledger(all), consistency(all)
	cores := map[string]int{} // shards on one machine have the same ones
	for _, s := range all {
		if s.Status != result.Finished {
			r.Status = result.Interrupted
		}
		r.WholeRun.Unanswered += s.WholeRun.Unanswered
		r.WholeRun.GaveUp = r.WholeRun.GaveUp || s.WholeRun.GaveUp
		r.WholeRun.StoppedBy = cmp.Or(r.WholeRun.StoppedBy, s.WholeRun.StoppedBy)
		r.Client.PeakRSS += s.Client.PeakRSS
		place := s.Shard.Client + " " + s.Client.CPUs.String()
		cores[place] = max(cores[place], s.Client.CoresAvailable)
		r.Durability = r.Durability.Weaker(s.Durability)
		for _, host := range s.Hosts {
			if i := slices.IndexFunc(r.Hosts, func(h result.Host) bool { return h.Address == host.Address }); i < 0 {
				r.Hosts = append(r.Hosts, host)
			} else {
				r.Hosts[i].Terminals, r.Hosts[i].Error = r.Hosts[i].Terminals+host.Terminals, cmp.Or(r.Hosts[i].Error, host.Error)
			}
		}
		for _, note := range s.Notes {
			if !slices.Contains(r.Notes, note) {
				r.Notes = append(r.Notes, note)
			}
		}
	}
	for _, available := range cores {
		r.Client.CoresAvailable += available
	}
	return r
}

// ledger adds up, since each shard has read the districts of its own homes.
func ledger(all shards) *result.Ledger {
	if all[0].Ledger == nil {
		return nil
	}
	sum, after := &result.Ledger{Losses: result.Losses{Lost: new(int64)}}, int64(0)
	for _, s := range all {
		own := cmp.Or(s.Ledger, &result.Ledger{})
		sum.Add(own.Losses)
		if sum.Before += own.Before; own.After != nil {
			after += *own.After
		} else if sum.Error == "" {
			sum.Error = fmt.Sprintf("shard %d: %s", s.Shard.Index, cmp.Or(own.Error, "it did not get that far"))
		}
	}
	if sum.Error == "" {
		sum.After = &after
	}
	return sum
}

// consistency puts the shards' parts of a check together. With a part missing, it shows only the conditions that failed.
func consistency(all shards) *result.Consistency {
	sum, checked := &result.Consistency{}, 0
	for _, s := range all {
		own := s.Consistency
		if own == nil {
			continue
		}
		if checked++; own.Error != "" && sum.Error == "" {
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
	if sum.Unfinished = sum.Unfinished || checked < all[0].Shard.Count; sum.Unfinished || sum.Error != "" {
		sum.Conditions = slices.DeleteFunc(sum.Conditions, func(c result.Condition) bool { return c.Holds })
	}
	return sum
}

// copyWatching takes over the samples and the profile of the one shard that watched the database.
func copyWatching(path string, end int, summary *result.Summary, out *result.Directory) error {
	var storeErr error
	err := result.ReadSamples(path, func(sample *result.Sample) {
		if sample.Second < end && storeErr == nil {
			summary.AddSample(sample)
			storeErr = out.AppendSample(sample)
		}
	})
	if err = cmp.Or(err, storeErr); err != nil {
		return err
	}
	stacks, err := result.ReadStacks(path)
	if err != nil || stacks == nil {
		return err
	}
	return out.SaveStacks(stacks)
}
