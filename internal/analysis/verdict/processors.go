package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

// saturated is the percentage from which CPUs count as full. A closed loop never reaches 100.
const saturated = 85

func (f *facts) busySentence() string {
	if len(f.cpus) == 0 {
		return ""
	}
	own := ""
	if f.own != nil {
		own = fmt.Sprintf(", and its processes used %.2f", f.own.Total())
	}
	return fmt.Sprintf("The database's %s %.0f%% busy%s.", map[bool]string{true: "one CPU was", false: plural(len(f.cpus), "CPU") + " were"}[len(f.cpus) == 1], f.usage.Busy(), own)
}

// clientSharesCPUs reports whether dbdyno may run on any of the database's CPUs.
func (f *facts) clientSharesCPUs() bool {
	return f.Monitoring.Shared && slices.ContainsFunc(f.cpus, func(cpu result.CPUFigures) bool { return len(f.Client.CPUs) == 0 || f.Client.CPUs.Has(cpu.ID) })
}

// clientCores is the most that dbdyno can have used of the database's CPUs.
func (f *facts) clientCores() float64 {
	if f.clientSharesCPUs() {
		return f.Client.CoresUsed
	}
	return 0
}

func (f *facts) steal() *result.Diagnosis {
	if u := f.usage; u.Steal < 10 || u.Steal < 0.2*(u.Busy()+u.Steal) {
		return nil
	}
	return limited(result.LimitSteal, "Measure on dedicated CPUs, or when the hypervisor's other guests are quiet.",
		fmt.Sprintf("The hypervisor kept the database's CPUs from running for %.0f%% of the time.", f.usage.Steal), f.busySentence())
}

func (f *facts) otherWork() *result.Diagnosis {
	cores := float64(len(f.cpus)) / 100
	others := (f.usage.User+f.usage.System)*cores - cmp.Or(f.own, &result.ProcessTime{}).Total() - f.clientCores()
	if (f.own == nil && !f.Engine.Embedded) || f.usage.Busy()+f.usage.Steal < saturated || others < 0.3*f.usage.Busy()*cores {
		return nil
	}
	return limited(result.LimitOtherWork, "Stop the other work, or keep it off those CPUs, and measure again.",
		fmt.Sprintf("Other processes used %.2f of the database's %s.", others, plural(len(f.cpus), "CPU")), f.busySentence())
}

// starved is for CPUs that the hypervisor or other work took, unless the sessions want little CPU anyway.
func (f *facts) starved() *result.Diagnosis {
	if f.network() != nil || (f.seesWaits() && f.share(result.OnCPU)+f.share(result.ForClient) < 30) {
		return nil
	}
	return cmp.Or(f.steal(), f.otherWork())
}

// processors is for CPUs that are full, and asks what filled them.
func (f *facts) processors() *result.Diagnosis {
	if p := f.Monitoring.Processes; p != nil && f.own != nil && p.Quota > 0 && f.own.Total()+f.clientCores() >= 0.9*p.Quota && f.own.Total() >= 0.5*p.Quota {
		return limited(result.LimitDatabaseCPU, "Raise the CPU quota of the database's container or service.",
			fmt.Sprintf("The database used %.2f CPUs, of a quota of %.4g.", f.own.Total(), p.Quota))
	}
	if f.usage.Busy()+f.usage.Steal < saturated || f.Engine.Embedded || f.queuesForLocks() || f.readsMuch() || f.otherWork() != nil {
		return nil
	}
	switch busy, client := f.usage.Busy()/100*float64(len(f.cpus)), f.clientCores(); {
	case f.own != nil && client > f.own.Total():
		return limited(result.LimitClient, "Give dbdyno CPUs or a machine of its own.", fmt.Sprintf("dbdyno used %.2f of the CPUs that it shares with the database.", client), f.busySentence())
	case f.kernelShare() >= 60: // the shortest transactions over TCP take about half
		return limited(result.LimitSystemTime, "Huge pages, fewer sessions and fewer round trips each save the kernel work; "+f.profile()+" shows where it is.",
			fmt.Sprintf("%.0f%% of the database's CPU time was in the kernel.", f.kernelShare()), f.busySentence(), f.kernelSentence())
	default:
		d := limited(result.LimitDatabaseCPU, "Give the database more or faster CPUs; "+f.profile()+" shows what it spends them on.",
			f.busySentence(), f.costSentence(), f.symbolSentence())
		if client >= 0.2*busy {
			d.Also = []string{fmt.Sprintf("dbdyno used %.2f of the same CPUs.", client)}
		}
		if server := f.database; server != nil && server.BufferHitPercent != nil && *server.BufferHitPercent < 95 {
			d.Also = append(d.Also, f.hitSentence())
		}
		return d
	}
}

