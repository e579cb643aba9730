package series

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func TestBucketsCoverARunAndKeepWarmupApart(t *testing.T) {
	for _, warmup := range []float64{0, 0.5, 7, 601} {
		for _, window := range []float64{0, 0.2, 1.66, 60.01, 398, 399, 3600, 86400, 40 * 86400} {
			checkGrid(t, warmup, window)
		}
	}
}

func checkGrid(t *testing.T, warmup, window float64) {
	t.Helper()
	grid := newGrid(warmup, window, maxBuckets)
	end := -warmup
	for i, span := range grid.Buckets {
		follows := span.From == end && span.To > end
		mixesPhases := span.From < 0 && span.To > 0
		isFound := grid.index(span.From) == i && grid.index(span.To-0.01) == i
		if !follows || mixesPhases || !isFound {
			t.Fatalf("with %g s and %g s, bucket %d is %v", warmup, window, i, span)
		}
		end = span.To
	}
	if end != window || len(grid.Buckets) > maxBuckets {
		t.Errorf("with %g s and %g s, %d buckets end at %g", warmup, window, len(grid.Buckets), end)
	}
}

func TestOneSecondOfADayStaysVisible(t *testing.T) {
	const day, peak, stall, slow = 86400, 20000, 40000, 60000
	run := newRun(&result.Result{Window: result.Window{Seconds: day}, TransactionTypes: []string{"only"}})
	for second := range day {
		tally := &result.Tally{Counts: result.Counts{Completed: 100}}
		interval := &result.Interval{
			Phase:        result.Measured,
			Second:       second,
			Seconds:      1,
			Transactions: map[string]*result.Tally{"only": tally},
		}
		switch second {
		case peak:
			tally.Completed = 400
		case stall:
			tally.Completed = 0
			interval.Stall = &result.Stall{At: stall, Seconds: 1}
		case slow - 1:
			tally.Latencies.RecordMany(time.Millisecond, 100)
		case slow + 1:
			tally.Latencies.Record(9 * time.Second)
		}
		run.addInterval(interval)
	}
	run.mergePending()

	ranged := slices.DeleteFunc(run.Throughput.Points(true), func(p chart.Point) bool { return p.High == p.Low })
	want := []chart.Point{{X: 19950, Y: 101, Low: 100, High: 400}, {X: 40050, Y: 29900.0 / 300, Low: 0, High: 100}}
	if !slices.Equal(ranged, want) {
		t.Errorf("the points with a range are %v, want %v", ranged, want)
	}
	if longest := run.bucketLatencies[slow/300].Percentiles().Max; longest != 9000 {
		t.Errorf("the longest response took %g ms", longest)
	}
	if !slices.Equal(run.Stalls, []chart.Span{{From: stall, To: stall + 1}}) {
		t.Errorf("the stalls are %v", run.Stalls)
	}
}

func TestSamplesOfMeasuredLengths(t *testing.T) {
	grid := newGrid(0, 6, maxBuckets)
	var rate Track
	rate.add(grid, grid.spanOf(0, 1.04), 10)
	rate.add(grid, grid.spanOf(1, 0.96), 20)
	rate.add(grid, grid.spanOf(2, 2.1), 30) // the source is slow to answer, and then misses a second
	rate.add(grid, grid.spanOf(5, 1), 40)

	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 || (math.IsNaN(a) && math.IsNaN(b)) }
	want := []float64{10, 20, 30, 30, math.NaN(), 40}
	if got := rate.Means(); !slices.EqualFunc(got, want, near) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func meanOverWindow(track *Track) float64 {
	var sum, weight float64
	for i, b := range track.buckets {
		if track.grid.Buckets[i].From >= 0 {
			sum += b.sum
			weight += b.weight
		}
	}
	return sum / weight
}

func TestTracksAgreeWithTheResult(t *testing.T) {
	const window = 1200
	options := resulttest.Options{Seconds: window, Warmup: 100, Step: 10, StallAt: 50, Remote: true}
	directory := resulttest.Write(t, options)
	r, err := result.Read(directory)
	if err != nil {
		t.Fatal(err)
	}
	run := Read(directory, r)
	expectMean := func(name string, track *Track, want float64) {
		t.Helper()
		got := meanOverWindow(track)
		agrees := math.Abs(got/want-1) < 1e-3 // false for NaN
		if !agrees {
			t.Errorf("%s: the chart's mean is %g, and the result has %g", name, got, want)
		}
	}

	expectMean("throughput", &run.Throughput, r.Throughput.TPS)
	expectMean("client", &run.ClientCores, r.Client.CoresUsed)
	expectMean("client's machine", run.Machines[result.ClientMachine].CPUs[1], r.Monitoring.Client.CPUs[1].Busy())

	server := run.Machines[result.DatabaseMachine]
	figures := r.Monitoring.Server
	disk := figures.Disks[1]
	nic := figures.NICs[0]
	expectMean("system time", server.Track(WholeMachine, SystemTime), figures.CPU.System)
	expectMean("a CPU", server.CPUs[1], figures.CPUs[1].Busy())
	expectMean("database's CPUs", server.Track(WholeMachine, DatabaseCores), figures.DatabaseCores.Total())
	expectMean("written", server.Track(disk.Name, DataWritten), disk.WrittenBytes/(1<<20))
	expectMean("a write", server.Track(disk.Name, WriteLatency), disk.WriteLatency)
	expectMean("sent", server.Track(nic.Name, DataSent), nic.SentBytes/(1<<20))

	database := r.Monitoring.Database
	expectMean("waits for the log", run.WaitShares[result.ForLog], database.Time[result.ForLog])
	expectMean("log", run.Counters[result.LogBytes], float64(database.Counters[result.LogBytes])/(1<<20)/window)

	for name, latencies := range run.Window {
		stored := r.Transactions[name]
		if p99 := latencies.Percentiles().P99; p99 != stored.Latency.P99 || latencies.Count() != stored.Completed {
			t.Errorf("%s: the distribution has a p99 of %g, and the result %g", name, p99, stored.Latency.P99)
		}
	}
	if want := []chart.Span{{From: 301, To: 451}, {From: 901, To: 1051}}; !slices.Equal(run.Checkpoints, want) {
		t.Errorf("the checkpoints are %v, want %v", run.Checkpoints, want)
	}
}
