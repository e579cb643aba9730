package merge

import (
	"context"
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// stream is a shard's intervals, of which only the next is in memory.
type stream struct {
	shard
	next func() (*result.Interval, error, bool)
	head *result.Interval // nil at the end
	seen result.Counts    // in the window
}

func (s *stream) advance() (err error) {
	if s.head, err, _ = s.next(); s.head != nil && s.head.Phase == result.Measured {
		s.seen.Add(s.head.Total())
	}
	if s.head == nil && err == nil && s.Status != result.Running && s.seen != s.Total() {
		err = fmt.Errorf("%s: its %s holds %d transactions where its %s has %d; copy the directory again",
			s.path, result.IntervalsFile, s.seen.Ended(), result.ResultFile, s.Total().Ended())
	}
	if err != nil {
		return usage.Mark(err)
	}
	return nil
}

// stragglers is the place of all that comes after the window.
const stragglers = math.MaxInt

// place is where the next interval goes.
func (s *stream) place(end int) int {
	if s.head.Phase == result.Stragglers || s.head.Second >= end {
		return stragglers
	}
	return s.head.Second
}

// addIntervals walks through all shards in step, and emits the sum of each second. Seconds from end on count as stragglers.
func addIntervals(ctx context.Context, all shards, end int, emit func(*result.Interval) error) error {
	var streams []*stream
	for _, s := range all {
		next, stop := iter.Pull2(result.Intervals(s.path))
		defer stop()
		streams = append(streams, &stream{shard: s, next: next})
		if err := streams[len(streams)-1].advance(); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		if streams = slices.DeleteFunc(streams, func(s *stream) bool { return s.head == nil }); len(streams) == 0 {
			return nil
		}
		place := stragglers
		for _, s := range streams {
			place = min(place, s.place(end))
		}
		sum, err := addPlace(streams, place, end)
		if err != nil {
			return err
		}
		if err := emit(sum); err != nil {
			return fmt.Errorf("store the result: %w", err)
		}
	}
	return ctx.Err()
}

// addPlace takes the intervals of one place from the streams. Decoding them is the work, so all cores share it.
func addPlace(streams []*stream, place, end int) (*result.Interval, error) {
	const fewest = 16 // that are worth a sum of their own
	var group errgroup.Group
	var parts []*result.Interval
	for some := range slices.Chunk(streams, max(len(streams)/runtime.GOMAXPROCS(0)+1, fewest)) {
		part := &result.Interval{}
		parts = append(parts, part)
		group.Go(func() (err error) {
			for _, s := range some {
				for err == nil && s.head != nil && s.place(end) == place {
					part.Add(s.head)
					err = s.advance()
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sum := &result.Interval{Phase: result.Measured, Second: place}
	for _, part := range parts {
		if part.Transactions != nil {
			sum.Add(part)
		}
	}
	switch {
	case place == stragglers:
		sum.Phase, sum.Second, sum.Seconds, sum.Stall, sum.Outages = result.Stragglers, 0, 0, nil, nil
	case place < 0:
		sum.Phase = result.Warmup
	}
	return sum, nil
}
