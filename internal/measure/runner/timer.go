package runner

import (
	"context"
	"time"
)

// timer is waited for by one goroutine, and can be set anew by any.
type timer interface {
	set(d time.Duration)
	// wait returns false if the timer's context ends first.
	wait() bool
	close()
}

// goTimer is a timer on Go's own timers.
type goTimer struct {
	ctx   context.Context
	timer *time.Timer
}

func newGoTimer(ctx context.Context) (timer, error) {
	return goTimer{ctx: ctx, timer: time.NewTimer(never)}, nil
}

func (t goTimer) set(d time.Duration) { t.timer.Reset(d) }

func (t goTimer) wait() bool {
	select {
	case <-t.ctx.Done():
		return false
	case <-t.timer.C:
		return true
	}
}

func (t goTimer) close() { t.timer.Stop() }
