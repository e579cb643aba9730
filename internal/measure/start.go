package measure

import (
	"context"
	"log/slog"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

const (
	// toleratedLateness is how long after the agreed time any shard may still begin.
	// Its first transactions are then just late.
	toleratedLateness = 250 * time.Millisecond
	// maxMissedWarmup is the most of the warm-up that a shard may miss, if it set out in time and was held up.
	maxMissedWarmup = 5 * time.Second
	// maxMonitorLead is the longest before the start that the monitor takes its first readings.
	maxMonitorLead = 2 * time.Second
)

// CheckStart fails if it is already too late to set out for StartAt.
func (s Sharing) CheckStart() error { return s.checkLateness(toleratedLateness) }

func (s Sharing) checkLateness(grace time.Duration) error {
	late := time.Since(s.StartAt.Add(s.ClockAhead))
	if s.StartAt.IsZero() || late <= grace {
		return nil
	}

	late = late.Round(time.Millisecond)
	if s.AwaitStart != nil {
		return spelling.Errorf("it was %v late for the start, and ran nothing; "+
			"its machine or its connection was held up, for which a longer %v allows", late, option.Warmup)
	}
	return spelling.Errorf("too late for %v, by %v, so nothing was run; give a later time to every shard",
		option.StartAt.With(s.StartAt.Format(time.RFC3339Nano)), late)
}

// startGrace returns how late a shard may begin if it set out in time.
func (o Options) startGrace() time.Duration {
	return toleratedLateness + min(o.Warmup/2, maxMissedWarmup)
}

// agreeOnStart takes the time of the start from a controller, if there is one, and fails if it is too late for it.
func (m *measurement) agreeOnStart(ctx context.Context) error {
	if m.AwaitStart != nil {
		slog.Debug("waiting for the other shards")
		var err error
		m.StartAt, m.ClockAhead, err = m.AwaitStart(ctx)
		if err != nil {
			return err
		}
		m.result.Shard.StartAt = new(m.StartAt.UTC())
	}
	return m.checkLateness(m.startGrace())
}

// awaitStart returns when the run begins, with that moment on this machine's monotonic clock.
// Shortly before, it calls getReady, whose context ends in time for the start.
func (o Options) awaitStart(ctx context.Context, getReady func(context.Context)) (time.Time, error) {
	if o.StartAt.IsZero() {
		getReady(ctx)
		return time.Now(), nil
	}
	origin := time.Now().Add(time.Until(o.StartAt.Add(o.ClockAhead)))
	grace := o.startGrace()

	sleepUntil(ctx, origin.Add(-min(grace, maxMonitorLead)))
	inTime, cancel := context.WithDeadline(ctx, origin.Add(grace/2))
	defer cancel()
	getReady(inTime)
	if err := o.checkLateness(grace); err != nil {
		return time.Time{}, err
	}

	sleepUntil(ctx, origin)
	return origin, ctx.Err()
}

// sleepUntil returns early if ctx ends.
func sleepUntil(ctx context.Context, moment time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(moment)):
	}
}
