package workload

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowServerIsAwaitedButNotAStoppedOne(t *testing.T) {
	frozen := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	gone := func(context.Context) error { return errors.New("no route to host") }
	live := func(context.Context) error { return nil }
	const change = 3 * time.Hour
	for name, test := range map[string]struct {
		before, after func(context.Context) error
		storing       bool // rows, until the change
		want          string
		within        time.Duration
	}{
		"a long index build, then a freeze": {live, frozen, false, "stopped answering", time.Minute},
		"a long index build, then no host":  {live, gone, false, "no route to host", time.Minute},
		"too busy to answer, then frozen":   {frozen, frozen, true, "stopped answering", time.Minute},
		"answers, but stops taking rows":    {live, live, true, "stopped taking rows", longestRowStall + time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			changeAt, progress := time.Now().Add(change), &Progress{}
			progress.Storing.Store(test.storing)
			go func() {
				for test.storing && time.Now().Before(changeAt) {
					time.Sleep(12 * time.Second)
					progress.Rows.Add(1)
				}
			}()
			err := awaitStall(t.Context(), func(ctx context.Context) error {
				if time.Now().Before(changeAt) {
					return test.before(ctx)
				}
				return test.after(ctx)
			}, progress)
			waited := time.Since(changeAt)
			if !errors.Is(err, ErrStalled) || !strings.Contains(err.Error(), test.want) ||
				waited < longestSilence || waited > test.within {
				t.Errorf("%s: it ended %v after the change, with %v", name, waited, err)
			}
			if progress.StillSince.Load() == nil {
				t.Errorf("%s: the progress does not show that the load stands still", name)
			}
		})
	}
}
