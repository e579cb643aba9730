package fleet

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// loadViewPeriod is the time between two views of a load's progress.
const loadViewPeriod = 2 * time.Second

// View follows the sum of the shards. Its methods are called one at a time.
type View interface {
	measure.Observer
	Printf(format string, args ...any)
	// ShowLoad is called every few seconds of a load.
	ShowLoad(sum *workload.Progress, elapsed time.Duration)
	// Loaded is called when all shards have finished a load.
	Loaded(sum *Loaded)
}

// liveSum adds up what the shards send, for the view alone. The result is merged from their files.
type liveSum struct {
	view View

	loads       []loadProgress // by shard
	loadBegan   time.Time      // zero until a shard has shown progress
	loadShownAt time.Time
	loaded      Loaded
	loadsEnded  int

	run     *result.Result   // nil until a shard has stored its first result
	streams []intervalStream // by shard
}

// intervalStream holds a shard's intervals that the view has not had.
type intervalStream struct {
	partialLine []byte
	queue       []*result.Interval
}

func newLiveSum(view View, shards int) *liveSum {
	return &liveSum{view: view, loads: make([]loadProgress, shards), streams: make([]intervalStream, shards)}
}

func (l *liveSum) setProgress(number int, p loadProgress) {
	l.loads[number-1] = p
	if l.loadBegan.IsZero() {
		l.loadBegan = time.Now()
		l.loadShownAt = l.loadBegan
	}
}

// showLoad shows the progress of a load, if one is under way and it is time to.
func (l *liveSum) showLoad() {
	underWay := !l.loadBegan.IsZero() && l.loadsEnded != len(l.loads)
	if !underWay || time.Since(l.loadShownAt) < loadViewPeriod {
		return
	}

	var sum workload.Progress
	for _, p := range l.loads {
		sum.Rows.Add(p.Rows)
		sum.SkippedRows.Add(p.SkippedRows)
		sum.TotalRows.Add(p.TotalRows)
		sum.Steps.Add(p.Steps)
		sum.TotalSteps.Add(p.TotalSteps)
	}
	l.loadShownAt = time.Now()
	l.view.ShowLoad(&sum, time.Since(l.loadBegan))
}

// addLoaded adds a shard's part of a load. It returns the sum once all parts are there, and nil until then.
func (l *liveSum) addLoaded(part *Loaded) *Loaded {
	sum := &l.loaded
	l.loadsEnded++
	if l.loadsEnded == 1 || sum.Pending != "" {
		// The shard that completed the load, and so has nothing pending, describes it best.
		sum.Spec = part.Spec
		sum.Engine = part.Engine
		sum.Pending = part.Pending
	}
	sum.Rows += part.Rows
	sum.Workers += part.Workers
	sum.Elapsed = max(sum.Elapsed, part.Elapsed)
	sum.Resumed = sum.Resumed || part.Resumed
	sum.Dropped = append(sum.Dropped, part.Dropped...)
	for _, note := range part.Notes {
		if !slices.Contains(sum.Notes, note) {
			sum.Notes = append(sum.Notes, note)
		}
	}

	if l.loadsEnded < len(l.loads) {
		return nil
	}
	l.view.Loaded(sum)
	return sum
}

// addChunk shows the start of the run, and then each second for which all shards have sent an interval.
func (l *liveSum) addChunk(number int, chunk *fileChunk) {
	switch {
	case chunk.Name == result.ResultFile && l.run == nil:
		l.showStart(chunk.Data)
	case chunk.Name == result.IntervalsFile && l.run != nil:
		l.streams[number-1].add(chunk.Data)
		for !slices.ContainsFunc(l.streams, intervalStream.isEmpty) {
			l.showInterval()
		}
	}
}

// showStart describes the whole run from the first result of one shard.
func (l *liveSum) showStart(stored []byte) {
	r := &result.Result{}
	if err := json.Unmarshal(stored, r); err != nil {
		return
	}
	r.Settings = r.WholeSettings()
	r.Shard = nil
	r.Merged = &result.Merged{Shards: len(l.streams)}
	l.run = r
	l.view.Started(r)
}

// showInterval shows the sum of the next intervals.
// The stragglers of a shard that has ended are held back until all shards have come to theirs.
func (l *liveSum) showInterval() {
	last := true
	for _, stream := range l.streams {
		last = last && stream.atStragglers()
	}

	sum := &result.Interval{}
	for i := range l.streams {
		stream := &l.streams[i]
		if stream.atStragglers() && !last {
			continue
		}
		next := stream.queue[0]
		stream.queue = stream.queue[1:]
		sum.Add(next)
		sum.Phase = next.Phase
		sum.Second = next.Second
	}

	l.view.Interval(sum)
	if last && l.run.Settings.Check != string(workload.NoCheck) {
		l.view.Checking()
	}
}

// add decodes the lines that the data completes.
func (s *intervalStream) add(data []byte) {
	s.partialLine = append(s.partialLine, data...)
	for {
		line, rest, whole := bytes.Cut(s.partialLine, []byte("\n"))
		if !whole {
			return
		}
		s.partialLine = rest
		interval := &result.Interval{}
		if err := json.Unmarshal(line, interval); err == nil {
			s.queue = append(s.queue, interval)
		}
	}
}

func (s intervalStream) isEmpty() bool { return len(s.queue) == 0 }

func (s intervalStream) atStragglers() bool { return s.queue[0].Phase == result.Stragglers }
