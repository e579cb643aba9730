package resulttest

import (
	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (r run) samples(m moment) []*result.Sample {
	if r.Unmonitored {
		return nil
	}

	samples := []*result.Sample{
		{Source: result.Database, Database: r.databaseSample(m)},
		{Source: result.ClientMachine, Machine: r.machineSample(m, !r.Remote)},
	}
	if r.SQLite {
		samples = samples[1:]
	}
	if r.Remote {
		samples = append(samples, &result.Sample{Source: result.DatabaseMachine, Machine: r.machineSample(m, true)})
	}
	for _, sample := range samples {
		sample.Phase = m.phase
		sample.Second = m.second
		sample.Seconds = m.seconds
	}
	return samples
}

// amount returns what a rate at full load comes to in one interval.
func (r run) amount(m moment, rate float64) int64 { return int64(r.about(rate) * m.load * m.seconds) }

func (r run) machineSample(m moment, hasDatabase bool) *result.MachineSample {
	tps := r.tps()
	s := &result.MachineSample{
		ContextSwitches: r.amount(m, 12*tps),
		Runnable:        int64(r.about(0.8 * float64(r.CPUs) * m.load)),
		Blocked:         r.Int64N(3),
		Pressure:        &result.Pressure{CPU: r.about(0.04) * m.seconds, IO: r.about(0.1) * m.seconds},
		Memory: result.Memory{
			Total:     64 * bytesize.GB,
			Available: 42 * bytesize.GB,
			Cached:    30 * bytesize.GB,
			Dirty:     bytesize.Size(r.about(1e9)),
			Huge:      17 * bytesize.GB,
			HugeUsed:  16 * bytesize.GB,
		},
		Segments:    r.amount(m, 3*tps),
		Retransmits: r.amount(m, float64(r.IntN(3))),
		NICs: map[string]result.PacketCounts{r.text("eth0"): {
			ReceivedBytes: r.amount(m, 2500*tps),
			SentBytes:     r.amount(m, 1800*tps),
			Received:      r.amount(m, 4*tps),
			Sent:          r.amount(m, 3*tps),
		}},
		Nodes: map[int]result.Allocations{},
	}
	for node := range r.Nodes {
		s.Nodes[node] = result.Allocations{Local: r.amount(m, 9000), Remote: r.amount(m, 300*float64(r.Nodes-1))}
	}

	usedSeconds := r.addTicks(&s.CPUs, m, hasDatabase)
	if !hasDatabase {
		return s
	}
	if !r.SQLite {
		s.Processes = &result.ProcessTime{User: 0.7 * usedSeconds, System: 0.17 * usedSeconds}
	}
	s.Disks = r.disks(m)
	return s
}

// addTicks fills in all CPUs, and returns the seconds that they spent on other things than interrupts.
// On the database's machine, CPU 1 takes the interrupts.
func (r run) addTicks(ticks *result.CPUTicks, m moment, hasDatabase bool) float64 {
	add := func(list *[]int64, share float64) { *list = append(*list, int64(100*share*m.seconds+0.5)) }

	var usedSeconds float64
	for id := range r.CPUs {
		busy := 0.08 * r.about(m.load)
		interrupts := 0.02
		if hasDatabase {
			busy = m.load * (0.5 + 0.3*r.Float64() - 0.1*float64(r.nodeOf(id)%3))
		}
		if hasDatabase && id == 1 {
			busy = min(m.load, 0.98)
			interrupts = 0.6
		}

		usedSeconds += busy * (1 - interrupts) * m.seconds
		add(&ticks.User, 0.8*busy*(1-interrupts))
		add(&ticks.System, 0.2*busy*(1-interrupts))
		add(&ticks.Interrupt, busy*interrupts)
		add(&ticks.IOWait, 0.02)
		add(&ticks.Steal, 0)
		add(&ticks.Idle, 0.98-busy)
	}
	return usedSeconds
}

func (r run) disks(m moment) map[string]result.DiskCounts {
	data := result.DiskCounts{
		Reads:        r.amount(m, 300),
		ReadBytes:    r.amount(m, 300*8192),
		ReadMillis:   r.amount(m, 40),
		Writes:       r.amount(m, 200),
		WrittenBytes: r.amount(m, 4e6),
		WriteMillis:  r.amount(m, 60),
		BusyMillis:   r.amount(m, 90),
	}
	if m.checkpointing {
		data = data.Plus(5, data)
	}
	log := result.DiskCounts{
		Writes:       r.amount(m, 1500),
		WrittenBytes: r.amount(m, 5000*r.tps()),
		WriteMillis:  r.amount(m, 700),
		BusyMillis:   r.amount(m, 730),
	}
	return map[string]result.DiskCounts{r.text("nvme1n1"): data, r.text("nvme0n1"): log}
}

func (r run) databaseSample(m moment) *result.DatabaseSample {
	s := &result.DatabaseSample{
		Checkpointing: m.checkpointing,
		Counters: map[result.Counter]int64{
			result.BufferHits:   r.amount(m, 200*r.tps()),
			result.BufferMisses: r.amount(m, 300),
			result.LogBytes:     r.amount(m, 5000*r.tps()),
			result.LogFlushes:   r.amount(m, 1500),
			result.PagesWritten: 0,
			result.Deadlocks:    0,
		},
	}

	wait := func(name string, class result.WaitClass, share float64) {
		seconds := r.about(share) * float64(2*r.CPUs) * m.seconds
		s.Waits = append(s.Waits, result.Wait{Name: r.text(name), Class: class, Seconds: seconds})
	}
	wait("CPU", result.OnCPU, 0.35*m.load)
	wait("LWLock:WALWrite", result.ForLog, 0.3)
	wait("IO:WalSync", result.ForLog, 0.05)
	wait("Lock:transactionid", result.ForLock, 0.12)
	wait("LWLock:BufferContent", result.ForLatch, 0.03)
	wait("IO:DataFileRead", result.ForRead, 0.04)
	wait("Client:ClientRead", result.ForClient, 0.1*m.load)
	wait("Activity:AutovacuumMain", result.IdleOrTimer, 0.9)
	if m.checkpointing {
		wait("IO:DataFileWrite", result.ForWrite, 0.1)
		s.Counters[result.PagesWritten] = r.amount(m, 3000)
	}
	return s
}
