package merge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

var (
	shardFlag   = spelling.Flag{Name: "shard"}
	startAtFlag = spelling.Flag{Name: "start-at"}
)

// readShards reads the shards' results, and checks that they make one whole run together with the lost shards.
func readShards(ctx context.Context, paths []string, lost map[int]string) (shards, error) {
	if len(paths) == 0 {
		return nil, errors.New("no shard left a result")
	}
	var all shards
	for _, path := range paths {
		r, err := readShard(path)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, usage.Mark(err)
		}
		if len(all) > 0 {
			if err := checkSameRun(all[0], shard{Result: r, path: path}); err != nil {
				return nil, usage.Mark(err)
			}
		}
		all = append(all, shard{Result: r, path: result.DirectoryOf(path)})
	}

	slices.SortStableFunc(all, func(a, b shard) int { return cmp.Compare(a.Shard.Index, b.Shard.Index) })
	if err := all.checkComplete(lost); err != nil {
		return nil, usage.Mark(err)
	}
	if err := all.checkOverlap(); err != nil {
		return nil, usage.Mark(err)
	}
	return all, nil
}

func readShard(path string) (*result.Result, error) {
	r, err := verdict.Read(path)
	if err != nil {
		return nil, err
	}
	if r.Merged != nil {
		return nil, fmt.Errorf("%s is already merged", path)
	}
	if r.Shard == nil || r.Shard.Index < 1 || r.Shard.Index > r.Shard.Count || r.Shard.Count > result.MaxShards {
		return nil, spelling.Errorf("%s is not the result of a run with %v; "+
			"`dbdyno report` and `dbdyno compare` show whole runs together", path, shardFlag)
	}

	if r.Shard.Index > 1 {
		// These take most of a result's memory, and only the first shard's are used.
		r.Machine = nil
		r.Engine.Settings = nil
		r.Monitoring = nil
	}
	return r, nil
}

// runIdentity is what all shards of a run have in common. A message names a difference by its key.
type runIdentity struct {
	result.Settings
	Workload string     `json:"workload"`
	Engine   string     `json:"engine"`
	Shards   int        `json:"number of shards"`
	StartAt  *time.Time `json:"start_at"`
	LoadedAt *time.Time `json:"time of the load"`
	Types    []string   `json:"transaction_types"`
}

// identity returns the shard's runIdentity as the JSON of each key.
func (s shard) identity() (map[string]json.RawMessage, error) {
	identity := runIdentity{
		Settings: s.Shard.Whole,
		Workload: s.Workload,
		Engine:   s.Engine.Name + " " + s.Engine.Version,
		Shards:   s.Shard.Count,
		StartAt:  s.Shard.StartAt,
		LoadedAt: s.Data.LoadedAt,
		Types:    s.TransactionTypes,
	}
	identity.Database = "" // each machine may know the server by another name

	text, err := json.Marshal(identity)
	if err != nil {
		return nil, err
	}
	var values map[string]json.RawMessage
	err = json.Unmarshal(text, &values)
	return values, err
}

// checkSameRun names the first thing in which two shards' runs differ.
func checkSameRun(a, b shard) error {
	ofA, err := a.identity()
	if err != nil {
		return err
	}
	ofB, err := b.identity()
	if err != nil {
		return err
	}

	// The start is named before the seed, which follows from it.
	firstKeys := []string{"workload", "start_at"}
	keys := slices.Concat(firstKeys, slices.Sorted(maps.Keys(ofA)), slices.Sorted(maps.Keys(ofB)))
	for _, key := range keys {
		if !bytes.Equal(ofA[key], ofB[key]) {
			return fmt.Errorf("%s and %s are shards of different runs: the %s is %s in one and %s in the other",
				a.path, b.path, key, cmp.Or(string(ofA[key]), "null"), cmp.Or(string(ofB[key]), "null"))
		}
	}
	return nil
}

// checkComplete makes sure that each shard is there once, unless it is known to be lost.
func (all shards) checkComplete(lost map[int]string) error {
	paths := map[int]string{}
	for _, s := range all {
		if earlier, twice := paths[s.Shard.Index]; twice {
			return fmt.Errorf("shard %s is there twice, as %s and %s", s.Shard.Part, earlier, s.path)
		}
		paths[s.Shard.Index] = s.path
	}

	var missing idset.Set
	count := all[0].Shard.Count
	for number := 1; number <= count; number++ {
		_, isPresent := paths[number]
		_, isLost := lost[number]
		if !isPresent && !isLost {
			missing = append(missing, number)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing from the run's %d shards: %s; a sum without them would be too low", count, missing)
	}
	return nil
}

// checkOverlap refuses shards without an agreed start whose windows have no moment in common.
func (all shards) checkOverlap() error {
	first, last, spread := all.startSpread()
	if all[0].Shard.StartAt == nil && first.Status == result.Finished && spread >= first.Window.Seconds {
		return spelling.Errorf("%s had ended before %s began to measure, so they are not of one run; "+
			"give all shards the same %v", first.path, last.path, startAtFlag)
	}
	return nil
}
