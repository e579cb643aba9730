package page

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/result"
)

// These bound a page's size, whatever the run's.
const (
	mostBuckets     = 400
	mostHeatColumns = 160
	mostDevices     = 3 // of each kind and machine, with charts of their own
)

const mb, gb = float64(bytesize.MB), float64(bytesize.GB)

// timeline is the intervals and samples of a run, in buckets.
type timeline struct {
	clock, coarse *clock

	throughput, failed, retried, backlog, deliveries, clientCores track
	stalls, checkpoints                                           []chart.Span

	// latencies has all types together for each bucket, and window each type for the whole window.
	// pending is what has yet to be merged into both, which saves half of the merging.
	latencies       []result.Latencies
	window, pending map[string]*result.Latencies
	pendingBucket   int

	machines map[result.Source]*machine
	time     tracks[result.WaitClass]
	counters tracks[result.Counter] // per second, and the log in MB
}

func newTimeline(r *result.Result) *timeline {
	warmup, window := r.Settings.WarmupSeconds, r.Window.Seconds
	t := &timeline{clock: newClock(warmup, window, mostBuckets), coarse: newClock(warmup, window, mostHeatColumns),
		window: map[string]*result.Latencies{}, pending: map[string]*result.Latencies{},
		machines: map[result.Source]*machine{}, time: tracks[result.WaitClass]{}, counters: tracks[result.Counter]{}}
	t.latencies = make([]result.Latencies, len(t.clock.buckets))
	for _, name := range r.TransactionTypes {
		t.window[name], t.pending[name] = &result.Latencies{}, &result.Latencies{}
	}
	if m := r.Monitoring; m != nil {
		t.machines[result.ClientMachine] = &machine{m.Client, r.Machine, tracks[metric]{}, tracks[int]{}}
		t.machines[result.DatabaseMachine] = &machine{m.Server, m.Host, tracks[metric]{}, tracks[int]{}}
	}
	return t
}

// addInterval leaves out what a run that is still going has stored since its result was read.
func (t *timeline) addInterval(interval *result.Interval) {
	for name, tally := range interval.Transactions {
		if window := t.window[name]; window != nil {
			window.Merge(&tally.Overdue)
		}
	}
	span := t.clock.spanOf(interval.Second, interval.Seconds)
	if interval.Phase == result.Stragglers || interval.Seconds <= 0 || span.From >= t.clock.to || len(t.latencies) == 0 {
		return
	}
	total := interval.Total()
	t.throughput.add(t.clock, span, float64(total.Completed)/interval.Seconds, 1)
	t.failed.add(t.clock, span, float64(total.Failed+total.Unknown)/interval.Seconds, 1)
	t.retried.add(t.clock, span, float64(total.Retried)/interval.Seconds, 1)
	t.backlog.add(t.clock, span, float64(interval.Backlog), 1)
	if interval.Paced != nil {
		t.deliveries.add(t.clock, span, float64(interval.Paced.Outstanding), 1)
	}
	t.clientCores.add(t.clock, span, float64(interval.CPUMicros)/1e6/interval.Seconds, 1)
	if stall := interval.Stall; stall != nil {
		t.stalls = t.clock.extend(t.stalls, chart.Span{From: stall.At, To: stall.At + stall.Seconds})
	}
	if bucket := t.clock.index(span.From); bucket != t.pendingBucket {
		t.flush()
		t.pendingBucket = bucket
	}
	for name, tally := range interval.Transactions {
		if pending := t.pending[name]; pending != nil {
			pending.Merge(&tally.Latencies)
		}
	}
}

// flush must follow the last interval.
func (t *timeline) flush() {
	for name, pending := range t.pending {
		if pending.Count() == 0 {
			continue
		}
		if t.latencies[t.pendingBucket].Merge(pending); t.clock.buckets[t.pendingBucket].From >= 0 {
			t.window[name].Merge(pending)
		}
		pending.Reset()
	}
}

func (t *timeline) addSample(sample *result.Sample) {
	span := t.clock.spanOf(sample.Second, sample.Seconds)
	switch m := t.machines[sample.Source]; {
	case sample.Phase == result.Stragglers || sample.Seconds <= 0:
	case sample.Source == result.Database:
		t.addDatabase(span, sample)
	case m != nil:
		t.addMachine(m, span, sample)
	}
}

func (t *timeline) addDatabase(span chart.Span, sample *result.Sample) {
	var total result.DatabaseTotal
	total.Add(sample)
	f, sessions := total.Figures(0), 0.0
	for _, wait := range sample.Database.Waits {
		if wait.Class != result.IdleOrTimer {
			sessions += wait.Seconds / sample.Seconds
		}
	}
	for _, class := range result.WaitClasses() {
		t.time.of(class).add(t.clock, span, f.Time[class], sessions)
	}
	for counter, n := range f.Counters {
		rate := float64(n) / sample.Seconds
		if counter == result.LogBytes {
			rate /= mb
		}
		t.counters.of(counter).add(t.clock, span, rate, 1)
	}
	if sample.Database.Checkpointing {
		span.To = float64(sample.Second) + max(math.Round(sample.Seconds), 1) // a measured length would leave gaps
		t.checkpoints = t.clock.extend(t.checkpoints, span)
	}
}
