package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The statements of a load, a check or a drop may rightly take hours, so they have no deadline. When nothing has moved
// for a while, the server is asked on another connection whether it is still there.
// Tests shorten these times.
var (
	askAfter   = 5 * time.Second
	askTimeout = 15 * time.Second
	// longestSilence is how long the server may neither answer nor take rows.
	longestSilence = 25 * time.Second
	// longestRowStall is how long a server that answers may take no row, while there are rows to store.
	longestRowStall = 15 * time.Minute
)

// ErrStalled ends work on a server that has stopped. What was committed is kept, and the work can be repeated.
var ErrStalled = errors.New("the server stopped")

// watched does the work under a context that ends if the server stalls, and then returns that as the cause.
// The progress may be nil.
func watched[T any](ctx context.Context, database *engine.Database, progress *Progress,
	work func(context.Context) (T, error),
) (T, error) {
	cannotAsk := &atomic.Bool{}
	cannotAsk.Store(database.Embedded) // which runs in this process, and bounds its own waits for locks
	ask := func(ctx context.Context) error {
		if cannotAsk.Load() {
			return nil
		}
		return database.Answers(ctx)
	}
	working, stop := context.WithCancelCause(context.WithValue(ctx, cannotAskKey{}, cannotAsk))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		stop(awaitStall(working, ask, cmp.Or(progress, &Progress{})))
	}()
	outcome, err := work(working)
	stop(nil)
	<-ended
	if cause := context.Cause(working); err != nil && errors.Is(cause, ErrStalled) {
		err = cause
	}
	return outcome, err
}

type cannotAskKey struct{}

// stopAsking tells the watch of a context that its question would only queue behind the work, as in a pool of one session.
func stopAsking(ctx context.Context) {
	if cannotAsk, ok := ctx.Value(cannotAskKey{}).(*atomic.Bool); ok {
		cannotAsk.Store(true)
	}
}

// awaitStall returns why the work has to be given up, or the error of ctx once that ends.
func awaitStall(ctx context.Context, ask func(context.Context) error, progress *Progress) error {
	position, moved := positionOf(progress), time.Now()
	var silentSince time.Time
	unanswered := 0
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(askAfter):
		}
		if unanswered == 0 {
			silentSince = time.Now()
		}
		var failure error
		if positionOf(progress) == position {
			progress.StillSince.Store(new(moved))
			asking, release := context.WithTimeout(ctx, askTimeout)
			failure = ask(asking)
			release()
		}
		if now := positionOf(progress); now != position {
			position, moved, failure = now, time.Now(), nil
			progress.StillSince.Store(nil)
		}
		unanswered++
		if failure == nil {
			unanswered = 0
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		// Once is not enough, since it may be this process that was suspended.
		case unanswered > 1 && time.Since(silentSince) >= longestSilence:
			return fmt.Errorf("%w answering, for %v: %w", ErrStalled, time.Since(silentSince).Round(time.Second), failure)
		case position.storing && time.Since(moved) >= longestRowStall:
			return fmt.Errorf("%w taking rows, for %v, though it still answers;"+
				" look at its disks, and at any standby that its commits wait for",
				ErrStalled, longestRowStall)
		}
	}
}

// Progress is how far a load has got.
type Progress = result.LoadProgress

// position changes whenever a load gets further.
type position struct {
	rows, chunks, steps int64
	storing             bool
}

func positionOf(p *Progress) position {
	return position{rows: p.Rows.Load(), chunks: p.Chunks.Load(), steps: p.Steps.Load(), storing: p.Storing.Load()}
}
