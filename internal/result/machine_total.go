package result

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/host/topology"
)

// MachineTotal adds samples of one machine up. The zero value is empty.
type MachineTotal struct {
	sum     MachineSample
	seconds float64
	// processSeconds is how many of those seconds have the database's processes.
	processSeconds float64
	// runnable and blocked are the levels, each weighted by the seconds of its sample.
	runnable, blocked float64
}

// Add adds a sample of a machine, and keeps no reference to it.
func (t *MachineTotal) Add(sample *Sample) {
	added := sample.Machine
	t.seconds += sample.Seconds
	t.runnable += float64(added.Runnable) * sample.Seconds
	t.blocked += float64(added.Blocked) * sample.Seconds

	sum := &t.sum
	sum.CPUs.add(&added.CPUs)
	sum.Memory = added.Memory
	sum.ContextSwitches += added.ContextSwitches
	sum.SwappedPages += added.SwappedPages
	sum.MajorFaults += added.MajorFaults
	sum.Segments += added.Segments
	sum.Retransmits += added.Retransmits

	if added.Pressure != nil {
		sum.Pressure = cmp.Or(sum.Pressure, &Pressure{})
		sum.Pressure.CPU += added.Pressure.CPU
		sum.Pressure.Memory += added.Pressure.Memory
		sum.Pressure.IO += added.Pressure.IO
	}
	if added.Processes != nil {
		sum.Processes = cmp.Or(sum.Processes, &ProcessTime{})
		sum.Processes.User += added.Processes.User
		sum.Processes.System += added.Processes.System
		t.processSeconds += sample.Seconds
	}
	t.addDevices(added)
}

func (t *MachineTotal) addDevices(added *MachineSample) {
	sum := &t.sum
	if sum.Nodes == nil {
		sum.Nodes = map[int]Allocations{}
		sum.Disks = map[string]DiskCounts{}
		sum.NICs = map[string]PacketCounts{}
	}

	for id, pages := range added.Nodes {
		before := sum.Nodes[id]
		sum.Nodes[id] = Allocations{Local: before.Local + pages.Local, Remote: before.Remote + pages.Remote}
	}
	for name, counts := range added.Disks {
		sum.Disks[name] = sum.Disks[name].Plus(1, counts)
	}
	for name, counts := range added.NICs {
		sum.NICs[name] = sum.NICs[name].Plus(1, counts)
	}
}

// add adds other ticks, and makes room for any CPUs that have come online.
func (t *CPUTicks) add(other *CPUTicks) {
	for kind, sums := range t.Lists() {
		newCPUs := max(len(other.Idle)-len(*sums), 0)
		*sums = append(*sums, make([]int64, newCPUs)...)
		for id, ticks := range *other.Lists()[kind] {
			if id < len(*sums) {
				(*sums)[id] += ticks
			}
		}
	}
}

// usage returns how some CPUs together spent their time.
func (t *CPUTicks) usage(ids ...int) Usage {
	sumOf := func(ticks []int64) int64 {
		var sum int64
		for _, id := range ids {
			if id < len(ticks) {
				sum += ticks[id]
			}
		}
		return sum
	}

	var all int64
	for _, ticks := range t.Lists() {
		all += sumOf(*ticks)
	}
	return Usage{
		User:      percent(sumOf(t.User), all),
		System:    percent(sumOf(t.System), all),
		Interrupt: percent(sumOf(t.Interrupt), all),
		IOWait:    percent(sumOf(t.IOWait), all),
		Steal:     percent(sumOf(t.Steal), all),
		Idle:      percent(sumOf(t.Idle), all),
	}
}

// Figures returns nil if nothing was added. The machine gives the nodes and the speeds of links, and may be nil.
func (t *MachineTotal) Figures(machine *topology.Machine) *MachineFigures {
	if t.seconds == 0 {
		return nil
	}
	machine = cmp.Or(machine, &topology.Machine{})

	sum := &t.sum
	cpus := t.cpuFigures()
	online := make([]int, len(cpus))
	for i, cpu := range cpus {
		online[i] = cpu.ID
	}
	return &MachineFigures{
		Seconds:           rounded(t.seconds),
		CPU:               sum.CPUs.usage(online...),
		Nodes:             t.nodeFigures(machine.Nodes),
		CPUs:              cpus,
		DatabaseCores:     t.databaseCores(),
		ContextSwitches:   t.perSecond(sum.ContextSwitches),
		Runnable:          rounded(t.runnable / t.seconds),
		Blocked:           rounded(t.blocked / t.seconds),
		Pressure:          t.pressurePercent(),
		Memory:            sum.Memory,
		SwappedPages:      t.perSecond(sum.SwappedPages),
		MajorFaults:       t.perSecond(sum.MajorFaults),
		Disks:             t.diskFigures(),
		NICs:              t.nicFigures(machine.NICs),
		Retransmits:       t.perSecond(sum.Retransmits),
		RetransmitPercent: percent(sum.Retransmits, sum.Segments),
	}
}

