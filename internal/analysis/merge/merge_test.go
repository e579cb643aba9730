package merge_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestCountsAndHistogramsAddUp(t *testing.T) {
	const count = 20 // more than one goroutine takes
	all := newShards(count)
	out := t.TempDir()
	r, err := mergeInto(t, out, storeAll(t, all), nil)
	must(t, err)

	var latencies []time.Duration
	for _, s := range all {
		latencies = append(latencies, s.latencies...)
	}
	slices.Sort(latencies)
	orders := r.Transactions[result.NewOrder]
	quantiles := map[float64]float64{0.5: orders.Latency.P50, 0.99: orders.Latency.P99, 1: orders.Latency.Max}
	for share, got := range quantiles {
		want := float64(latencies[int(share*float64(len(latencies)))-1]) / 1e6
		if got < want || got > 1.008*want {
			t.Errorf("%v of the response times are within %v ms, not %v", share, want, got)
		}
	}

	const perSecond = 100 * count * (count + 1) / 2
	equal(t, "valid", r.Verdict.Valid, true)
	equal(t, "NOPM", *r.Throughput.NOPM, 60*perSecond)
	equal(t, "window", r.Window.Seconds, windowSeconds)
	equal(t, "committed", r.Ledger.Committed, 23*perSecond)
	equal(t, "terminals", r.Settings.Terminals, 10*count)
	equal(t, "the host's terminals", r.Hosts[0].Terminals, 10*count)
	equal(t, "cores available", r.Client.CoresAvailable, 2*count)
	equal(t, "cores used", r.Client.CoresUsed, 0.001*count)
	equal(t, "shard", r.Shard, nil)
	equal(t, "conditions", len(r.Consistency.Conditions), 2)

	stored := result.NewSummary()
	must(t, result.ReadIntervals(out, stored.Add))
	stored.Fill(r)
	equal(t, "the sum of the stored intervals", r.Transactions[result.NewOrder], orders)

	expectRefusal(t, []string{out}, "already merged")
}

// expectRefusal checks that a merge ends with a usage error, and leaves no directory.
func expectRefusal(t *testing.T, paths []string, want string) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	if _, err := mergeInto(t, out, paths, nil); !usage.Is(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	if _, err := os.Stat(out); err == nil {
		t.Errorf("%q left a directory", want)
	}
}

func TestShardsOfDifferentRunsAreRefused(t *testing.T) {
	changes := map[string]func(all []*fakeShard){
		"the seed is":             func(all []*fakeShard) { all[1].Shard.Whole.Seed++ },
		"the mix is":              func(all []*fakeShard) { all[1].Shard.Whole.Mix = []float64{100} },
		"the start_at is":         func(all []*fakeShard) { all[0].Shard.StartAt = new(start.Add(time.Hour)) },
		"the time of the load is": func(all []*fakeShard) { all[0].Data.LoadedAt = &start },
		"the number of shards is": func(all []*fakeShard) { all[2].Shard.Count = 4 },

		"not the result of a run with --shard": func(all []*fakeShard) { all[1].Shard = nil },

		"had ended before": func(all []*fakeShard) {
			for i, s := range all {
				s.Shard.StartAt = nil
				s.Window.Start = start.Add(time.Duration(i) * 11 * time.Second)
			}
		},
	}
	for want, change := range changes {
		all := newShards(3)
		change(all)
		expectRefusal(t, storeAll(t, all), want)
	}
}

func TestEachShardMustBeThereOnce(t *testing.T) {
	all := newShards(3)
	expectRefusal(t, storeAll(t, all[2:]), "missing from the run's 3 shards: 1-2")
	expectRefusal(t, storeAll(t, append(all, all[1])), "shard 2/3 is there twice")
}

func TestIntervalsThatWereCutShortAreRefused(t *testing.T) {
	paths := storeAll(t, newShards(2))
	file := filepath.Join(paths[0], result.IntervalsFile)
	text, err := os.ReadFile(file)
	must(t, err)
	lines := bytes.SplitAfter(text, []byte("\n"))
	must(t, os.WriteFile(file, bytes.Join(lines[:12], nil), 0o600))

	expectRefusal(t, paths, "holds 2000 transactions where its result.json has 4000")
}

// BenchmarkAThousandShardsOfAnHour reads the same intervals under a thousand names.
func BenchmarkAThousandShardsOfAnHour(b *testing.B) {
	const count = 1000
	model := resulttest.Write(b, resulttest.Options{Seconds: 3600, Warmup: 60})
	intervals := filepath.Join(model, result.IntervalsFile)
	r, err := result.Read(model)
	must(b, err)

	var paths []string
	for index := 1; index <= count; index++ {
		directory, err := result.Create(b.TempDir())
		must(b, err)
		r.Shard = &result.Shard{Part: result.Part{Index: index, Count: count}, Whole: r.Settings, StartAt: &start}
		must(b, directory.Save(r))
		directory.Close()

		own := filepath.Join(directory.Path, result.IntervalsFile)
		must(b, os.Remove(own))
		must(b, os.Link(intervals, own))
		paths = append(paths, directory.Path)
	}
	info, err := os.Stat(intervals)
	must(b, err)

	for b.Loop() {
		merged, err := mergeInto(b, b.TempDir(), paths, nil)
		must(b, err)
		if merged.Total().Completed != count*r.Total().Completed {
			b.Fatalf("%d transactions, from shards of %d", merged.Total().Completed, r.Total().Completed)
		}
	}
	b.ReportMetric(float64(runner.PeakRSS(0))/(1<<20), "peak-MB")
	b.ReportMetric(count*float64(info.Size())/(1<<30), "GB-read")
}
