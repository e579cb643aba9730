package runner

import (
	"errors"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

func failingBetween(from, until time.Duration, err error) *fake {
	return newFake(func(at time.Duration, _, _ int) (time.Duration, error) {
		if at >= from && at < until {
			return 10 * time.Millisecond, err
		}
		return 10 * time.Millisecond, nil
	})
}

func TestARunStopsOnlyIfItCannotSucceed(t *testing.T) {
	const second = time.Second
	tests := map[string]struct {
		from, until time.Duration
		err         error
		stopsAt     time.Duration // or 0 if the run goes on to its end
	}{
		"refused from the start":        {until: time.Hour, err: errRefused, stopsAt: second},
		"hung up on from the start":     {until: time.Hour, err: &db.LostError{Cause: errRefused}, stopsAt: second},
		"a column that goes in mid-run": {from: 20 * second, until: time.Hour, err: errNoColumn, stopsAt: 22 * second},
		"a failover in mid-run":         {from: 20 * second, until: 50 * second, err: errRefused},
		"deadlocks from the start":      {until: 50 * second, err: errDeadlock},
		"a bad first moment":            {until: second / 2, err: errRefused},
	}
	for name, test := range tests {
		onVirtualClock(t, name, func(t *testing.T) {
			config := Config{Terminals: 2, Warmup: 15 * second, Duration: time.Minute}
			o := run(t.Context(), t, config, failingBetween(test.from, test.until, test.err))

			if test.stopsAt == 0 {
				equal(t, "error", o.PersistentError, nil)
				equal(t, "window", o.Window.Seconds, 60)
				return
			}
			if !errors.Is(o.PersistentError, test.err) {
				t.Errorf("the run ended with %v", o.PersistentError)
			}
			equal(t, "time taken", o.took.Truncate(second), test.stopsAt)
		})
	}
}

func TestErrorsThatTheUserNamesAreRetried(t *testing.T) {
	tests := map[string]result.Counts{
		"refused": {Completed: 10, Retried: 10},
		AllErrors: {Completed: 10, Retried: 10},
		"another": {Failed: 10},
	}
	for code, want := range tests {
		onVirtualClock(t, code, func(t *testing.T) {
			f := newFake(func(_ time.Duration, _, attempt int) (time.Duration, error) {
				if attempt == 1 {
					return time.Millisecond, errRefused
				}
				return time.Millisecond, nil
			})
			o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10, RetriedErrors: []string{code}}, f)

			equal(t, "counts", o.only.Counts, want)
		})
	}
}
