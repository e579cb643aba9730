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

const (
	// stragglersSecond stands for the second of all that comes after the merged window.
	stragglersSecond = math.MaxInt
	// minStreamsPerWorker is the least number of streams that is worth a goroutine and a partial sum.
	minStreamsPerWorker = 16
)

// stream reads a shard's intervals, and holds only the next one in memory.
type stream struct {
	shard
	pull func() (*result.Interval, error, bool)
	next *result.Interval // nil at the end
	read result.Counts    // the sum of the window's intervals so far
}

// advance reads the next interval. At the end, it checks that the intervals add up to the shard's result.
func (s *stream) advance() error {
	var err error
	s.next, err, _ = s.pull()
	if err != nil {
		return usage.Mark(err)
	}

	switch {
	case s.next != nil && s.next.Phase == result.Measured:
		s.read.Add(s.next.Total())
	case s.next == nil && s.Status != result.Running && s.read != s.Total():
		return usage.Errorf("%s: its %s holds %d transactions where its %s has %d; copy the directory again",
			s.path, result.IntervalsFile, s.read.Ended(), result.ResultFile, s.Total().Ended())
	}
	return nil
}

func (s *stream) atEnd() bool { return s.next == nil }

// nextSecond returns the second of the merged run that the next interval belongs to, given the end of the window.
func (s *stream) nextSecond(end int) int {
	if s.next.Phase == result.Stragglers || s.next.Second >= end {
		return stragglersSecond
	}
	return s.next.Second
}

// sumIntervals walks through all shards in step, and emits the sum of each second.
// The seconds from end on count as stragglers.
func sumIntervals(ctx context.Context, all shards, end int, emit func(*result.Interval) error) error {
	var streams []*stream
	for _, s := range all {
		pull, stop := iter.Pull2(result.Intervals(s.path))
		defer stop()
		opened := &stream{shard: s, pull: pull}
		if err := opened.advance(); err != nil {
			return err
		}
		streams = append(streams, opened)
	}

	for ctx.Err() == nil {
		streams = slices.DeleteFunc(streams, (*stream).atEnd)
		if len(streams) == 0 {
			return nil
		}
		second := stragglersSecond
		for _, s := range streams {
			second = min(second, s.nextSecond(end))
		}

		sum, err := sumSecond(streams, second, end)
		if err != nil {
			return err
		}
		if err := emit(sum); err != nil {
			return fmt.Errorf("store the result: %w", err)
		}
	}
	return ctx.Err()
}

// sumSecond takes the intervals of one second from the streams. All cores share the work, which is mostly decoding.
func sumSecond(streams []*stream, second, end int) (*result.Interval, error) {
	var workers errgroup.Group
	var partialSums []*result.Interval
	streamsPerWorker := max(len(streams)/runtime.GOMAXPROCS(0)+1, minStreamsPerWorker)
	for some := range slices.Chunk(streams, streamsPerWorker) {
		partial := &result.Interval{}
		partialSums = append(partialSums, partial)
		workers.Go(func() error { return addSecond(partial, some, second, end) })
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}

	sum := &result.Interval{Phase: result.Measured, Second: second}
	for _, partial := range partialSums {
		if partial.Transactions != nil { // or else none of its streams had this second
			sum.Add(partial)
		}
	}
	switch {
	case second == stragglersSecond:
		sum.Phase = result.Stragglers
		sum.Second = 0
		sum.Seconds = 0
		sum.Stall = nil
		sum.Outages = nil
	case second < 0:
		sum.Phase = result.Warmup
	}
	return sum, nil
}

// addSecond adds the streams' intervals of one second to a sum.
func addSecond(sum *result.Interval, streams []*stream, second, end int) error {
	for _, s := range streams {
		for !s.atEnd() && s.nextSecond(end) == second {
			sum.Add(s.next)
			if err := s.advance(); err != nil {
				return err
			}
		}
	}
	return nil
}
