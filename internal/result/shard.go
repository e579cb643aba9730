package result

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// MaxShards bounds the number of shards.
const MaxShards = 10_000

// Part is one of several processes that share a load or a run. The zero Part is the only one.
type Part struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
}

// ParsePart reads I/N.
func ParsePart(text string) (Part, error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if errors.Join(indexErr, countErr) != nil || index < 1 || index > count || count > MaxShards {
		return Part{}, fmt.Errorf("give I/N, with I from 1 to N and N up to %d, as in 2/4", MaxShards)
	}
	return Part{Index: index, Count: count}, nil
}

func (p Part) String() string {
	if p.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", p.Index, p.Count)
}

// Of divides so many things among the parts. It returns how many go to the earlier parts, and to this one.
func (p Part) Of(total int) (before, own int) {
	if p.Count == 0 {
		return 0, total
	}
	upTo := func(parts int) int { return total/p.Count*parts + total%p.Count*parts/p.Count }
	before = upTo(p.Index - 1)
	return before, upTo(p.Index) - before
}

// Takes deals things out in turn, and reports whether the one with that number, from 0, goes to this part.
func (p Part) Takes(number int) bool { return p.Count == 0 || number%p.Count == p.Index-1 }

// Shard is what a result has if it is one shard of a run. Its other fields then cover only its own share.
type Shard struct {
	Part
	// Whole is the settings of the whole run, which are the same in all its shards.
	Whole Settings `json:"whole"`
	// StartAt is when all shards were to begin, if that was agreed.
	StartAt *time.Time `json:"start_at,omitempty"`
	Client  string     `json:"client"` // the machine's name
	// Skew is how far the shard's clock was ahead of the database's, if the database tells the time.
	Skew *float64 `json:"clock_skew_seconds,omitempty"`
}

// Merged is what a result has if it was made from shards.
type Merged struct {
	Shards  int        `json:"shards"`
	StartAt *time.Time `json:"start_at,omitempty"`
	// Lost is the numbers of the shards that left no result.
	Lost []int `json:"lost,omitempty"`
	// Findings is what only the shards show, or only all of them together. The verdict repeats it.
	Findings finding.List `json:"findings,omitempty"`
}

// WholeSettings returns the settings of the whole run, which differ from Settings only for a shard.
func (r *Result) WholeSettings() Settings {
	if r.Shard != nil {
		return r.Shard.Whole
	}
	return r.Settings
}
