package runner

import (
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// keptSampleGap is the longest time that a loop's kept samples leave out. It is well below shortestOutage.
const keptSampleGap = 10 * time.Millisecond

// sampleBuffer holds what the terminals of one loop have done, until the collector takes it.
//
// The loop adds most transactions up by itself, so the collector's work does not grow with the throughput. It keeps
// the samples that tell of more than a count: the failures, the stragglers, the first and last of an interval, and
// those on either side of a pause.
type sampleBuffer struct {
	// mutex is contended only when the collector comes, once a second.
	mutex   sync.Mutex
	samples []Sample
	sums    *accumulator
	// summed is the interval whose transactions may go to sums. It is empty until the collector has named one.
	summed span
}

// span is the time from one moment up to another.
type span struct{ from, to time.Duration }

// add sets the sample's end and takes it in. It reads the clock under the lock, so a collector that takes the
// samples after some moment has all that ended before that moment.
func (b *sampleBuffer) add(r *Runner, sample *Sample) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	sample.Ended = r.now()

	last := len(b.samples) - 1
	if last >= 1 && b.standFor(&b.samples[last-1], &b.samples[last], sample) && !r.crossesStart(&b.samples[last]) {
		b.sums.add(&b.samples[last])
		b.samples[last] = *sample
		return
	}
	b.samples = append(b.samples, *sample)
}

// standFor reports whether the samples before and after one tell all that its own times would.
func (b *sampleBuffer) standFor(before, middle, after *Sample) bool {
	allCompleted := before.Status == Completed && middle.Status == Completed && after.Status == Completed
	inInterval := before.Ended >= b.summed.from && after.Ended < b.summed.to
	return allCompleted && inInterval && after.Ended-before.Ended <= keptSampleGap
}

// addError counts an error that was met in an activity: a type of transaction, or reconnecting.
func (b *sampleBuffer) addError(activity string, err error) {
	count := result.ErrorCount{
		Kind:    activity + ": " + errorKind(activity, err),
		Example: activity + ": " + err.Error(),
		Count:   1,
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.sums.errors = result.AddError(b.sums.errors, count)
}

// sumUp lets the loop add up the transactions of an interval, until the next take.
func (b *sampleBuffer) sumUp(interval span) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.summed = interval
}

// take appends the samples to pending, and returns the sums in exchange for an empty accumulator.
func (b *sampleBuffer) take(pending []Sample, empty *accumulator) ([]Sample, *accumulator) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	pending = append(pending, b.samples...)
	sums := b.sums

	b.samples = b.samples[:0]
	b.sums = empty
	b.summed = span{}
	return pending, sums
}
