package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// dominant is the percentage of the terminals' time from which a kind of wait counts as the limit.
const dominant = 40

// seesWaits reports whether the server showed where its sessions' time went.
func (f *facts) seesWaits() bool { return f.database != nil && len(f.database.Time) > 0 }

// share is the percentage of the terminals' time that went to a class.
func (f *facts) share(class result.WaitClass) float64 {
	if f.database == nil {
		return 0
	}
	return f.database.Time[class]
}

var doing = map[result.WaitClass]string{
	result.OnCPU: "running or ready to", result.ForClient: "between statements", result.ForLog: "waiting for the log", result.ForRead: "waiting for data to be read",
	result.ForWrite: "waiting for data to be written", result.ForLock: "waiting for locks", result.ForLatch: "waiting for latches", result.ForOther: "in other waits",
}

func (f *facts) timeSentence(class result.WaitClass) string {
	if !f.seesWaits() {
		return ""
	}
	text := fmt.Sprintf("The sessions spent %.0f%% of their time %s", f.share(class), doing[class])
	if i := slices.IndexFunc(f.database.Waits, func(wait result.WaitFigures) bool { return wait.Class == class }); i >= 0 {
		text += fmt.Sprintf(", most of all in %s, for %.2f ms a transaction", f.database.Waits[i].Name, f.database.Waits[i].PerTransaction)
	}
	return text + "."
}

