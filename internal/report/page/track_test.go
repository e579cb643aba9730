package page

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestBucketsCoverARunAndKeepWarmupApart(t *testing.T) {
	for _, warmup := range []float64{0, 0.5, 7, 601} {
		for _, window := range []float64{0, 0.2, 1.66, 60.01, 398, 399, 3600, 86400, 40 * 86400} {
			c, at := newClock(warmup, window, mostBuckets), -warmup
			for i, bucket := range c.buckets {
				if bucket.From != at || bucket.To <= at || (bucket.From < 0 && bucket.To > 0) || c.index(bucket.From) != i || c.index(bucket.To-0.01) != i {
					t.Fatalf("with %g s and %g s, bucket %d is %v", warmup, window, i, bucket)
				}
				at = bucket.To
			}
			if at != window || len(c.buckets) > mostBuckets {
				t.Errorf("with %g s and %g s, %d buckets end at %g", warmup, window, len(c.buckets), at)
			}
		}
	}
}

func TestOneSecondOfADayStaysVisible(t *testing.T) {
	const day, peak, stall, slow = 86400, 20000, 40000, 60000
	line := newTimeline(&result.Result{Window: result.Window{Seconds: day}, TransactionTypes: []string{"only"}})
	for second := range day {
		tally := &result.Tally{Counts: result.Counts{Completed: 100}}
		interval := &result.Interval{Phase: result.Measured, Second: second, Seconds: 1, Transactions: map[string]*result.Tally{"only": tally}}
		switch second {
		case peak:
			tally.Completed = 400
		case stall:
			tally.Completed, interval.Stall = 0, &result.Stall{At: stall, Seconds: 1}
		case slow - 1:
			tally.Latencies.RecordMany(time.Millisecond, 100)
		case slow + 1:
			tally.Latencies.Record(9 * time.Second)
		}
		line.addInterval(interval)
	}
	line.flush()
	ranged := slices.DeleteFunc(line.throughput.points(true), func(p chart.Point) bool { return p.High == p.Low })
	if want := []chart.Point{{X: 19950, Y: 101, Low: 100, High: 400}, {X: 40050, Y: 29900.0 / 300, Low: 0, High: 100}}; !slices.Equal(ranged, want) {
		t.Errorf("the points with a range are %v, want %v", ranged, want)
	}
	if longest := line.latencies[slow/300].Percentiles().Max; longest != 9000 || !slices.Equal(line.stalls, []chart.Span{{From: stall, To: stall + 1}}) {
		t.Errorf("the longest response took %g ms, and the stalls are %v", longest, line.stalls)
	}
}

func TestSamplesOfMeasuredLengths(t *testing.T) {
	c := newClock(0, 6, mostBuckets)
	var rate track
	rate.add(c, c.spanOf(0, 1.04), 10, 1)
	rate.add(c, c.spanOf(1, 0.96), 20, 1)
	rate.add(c, c.spanOf(2, 2.1), 30, 1) // slow to answer, and then not at all
	rate.add(c, c.spanOf(5, 1), 40, 1)
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 || (math.IsNaN(a) && math.IsNaN(b)) }
	if got, want := rate.means(), []float64{10, 20, 30, 30, math.NaN(), 40}; !slices.EqualFunc(got, want, near) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// mean is over the window.
func (t *track) mean() float64 {
	var sum, weight float64
	for i, cell := range t.cells {
		if t.clock.buckets[i].From >= 0 {
			sum, weight = sum+cell.sum, weight+cell.weight
		}
	}
	return sum / weight
}

func TestChartsAgreeWithTheResult(t *testing.T) {
	directory := resulttest.Write(t, resulttest.Options{Seconds: 1200, Warmup: 100, Step: 10, StallAt: 50, Remote: true})
	r := must(verdict.Read(directory))
	v := load(directory, r)
	server, f, database := v.machines[result.DatabaseMachine], r.Monitoring.Server, r.Monitoring.Database
	disk, nic := f.Disks[1].Name, f.NICs[0].Name
	for name, test := range map[string]struct {
		track *track
		want  float64
	}{
		"throughput": {&v.throughput, r.Throughput.TPS}, "client": {&v.clientCores, r.Client.CoresUsed},
		"system time": {server.tracks[metric{"", systemTime}], f.CPU.System}, "a CPU": {server.cpus[1], f.CPUs[1].Busy()},
		"database's CPUs": {server.tracks[metric{"", databaseCores}], f.DatabaseCores.Total()}, "client's machine": {v.machines[result.ClientMachine].cpus[1], r.Monitoring.Client.CPUs[1].Busy()},
		"written": {server.tracks[metric{disk, dataWritten}], f.Disks[1].WrittenBytes / (1 << 20)}, "a write": {server.tracks[metric{disk, writeLatency}], f.Disks[1].WriteLatency},
		"sent": {server.tracks[metric{nic, dataSent}], f.NICs[0].SentBytes / (1 << 20)}, "waits for the log": {v.time[result.ForLog], database.Time[result.ForLog]},
		"log": {v.counters[result.LogBytes], float64(database.Counters[result.LogBytes]) / (1 << 20) / 1200},
	} {
		if got := test.track.mean(); !(math.Abs(got/test.want-1) < 1e-3) {
			t.Errorf("%s: the chart's mean is %g, and the result has %g", name, got, test.want)
		}
	}
	for name, latencies := range v.window {
		if got, want := latencies.Percentiles().P99, r.Transactions[name].Latency.P99; got != want || latencies.Count() != r.Transactions[name].Completed {
			t.Errorf("%s: the distribution has a p99 of %g, and the result %g", name, got, want)
		}
	}
	if want := []chart.Span{{From: 301, To: 451}, {From: 901, To: 1051}}; !slices.Equal(v.checkpoints, want) {
		t.Errorf("the checkpoints are %v, want %v", v.checkpoints, want)
	}
}
