package merge_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/merge"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var start = time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)

// made is a shard before it is stored. Shard I completes 100·I New-Orders a second, in about I ms each.
type made struct {
	*result.Result
	intervals []*result.Interval
	latencies []time.Duration // in the window
	growth    int64           // of the ledger, beyond the orders
}

func newShard(index, count int) *made {
	settings := result.Settings{Database: fmt.Sprint("postgres://db", index), Seed: 7, Terminals: 10 * count, WarmupSeconds: 2, DurationSeconds: 20, Warehouses: count}
	m := &made{Result: &result.Result{
		Format: result.Format, Status: result.Finished, Workload: "tpcc", Engine: result.Engine{Name: "postgres"}, Settings: settings,
		Shard:  &result.Shard{Part: result.Part{Index: index, Count: count}, Whole: settings, StartAt: &start, Client: fmt.Sprint("client", index), Skew: new(30.0)},
		Window: result.Window{Start: start.Add(2 * time.Second)}, TransactionTypes: []string{result.NewOrder}, Hosts: []result.Host{{Address: "db:5432", Terminals: 10}},
		Client: result.Client{CoresAvailable: 2, PeakRSS: 100}, Durability: result.Durability{Durable: new(true)}, Ledger: &result.Ledger{Before: 3001},
		Consistency: &result.Consistency{Conditions: []result.Condition{{Number: 1, Holds: true}, {Number: 2, Holds: true}}},
	}}
	m.Settings.Terminals = 10
	random := rand.New(rand.NewPCG(1, uint64(index)))
	for second := -2; second <= 20; second++ {
		tally := &result.Tally{Counts: result.Counts{Completed: int64(100 * index)}}
		interval := &result.Interval{Phase: result.Measured, Second: second, Seconds: 1, Transactions: map[string]*result.Tally{result.NewOrder: tally}, CPUMicros: 1000}
		if second < 0 {
			interval.Phase = result.Warmup
		} else if second == 20 {
			interval.Phase, interval.Second, interval.Seconds = result.Stragglers, 0, 0
		}
		for range tally.Completed {
			latency := time.Duration(1e6 * float64(index) * math.Exp(0.3*random.NormFloat64()))
			if tally.Latencies.Record(latency); interval.Phase == result.Measured {
				m.latencies = append(m.latencies, latency)
			}
		}
		m.intervals = append(m.intervals, interval)
	}
	return m
}

func newShards(count int) (all []*made) {
	for index := range count {
		all = append(all, newShard(index+1, count))
	}
	return all
}

func store(t *testing.T, all []*made) (paths []string) {
	t.Helper()
	for _, m := range all {
		directory, err := result.Create(t.TempDir())
		must(t, err)
		summary := result.NewSummary()
		for _, interval := range m.intervals {
			summary.Add(interval)
			must(t, directory.Append(interval))
		}
		if summary.Fill(m.Result); m.Status != result.Running {
			m.Ledger.After = new(m.Ledger.Before + m.Ledger.Committed + m.growth)
		}
		m.Verdict = verdict.Judge(m.Result)
		must(t, directory.Save(m.Result))
		directory.Close()
		paths = append(paths, directory.Path)
	}
	slices.Reverse(paths)
	return paths
}

func mergeInto(t testing.TB, path string, paths []string, lost map[int]string) (*result.Result, error) {
	t.Helper()
	out, err := result.Create(path)
	must(t, err)
	defer out.Close()
	return merge.Shards(t.Context(), paths, out, lost)
}

