package merge

import (
	"cmp"
	"math"
	"slices"

	"github.com/dbdyno/dbdyno/internal/result"
)

// noCommonEnd is the common end of shards that all ran to their own ends.
const noCommonEnd = math.MaxInt

// shard is the stored result of one shard.
type shard struct {
	*result.Result
	path string
}

// shards has at least one shard, in the order of their numbers.
type shards []shard

func (all shards) contains(test func(shard) bool) bool { return slices.ContainsFunc(all, test) }

// allKnowSkew reports whether every shard could compare its clock with the database's.
func (all shards) allKnowSkew() bool {
	return !all.contains(func(s shard) bool { return s.Shard.Skew == nil })
}

// extremes returns the shards with the least and the greatest of some value, and the difference between those values.
func (all shards) extremes(value func(shard) float64) (least, greatest shard, difference float64) {
	order := func(a, b shard) int { return cmp.Compare(value(a), value(b)) }
	least = slices.MinFunc(all, order)
	greatest = slices.MaxFunc(all, order)
	return least, greatest, value(greatest) - value(least)
}

// startSpread returns the shards whose windows began first and last, and the seconds between those starts.
// It goes by the database's clock if all shards could read that.
func (all shards) startSpread() (first, last shard, seconds float64) {
	correct := all.allKnowSkew()
	return all.extremes(func(s shard) float64 {
		start := s.Window.Start.Sub(all[0].Window.Start).Seconds()
		if correct {
			return start - *s.Shard.Skew
		}
		return start
	})
}

// commonEnd returns the first second that is not in the merged window. If a shard stopped early, the others had the
// server to themselves from then on, so the window ends with that shard's last whole second.
func (all shards) commonEnd() int {
	end := noCommonEnd
	for _, s := range all {
		if s.Status != result.Finished {
			end = min(end, int(s.Window.Seconds))
		}
	}
	return end
}
