package verdict

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/result"
)

// watchedRun has made-up figures: 32 terminals on a machine of 8 CPUs that shows no limit.
// bench/diagnosis has real ones.
type watchedRun struct {
	*result.Result
	machine  *result.MachineFigures
	database *result.DatabaseFigures
}

func newWatchedRun() watchedRun {
	w := watchedRun{
		Result:   soundRun(),
		machine:  &result.MachineFigures{},
		database: &result.DatabaseFigures{Seconds: 60, Counters: map[result.Counter]int64{result.Checkpoints: 0}},
	}
	w.Settings.Terminals = 32
	w.Throughput.TPS = 165
	w.Client.CoresAvailable = 8
	w.Client.RoundTrips = 2
	w.Monitoring = &result.Monitoring{
		Server:    w.machine,
		Database:  w.database,
		Ping:      0.05,
		Processes: &result.Processes{CPUs: idset.Set{0, 1, 2, 3, 4, 5, 6, 7}},
	}
	w.setCPUs(result.Usage{User: 45, System: 5}, 3.6, 0.4)
	w.setWait(result.ForLog, 15)
	return w
}

// setCPUs gives every CPU the same usage, and the database's processes so many cores in user and in system mode.
func (w watchedRun) setCPUs(usage result.Usage, user, system float64) {
	w.machine.DatabaseCores = &result.ProcessTime{User: user, System: system}
	w.machine.CPUs = nil
	for id := range 8 {
		w.machine.CPUs = append(w.machine.CPUs, result.CPUFigures{ID: id, Usage: usage})
	}
}

func (w watchedRun) setWait(class result.WaitClass, percent float64) {
	rest := 100 - percent
	w.database.Time = map[result.WaitClass]float64{
		result.OnCPU:     rest / 4,
		result.ForClient: rest * 3 / 4,
		class:            percent,
	}
	w.database.Waits = []result.WaitFigures{{Wait: result.Wait{Name: "that wait", Class: class}, PerTransaction: 1.256}}
}

func fillCPUs(w watchedRun) { w.setCPUs(result.Usage{User: 85, System: 12}, 6.8, 0.9) }

func dipTo(tps float64) func(watchedRun) {
	return func(w watchedRun) {
		w.database.Checkpointing = result.Checkpointing{Seconds: 20, DuringTPS: tps, OtherTPS: 200, NoiseTPS: 5}
	}
}

