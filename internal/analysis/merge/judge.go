package merge

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/result"
)

// toleratedSkew is in seconds. Machines that keep time by NTP are well within it.
const toleratedSkew = 0.1

// judge finds what the sum of the shards would not show.
func judge(all shards, lost map[int]string) (f finding.List) {
	count := all[0].Shard.Count
	for _, number := range slices.Sorted(maps.Keys(lost)) {
		f.Addf(result.TopicShards, finding.Error, "shard %d/%d was lost, and its work is missing from all figures: %s", number, count, lost[number])
	}
	if len(lost) == 0 {
		f.Addf(result.TopicShards, finding.Note, "merged from %d shards; any monitoring and profile are the first one's", count)
	}
	if slices.ContainsFunc(all, func(s shard) bool { return s.Status == result.Finished }) {
		var early []int
		for _, s := range all {
			if s.Status == result.Interrupted {
				early = append(early, s.Shard.Index)
			}
		}
		if early != nil {
			f.Addf(result.TopicShards, finding.Error, "%s stopped before the others; the window ends there", named(early))
		}
	}
	judgeTiming(&f, all)
	judgeEnds(&f, all)
	repeatOwn(&f, all)
	return f
}

func named(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("shard ", numbers[0])
	}
	return "shards " + idset.Set(numbers).String()
}

// judgeTiming finds windows that were not the same time. Their sum is too high, since the server did not bear them all at once.
func judgeTiming(f *finding.List, all shards) {
	skew := 0.0
	if all.knowSkew() {
		var behind, ahead shard
		if behind, ahead, skew = all.extremes(func(s shard) float64 { return *s.Shard.Skew }); skew > toleratedSkew {
			f.Addf(result.TopicClocks, finding.Warning, "the clock of shard %d (%s) was %.2f s ahead of that of shard %d (%s); synchronise them",
				ahead.Shard.Index, ahead.Shard.Client, skew, behind.Shard.Index, behind.Shard.Client)
		}
	} else if slices.ContainsFunc(all, func(s shard) bool { return s.Shard.Client != all[0].Shard.Client }) {
		f.Addf(result.TopicClocks, finding.Note, "the shards' clocks could not be compared, since the database did not tell the time")
	}
	first, last, spread := all.spread()
	apart := fmt.Sprintf("shard %d began %.2f s after shard %d", last.Shard.Index, spread, first.Shard.Index)
	switch window := max(first.Window.Seconds, last.Window.Seconds); {
	case window > 0 && spread > max(window/10, min(window/2, 1), toleratedSkew):
		f.Addf(result.TopicShards, finding.Error, "%s, too much for a window of %.3g s: the server did not bear the sum of their loads;"+
			" give all the same --start-at, on synchronised clocks", apart, window)
	case spread > skew+toleratedSkew:
		f.Addf(result.TopicShards, finding.Warning, "%s, so the sum is a little high; give all the same --start-at", apart)
	}
}

// judgeEnds finds shards that reached their counts at different times. The window lasts until the last did.
func judgeEnds(f *finding.List, all shards) {
	first, last, apart := all.extremes(func(s shard) float64 { return s.Window.Seconds })
	if all.commonEnd() == math.MaxInt && apart > last.Window.Seconds/20 {
		f.Addf(result.TopicShards, finding.Warning, "shard %d reached its count after %.3g s and shard %d after %.3g s, so not all terminals ran for the whole window;"+
			" with --duration they do", first.Shard.Index, first.Window.Seconds, last.Shard.Index, last.Window.Seconds)
	}
}

// repeatOwn repeats what was wrong with single shards, once for each topic. Errors may cancel out in the sum, and
// a busy or stalled client is lost among the others.
func repeatOwn(f *finding.List, all shards) {
	var examples finding.List
	var numbers [][]int
	for _, s := range all {
		for _, own := range s.Verdict.Findings {
			fault := own.Severity == finding.Error && own.ID != result.TopicConsistency && own.ID != result.TopicLostOrders
			if !fault && (own.Severity != finding.Warning || (own.ID != result.TopicClient && own.ID != result.TopicStalls && own.ID != result.TopicOutage)) {
				continue
			}
			i := slices.IndexFunc(examples, func(e finding.Finding) bool { return e.ID == own.ID && e.Severity == own.Severity })
			if i < 0 {
				examples, numbers = append(examples, own), append(numbers, []int{s.Shard.Index})
			} else if !slices.Contains(numbers[i], s.Shard.Index) {
				numbers[i] = append(numbers[i], s.Shard.Index)
			}
		}
	}
	for i, example := range examples {
		others := ""
		if len(numbers[i]) > 1 {
			others = " (and likewise " + named(numbers[i][1:]) + ")"
		}
		f.Addf(example.ID, example.Severity, "shard %d%s: %s", numbers[i][0], others, example.Message)
	}
}
