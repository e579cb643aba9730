package sysbench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// Report is the options that decide what is printed.
type Report struct {
	Interval    int   // seconds
	Checkpoints []int // seconds, in order
	Percentile  int
	Histogram   flagtype.Switch
	CSV         bool
	Verbosity   int
	Seed        int
}

// View prints a run as sysbench does. It is a measure.Observer.
type View struct {
	Report
	out     io.Writer
	err     error // the first failure to write
	run     *result.Result
	elapsed float64 // seconds of the window

	recent  span // since the last interval line
	summary span // since the last checkpoint
	threads []thread
	buckets [bucketCount]int64
	rows    result.Latencies // of bulk_insert, in the current interval
}

// thread is what one terminal did since the last checkpoint.
type thread struct {
	events int64
	time   time.Duration
}

// span is some intervals, added up.
type span struct {
	result.Tally
	seconds    float64
	queries    result.Queries
	reconnects int64
}

func (s *span) add(interval *result.Interval) {
	for _, tally := range interval.Transactions {
		s.Add(tally)
	}
	s.queries.Add(interval.Queries)
	s.seconds += interval.Seconds
	s.reconnects += interval.ConnectionsLost
}

func (s *span) reset() {
	s.Reset()
	*s = span{Tally: s.Tally}
}

func (s *span) rate(count int64) float64 {
	if s.seconds == 0 {
		return 0
	}
	return float64(count) / s.seconds
}

// errors is the attempts that did not complete, which sysbench calls ignored.
func (s *span) errors() int64 { return s.Retried + s.Failed + s.Unknown }

func (s *span) percentile(percent int) float64 {
	if percent == 0 {
		return 0
	}
	return s.Latencies.Percentile(float64(percent)).Seconds() * 1000
}

// NewView returns a view that writes to out.
func NewView(out io.Writer, options Report) *View { return &View{Report: options, out: out} }

func (v *View) write(text string) {
	if _, err := io.WriteString(v.out, text); v.err == nil {
		v.err = err
	}
}

// printf prints what sysbench logs as a notice.
func (v *View) printf(format string, args ...any) {
	if v.Verbosity >= 3 {
		v.write(fmt.Sprintf(format, args...))
	}
}

// Started prints the head.
func (v *View) Started(r *result.Result) {
	v.run, v.threads = r, make([]thread, r.Settings.Terminals)
	v.printf("%s\n\nRunning the test with following options:\nNumber of threads: %d\n", Version, r.Settings.Terminals)
	if r.Settings.Rate > 0 {
		v.printf("Target transaction rate: %.0f/sec\n", r.Settings.Rate)
	}
	if v.Report.Interval > 0 {
		v.printf("Report intermediate results every %d second(s)\n", v.Report.Interval)
	}
	if len(v.Checkpoints) > 0 {
		v.printf("Report checkpoint(s) at %s seconds\n", strings.ReplaceAll(strings.Trim(fmt.Sprint(v.Checkpoints), "[]"), " ", ", "))
	}
	source := "current time"
	if v.Seed != 0 {
		source = "seed (" + strconv.Itoa(v.Seed) + ")."
	}
	v.printf("Initializing random number generator from %s\n\n\nInitializing worker threads...\n\nThreads started!\n\n", source)
}

// isBulk is true if events are rows. sysbench then charges a statement's time to one of them, and none to the others.
func (v *View) isBulk() bool { return v.run.Workload == string(oltp.BulkInsert) }

// Watch is for runner.Config.
func (v *View) Watch(s *runner.Sample) {
	if s.Fate != runner.Completed {
		return
	}
	t, latency := &v.threads[s.Terminal], s.Ended-s.Due
	t.events, t.time = t.events+int64(s.Count), t.time+latency
	if v.Histogram {
		v.buckets[bucketOf(latency)]++
		v.buckets[0] += int64(s.Count) - 1
	}
	if v.isBulk() {
		v.rows.Record(latency)
		v.rows.RecordMany(0, int64(s.Count)-1)
	}
}

// Interval prints an interval line and a checkpoint when they are due.
func (v *View) Interval(interval *result.Interval) {
	if interval.Phase == result.Stragglers {
		v.addOverdue(interval)
	}
	if interval.Phase != result.Measured {
		return
	}
	v.elapsed += interval.Seconds
	if v.isBulk() {
		byRow := *interval
		byRow.Transactions = map[string]*result.Tally{"": {Counts: interval.Total(), Latencies: v.rows}}
		interval, v.rows = &byRow, result.Latencies{}
	}
	v.recent.add(interval)
	v.summary.add(interval)
	if v.Report.Interval > 0 && v.recent.seconds >= float64(v.Report.Interval) {
		v.printLine(interval)
		v.recent.reset()
	}
	if interval.Seconds == 1 && slices.Contains(v.Checkpoints, interval.Second+1) {
		v.printf("[ %.0fs ] Checkpoint report:\n", v.elapsed)
		v.printSummary()
		v.summary.reset()
		clear(v.threads)
	}
}

