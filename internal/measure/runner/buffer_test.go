package runner

import (
	"context"
	"math/rand/v2"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// newFitfulServer answers within 2 ms, but for some errors, and for a hang of its own length in each second.
// Whatever meets a hang loses its connection.
func newFitfulServer(seed uint64) *fake {
	return newFake(func(at time.Duration, input, _ int) (time.Duration, error) {
		ofSecond := rand.New(rand.NewPCG(seed, uint64(at/time.Second)))
		hangStart := time.Duration(ofSecond.Int64N(int64(time.Second)))
		hangLength := time.Duration(ofSecond.Int64N(int64(300 * time.Millisecond)))
		if into := at%time.Second - hangStart; into >= 0 && into < hangLength {
			return hangLength - into, errLost
		}

		own := rand.New(rand.NewPCG(seed+uint64(input), uint64(at)))
		takes := time.Duration(1 + own.Int64N(int64(2*time.Millisecond)))
		switch own.IntN(300) {
		case 0:
			return takes, errLost
		case 1:
			return takes, errRefused
		default:
			return takes, nil
		}
	})
}

// With OnSample set, the loops keep every sample and add nothing up.
func TestWhatLoopsAddUpChangesNoFigure(t *testing.T) {
	const warmup = 700 * time.Millisecond
	endings := []struct {
		config      Config
		interruptAt time.Duration
	}{
		{config: Config{Terminals: 3, Warmup: warmup, Duration: 3300 * time.Millisecond}, interruptAt: time.Hour},
		{config: Config{Terminals: 3, Warmup: warmup, Duration: time.Hour}, interruptAt: 3456 * time.Millisecond},
		{config: Config{Terminals: 1, Warmup: warmup, Transactions: 2500}, interruptAt: time.Hour},
	}
	outages := 0
	for seed := range uint64(6) {
		ending := endings[int(seed)%len(endings)]
		measure := func(onSample func(*Sample)) (r result.Result) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), ending.interruptAt)
				defer cancel()
				config := ending.config
				config.OnSample = onSample
				r = run(ctx, t, config, newFitfulServer(seed)).Result
			})
			r.Client = result.Client{RoundTrips: r.Client.RoundTrips} // the rest is read from the real process
			return r
		}

		summed := measure(nil)
		kept := measure(func(*Sample) {})
		if !reflect.DeepEqual(summed, kept) {
			t.Errorf("seed %d: with sums\n%+v\nand with all samples\n%+v", seed, summed, kept)
		}
		outages += len(kept.Outages)
	}
	if outages == 0 {
		t.Error("no run had an outage to compare")
	}
}

func TestALoopKeepsFewOfItsSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := steady(20 * time.Microsecond)
		r, err := Connect(t.Context(), withGoroutines(Config{Terminals: 1, Duration: time.Second}), f, f)
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()

		r.Run(t.Context(), f.origin, func(*result.Interval) {})
		if room := cap(r.loops[0].buffer.samples); room > 500 {
			t.Errorf("the loop made room for %d samples of %d", room, f.commits.Load())
		}
	})
}
