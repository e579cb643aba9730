package verdict

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/result"
)

// watched is made-up figures: 32 terminals on a machine of 8 CPUs that shows no limit. bench/diagnosis has real ones.
type watched struct {
	*result.Result
	machine  *result.MachineFigures
	database *result.DatabaseFigures
}

func newWatched() watched {
	w := watched{sound(), &result.MachineFigures{}, &result.DatabaseFigures{Seconds: 60, Counters: map[result.Counter]int64{result.Checkpoints: 0}}}
	w.Settings.Terminals, w.Throughput.TPS, w.Client.CoresAvailable, w.Client.RoundTrips = 32, 165, 8, 2
	w.Monitoring = &result.Monitoring{Server: w.machine, Database: w.database, Ping: 0.05, Processes: &result.Processes{CPUs: idset.Set{0, 1, 2, 3, 4, 5, 6, 7}}}
	w.cpus(result.Usage{User: 45, System: 5}, 3.6, 0.4)
	w.waiting(result.ForLog, 15)
	return w
}

func (w watched) cpus(each result.Usage, user, system float64) {
	w.machine.CPUs, w.machine.DatabaseCores = nil, &result.ProcessTime{User: user, System: system}
	for id := range 8 {
		w.machine.CPUs = append(w.machine.CPUs, result.CPUFigures{ID: id, Usage: each})
	}
}

func (w watched) waiting(class result.WaitClass, percent float64) {
	w.database.Time = map[result.WaitClass]float64{result.OnCPU: (100 - percent) / 4, result.ForClient: (100 - percent) * 3 / 4, class: percent}
	w.database.Waits = []result.WaitFigures{{Wait: result.Wait{Name: "that wait", Class: class}, PerTransaction: 1.256}}
}

