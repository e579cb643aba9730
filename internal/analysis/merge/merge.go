// Package merge makes one result from the shards of a run. It reads only what they stored.
package merge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Shards merges result directories into another. They must be all the shards of one run, except those that are known
// to be lost. The map lost gives the reason for each of those by its number, and any entry makes the result invalid.
// A refusal is a usage error.
func Shards(ctx context.Context, paths []string, out *result.Directory, lost map[int]string) (*result.Result, error) {
	all, err := readShards(ctx, paths, lost)
	if err != nil {
		return nil, err
	}
	r := combine(all)
	r.Merged.Lost = slices.Sorted(maps.Keys(lost))
	r.Merged.Findings = findHiddenFaults(all, lost)

	summary := result.NewSummary()
	end := all.commonEnd()
	err = sumIntervals(ctx, all, end, func(interval *result.Interval) error {
		summary.Add(interval)
		return out.Append(interval)
	})
	if err != nil {
		return nil, err
	}

	// Only the first shard watches the database.
	if err := copySamples(all[0].path, end, summary, out); err != nil {
		return nil, err
	}
	if err := copyStacks(all[0].path, out); err != nil {
		return nil, err
	}

	summary.Fill(r)
	r.Verdict = verdict.Judge(r)
	if err := out.Save(r); err != nil {
		return nil, fmt.Errorf("store the result: %w", err)
	}
	return r, nil
}

// copySamples copies the samples of a shard up to the second at which the merged window ends.
func copySamples(path string, end int, summary *result.Summary, out *result.Directory) error {
	var storeErr error
	err := result.ReadSamples(path, func(sample *result.Sample) {
		if sample.Second < end && storeErr == nil {
			summary.AddSample(sample)
			storeErr = out.AppendSample(sample)
		}
	})
	if err != nil {
		return err
	}
	return storeErr
}

// copyStacks copies the stacks of a shard's profile, if it has one.
func copyStacks(path string, out *result.Directory) error {
	stacks, err := result.ReadStacks(path)
	if err != nil || stacks == nil {
		return err
	}
	return out.SaveStacks(stacks)
}
