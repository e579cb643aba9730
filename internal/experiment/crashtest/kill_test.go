package crashtest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheKillLandsWhileTheLoadIsAtWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errPartly := errors.New("one process was not killed")
		var transactions, beforeKill, afterKill atomic.Int64
		loading, kill := scheduleKill(t.Context(), time.Minute, func() error {
			beforeKill.Store(transactions.Load())
			time.Sleep(10 * time.Second)
			afterKill.Store(transactions.Load())
			return errPartly
		})
		for loading.Err() == nil {
			time.Sleep(time.Second)
			transactions.Add(1)
		}

		if err := kill.cancelOrWait(); !errors.Is(err, errPartly) || !kill.hasBegun() {
			t.Errorf("the kill gave %v, and has begun: %v", err, kill.hasBegun())
		}
		if beforeKill.Load() < 59 || afterKill.Load() < beforeKill.Load()+9 {
			t.Errorf("the load made %d transactions before the kill, and %d by its end",
				beforeKill.Load(), afterKill.Load())
		}
	})
}

func TestAnInterruptPreventsAKillButWaitsForOneThatHasBegun(t *testing.T) {
	for interruptAfter, wantKill := range map[time.Duration]bool{59 * time.Second: false, 61 * time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), interruptAfter)
			defer cancel()
			killed := false
			loading, kill := scheduleKill(ctx, time.Minute, func() error {
				time.Sleep(10 * time.Second)
				killed = true
				return nil
			})

			<-loading.Done()
			err := kill.cancelOrWait()
			if err != nil || killed != wantKill || kill.hasBegun() != wantKill {
				t.Errorf("after %v: %v, begun: %v, killed: %v", interruptAfter, err, kill.hasBegun(), killed)
			}
		})
	}
}
