package runner

import (
	"context"
	"time"
)

// sleeper makes a terminal wait until its next transaction may begin.
type sleeper interface {
	// sleep returns false if the sleeper's context ends first.
	sleep(d time.Duration) bool
	close()
}

// goSleeper is a sleeper on Go's own timers.
type goSleeper struct{ ctx context.Context }

func newGoSleeper(ctx context.Context) (sleeper, error) { return goSleeper{ctx: ctx}, nil }

func (s goSleeper) sleep(d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-s.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (goSleeper) close() {}
