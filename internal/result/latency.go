package result

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Two significant digits keep every value to within 0.8%, from a nanosecond to thirteen days.
const (
	significantDigits = 2
	longestLatency    = 1 << 50
)

// Latencies is a set of response times that can be merged with another. The zero value is empty.
// Sum, least and greatest are exact.
type Latencies struct {
	histogram *hdrhistogram.Histogram
	// stored stands for the histogram of a set that was read, which is mostly just added to another.
	stored   *hdrhistogram.PackedHistogram
	sum      float64 // nanoseconds; days of backlog would overflow an integer
	least    time.Duration
	greatest time.Duration
}

// Count returns the number of response times.
func (l *Latencies) Count() int64 {
	switch {
	case l.histogram != nil:
		return l.histogram.TotalCount()
	case l.stored != nil:
		return l.stored.TotalCount()
	default:
		return 0
	}
}

// counts returns the histogram, which it makes if need be.
func (l *Latencies) counts() *hdrhistogram.Histogram {
	if l.histogram != nil {
		return l.histogram
	}
	l.histogram = hdrhistogram.New(1, longestLatency, significantDigits)
	if l.stored != nil {
		l.stored.MergeInto(l.histogram)
		l.stored = nil
	}
	return l.histogram
}

// Record adds a response time.
func (l *Latencies) Record(latency time.Duration) { l.RecordMany(latency, 1) }

// RecordMany adds the same response time several times.
func (l *Latencies) RecordMany(latency time.Duration, count int64) {
	if count == 0 {
		return
	}
	latency = min(max(latency, 0), longestLatency)
	l.widen(latency, latency)
	l.sum += float64(latency) * float64(count)
	_ = l.histogram.RecordValues(int64(latency), count) // It fails only for a value out of range.
}

// Merge adds all of other.
func (l *Latencies) Merge(other *Latencies) {
	if other.Count() == 0 {
		return
	}
	l.widen(other.least, other.greatest)
	l.sum += other.sum
	if other.stored != nil {
		other.stored.MergeInto(l.histogram)
	} else {
		l.histogram.Merge(other.histogram)
	}
}

// widen extends the extremes of the set, and sees to it that there is a histogram.
func (l *Latencies) widen(least, greatest time.Duration) {
	if l.counts().TotalCount() == 0 {
		l.least = least
	}
	l.least = min(l.least, least)
	l.greatest = max(l.greatest, greatest)
}

// clamp keeps a value of the histogram, which is inexact, within the exact extremes.
func (l *Latencies) clamp(nanoseconds int64) time.Duration {
	return min(max(time.Duration(nanoseconds), l.least), l.greatest)
}

// Reset empties the set and keeps its memory.
func (l *Latencies) Reset() {
	if l.histogram != nil && l.Count() > 0 {
		l.histogram.Reset()
	}
	*l = Latencies{histogram: l.histogram}
}

// Percentile returns the smallest response time that the given percentage of them do not exceed.
func (l *Latencies) Percentile(percent float64) time.Duration {
	count := float64(l.Count())
	if count == 0 {
		return 0
	}
	// The library rounds the rank to the nearest; the definition rounds it up.
	rank := max(1, math.Ceil(percent/100*count-1e-7))
	return l.clamp(l.counts().ValueAtPercentile(100 * rank / count))
}

// Each hands over the response times in rising order, each to within 0.8% and with how often it occurred.
func (l *Latencies) Each(visit func(latency time.Duration, count int64)) {
	if l.Count() == 0 {
		return
	}
	for _, bar := range l.counts().Distribution() {
		if bar.Count > 0 {
			visit(l.clamp(bar.To), bar.Count)
		}
	}
}

// Percentiles is a summary of response times, in milliseconds.
type Percentiles struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// Percentiles sums the set up.
func (l *Latencies) Percentiles() Percentiles {
	if l.Count() == 0 {
		return Percentiles{}
	}
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	return Percentiles{
		Min:  ms(l.least),
		Mean: ms(time.Duration(l.sum / float64(l.Count()))),
		P50:  ms(l.Percentile(50)),
		P90:  ms(l.Percentile(90)),
		P95:  ms(l.Percentile(95)),
		P99:  ms(l.Percentile(99)),
		P999: ms(l.Percentile(99.9)),
		Max:  ms(l.greatest),
	}
}

type storedLatencies struct {
	Sum float64       `json:"sum"`
	Min time.Duration `json:"min"`
	Max time.Duration `json:"max"`
	// Histogram is in HdrHistogram's compressed V2 encoding, which its libraries for other languages read.
	Histogram string `json:"hdr"`
}

// IsZero lets a field leave an empty set out.
func (l *Latencies) IsZero() bool { return l.Count() == 0 }

// MarshalJSON implements json.Marshaler.
func (l *Latencies) MarshalJSON() ([]byte, error) {
	if l.Count() == 0 {
		return []byte("null"), nil
	}
	encoded, err := encodeHistogram(l.counts())
	if err != nil {
		return nil, err
	}
	return json.Marshal(storedLatencies{Sum: l.sum, Min: l.least, Max: l.greatest, Histogram: encoded})
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *Latencies) UnmarshalJSON(text []byte) error {
	var stored *storedLatencies
	if err := json.Unmarshal(text, &stored); err != nil || stored == nil {
		return err
	}
	histogram, err := hdrhistogram.DecodePacked([]byte(stored.Histogram))
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	*l = Latencies{stored: histogram, sum: stored.Sum, least: stored.Min, greatest: stored.Max}
	return nil
}
