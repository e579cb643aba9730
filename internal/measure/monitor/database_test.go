package monitor

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestTimedWaitsAreTakenOutOfTheRunningTime(t *testing.T) {
	totals := func(latch, sleep float64) engine.Totals {
		return engine.Totals{Waits: map[string]result.Wait{
			"latch": {Name: "latch", Class: result.ForLatch, Seconds: latch}, "sleep": {Name: "sleep", Class: result.IdleOrTimer, Seconds: sleep}}}
	}
	// In each of five looks, all four sessions seemed to run.
	s := &server{terminals: 4, looks: 5, seen: map[string]result.Wait{running: {Name: running, Class: result.OnCPU, Count: 20}}}
	var total result.DatabaseTotal
	total.Add(&result.Sample{Seconds: 1, Database: s.since(totals(10, 100), totals(13, 900), 1)})
	f := total.Figures(1000)
	if len(f.Waits) != 1 || f.Waits[0].PerTransaction != 3 || fmt.Sprint(f.Time) != "map[cpu:25 latch:75]" {
		t.Errorf("the waits are %+v, and the time went to %v", f.Waits, f.Time)
	}
	// A wait of a minute ends, of which the looks have seen five seconds.
	if waits := s.since(totals(13, 900), totals(73, 900), 1).Waits; len(waits) != 1 || waits[0].Seconds != 5 {
		t.Errorf("the waits are %+v", waits)
	}
}

func TestOnlyWhatStatementsGainedIsRanked(t *testing.T) {
	before := map[string]result.Statement{"old": {Calls: 9, Seconds: 99}, "both": {Calls: 1, Seconds: 50}}
	after := map[string]result.Statement{"old": {Text: "a", Calls: 9, Seconds: 99}, "both": {Text: "b\n  c", Calls: 3, Seconds: 51}, "new": {Text: "d", Calls: 4, Seconds: 3}}
	if got := fmt.Sprint(costliest(before, after)); got != "[{d 4 3 75} {b c 2 1 25}]" {
		t.Errorf("they are %s", got)
	}
}

func TestASourceThatIsSlowOrFailsHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, calls := &Monitor{failed: map[result.Source]bool{}}, 0
		m.ctx, m.cancel = context.WithCancel(t.Context())
		m.sources = []*source{{name: result.Database, sample: func(ctx context.Context) (*result.Sample, error) {
			switch calls++; calls {
			case 4:
				time.Sleep(2500 * time.Millisecond)
			case 5:
				return nil, errors.New("refused")
			case 7:
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return &result.Sample{}, nil
		}}}
		begun := time.Now()
		m.Begin(t.Context(), time.Second)
		for second := -1; second < 8; second++ {
			time.Sleep(time.Second)
			m.Tick(&result.Interval{Second: second})
		}
		m.End()
		samples, found := m.Take()
		var got []string
		for _, sample := range samples {
			got = append(got, fmt.Sprint(sample.Phase, sample.Second))
		}
		if fmt.Sprint(got, found.Gaps) != "[warmup-1 window0 window1 window5] [some seconds of the database are missing: refused]" || time.Since(begun) != 12*time.Second {
			t.Errorf("after %v there are %v and %v", time.Since(begun), got, found.Gaps)
		}
	})
}
