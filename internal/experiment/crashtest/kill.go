package crashtest

import (
	"context"
	"sync/atomic"
	"time"
)

// scheduledKill is a kill that comes after a time, unless it is cancelled first.
type scheduledKill struct {
	cancel context.CancelFunc
	begun  atomic.Bool
	// done is closed when the kill has returned or been cancelled. Only then may err be read.
	done chan struct{}
	err  error
}

// scheduleKill calls kill after a delay, unless ctx ends first. The context that it returns lasts until kill has
// returned, so that a load under it is still at work during the kill.
func scheduleKill(ctx context.Context, delay time.Duration, kill func() error) (context.Context, *scheduledKill) {
	untilKilled, cancel := context.WithCancel(ctx)
	k := &scheduledKill{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		defer cancel()
		select {
		case <-untilKilled.Done():
		case <-time.After(delay):
			k.begun.Store(true)
			k.err = kill()
		}
	}()
	return untilKilled, k
}

// hasBegun may be called from any goroutine.
func (k *scheduledKill) hasBegun() bool { return k.begun.Load() }

// cancelOrWait cancels a kill that has not begun. It waits for one that has, and returns its error.
func (k *scheduledKill) cancelOrWait() error {
	k.cancel()
	<-k.done
	return k.err
}
