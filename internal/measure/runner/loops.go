package runner

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
)

// clientLoop is an event loop, and what its terminals have done.
type clientLoop struct {
	eventloop.Loop
	buffer sampleBuffer
	_      cpu.CacheLinePad
}

// addLoop makes one more loop.
func (r *Runner) addLoop() (*clientLoop, error) {
	events, err := r.makeLoop()
	if err != nil {
		return nil, err
	}
	loop := &clientLoop{Loop: events}
	loop.buffer.sums = newAccumulator(r.mix)
	r.loops = append(r.loops, loop)
	return loop, nil
}

func (r *Runner) makeLoop() (eventloop.Loop, error) {
	switch {
	case r.newLoop != nil:
		return r.newLoop()
	case r.Embedded: // each terminal has a loop, however few processors there are
		return eventloop.NewPolled()
	default:
		return eventloop.New()
	}
}

// addSpareProcessors makes room for the collector, the monitor and the garbage collector, since a loop keeps its
// processor while it waits for answers.
func (r *Runner) addSpareProcessors() {
	if !r.Embedded {
		r.spareProcessors = len(r.loops) + 1
		AddProcessors(r.spareProcessors)
	}
}

// processorsMutex keeps runs in one process from losing each other's changes to GOMAXPROCS.
var processorsMutex sync.Mutex

// AddProcessors changes GOMAXPROCS by a number, which may be negative.
func AddProcessors(n int) {
	processorsMutex.Lock()
	defer processorsMutex.Unlock()
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + n)
}

// wakeAllAfter has each terminal look at a context once that has ended.
func (r *Runner) wakeAllAfter(ctx context.Context) {
	context.AfterFunc(ctx, func() {
		for _, t := range r.terminals {
			t.task.Wake()
		}
	})
}

// startLoops returns a channel that is closed when all terminals have stopped.
func (r *Runner) startLoops() <-chan struct{} {
	var running sync.WaitGroup
	for _, loop := range r.loops {
		running.Go(loop.Run)
	}

	stopped := make(chan struct{})
	go func() {
		running.Wait()
		close(stopped)
	}()
	return stopped
}

// loopWatch finds how busy the loops are.
type loopWatch struct {
	loops []*clientLoop
	busy  []time.Duration // the last reading of each
}

// busiest returns the longest that any loop has been busy since the last call.
func (w *loopWatch) busiest() time.Duration {
	var longest time.Duration
	for i, loop := range w.loops {
		busy := loop.Busy()
		longest = max(longest, busy-w.busy[i])
		w.busy[i] = busy
	}
	return longest
}