func TestDiagnosis(t *testing.T) {
	full := func(w watched) { w.cpus(result.Usage{User: 85, System: 12}, 6.8, 0.9) }
	dip := func(during float64) func(watched) {
		return func(w watched) {
			w.database.Checkpointing = result.Checkpointing{Seconds: 20, DuringTPS: during, OtherTPS: 200, NoiseTPS: 5}
		}
	}
	for _, test := range []struct {
		name   string
		change func(watched)
		limit  result.Limit
		text   string
	}{
		{"nothing", func(watched) {}, result.LimitUnclear, "50% busy"},
		{"no machine", func(w watched) { w.Monitoring.Server = nil }, result.LimitUnclear, "--ssh"},
		{"hidden waits", func(w watched) { w.database.Time = map[result.WaitClass]float64{result.OnCPU: 100} }, result.LimitUnclear, "28 sessions were in waits"},
		{"a rate", func(w watched) { w.Settings.Rate = 165 }, result.LimitRate, "was kept"},
		{"a rate that was missed", func(w watched) { w.Settings.Rate = 500; full(w) }, result.LimitDatabaseCPU, "97% busy"},
		{"the client", func(w watched) { w.Client.CoresUsed = 7.5 }, result.LimitClient, "7.50 of its 8"},
		{"full CPUs", full, result.LimitDatabaseCPU, "46667 µs a transaction"},
		{"full CPUs and a slow log", func(w watched) { full(w); w.waiting(result.ForLog, 45) }, result.LimitDatabaseCPU, "45% of their time waiting for the log"},
		{"its own CPUs", func(w watched) {
			w.Monitoring.Processes.CPUs, w.machine.CPUs[3].User, w.machine.DatabaseCores = idset.Set{3}, 95, &result.ProcessTime{User: 1}
		}, result.LimitDatabaseCPU, "one CPU was 100% busy"},
		{"a quota", func(w watched) { w.Monitoring.Processes.Quota = 4 }, result.LimitDatabaseCPU, "a quota of 4"},
		{"the kernel", func(w watched) { w.cpus(result.Usage{User: 35, System: 62}, 2.8, 4.9) }, result.LimitSystemTime, "64% of"},
		{"other work", func(w watched) { w.cpus(result.Usage{User: 100}, 3, 0) }, result.LimitOtherWork, "used 5.00 of"},
		{"other work beside a slow log", func(w watched) { w.cpus(result.Usage{User: 100}, 1, 0); w.waiting(result.ForLog, 90) }, result.LimitLog, "Other processes"},
		{"steal", func(w watched) { w.cpus(result.Usage{User: 60, Steal: 35}, 4.8, 0) }, result.LimitSteal, "35% of the time"},
		{"steal beside a long way", func(w watched) { w.cpus(result.Usage{User: 10, Steal: 13}, 0.5, 0); w.Monitoring.Ping = 80 }, result.LimitNetwork, "13% of the time"},
		{"interrupts", func(w watched) { w.machine.CPUs[5].Usage = result.Usage{System: 8, Interrupt: 90} }, result.LimitOneCore, "CPU 5 was 98% busy"},
		{"one thread", func(w watched) { w.machine.CPUs[2].User = 94 }, result.LimitOneCore, "CPU 2 was 99% busy"},
		{"one terminal's own core", func(w watched) { w.machine.CPUs[2].User, w.Settings.Terminals, w.Client.CoresUsed = 94, 1, 0.1 }, result.LimitTerminals, "Use 16 terminals"},
		{"the log", func(w watched) { w.waiting(result.ForLog, 60) }, result.LimitLog, "that wait, for 1.26 ms"},
		{"reads", func(w watched) { w.waiting(result.ForRead, 60) }, result.LimitReads, "shared_buffers"},
		{"reads that only the disk shows", func(w watched) {
			w.Engine.Name, w.database.Time, w.database.Counters[result.BufferMisses] = "mariadb", map[result.WaitClass]float64{result.OnCPU: 100}, 1e6
			w.machine.Disks = []result.DiskFigures{{Name: "sda", Reads: 4000, ReadLatency: 6}}
		}, result.LimitReads, "75% of"},
		{"writes", func(w watched) { w.waiting(result.ForWrite, 60) }, result.LimitWrites, "to be written"},
		{"locks", func(w watched) { w.waiting(result.ForLock, 60) }, result.LimitLocks, "waiting for locks"},
		{"locks on full CPUs", func(w watched) { full(w); w.waiting(result.ForLock, 80) }, result.LimitLocks, "97% busy"},
		{"latches", func(w watched) { w.waiting(result.ForLatch, 60) }, result.LimitLatches, "waiting for latches"},
		{"reads on OceanBase", func(w watched) { w.Engine.Name = "oceanbase"; w.waiting(result.ForRead, 60) }, result.LimitReads, "Raise the tenant's memory"},
		{"a full log on openGauss", func(w watched) { w.Engine.Name, w.database.Counters[result.ForcedCheckpoints] = "opengauss", 20 }, result.LimitCheckpoints, "checkpoint_segments"},
		{"a deep dip", dip(90), result.LimitCheckpoints, "90 transactions a second"},
		{"a shallow dip", dip(170), result.LimitUnclear, ""},
		{"forced checkpoints", func(w watched) { w.database.Counters[result.ForcedCheckpoints] = 20 }, result.LimitCheckpoints, "max_wal_size"},
		{"a long way", func(w watched) { w.Monitoring.Ping = 80 }, result.LimitNetwork, "82% of"},
		{"a full link", func(w watched) { w.machine.NICs = []result.NICFigures{{Name: "eth0", LinkPercent: 93}} }, result.LimitNetwork, "eth0 was 93% full"},
		{"lost packets", func(w watched) { w.machine.RetransmitPercent = 3 }, result.LimitNetwork, "3.0% of"},
	} {
		w := newWatched()
		test.change(w)
		d := Judge(w.Result).Diagnosis
		text := strings.Join(append(append(d.Evidence, d.Also...), d.Next), " ")
		if d.Limit != test.limit || !strings.Contains(text, test.text) || strings.Contains(text, "NaN") || d.Next == "" {
			t.Errorf("%s: the limit is %s, not %s with %q: %s", test.name, d.Limit, test.limit, test.text, text)
		}
	}
	if d := Judge(sound()).Diagnosis; d != nil {
		t.Errorf("a run that was not watched has %+v", d)
	}
}
