package workload

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// The ways in which a server answers a probe.
func live(context.Context) error { return nil }
func gone(context.Context) error { return errors.New("no route to host") }

func frozen(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// stallCase is a server that answers in one way for hours, and then in another.
type stallCase struct {
	before, after func(context.Context) error
	// storing is true if the load has rows to store, which the server takes until the change.
	storing bool
	want    string
	within  time.Duration
}

func TestASlowServerIsAwaitedButNotAStoppedOne(t *testing.T) {
	cases := map[string]stallCase{
		"a long index build, then a freeze": {
			before: live, after: frozen, want: "stopped answering", within: time.Minute,
		},
		"a long index build, then no host": {
			before: live, after: gone, want: "no route to host", within: time.Minute,
		},
		"too busy to answer, then frozen": {
			before: frozen, after: frozen, storing: true, want: "stopped answering", within: time.Minute,
		},
		"answers, but stops taking rows": {
			before: live, after: live, storing: true,
			want: "stopped taking rows", within: longestRowStall + time.Minute,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { synctest.Test(t, c.run) })
	}
}

func (c stallCase) run(t *testing.T) {
	changeAt := time.Now().Add(3 * time.Hour)
	progress := &Progress{}
	progress.Storing.Store(c.storing)
	go func() {
		for c.storing && time.Now().Before(changeAt) {
			time.Sleep(12 * time.Second)
			progress.Rows.Add(1)
		}
	}()
	probe := func(ctx context.Context) error {
		if time.Now().Before(changeAt) {
			return c.before(ctx)
		}
		return c.after(ctx)
	}

	err := awaitStall(t.Context(), probe, progress)
	if !errors.Is(err, ErrStalled) || !strings.Contains(err.Error(), c.want) {
		t.Errorf("it ended with %v", err)
	}
	if waited := time.Since(changeAt); waited < longestSilence || waited > c.within {
		t.Errorf("it ended %v after the change", waited)
	}
	if progress.StillSince.Load() == nil {
		t.Error("the progress does not show that the load stands still")
	}
}
