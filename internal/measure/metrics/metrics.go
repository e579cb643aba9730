// Package metrics serves a run's live figures to Prometheus.
package metrics

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dbdyno/dbdyno/internal/result"
)

// ParseAddress reads PORT, :PORT or HOST:PORT. Without a host it is loopback.
func ParseAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("give PORT or HOST:PORT, as in 9400 or 0.0.0.0:9400")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

// Endpoint serves /metrics. It is a measure.Observer, and its counters include the warm-up.
type Endpoint struct {
	URL    string
	server *http.Server

	info, measuring, deliveries, backlog                    *prometheus.GaugeVec
	ended, retries, clientCPU, cpu, databaseCPU, waits, own *prometheus.CounterVec
	latencies                                               *latencies
}

// Listen serves on an address from ParseAddress until the endpoint is closed.
func Listen(ctx context.Context, address string) (*Endpoint, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "dbdyno_" + name, Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "dbdyno_" + name + "_total", Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	e := &Endpoint{URL: "http://" + listener.Addr().String() + "/metrics",
		info:        gauge("terminals", "Terminals of the run.", "workload", "engine"),
		measuring:   gauge("in_window", "1 within the window, and 0 before and after it."),
		backlog:     gauge("backlog", "Transactions of an open loop that are overdue, or paced terminals that wait for a connection."),
		deliveries:  gauge("queued_deliveries", "Deliveries of a paced run that are queued or under way."),
		ended:       counter("transactions", "Transactions that have ended.", "type", "outcome"),
		retries:     counter("retries", "Attempts that met a conflict and were made again.", "type"),
		clientCPU:   counter("client_cpu_seconds", "CPU time of dbdyno."),
		cpu:         counter("machine_cpu_seconds", "CPU time of a machine.", "machine", "mode"),
		databaseCPU: counter("database_cpu_seconds", "CPU time of the database's processes."),
		waits:       counter("database_time_seconds", "Where the terminals' time went, going by the server.", "class"),
		own:         counter("database_events", "The server's own counters.", "counter"),
		latencies:   &latencies{byType: map[string]*histogram{}},
	}
	registry.MustRegister(e.latencies)
	e.measuring.WithLabelValues().Set(0)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true}))
	e.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = e.server.Serve(listener) }() // which ends with Close
	return e, nil
}

// Close ends the serving.
func (e *Endpoint) Close() { _ = e.server.Close() }

// Started implements measure.Observer.
func (e *Endpoint) Started(r *result.Result) {
	e.info.WithLabelValues(r.Workload, r.Engine.Name).Set(float64(r.Settings.Terminals))
	for _, name := range r.TransactionTypes {
		e.count(name, &result.Tally{})
	}
}

// Interval implements measure.Observer.
func (e *Endpoint) Interval(interval *result.Interval) {
	for name, tally := range interval.Transactions {
		e.count(name, tally)
	}
	e.clientCPU.WithLabelValues().Add(float64(max(interval.CPUMicros, 0)) / 1e6)
	e.backlog.WithLabelValues().Set(float64(interval.Backlog))
	if interval.Paced != nil {
		e.deliveries.WithLabelValues().Set(float64(interval.Paced.Outstanding))
	}
	e.measuring.WithLabelValues().Set(map[result.Phase]float64{result.Measured: 1}[interval.Phase])
}

// Checking implements measure.Observer.
func (e *Endpoint) Checking() { e.measuring.WithLabelValues().Set(0) }

func (e *Endpoint) count(name string, tally *result.Tally) {
	for outcome, n := range map[string]int64{"completed": tally.Completed, "failed": tally.Failed, "unknown": tally.Unknown} {
		e.ended.WithLabelValues(name, outcome).Add(float64(n))
	}
	e.retries.WithLabelValues(name).Add(float64(tally.Retried))
	e.latencies.add(name, &tally.Latencies)
}

// ticksPerSecond is USER_HZ, which is the same on every architecture that dbdyno runs on.
const ticksPerSecond = 100

// Sample implements measure.SampleObserver.
func (e *Endpoint) Sample(sample *result.Sample) {
	if d := sample.Database; d != nil {
		for _, wait := range d.Waits {
			if wait.Class != result.IdleOrTimer {
				e.waits.WithLabelValues(string(wait.Class)).Add(wait.Seconds)
			}
		}
		for counter, n := range d.Counters {
			e.own.WithLabelValues(string(counter)).Add(float64(n))
		}
		return
	}
	for kind, list := range sample.Machine.CPUs.Lists() {
		var ticks int64
		for _, n := range *list {
			ticks += n
		}
		mode := [...]string{"user", "system", "interrupt", "iowait", "steal", "idle"}[kind]
		e.cpu.WithLabelValues(strings.TrimSuffix(string(sample.Source), "_machine"), mode).Add(float64(ticks) / ticksPerSecond)
	}
	if used := sample.Machine.Processes; used != nil {
		e.databaseCPU.WithLabelValues().Add(max(used.Total(), 0))
	}
}

// latencies collects whole intervals, since the library's histogram takes one observation at a time.
type latencies struct {
	mutex  sync.Mutex
	byType map[string]*histogram
}

type histogram struct {
	count   uint64
	seconds float64
	buckets map[float64]uint64
}

var (
	bounds   = prometheus.ExponentialBuckets(0.0001, 2, 18)
	duration = prometheus.NewDesc("dbdyno_transaction_duration_seconds", "Response times of completed transactions.", []string{"type"}, nil)
)

func (l *latencies) add(name string, more *result.Latencies) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	h := l.byType[name]
	if h == nil {
		h = &histogram{buckets: map[float64]uint64{}}
		l.byType[name] = h
		for _, bound := range bounds {
			h.buckets[bound] = 0
		}
	}
	h.count, h.seconds = h.count+uint64(more.Count()), h.seconds+float64(more.Count())*more.Percentiles().Mean/1000
	more.Each(func(latency time.Duration, count int64) {
		for _, bound := range bounds {
			if latency.Seconds() <= bound {
				h.buckets[bound] += uint64(count)
			}
		}
	})
}

func (l *latencies) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- duration }

func (l *latencies) Collect(metrics chan<- prometheus.Metric) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for name, h := range l.byType {
		metrics <- prometheus.MustNewConstHistogram(duration, h.count, h.seconds, maps.Clone(h.buckets), name)
	}
}
