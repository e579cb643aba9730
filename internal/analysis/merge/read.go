package merge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

type shard struct {
	*result.Result
	path string
}

// shards is at least one, in the order of their numbers.
type shards []shard

func read(ctx context.Context, paths []string, lost map[int]string) (all shards, err error) {
	if len(paths) == 0 {
		return nil, errors.New("no shard left a result")
	}
	for _, path := range paths {
		r, err := verdict.Read(path)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
		case r.Merged != nil:
			err = fmt.Errorf("%s is already merged", path)
		case r.Shard == nil || r.Shard.Index < 1 || r.Shard.Index > r.Shard.Count || r.Shard.Count > result.MaxShards:
			err = fmt.Errorf("%s is not the result of a run with --shard; `dbdyno report` and `dbdyno compare` show whole runs together", path)
		case len(all) > 0:
			err = sameRun(all[0], shard{r, path})
		}
		if err != nil {
			return nil, usage.Mark(err)
		}
		if r.Shard.Index > 1 { // these are most of a result's memory
			r.Machine, r.Engine.Settings, r.Monitoring = nil, nil, nil
		}
		all = append(all, shard{r, result.DirectoryOf(path)})
	}
	slices.SortStableFunc(all, func(a, b shard) int { return cmp.Compare(a.Shard.Index, b.Shard.Index) })
	if err := cmp.Or(all.complete(lost), all.overlap()); err != nil {
		return nil, usage.Mark(err)
	}
	return all, nil
}

// identity is what all the shards of a run have in common, as the keys and values of result.json.
func (s shard) identity() (keys map[string]json.RawMessage, err error) {
	settings := s.Shard.Whole
	settings.Database = "" // each machine may know the server by another name
	text, err := json.Marshal(struct {
		result.Settings
		Workload string     `json:"workload"`
		Engine   string     `json:"engine"`
		Shards   int        `json:"number of shards"`
		StartAt  *time.Time `json:"start_at"`
		LoadedAt *time.Time `json:"time of the load"`
		Types    []string   `json:"transaction_types"`
	}{settings, s.Workload, s.Engine.Name + " " + s.Engine.Version, s.Shard.Count, s.Shard.StartAt, s.Data.LoadedAt, s.TransactionTypes})
	if err != nil {
		return nil, err
	}
	return keys, json.Unmarshal(text, &keys)
}

func sameRun(a, b shard) error {
	ours, err := a.identity()
	theirs, otherErr := b.identity()
	if err = errors.Join(err, otherErr); err != nil {
		return err
	}
	// The start comes first, since the seed follows from it.
	for _, key := range slices.Concat([]string{"workload", "start_at"}, slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs))) {
		if !bytes.Equal(ours[key], theirs[key]) {
			return fmt.Errorf("%s and %s are shards of different runs: the %s is %s in one and %s in the other",
				a.path, b.path, key, cmp.Or(string(ours[key]), "null"), cmp.Or(string(theirs[key]), "null"))
		}
	}
	return nil
}

// complete sees that each shard is there once.
func (all shards) complete(lost map[int]string) error {
	present := slices.Collect(maps.Keys(lost))
	for i, s := range all {
		if i > 0 && all[i-1].Shard.Index == s.Shard.Index {
			return fmt.Errorf("shard %s is there twice, as %s and %s", s.Shard.Part, all[i-1].path, s.path)
		}
		present = append(present, s.Shard.Index)
	}
	var missing []int
	count := all[0].Shard.Count
	for number := 1; number <= count; number++ {
		if !slices.Contains(present, number) {
			missing = append(missing, number)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing from the run's %d shards: %s; a sum without them would be too low", count, idset.Set(missing))
	}
	return nil
}

// overlap tells runs apart that had no agreed start.
func (all shards) overlap() error {
	first, last, spread := all.spread()
	if all[0].Shard.StartAt == nil && first.Status == result.Finished && spread >= first.Window.Seconds {
		return fmt.Errorf("%s had ended before %s began to measure, so they are not of one run; give all shards the same --start-at", first.path, last.path)
	}
	return nil
}

// spread is the seconds between the first window's start and the last one's, by the database's clock if all could read it.
func (all shards) spread() (first, last shard, seconds float64) {
	start := func(s shard) float64 { return s.Window.Start.Sub(all[0].Window.Start).Seconds() }
	if own := start; all.knowSkew() {
		start = func(s shard) float64 { return own(s) - *s.Shard.Skew }
	}
	return all.extremes(start)
}

func (all shards) knowSkew() bool {
	return !slices.ContainsFunc(all, func(s shard) bool { return s.Shard.Skew == nil })
}

func (all shards) extremes(of func(shard) float64) (least, greatest shard, difference float64) {
	order := func(a, b shard) int { return cmp.Compare(of(a), of(b)) }
	least, greatest = slices.MinFunc(all, order), slices.MaxFunc(all, order)
	return least, greatest, of(greatest) - of(least)
}

// commonEnd is the first second that is not of the merged window. When a shard stopped early, the others had the server
// to themselves from then on, so the window ends with its last whole second.
func (all shards) commonEnd() int {
	end := math.MaxInt
	for _, s := range all {
		if s.Status != result.Finished {
			end = min(end, int(s.Window.Seconds))
		}
	}
	return end
}
