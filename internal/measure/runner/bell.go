package runner

import (
	"context"
	"time"
)

// bell is an alarm that one goroutine waits for, and that any can set anew.
type bell interface {
	set(d time.Duration)
	// wait returns false if the bell's context ends first.
	wait() bool
	close()
}

// timerBell uses Go's own timers.
type timerBell struct {
	ctx   context.Context
	timer *time.Timer
}

func newTimerBell(ctx context.Context) (bell, error) {
	return timerBell{ctx, time.NewTimer(never)}, nil
}

func (b timerBell) set(d time.Duration) { b.timer.Reset(d) }
func (b timerBell) close()              { b.timer.Stop() }

func (b timerBell) wait() bool {
	select {
	case <-b.ctx.Done():
		return false
	case <-b.timer.C:
		return true
	}
}
