package runner

import (
	"errors"
	"testing"
	"testing/synctest"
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
	for name, test := range map[string]struct {
		from, until time.Duration
		err         error
		stopsAt     time.Duration // or 0
	}{
		"refused from the start":        {0, time.Hour, errRefused, time.Second},
		"hung up on from the start":     {0, time.Hour, &db.LostError{Cause: errRefused}, time.Second},
		"a column that goes in mid-run": {20 * time.Second, time.Hour, errNoColumn, 22 * time.Second},
		"a failover in mid-run":         {20 * time.Second, 50 * time.Second, errRefused, 0},
		"deadlocks from the start":      {0, 50 * time.Second, errDeadlock, 0},
		"a bad first moment":            {0, 500 * time.Millisecond, errRefused, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := Config{Terminals: 2, Warmup: 15 * time.Second, Duration: time.Minute}
			o := run(t.Context(), t, config, failingBetween(test.from, test.until, test.err))
			switch {
			case test.stopsAt == 0 && (o.Hopeless != nil || o.Window.Seconds != 60):
				t.Errorf("%s: it stopped after %v: %v", name, o.took, o.Hopeless)
			case test.stopsAt > 0 && (!errors.Is(o.Hopeless, test.err) || o.took.Truncate(time.Second) != test.stopsAt):
				t.Errorf("%s: it took %v, and ended with %v", name, o.took, o.Hopeless)
			}
		})
	}
}

func TestErrorsThatTheUserNamesAreRetried(t *testing.T) {
	for codes, want := range map[string]result.Counts{
		"refused": {Completed: 10, Retried: 10},
		AllErrors: {Completed: 10, Retried: 10},
		"another": {Failed: 10},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFake(func(_ time.Duration, _, attempt int) (time.Duration, error) {
				if attempt == 1 {
					return time.Millisecond, errRefused
				}
				return time.Millisecond, nil
			})
			o := run(t.Context(), t, Config{Terminals: 1, Transactions: 10, RetriedErrors: []string{codes}}, f)
			if o.only.Counts != want {
				t.Errorf("%s gave %+v", codes, o.only.Counts)
			}
		})
	}
}
