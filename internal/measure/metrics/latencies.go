package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dbdyno/dbdyno/internal/result"
)

var (
	// bucketBounds run from 0.1 ms to 13 s, in seconds.
	bucketBounds       = prometheus.ExponentialBuckets(0.0001, 2, 18)
	latencyDescription = prometheus.NewDesc(
		"dbdyno_transaction_duration_seconds", "Response times of completed transactions.", []string{"type"}, nil)
)

// latencyCollector is a histogram for each type that takes whole intervals.
// The library's own histogram takes one observation at a time.
type latencyCollector struct {
	mutex  sync.Mutex
	byType map[string]*histogram
}

type histogram struct {
	count      uint64
	sumSeconds float64
	buckets    map[float64]uint64 // cumulative, by upper bound
}

func newLatencyCollector() *latencyCollector {
	return &latencyCollector{byType: map[string]*histogram{}}
}

func newHistogram() *histogram {
	h := &histogram{buckets: map[float64]uint64{}}
	for _, bound := range bucketBounds {
		h.buckets[bound] = 0
	}
	return h
}

func (c *latencyCollector) add(typeName string, latencies *result.Latencies) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	h := c.byType[typeName]
	if h == nil {
		h = newHistogram()
		c.byType[typeName] = h
	}

	h.count += uint64(latencies.Count())
	h.sumSeconds += float64(latencies.Count()) * latencies.Percentiles().Mean / 1000
	latencies.Each(func(latency time.Duration, count int64) {
		for _, bound := range bucketBounds {
			if latency.Seconds() <= bound {
				h.buckets[bound] += uint64(count)
			}
		}
	})
}

// Describe implements prometheus.Collector.
func (c *latencyCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- latencyDescription
}

// Collect implements prometheus.Collector.
func (c *latencyCollector) Collect(metrics chan<- prometheus.Metric) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for typeName, h := range c.byType {
		buckets := maps.Clone(h.buckets)
		metrics <- prometheus.MustNewConstHistogram(latencyDescription, h.count, h.sumSeconds, buckets, typeName)
	}
}