func (t *MachineTotal) perSecond(count int64) float64 { return rounded(float64(count) / t.seconds) }

// cpuFigures leaves out the CPUs that were offline.
func (t *MachineTotal) cpuFigures() []CPUFigures {
	figures := []CPUFigures{}
	for id := range t.sum.CPUs.Idle {
		if usage := t.sum.CPUs.usage(id); usage != (Usage{}) {
			figures = append(figures, CPUFigures{ID: id, Usage: usage})
		}
	}
	return figures
}

func (t *MachineTotal) nodeFigures(nodes []topology.Node) []NodeFigures {
	figures := []NodeFigures{}
	for _, node := range nodes {
		pages := t.sum.Nodes[node.ID]
		figures = append(figures, NodeFigures{
			ID:            node.ID,
			Usage:         t.sum.CPUs.usage(node.CPUs...),
			RemotePercent: percent(pages.Remote, pages.Local+pages.Remote),
		})
	}
	return figures
}

// databaseCores returns nil unless every sample has the database's processes. Otherwise the server has ended.
func (t *MachineTotal) databaseCores() *ProcessTime {
	used := t.sum.Processes
	if used == nil || t.processSeconds != t.seconds {
		return nil
	}
	return &ProcessTime{User: rounded(used.User / t.seconds), System: rounded(used.System / t.seconds)}
}

func (t *MachineTotal) pressurePercent() *Pressure {
	waited := t.sum.Pressure
	if waited == nil {
		return nil
	}
	return &Pressure{
		CPU:    min(percent(waited.CPU, t.seconds), 100),
		Memory: min(percent(waited.Memory, t.seconds), 100),
		IO:     min(percent(waited.IO, t.seconds), 100),
	}
}

func (t *MachineTotal) diskFigures() []DiskFigures {
	figures := []DiskFigures{}
	for name, counts := range t.sum.Disks {
		figures = append(figures, DiskFigures{
			Name:         name,
			Reads:        t.perSecond(counts.Reads),
			Writes:       t.perSecond(counts.Writes),
			ReadBytes:    t.perSecond(counts.ReadBytes),
			WrittenBytes: t.perSecond(counts.WrittenBytes),
			ReadLatency:  rounded(ratio(float64(counts.ReadMillis), float64(counts.Reads))),
			WriteLatency: rounded(ratio(float64(counts.WriteMillis), float64(counts.Writes))),
			BusyPercent:  min(percent(float64(counts.BusyMillis), 1000*t.seconds), 100),
		})
	}
	slices.SortFunc(figures, func(a, b DiskFigures) int {
		return cmp.Or(cmp.Compare(b.BusyPercent, a.BusyPercent), strings.Compare(a.Name, b.Name))
	})
	return figures
}

func (t *MachineTotal) nicFigures(links []topology.NIC) []NICFigures {
	figures := []NICFigures{}
	for name, counts := range t.sum.NICs {
		nic := NICFigures{
			Name:          name,
			ReceivedBytes: t.perSecond(counts.ReceivedBytes),
			SentBytes:     t.perSecond(counts.SentBytes),
			Received:      t.perSecond(counts.Received),
			Sent:          t.perSecond(counts.Sent),
			Dropped:       counts.Dropped,
		}
		if i := slices.IndexFunc(links, func(link topology.NIC) bool { return link.Name == name }); i >= 0 {
			bitsPerSecond := 8 * max(nic.ReceivedBytes, nic.SentBytes)
			nic.LinkPercent = percent(bitsPerSecond, 1e6*float64(links[i].Speed))
		}
		figures = append(figures, nic)
	}
	slices.SortFunc(figures, func(a, b NICFigures) int {
		byTraffic := cmp.Compare(b.ReceivedBytes+b.SentBytes, a.ReceivedBytes+a.SentBytes)
		return cmp.Or(byTraffic, strings.Compare(a.Name, b.Name))
	})
	return figures
}

func percent[T int64 | float64](part, whole T) float64 {
	return rounded(ratio(100*float64(part), float64(whole)))
}

// rounded drops the digits that no measurement here has.
func rounded(x float64) float64 { return math.Round(1e4*x) / 1e4 }
