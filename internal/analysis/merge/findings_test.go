package merge_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// hiddenFaults are changes to three shards, each with the finding that the merged result must have.
var hiddenFaults = []struct {
	want    string
	change  func(all []*fakeShard)
	lost    map[int]string
	invalid bool
	seconds float64 // of the merged window, if that is cut short
}{
	{
		want: "error ledger: shard 1 (and likewise shard 2): 2300 New-Orders were committed, but",
		change: func(all []*fakeShard) {
			all[0].ledgerExcess = -5
			all[1].ledgerExcess = 5
		},
		invalid: true,
	},
	{
		want:    "error shards: shard 3/3 was lost, and its work is missing from all figures: gone",
		change:  func([]*fakeShard) {},
		lost:    map[int]string{3: "gone"},
		invalid: true,
	},
	{
		want:    "error incomplete: shard 2: the run was killed",
		change:  func(all []*fakeShard) { all[1].endAfter(8, result.Running) },
		invalid: true,
		seconds: 8,
	},
	{
		want:    "error shards: shard 2 stopped before the others",
		change:  func(all []*fakeShard) { all[1].endAfter(8, result.Interrupted) },
		invalid: true,
		seconds: 8,
	},
	{
		want: "warning interrupted: the run was interrupted after 8 s",
		change: func(all []*fakeShard) {
			for i, s := range all {
				s.endAfter(8+i, result.Interrupted)
			}
		},
		seconds: 8,
	},
	{
		want:   "warning clock_skew: the clock of shard 3 (client3) was 0.50 s ahead of that of shard 1",
		change: func(all []*fakeShard) { *all[2].Shard.Skew += 0.5 },
	},
	{
		want:    "error shards: shard 1 began 5.00 s after shard 3",
		change:  func(all []*fakeShard) { *all[2].Shard.Skew += 5 },
		invalid: true,
	},
	{
		want:   "warning shards: shard 2 began 0.40 s after shard 1",
		change: func(all []*fakeShard) { all[1].Window.Start = all[1].Window.Start.Add(400 * time.Millisecond) },
	},
	{
		want:   "warning shards: shard 2 reached its count after 8 s and shard 1 after 20 s",
		change: func(all []*fakeShard) { all[1].endAfter(8, result.Finished) },
	},
	{
		want: "error consistency: condition 2 () fails: warehouse 3",
		change: func(all []*fakeShard) {
			failed := result.Condition{Number: 2, Violations: 1, Examples: []string{"warehouse 3"}}
			all[2].Consistency.Conditions[1] = failed
		},
		invalid: true,
	},
	{
		want:   "warning consistency: the check of the data was interrupted",
		change: func(all []*fakeShard) { all[1].Consistency = &result.Consistency{Unfinished: true} },
	},
	{
		want:   "warning durability: commits were not durable",
		change: func(all []*fakeShard) { all[2].Durability.Durable = new(false) },
	},
	{
		want:   "warning client: shard 2: the client was the limit",
		change: func(all []*fakeShard) { all[1].intervals[5].CPUMicros = 20 * 1.9e6 },
	},
	{
		want:   "warning stalls: shard 2: no transaction completed for 3 s",
		change: func(all []*fakeShard) { all[1].stall(4, 7) },
	},
	{
		want: "warning stalls: no transaction completed for 2 s, from 5 s into the window; all stalls add up to 2 s",
		change: func(all []*fakeShard) {
			all[0].stall(3, 8)
			all[1].stall(4, 7)
			all[2].stall(5, 9)
		},
	},
}

func TestWhatTheSumWouldHide(t *testing.T) {
	for _, test := range hiddenFaults {
		all := newShards(3)
		test.change(all)
		delivered := all[:len(all)-len(test.lost)]
		r, err := mergeInto(t, t.TempDir(), storeAll(t, delivered), test.lost)
		must(t, err)

		var findings strings.Builder
		for _, f := range r.Verdict.Findings {
			fmt.Fprintf(&findings, "%s %s: %s\n", f.Severity, f.ID, f.Message)
		}
		if !strings.Contains(findings.String(), test.want) {
			t.Errorf("want %q, got\n%s", test.want, &findings)
		}
		equal(t, test.want+": valid", r.Verdict.Valid, !test.invalid)
		equal(t, test.want+": window", r.Window.Seconds, cmp.Or(test.seconds, windowSeconds))
		if test.seconds > 0 {
			equal(t, test.want+": throughput in the common window", r.Throughput.TPS, 600)
		}
	}
}
