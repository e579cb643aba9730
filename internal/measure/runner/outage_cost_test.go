package runner

import (
	"runtime"
	"testing"
	"time"
)

// busySecond returns a collector with a second's samples, in no order, of which one lost its connection.
func busySecond(samples int) *collector {
	c := &collector{current: &accumulator{}, runner: &Runner{}, pending: make([]Sample, samples)}
	for i := range c.pending {
		ended := time.Duration(i*7919%samples) * time.Second / time.Duration(samples)
		c.pending[i] = Sample{Begun: ended, Ended: ended, Status: Completed}
	}
	c.pending[samples/2].Status = Failed
	c.pending[samples/2].lostConnection = true
	return c
}

func TestALostConnectionCopiesNoSamples(t *testing.T) {
	const samples = 200_000
	c := busySecond(samples)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	outages := c.findOutages(time.Second)
	runtime.ReadMemStats(&after)

	// The bound leaves room for what other goroutines allocate meanwhile. A copy takes 80 bytes a sample.
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8*samples || len(outages) > 0 {
		t.Errorf("one lost connection took %d bytes, and gave the outages %v", allocated, outages)
	}
}

func BenchmarkALostConnectionAmongAMillionTransactions(b *testing.B) {
	pending := busySecond(1_000_000).pending
	b.ReportAllocs()
	for b.Loop() {
		c := &collector{current: &accumulator{}, runner: &Runner{}, pending: pending}
		c.findOutages(time.Second)
	}
}