// addOverdue puts what fell due in the window and had not ended with it into the summary's latencies, and into no count.
func (v *View) addOverdue(stragglers *result.Interval) {
	for _, tally := range stragglers.Transactions {
		v.summary.Latencies.Merge(&tally.Overdue)
		tally.Overdue.Each(func(latency time.Duration, count int64) { v.buckets[bucketOf(latency)] += count })
	}
}

func (v *View) printLine(interval *result.Interval) {
	s, q := &v.recent, &v.recent.queries
	format, percent := "[ %.0fs ] thds: %d tps: %4.2f qps: %4.2f (r/w/o: %4.2f/%4.2f/%4.2f) lat (ms,%s): %4.2f err/s: %4.2f reconn/s: %4.2f\n", strconv.Itoa(v.Percentile)+"%"
	if v.CSV {
		format, percent = "%.0f,%d,%4.2f,%4.2f,%4.2f,%4.2f,%4.2f,%s%4.2f,%4.2f,%4.2f\n", ""
	}
	if v.CSV || v.Verbosity >= 3 {
		v.write(fmt.Sprintf(format, v.elapsed, len(v.threads), s.rate(s.Completed), s.rate(q.Total()), s.rate(q.Read), s.rate(q.Write), s.rate(q.Other),
			percent, s.percentile(v.Percentile), s.rate(s.errors()), s.rate(s.reconnects)))
	}
	if v.run.Settings.Rate > 0 && !v.CSV {
		v.printf("[ %.0fs ] queue length: %d, concurrency: %d\n", v.elapsed, interval.Backlog, interval.Busy)
	}
}

// Checking implements measure.Observer.
func (v *View) Checking() {}

// Finish prints the summary, and for an invalid run what sysbench's users look for as a sign of failure.
func (v *View) Finish(r *result.Result) error {
	if v.Histogram {
		v.write(histogram(&v.buckets))
	}
	v.printSummary()
	for _, fault := range compat.Faults(r) {
		v.write("FATAL: the run is INVALID: " + report.Plain(fault) + "\n")
	}
	return v.err
}

func (v *View) printSummary() {
	s, q := &v.summary, &v.summary.queries
	v.printf("SQL statistics:\n    queries performed:\n")
	for i, count := range []int64{q.Read, q.Write, q.Other, q.Total()} {
		v.printf("        %-33s%d\n", []string{"read:", "write:", "other:", "total:"}[i], count)
	}
	for i, count := range []int64{s.Completed, q.Total(), s.errors(), s.reconnects} {
		v.printf("    %-37s%-6d (%.2f per sec.)\n", []string{"transactions:", "queries:", "ignored errors:", "reconnects:"}[i], count, s.rate(count))
	}
	v.printf("\nGeneral statistics:\n    %-37s%.4fs\n    %-37s%d\n", "total time:", v.elapsed, "total number of events:", s.Completed)

	latency := s.Latencies.Percentiles()
	v.printf("\nLatency (ms):\n         min: %39.2f\n         avg: %39.2f\n         max: %39.2f\n", latency.Min, latency.Mean, latency.Max)
	if v.Percentile > 0 {
		v.printf("        %3dth percentile: %27.2f\n", v.Percentile, s.percentile(v.Percentile))
	} else {
		v.printf("         percentile stats:               disabled\n")
	}
	events, eventsSpread := v.spread(func(t thread) float64 { return float64(t.events) })
	seconds, secondsSpread := v.spread(func(t thread) float64 { return t.time.Seconds() })
	v.printf("         sum: %39.2f\n\nThreads fairness:\n    events (avg/stddev):           %.4f/%3.2f\n    execution time (avg/stddev):   %.4f/%3.2f\n\n",
		1000*seconds*float64(len(v.threads)), events, eventsSpread, seconds, secondsSpread)
}

// spread is the mean and the standard deviation of a quantity over all threads.
func (v *View) spread(quantity func(thread) float64) (mean, deviation float64) {
	for _, t := range v.threads {
		mean += quantity(t)
	}
	mean /= float64(len(v.threads))
	for _, t := range v.threads {
		deviation += math.Pow(quantity(t)-mean, 2)
	}
	return mean, math.Sqrt(deviation / float64(len(v.threads)))
}