func TestCountsAndHistogramsAddUp(t *testing.T) {
	const count = 20 // more than one goroutine takes
	all, out := newShards(count), t.TempDir()
	r, err := mergeInto(t, out, store(t, all), nil)
	must(t, err)
	var latencies []time.Duration
	for _, m := range all {
		latencies = append(latencies, m.latencies...)
	}
	slices.Sort(latencies)
	orders := r.Transactions[result.NewOrder]
	for share, got := range map[float64]float64{0.5: orders.Latency.P50, 0.99: orders.Latency.P99, 1: orders.Latency.Max} {
		if want := float64(latencies[int(share*float64(len(latencies)))-1]) / 1e6; got < want || got > 1.008*want {
			t.Errorf("%v of the response times are within %v ms, not %v", share, want, got)
		}
	}
	const perSecond = 100 * count * (count + 1) / 2
	if !r.Verdict.Valid || *r.Throughput.NOPM != 60*perSecond || r.Window.Seconds != 20 || r.Ledger.Committed != 23*perSecond || r.Settings.Terminals != 10*count ||
		r.Hosts[0].Terminals != 10*count || r.Client.CoresAvailable != 2*count || r.Client.CoresUsed != 0.001*count || r.Shard != nil || len(r.Consistency.Conditions) != 2 {
		t.Errorf("the sum is %+v", r)
	}
	again := result.NewSummary()
	must(t, result.ReadIntervals(out, again.Add))
	if again.Fill(r); r.Transactions[result.NewOrder] != orders {
		t.Errorf("the stored intervals give %+v, not %+v", r.Transactions[result.NewOrder], orders)
	}
	if _, err := mergeInto(t, t.TempDir(), []string{out}, nil); !usage.Is(err) || !strings.Contains(err.Error(), "already merged") {
		t.Errorf("a second merge gave %v", err)
	}
}

func TestWhatIsNotOneRunIsRefused(t *testing.T) {
	for want, change := range map[string]func(all []*made) []*made{
		"missing from the run's 3 shards: 1-2": func(all []*made) []*made { return all[2:] },
		"shard 2/3 is there twice":             func(all []*made) []*made { return append(all, all[1]) },
		"the seed is":                          func(all []*made) []*made { all[1].Shard.Whole.Seed++; return all },
		"the mix is":                           func(all []*made) []*made { all[1].Shard.Whole.Mix = []float64{100}; return all },
		"the start_at is":                      func(all []*made) []*made { all[0].Shard.StartAt = new(start.Add(time.Hour)); return all },
		"the time of the load is":              func(all []*made) []*made { all[0].Data.LoadedAt = &start; return all },
		"the number of shards is":              func(all []*made) []*made { all[2].Shard.Count = 4; return all },
		"not the result of a run with --shard": func(all []*made) []*made { all[1].Shard = nil; return all },
		"had ended before": func(all []*made) []*made {
			for i, m := range all {
				m.Shard.StartAt, m.Window.Start = nil, start.Add(time.Duration(i)*11*time.Second)
			}
			return all
		},
	} {
		out := filepath.Join(t.TempDir(), "out")
		if _, err := mergeInto(t, out, store(t, change(newShards(3))), nil); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(out); err == nil {
			t.Errorf("%q left a directory", want)
		}
	}
}

func TestIntervalsThatWereCutShortAreRefused(t *testing.T) {
	paths := store(t, newShards(2))
	file := filepath.Join(paths[0], result.IntervalsFile)
	text, err := os.ReadFile(file)
	must(t, err)
	lines := bytes.SplitAfter(text, []byte("\n"))
	must(t, os.WriteFile(file, bytes.Join(lines[:12], nil), 0o600))
	if _, err := mergeInto(t, t.TempDir(), paths, nil); !usage.Is(err) || !strings.Contains(err.Error(), "holds 2000 transactions where its result.json has 4000") {
		t.Errorf("got %v", err)
	}
}

// stall leaves a shard without a transaction between two seconds.
func (m *made) stall(from, to int) {
	for second := from; second < to; second++ {
		interval := m.intervals[second+2]
		interval.Transactions, interval.Stall = map[string]*result.Tally{}, &result.Stall{At: float64(from), Seconds: float64(second + 1 - from)}
	}
}