var diagnosisCases = []struct {
	name   string
	change func(watchedRun)
	limit  result.Limit
	text   string
}{
	{name: "nothing", change: func(watchedRun) {}, limit: result.LimitUnclear, text: "50% busy"},
	{
		name:   "no machine",
		change: func(w watchedRun) { w.Monitoring.Server = nil },
		limit:  result.LimitUnclear,
		text:   "--ssh",
	},
	{
		name:   "hidden waits",
		change: func(w watchedRun) { w.database.Time = map[result.WaitClass]float64{result.OnCPU: 100} },
		limit:  result.LimitUnclear,
		text:   "28 sessions were in waits",
	},
	{
		name:   "a rate",
		change: func(w watchedRun) { w.Settings.Rate = 165 },
		limit:  result.LimitRate,
		text:   "was kept",
	},
	{
		name: "a rate that was missed",
		change: func(w watchedRun) {
			w.Settings.Rate = 500
			fillCPUs(w)
		},
		limit: result.LimitDatabaseCPU,
		text:  "97% busy",
	},
	{
		name:   "the client",
		change: func(w watchedRun) { w.Client.CoresUsed = 7.5 },
		limit:  result.LimitClient,
		text:   "7.50 of its 8",
	},
	{
		name: "one event loop of the client",
		change: func(w watchedRun) {
			w.Client.CoresUsed = 2
			w.Client.BusiestLoop = 0.97
		},
		limit: result.LimitClient,
		text:  "event loops was busy 97% of the time",
	},
	{name: "full CPUs", change: fillCPUs, limit: result.LimitDatabaseCPU, text: "46667 µs a transaction"},
	{
		name: "full CPUs and a slow log",
		change: func(w watchedRun) {
			fillCPUs(w)
			w.setWait(result.ForLog, 45)
		},
		limit: result.LimitDatabaseCPU,
		text:  "45% of their time waiting for the log",
	},
	{
		name: "its own CPUs",
		change: func(w watchedRun) {
			w.Monitoring.Processes.CPUs = idset.Set{3}
			w.machine.CPUs[3].User = 95
			w.machine.DatabaseCores = &result.ProcessTime{User: 1}
		},
		limit: result.LimitDatabaseCPU,
		text:  "one CPU was 100% busy",
	},
	{
		name:   "a quota",
		change: func(w watchedRun) { w.Monitoring.Processes.Quota = 4 },
		limit:  result.LimitDatabaseCPU,
		text:   "a quota of 4",
	},
	{
		name:   "the kernel",
		change: func(w watchedRun) { w.setCPUs(result.Usage{User: 35, System: 62}, 2.8, 4.9) },
		limit:  result.LimitSystemTime,
		text:   "64% of",
	},
	{
		name:   "other work",
		change: func(w watchedRun) { w.setCPUs(result.Usage{User: 100}, 3, 0) },
		limit:  result.LimitOtherWork,
		text:   "used 5.00 of",
	},
	{
		name: "other work beside a slow log",
		change: func(w watchedRun) {
			w.setCPUs(result.Usage{User: 100}, 1, 0)
			w.setWait(result.ForLog, 90)
		},
		limit: result.LimitLog,
		text:  "Other processes",
	},
	{
		name:   "steal",
		change: func(w watchedRun) { w.setCPUs(result.Usage{User: 60, Steal: 35}, 4.8, 0) },
		limit:  result.LimitSteal,
		text:   "35% of the time",
	},
	{
		name: "steal beside a long way",
		change: func(w watchedRun) {
			w.setCPUs(result.Usage{User: 10, Steal: 13}, 0.5, 0)
			w.Monitoring.Ping = 80
		},
		limit: result.LimitNetwork,
		text:  "13% of the time",
	},
	{
		name:   "interrupts",
		change: func(w watchedRun) { w.machine.CPUs[5].Usage = result.Usage{System: 8, Interrupt: 90} },
		limit:  result.LimitOneCore,
		text:   "CPU 5 was 98% busy",
	},
	{
		name:   "one thread",
		change: func(w watchedRun) { w.machine.CPUs[2].User = 94 },
		limit:  result.LimitOneCore,
		text:   "CPU 2 was 99% busy",
	},
	{
		name: "one terminal's own core",
		change: func(w watchedRun) {
			w.machine.CPUs[2].User = 94
			w.Settings.Terminals = 1
			w.Client.CoresUsed = 0.1
		},
		limit: result.LimitTerminals,
		text:  "Use 16 terminals",
	},
	{
		name:   "the log",
		change: func(w watchedRun) { w.setWait(result.ForLog, 60) },
		limit:  result.LimitLog,
		text:   "that wait, for 1.26 ms",
	},
	{
		name:   "reads",
		change: func(w watchedRun) { w.setWait(result.ForRead, 60) },
		limit:  result.LimitReads,
		text:   "shared_buffers",
	},
	{
		name: "reads that only the disk shows",
		change: func(w watchedRun) {
			w.Engine.Name = "mariadb"
			w.database.Time = map[result.WaitClass]float64{result.OnCPU: 100}
			w.database.Counters[result.BufferMisses] = 1e6
			w.machine.Disks = []result.DiskFigures{{Name: "sda", Reads: 4000, ReadLatency: 6}}
		},
		limit: result.LimitReads,
		text:  "75% of",
	},
	{
		name:   "writes",
		change: func(w watchedRun) { w.setWait(result.ForWrite, 60) },
		limit:  result.LimitWrites,
		text:   "to be written",
	},
	{
		name:   "locks",
		change: func(w watchedRun) { w.setWait(result.ForLock, 60) },
		limit:  result.LimitLocks,
		text:   "waiting for locks",
	},
	{
		name: "locks on full CPUs",
		change: func(w watchedRun) {
			fillCPUs(w)
			w.setWait(result.ForLock, 80)
		},
		limit: result.LimitLocks,
		text:  "97% busy",
	},
	{
		name:   "latches",
		change: func(w watchedRun) { w.setWait(result.ForLatch, 60) },
		limit:  result.LimitLatches,
		text:   "waiting for latches",
	},
	{
		name: "reads on OceanBase",
		change: func(w watchedRun) {
			w.Engine.Name = "oceanbase"
			w.setWait(result.ForRead, 60)
		},
		limit: result.LimitReads,
		text:  "Raise the tenant's memory",
	},
	{
		name: "a full log on openGauss",
		change: func(w watchedRun) {
			w.Engine.Name = "opengauss"
			w.database.Counters[result.ForcedCheckpoints] = 20
		},
		limit: result.LimitCheckpoints,
		text:  "checkpoint_segments",
	},
	{name: "a deep dip", change: dipTo(90), limit: result.LimitCheckpoints, text: "90 transactions a second"},
	{name: "a shallow dip", change: dipTo(170), limit: result.LimitUnclear},
	{
		name:   "forced checkpoints",
		change: func(w watchedRun) { w.database.Counters[result.ForcedCheckpoints] = 20 },
		limit:  result.LimitCheckpoints,
		text:   "max_wal_size",
	},
	{
		name:   "a long way",
		change: func(w watchedRun) { w.Monitoring.Ping = 80 },
		limit:  result.LimitNetwork,
		text:   "82% of",
	},
	{
		name:   "a full link",
		change: func(w watchedRun) { w.machine.NICs = []result.NICFigures{{Name: "eth0", LinkPercent: 93}} },
		limit:  result.LimitNetwork,
		text:   "eth0 was 93% full",
	},
	{
		name:   "lost packets",
		change: func(w watchedRun) { w.machine.RetransmitPercent = 3 },
		limit:  result.LimitNetwork,
		text:   "3.0% of",
	},
}

func TestDiagnosis(t *testing.T) {
	for _, test := range diagnosisCases {
		w := newWatchedRun()
		test.change(w)
		diagnosis := Judge(w.Result).Diagnosis
		text := strings.Join(slices.Concat(diagnosis.Evidence, diagnosis.Also, []string{diagnosis.Next}), " ")
		isSound := diagnosis.Next != "" && !strings.Contains(text, "NaN")
		if diagnosis.Limit != test.limit || !strings.Contains(text, test.text) || !isSound {
			t.Errorf("%s: the limit is %s, not %s with %q: %s", test.name, diagnosis.Limit, test.limit, test.text, text)
		}
	}
}

func TestARunThatWasNotWatchedHasNoDiagnosis(t *testing.T) {
	if diagnosis := Judge(soundRun()).Diagnosis; diagnosis != nil {
		t.Errorf("got %+v", diagnosis)
	}
}
