package sysbench

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
)

// Report is the options that decide what is printed.
type Report struct {
	Interval    int   // seconds
	Checkpoints []int // seconds, in order
	Percentile  int
	Histogram   bool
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

// errors counts the attempts that did not complete, which sysbench calls ignored.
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
	_, err := io.WriteString(v.out, text)
	v.err = cmp.Or(v.err, err)
}

// printf prints what sysbench logs as a notice.
func (v *View) printf(format string, args ...any) {
	if v.Verbosity >= 3 {
		v.write(fmt.Sprintf(format, args...))
	}
}

// Started prints the head.
func (v *View) Started(r *result.Result) {
	v.run = r
	v.threads = make([]thread, r.Settings.Terminals)

	v.printf("%s\n\nRunning the test with following options:\nNumber of threads: %d\n", Version, r.Settings.Terminals)
	if r.Settings.Rate > 0 {
		v.printf("Target transaction rate: %.0f/sec\n", r.Settings.Rate)
	}
	if v.Report.Interval > 0 {
		v.printf("Report intermediate results every %d second(s)\n", v.Report.Interval)
	}
	if len(v.Checkpoints) > 0 {
		var times []string
		for _, second := range v.Checkpoints {
			times = append(times, strconv.Itoa(second))
		}
		v.printf("Report checkpoint(s) at %s seconds\n", strings.Join(times, ", "))
	}
	source := "current time"
	if v.Seed != 0 {
		source = "seed (" + strconv.Itoa(v.Seed) + ")."
	}
	v.printf("Initializing random number generator from %s\n\n\n", source)
	v.printf("Initializing worker threads...\n\nThreads started!\n\n")
}

// isBulk is true if events are rows. sysbench then charges a statement's time to one of them, and none to the others.
func (v *View) isBulk() bool { return v.run.Workload == string(oltp.BulkInsert) }

// Watch is for runner.Config.OnSample.
func (v *View) Watch(s *runner.Sample) {
	if s.Status != runner.Completed {
		return
	}
	latency := s.Ended - s.Due
	terminal := &v.threads[s.Terminal]
	terminal.events += int64(s.Count)
	terminal.time += latency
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
		interval = &byRow
		v.rows = result.Latencies{}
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

// addOverdue adds what fell due in the window and had not ended with it to the summary's latencies, but to no count.
func (v *View) addOverdue(stragglers *result.Interval) {
	for _, tally := range stragglers.Transactions {
		v.summary.Latencies.Merge(&tally.Overdue)
		tally.Overdue.Each(func(latency time.Duration, count int64) { v.buckets[bucketOf(latency)] += count })
	}
}

func (v *View) printLine(interval *result.Interval) {
	s := &v.recent
	q := s.queries
	latency := s.percentile(v.Percentile)
	if v.CSV {
		v.write(fmt.Sprintf("%.0f,%d,%4.2f,%4.2f,%4.2f,%4.2f,%4.2f,%4.2f,%4.2f,%4.2f\n",
			v.elapsed, len(v.threads), s.rate(s.Completed),
			s.rate(q.Total()), s.rate(q.Read), s.rate(q.Write), s.rate(q.Other),
			latency, s.rate(s.errors()), s.rate(s.reconnects)))
		return
	}
	v.printf("[ %.0fs ] thds: %d tps: %4.2f qps: %4.2f (r/w/o: %4.2f/%4.2f/%4.2f)"+
		" lat (ms,%d%%): %4.2f err/s: %4.2f reconn/s: %4.2f\n",
		v.elapsed, len(v.threads), s.rate(s.Completed),
		s.rate(q.Total()), s.rate(q.Read), s.rate(q.Write), s.rate(q.Other),
		v.Percentile, latency, s.rate(s.errors()), s.rate(s.reconnects))
	if v.run.Settings.Rate > 0 {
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
		v.write("FATAL: the run is INVALID: " + wording.Plain(fault) + "\n")
	}
	return v.err
}

func (v *View) printSummary() {
	v.printStatistics()
	v.printLatency()
}

func (v *View) printStatistics() {
	s := &v.summary
	q := s.queries
	printQueries := func(label string, count int64) { v.printf("        %-33s%d\n", label, count) }
	printRate := func(label string, count int64) {
		v.printf("    %-37s%-6d (%.2f per sec.)\n", label, count, s.rate(count))
	}

	v.printf("SQL statistics:\n    queries performed:\n")
	printQueries("read:", q.Read)
	printQueries("write:", q.Write)
	printQueries("other:", q.Other)
	printQueries("total:", q.Total())
	printRate("transactions:", s.Completed)
	printRate("queries:", q.Total())
	printRate("ignored errors:", s.errors())
	printRate("reconnects:", s.reconnects)

	v.printf("\nGeneral statistics:\n")
	v.printf("    %-37s%.4fs\n", "total time:", v.elapsed)
	v.printf("    %-37s%d\n", "total number of events:", s.Completed)
}

func (v *View) printLatency() {
	latency := v.summary.Latencies.Percentiles()
	meanEvents, eventsDeviation := v.spread(func(t thread) float64 { return float64(t.events) })
	meanSeconds, secondsDeviation := v.spread(func(t thread) float64 { return t.time.Seconds() })

	v.printf("\nLatency (ms):\n")
	v.printf("         min: %39.2f\n", latency.Min)
	v.printf("         avg: %39.2f\n", latency.Mean)
	v.printf("         max: %39.2f\n", latency.Max)
	if v.Percentile > 0 {
		v.printf("        %3dth percentile: %27.2f\n", v.Percentile, v.summary.percentile(v.Percentile))
	} else {
		v.printf("         percentile stats:               disabled\n")
	}
	v.printf("         sum: %39.2f\n", 1000*meanSeconds*float64(len(v.threads)))

	v.printf("\nThreads fairness:\n")
	v.printf("    events (avg/stddev):           %.4f/%3.2f\n", meanEvents, eventsDeviation)
	v.printf("    execution time (avg/stddev):   %.4f/%3.2f\n\n", meanSeconds, secondsDeviation)
}

// spread returns the mean and the standard deviation of a quantity over all threads.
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