func TestWhatTheSumWouldHide(t *testing.T) {
	for _, c := range []struct {
		want    string
		valid   bool
		seconds float64
		lost    map[int]string
		change  func(all []*made)
	}{
		{"error ledger: shard 1 (and likewise shard 2): 2300 New-Orders were committed, but", false, 20, nil, func(all []*made) { all[0].growth, all[1].growth = -5, 5 }},
		{"error shards: shard 3/3 was lost, and its work is missing from all figures: gone", false, 20, map[int]string{3: "gone"}, func([]*made) {}},
		{"error incomplete: shard 2: the run was killed", false, 8, nil, func(all []*made) { all[1].Status, all[1].intervals = result.Running, all[1].intervals[:10] }},
		{"error shards: shard 2 stopped before the others", false, 8, nil, func(all []*made) { all[1].Status, all[1].intervals = result.Interrupted, all[1].intervals[:10] }},
		{"warning interrupted: the run was interrupted after 8 s", true, 8, nil, func(all []*made) {
			for i, m := range all {
				m.Status, m.intervals = result.Interrupted, m.intervals[:10+i]
			}
		}},
		{"warning clock_skew: the clock of shard 3 (client3) was 0.50 s ahead of that of shard 1", true, 20, nil, func(all []*made) { *all[2].Shard.Skew += 0.5 }},
		{"error shards: shard 1 began 5.00 s after shard 3", false, 20, nil, func(all []*made) { *all[2].Shard.Skew += 5 }},
		{"warning shards: shard 2 began 0.40 s after shard 1", true, 20, nil, func(all []*made) { all[1].Window.Start = all[1].Window.Start.Add(400 * time.Millisecond) }},
		{"warning shards: shard 2 reached its count after 8 s and shard 1 after 20 s", true, 20, nil, func(all []*made) { all[1].intervals = all[1].intervals[:10] }},
		{"error consistency: condition 2 () fails: warehouse 3", false, 20, nil, func(all []*made) {
			all[2].Consistency.Conditions[1] = result.Condition{Number: 2, Violations: 1, Examples: []string{"warehouse 3"}}
		}},
		{"warning consistency: the check of the data was interrupted", true, 20, nil, func(all []*made) { all[1].Consistency = &result.Consistency{Unfinished: true} }},
		{"warning durability: commits were not durable", true, 20, nil, func(all []*made) { all[2].Durability.Durable = new(false) }},
		{"warning client: shard 2: the client was the limit", true, 20, nil, func(all []*made) { all[1].intervals[5].CPUMicros = 20 * 1.9e6 }},
		{"warning stalls: shard 2: no transaction completed for 3 s", true, 20, nil, func(all []*made) { all[1].stall(4, 7) }},
		{"warning stalls: no transaction completed for 2 s, from 5 s into the window; all stalls add up to 2 s", true, 20, nil, func(all []*made) {
			all[0].stall(3, 8)
			all[1].stall(4, 7)
			all[2].stall(5, 9)
		}},
	} {
		all := newShards(3)
		c.change(all)
		r, err := mergeInto(t, t.TempDir(), store(t, all[:3-len(c.lost)]), c.lost)
		must(t, err)
		var findings strings.Builder
		for _, f := range r.Verdict.Findings {
			fmt.Fprintf(&findings, "%s %s: %s\n", f.Severity, f.ID, f.Message)
		}
		if !strings.Contains(findings.String(), c.want) || r.Verdict.Valid != c.valid || r.Window.Seconds != c.seconds {
			t.Errorf("want %q in a window of %v s, got %v s and\n%s", c.want, c.seconds, r.Window.Seconds, &findings)
		}
		if c.seconds < 20 && r.Throughput.TPS != 600 {
			t.Errorf("%q: %v a second in the common window", c.want, r.Throughput.TPS)
		}
	}
}

// BenchmarkAThousandShardsOfAnHour reads the same intervals under a thousand names.
func BenchmarkAThousandShardsOfAnHour(b *testing.B) {
	const count = 1000
	model := resulttest.Write(b, resulttest.Options{Seconds: 3600, Warmup: 60})
	r, err := result.Read(model)
	must(b, err)
	var paths []string
	for index := range count {
		directory, err := result.Create(b.TempDir())
		must(b, err)
		r.Shard = &result.Shard{Part: result.Part{Index: index + 1, Count: count}, Whole: r.Settings, StartAt: &start}
		must(b, directory.Save(r))
		directory.Close()
		own := filepath.Join(directory.Path, result.IntervalsFile)
		must(b, os.Remove(own))
		must(b, os.Link(filepath.Join(model, result.IntervalsFile), own))
		paths = append(paths, directory.Path)
	}
	info, err := os.Stat(filepath.Join(model, result.IntervalsFile))
	must(b, err)
	for b.Loop() {
		merged, err := mergeInto(b, b.TempDir(), paths, nil)
		if must(b, err); merged.Total().Completed != count*r.Total().Completed {
			b.Fatalf("%d transactions, from shards of %d", merged.Total().Completed, r.Total().Completed)
		}
	}
	b.ReportMetric(float64(runner.PeakRSS(0))/(1<<20), "peak-MB")
	b.ReportMetric(count*float64(info.Size())/(1<<30), "GB-read")
}