func (f *facts) kernelShare() float64 {
	if f.own != nil && f.own.Total() > 0 {
		return 100 * f.own.System / f.own.Total()
	}
	return 100 * (f.usage.System + f.usage.Interrupt) / f.usage.Busy()
}

func (f *facts) kernelSentence() string {
	text := fmt.Sprintf("There were %.1f context switches a transaction", f.machine.ContextSwitches/f.Throughput.TPS)
	if f.machine.SwappedPages >= 1 {
		text += fmt.Sprintf(", and %.0f pages a second were swapped", f.machine.SwappedPages)
	}
	if f.Profile != nil {
		return strings.TrimSpace(text + ". " + hottest("The kernel's", f.Profile.Kernel))
	}
	return text + "."
}

func (f *facts) costSentence() string {
	if f.own == nil {
		return ""
	}
	return fmt.Sprintf("That is %.0f µs a transaction, %.0f%% of it in the kernel.", 1e6*f.own.Total()/(f.Throughput.TPS*f.WatchedShare()), f.kernelShare())
}

func (f *facts) symbolSentence() string {
	if f.Profile == nil {
		return ""
	}
	return hottest("Its", f.Profile.User)
}

// hottest passes over the samples without a name, which go by that of their file in brackets.
func hottest(whose string, symbols []result.Symbol) string {
	for _, symbol := range symbols {
		if !strings.HasPrefix(symbol.Name, "[") {
			return fmt.Sprintf("%s hottest function with a name was %s, with %.1f%% of the profile.", whose, symbol.Name, symbol.Percent)
		}
	}
	return ""
}

// profile is the subject of a sentence on what a profile shows.
func (f *facts) profile() string {
	if f.Profile != nil {
		return "the profile"
	}
	return "--profile"
}

// oneCore is for a few CPUs that are full while most have room, and that the terminals alone do not explain. Those
// that handle interrupts count even if they are not the database's.
func (f *facts) oneCore() *result.Diagnosis {
	if f.machine == nil || f.Engine.Embedded || f.usage.Busy() >= saturated {
		return nil
	}
	fullest := func(cpus []result.CPUFigures, by func(result.CPUFigures) float64) (result.CPUFigures, int) {
		full := slices.DeleteFunc(slices.Clone(cpus), func(cpu result.CPUFigures) bool { return cpu.Busy() < 95 })
		if len(full) == 0 {
			return result.CPUFigures{}, 0
		}
		return slices.MaxFunc(full, func(a, b result.CPUFigures) int { return cmp.Compare(by(a), by(b)) }), len(full)
	}
	if cpu, _ := fullest(f.machine.CPUs, func(cpu result.CPUFigures) float64 { return cpu.Interrupt }); cpu.Interrupt >= 50 {
		return limited(result.LimitOneCore, "Spread the interrupts over more CPUs, with `dbdyno host plan --nic NAME --irq-cpus N`.",
			fmt.Sprintf("CPU %d was %.0f%% busy, and spent %.0f%% of its time on interrupts.", cpu.ID, cpu.Busy(), cpu.Interrupt), f.busySentence())
	}
	cpu, full := fullest(f.cpus, func(cpu result.CPUFigures) float64 { return cpu.Busy() })
	if full == 0 || 2*full > len(f.cpus) || f.terminals < 4*float64(full) || f.usage.Busy() > 70 || (f.own != nil && f.own.Total() < 0.7) {
		return nil
	}
	return limited(result.LimitOneCore, "Look for one thread that all others wait for, or for many that are bound to that CPU; "+f.profile()+" shows what runs.",
		fmt.Sprintf("CPU %d was %.0f%% busy, while most others had room.", cpu.ID, cpu.Busy()), f.busySentence())
}
