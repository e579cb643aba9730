package runner

import (
	"context"
	"time"
)

// alarm wakes a terminal of an open loop when its transaction is due.
type alarm interface {
	// sleep returns false if the alarm's context ends first.
	sleep(d time.Duration) bool
	close()
}

// timerAlarm uses Go's own timers.
type timerAlarm struct{ ctx context.Context }

func newTimerAlarm(ctx context.Context) (alarm, error) { return timerAlarm{ctx}, nil }

func (a timerAlarm) sleep(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-a.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (timerAlarm) close() {}
