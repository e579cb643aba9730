package merge_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/merge"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	warmupSeconds = 2
	windowSeconds = 20
)

var start = time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// fakeShard is a shard before it is stored. Shard I completes 100·I New-Orders a second, in about I ms each.
type fakeShard struct {
	*result.Result
	intervals []*result.Interval
	latencies []time.Duration // in the window
	// ledgerExcess is how much more the ledger grows than the orders account for.
	ledgerExcess int64
}

func newShards(count int) []*fakeShard {
	var all []*fakeShard
	for index := 1; index <= count; index++ {
		s := &fakeShard{Result: newShardResult(index, count)}
		random := rand.New(rand.NewPCG(1, uint64(index)))
		for second := -warmupSeconds; second <= windowSeconds; second++ {
			s.addInterval(second, random)
		}
		all = append(all, s)
	}
	return all
}

func newShardResult(index, count int) *result.Result {
	whole := result.Settings{
		Database:        fmt.Sprint("postgres://db", index),
		Seed:            7,
		Terminals:       10 * count,
		WarmupSeconds:   warmupSeconds,
		DurationSeconds: windowSeconds,
		Warehouses:      count,
	}
	own := whole
	own.Terminals = 10

	return &result.Result{
		Format:   result.Format,
		Status:   result.Finished,
		Workload: "tpcc",
		Engine:   result.Engine{Name: "postgres"},
		Settings: own,
		Shard: &result.Shard{
			Part:    result.Part{Index: index, Count: count},
			Whole:   whole,
			StartAt: &start,
			Client:  fmt.Sprint("client", index),
			Skew:    new(30.0),
		},
		Window:           result.Window{Start: start.Add(warmupSeconds * time.Second)},
		TransactionTypes: []string{result.NewOrder},
		Hosts:            []result.Host{{Address: "db:5432", Terminals: 10}},
		Client:           result.Client{CoresAvailable: 2, PeakRSS: 100},
		Durability:       result.Durability{Durable: new(true)},
		Ledger:           &result.Ledger{Before: 3001},
		Consistency: &result.Consistency{
			Conditions: []result.Condition{{Number: 1, Holds: true}, {Number: 2, Holds: true}},
		},
	}
}

// addInterval adds the interval of a second. The first second after the window stands for the stragglers.
func (s *fakeShard) addInterval(second int, random *rand.Rand) {
	index := s.Shard.Index
	tally := &result.Tally{Counts: result.Counts{Completed: int64(100 * index)}}
	interval := &result.Interval{Transactions: map[string]*result.Tally{result.NewOrder: tally}, CPUMicros: 1000}
	switch {
	case second < 0:
		interval.Phase = result.Warmup
	case second < windowSeconds:
		interval.Phase = result.Measured
	default:
		interval.Phase = result.Stragglers
	}
	if interval.Phase != result.Stragglers {
		interval.Second = second
		interval.Seconds = 1
	}

	for range tally.Completed {
		latency := time.Duration(1e6 * float64(index) * math.Exp(0.3*random.NormFloat64()))
		tally.Latencies.Record(latency)
		if interval.Phase == result.Measured {
			s.latencies = append(s.latencies, latency)
		}
	}
	s.intervals = append(s.intervals, interval)
}

// stall leaves the shard without a transaction between two seconds of the window.
func (s *fakeShard) stall(from, to int) {
	for second := from; second < to; second++ {
		interval := s.intervals[warmupSeconds+second]
		interval.Transactions = map[string]*result.Tally{}
		interval.Stall = &result.Stall{At: float64(from), Seconds: float64(second + 1 - from)}
	}
}

// endAfter cuts the shard's window short.
func (s *fakeShard) endAfter(seconds int, status result.Status) {
	s.intervals = s.intervals[:warmupSeconds+seconds]
	s.Status = status
}

func (s *fakeShard) store(t *testing.T) (path string) {
	t.Helper()
	directory, err := result.Create(t.TempDir())
	must(t, err)
	defer directory.Close()

	summary := result.NewSummary()
	for _, interval := range s.intervals {
		summary.Add(interval)
		must(t, directory.Append(interval))
	}
	summary.Fill(s.Result)
	if s.Status != result.Running {
		s.Ledger.After = new(s.Ledger.Before + s.Ledger.Committed + s.ledgerExcess)
	}
	s.Verdict = verdict.Judge(s.Result)
	must(t, directory.Save(s.Result))
	return directory.Path
}

// storeAll returns the shards' directories in reverse, since the order must not matter.
func storeAll(t *testing.T, all []*fakeShard) []string {
	t.Helper()
	var paths []string
	for _, s := range slices.Backward(all) {
		paths = append(paths, s.store(t))
	}
	return paths
}

func mergeInto(t testing.TB, out string, paths []string, lost map[int]string) (*result.Result, error) {
	t.Helper()
	directory, err := result.Create(out)
	must(t, err)
	defer directory.Close()
	return merge.Shards(t.Context(), paths, directory, lost)
}
