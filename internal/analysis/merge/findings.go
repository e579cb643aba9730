package merge

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/result"
)

// toleratedSkew is in seconds. Machines that keep time by NTP are well within it.
const toleratedSkew = 0.1

// findHiddenFaults finds what the sum of the shards would not show.
func findHiddenFaults(all shards, lost map[int]string) finding.List {
	var findings finding.List
	reportLost(&findings, all[0].Shard.Count, lost)
	checkEarlyStops(&findings, all)
	skew := checkClocks(&findings, all)
	checkStarts(&findings, all, skew)
	checkEnds(&findings, all)
	repeatShardFaults(&findings, all)
	return findings
}

func reportLost(findings *finding.List, count int, lost map[int]string) {
	if len(lost) == 0 {
		findings.Addf(result.TopicShards, finding.Note,
			"merged from %d shards; any monitoring and profile are the first one's", count)
	}
	for _, number := range slices.Sorted(maps.Keys(lost)) {
		findings.Addf(result.TopicShards, finding.Error,
			"shard %d/%d was lost, and its work is missing from all figures: %s", number, count, lost[number])
	}
}

// checkEarlyStops finds shards that were interrupted while others ran to the end.
func checkEarlyStops(findings *finding.List, all shards) {
	var interrupted []int
	for _, s := range all {
		if s.Status == result.Interrupted {
			interrupted = append(interrupted, s.Shard.Index)
		}
	}
	anyFinished := all.contains(func(s shard) bool { return s.Status == result.Finished })
	if len(interrupted) > 0 && anyFinished {
		findings.Addf(result.TopicShards, finding.Error,
			"%s stopped before the others; the window ends there", nameShards(interrupted))
	}
}

// checkClocks returns the greatest difference between two shards' clocks, in seconds, or 0 if that is not known.
func checkClocks(findings *finding.List, all shards) float64 {
	if !all.allKnowSkew() {
		severalMachines := all.contains(func(s shard) bool { return s.Shard.Client != all[0].Shard.Client })
		if severalMachines {
			findings.Addf(result.TopicClocks, finding.Note,
				"the shards' clocks could not be compared, since the database did not tell the time")
		}
		return 0
	}

	behind, ahead, skew := all.extremes(func(s shard) float64 { return *s.Shard.Skew })
	if skew > toleratedSkew {
		findings.Addf(result.TopicClocks, finding.Warning,
			"the clock of shard %d (%s) was %.2f s ahead of that of shard %d (%s); synchronise them",
			ahead.Shard.Index, ahead.Shard.Client, skew, behind.Shard.Index, behind.Shard.Client)
	}
	return skew
}

// checkStarts finds windows that began at different times.
// Their sum is too high, since the server did not bear all their loads at once.
func checkStarts(findings *finding.List, all shards, skew float64) {
	first, last, spread := all.startSpread()
	gap := fmt.Sprintf("shard %d began %.2f s after shard %d", last.Shard.Index, spread, first.Shard.Index)

	// The limit is a tenth of the window, and no less than a second or half of a very short window.
	window := max(first.Window.Seconds, last.Window.Seconds)
	limit := max(window/10, min(window/2, 1), toleratedSkew)
	switch {
	case window > 0 && spread > limit:
		findings.Addf(result.TopicShards, finding.Error,
			"%s, too much for a window of %.3g s: the server did not bear the sum of their loads; "+
				"give all the same --start-at, on synchronised clocks", gap, window)
	case spread > skew+toleratedSkew:
		findings.Addf(result.TopicShards, finding.Warning,
			"%s, so the sum is a little high; give all the same --start-at", gap)
	}
}

// checkEnds finds shards that reached their counts at different times. The window lasts until the last one did.
func checkEnds(findings *finding.List, all shards) {
	first, last, spread := all.extremes(func(s shard) float64 { return s.Window.Seconds })
	if all.commonEnd() != noCommonEnd || spread <= last.Window.Seconds/20 {
		return
	}
	findings.Addf(result.TopicShards, finding.Warning,
		"shard %d reached its count after %.3g s and shard %d after %.3g s, "+
			"so not all terminals ran for the whole window; with --duration they do",
		first.Shard.Index, first.Window.Seconds, last.Shard.Index, last.Window.Seconds)
}

// repeatShardFaults repeats what was wrong with single shards, once for each topic and severity.
func repeatShardFaults(findings *finding.List, all shards) {
	type fault struct {
		example finding.Finding // as the first of the shards has it
		shards  []int
	}
	var faults []fault
	for _, s := range all {
		for _, own := range s.Verdict.Findings {
			if !isHiddenBySum(own) {
				continue
			}
			index := slices.IndexFunc(faults, func(f fault) bool {
				return f.example.ID == own.ID && f.example.Severity == own.Severity
			})
			switch {
			case index < 0:
				faults = append(faults, fault{example: own, shards: []int{s.Shard.Index}})
			case !slices.Contains(faults[index].shards, s.Shard.Index):
				faults[index].shards = append(faults[index].shards, s.Shard.Index)
			}
		}
	}

	for _, f := range faults {
		who := nameShards(f.shards[:1])
		if len(f.shards) > 1 {
			who += " (and likewise " + nameShards(f.shards[1:]) + ")"
		}
		findings.Addf(f.example.ID, f.example.Severity, "%s: %s", who, f.example.Message)
	}
}

// isHiddenBySum reports whether a shard's finding could be missing from the verdict on the merged result.
// Most errors may cancel out in the sum, and a busy or stalled client is lost among the others.
func isHiddenBySum(f finding.Finding) bool {
	switch f.Severity {
	case finding.Error:
		return f.ID != result.TopicConsistency && f.ID != result.TopicLostOrders
	case finding.Warning:
		return f.ID == result.TopicClient || f.ID == result.TopicStalls || f.ID == result.TopicOutage
	default:
		return false
	}
}

func nameShards(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("shard ", numbers[0])
	}
	return "shards " + idset.Set(numbers).String()
}