func (f *facts) topSentence() string {
	if f.database == nil {
		return ""
	}
	var parts []string
	for _, class := range slices.SortedStableFunc(slices.Values(result.WaitClasses()), func(a, b result.WaitClass) int { return cmp.Compare(f.share(b), f.share(a)) }) {
		if f.share(class) >= 10 {
			parts = append(parts, fmt.Sprintf("%.0f%% %s", f.share(class), doing[class]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Of the sessions' time, " + strings.Replace(strings.Join(parts, ", "), "% ", "% was spent ", 1) + "."
}

// untimed is the sessions that the server showed as running, and that neither ran nor can have waited for a CPU.
func (f *facts) untimed() float64 {
	if f.own == nil || f.usage.Busy() >= saturated {
		return 0
	}
	return max(f.share(result.OnCPU)/100*f.terminals-max(f.own.Total(), f.machine.Runnable), 0)
}

func (f *facts) untimedSentence() string {
	if f.untimed() < 0.3*f.terminals {
		return ""
	}
	return fmt.Sprintf("About %.0f sessions were in waits that the server does not show.", f.untimed())
}

func (f *facts) diskSentence() string {
	if f.machine == nil || len(f.machine.Disks) == 0 {
		return ""
	}
	d := f.machine.Disks[0]
	return fmt.Sprintf("The disk %s was %.0f%% busy, with %.0f reads a second of %.2f ms and %.0f writes of %.2f ms.", d.Name, d.BusyPercent, d.Reads, d.ReadLatency, d.Writes, d.WriteLatency)
}

func (f *facts) logSentence() string {
	flushes, bytes := f.database.Counters[result.LogFlushes], f.database.LogBytes
	if bytes == nil {
		return ""
	}
	text := "Each transaction logged " + bytesize.Size(max(*bytes, 0)).String()
	if flushes > 0 {
		text += fmt.Sprintf(", and the log was flushed %.0f times a second", float64(flushes)/f.database.Seconds)
	}
	return text + "."
}

func (f *facts) hitSentence() string {
	if f.database.BufferHitPercent == nil {
		return ""
	}
	return fmt.Sprintf("%.1f%% of the pages were in the server's cache.", *f.database.BufferHitPercent)
}

// queuesForLocks is true if the sessions stand in line for locks, and not for CPUs. Those can still be nearly full
// then, since each lock that is handed on wakes another process.
func (f *facts) queuesForLocks() bool {
	locks, running := f.share(result.ForLock), f.share(result.OnCPU)/100*f.terminals
	return (locks >= 50 && f.usage.Busy()+f.usage.Steal < 95) || (locks >= 60 && running < 2*float64(len(f.cpus)))
}

// readsMuch is true if the server lacks a page in each transaction, and reading is its longest wait. From a fast disk
// or the kernel's cache that fills the CPUs too.
func (f *facts) readsMuch() bool {
	return f.database != nil && float64(f.database.Counters[result.BufferMisses]) >= f.Throughput.TPS*f.WatchedShare()*f.database.Seconds &&
		f.rankWaits()[0] == result.ForRead && f.weight(result.ForRead) >= 20
}

// untimedReads is the percentage of the terminals' time that the disks' reads explain of what the server does not show.
func (f *facts) untimedReads() float64 {
	if f.machine == nil || f.database.Counters[result.BufferMisses] == 0 {
		return 0
	}
	var readers float64
	for _, d := range f.machine.Disks { // of which one may lie on others
		readers = max(readers, d.Reads*d.ReadLatency/1000)
	}
	hidden := f.share(result.OnCPU) / 100 * f.terminals
	if f.own != nil {
		hidden = max(hidden-f.own.Total(), 0)
	}
	return 100 * min(readers, hidden) / f.terminals
}

func (f *facts) weight(class result.WaitClass) float64 {
	if class == result.ForRead && f.share(class) == 0 {
		return f.untimedReads()
	}
	return f.share(class)
}

func (f *facts) rankWaits() []result.WaitClass {
	classes := []result.WaitClass{result.ForLog, result.ForRead, result.ForWrite, result.ForLock, result.ForLatch}
	slices.SortStableFunc(classes, func(a, b result.WaitClass) int { return cmp.Compare(f.weight(b), f.weight(a)) })
	return classes
}

func (f *facts) waits() *result.Diagnosis {
	if f.database == nil {
		return nil
	}
	classes := f.rankWaits()
	first, second := f.weight(classes[0]), f.weight(classes[1])
	if first < dominant && (first < 25 || first+second < 60) && !f.readsMuch() {
		return nil
	}
	d := f.waitDiagnosis(classes[0])
	if second >= 20 {
		d.Also = []string{f.waitDiagnosis(classes[1]).Evidence[0]}
	}
	return d
}

func (f *facts) waitDiagnosis(class result.WaitClass) *result.Diagnosis {
	evidence := f.timeSentence(class)
	switch class {
	case result.ForLog:
		return limited(result.LimitLog, "Put the log on a disk that flushes faster, check any setting that delays commits, or add terminals so that more share a flush.",
			evidence, f.logSentence(), f.diskSentence())
	case result.ForRead:
		if f.share(class) == 0 {
			evidence = fmt.Sprintf("The disks' reads took as long as %.0f%% of the sessions' time.", f.untimedReads())
		}
		return limited(result.LimitReads, "Raise "+f.remedies().cache+", or warm up for longer.", evidence, f.hitSentence(), f.diskSentence(), f.busySentence())
	case result.ForWrite:
		return limited(result.LimitWrites, "Give the server a larger cache, or have its background writer do more.", evidence, f.hitSentence(), f.diskSentence())
	case result.ForLock:
		next, crowd := "Spread the keys, with more rows or --rand-type uniform, or use fewer terminals.", ""
		if s := f.Settings; f.Workload == tpcc.Name {
			next = "Load more warehouses, or use fewer terminals. A lock is held until its commit is flushed, so a faster log helps too."
			crowd = fmt.Sprintf("%s shared %s.", plural(s.Sessions(), s.SessionNoun()), plural(s.Warehouses*max(s.Tables, 1), "warehouse"))
		}
		if strings.Contains(evidence, "Lock:relation") || strings.Contains(evidence, "waiting for table") {
			next, crowd = "Find the session that holds them: no workload does.", "Those are locks on whole tables."
		}
		return limited(result.LimitLocks, next, evidence, crowd, f.busySentence())
	default:
		return limited(result.LimitLatches, "Use fewer terminals, or keep the server to one NUMA node; "+f.profile()+" shows who takes that latch.", evidence, f.symbolSentence())
	}
}

// slowPing is the round trip, in milliseconds, below which the time is the two ends' own and not the network's.
const slowPing = 0.15

func (f *facts) network() *result.Diagnosis {
	for _, machine := range []*result.MachineFigures{f.Monitoring.Server, f.Monitoring.Client} {
		if machine == nil || f.Monitoring.Shared {
			continue
		}
		for _, nic := range machine.NICs {
			if nic.LinkPercent >= saturated {
				return limited(result.LimitNetwork, "Use a faster link.", fmt.Sprintf("The link of %s was %.0f%% full.", nic.Name, nic.LinkPercent))
			}
		}
		if machine.RetransmitPercent >= 1 && f.share(result.ForClient) >= dominant {
			return limited(result.LimitNetwork, "Find where packets are lost: in the NICs' rings, or on the way.",
				fmt.Sprintf("%.1f%% of the TCP segments had to be sent again.", machine.RetransmitPercent), f.timeSentence(result.ForClient))
		}
	}
	ping := f.Monitoring.Ping
	travelling := ping / 10 * f.Client.RoundTrips * f.Throughput.TPS / float64(f.Settings.Sessions())
	if ping < slowPing || travelling < 50 {
		return nil
	}
	next := "Move the client nearer to the server, or add terminals."
	if f.Client.RoundTrips > 4 {
		next = "Pass --mode pipelined, move the client nearer to the server, or add terminals."
	}
	return limited(result.LimitNetwork, next, fmt.Sprintf("A round trip takes %.2f ms, and a transaction %.1f of them: that is %.0f%% of the %ss' time.",
		ping, f.Client.RoundTrips, min(travelling, 100), f.Settings.SessionNoun()), f.busySentence())
}
