package monitor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
)

// counters reads a kernel's counters. All but the CPUs' may be missing.
type counters struct {
	root  kernel.Root
	proc  procfs.FS
	block blockdevice.FS
	nodes []int
	// disks leaves out partitions, whose requests their disks count too.
	disks []string

	last  *result.MachineSample // since the boot
	forks uint64
}

func openCounters(root kernel.Root) (c *counters, err error) {
	c = &counters{root: root, nodes: root.Numbered(topology.NodeDirectory, "node"), disks: root.List("sys/block", "")}
	if c.proc, err = procfs.NewFS(root.Path("proc")); err != nil {
		return nil, err
	}
	if c.block, err = blockdevice.NewFS(root.Path("proc"), string(root)); err != nil {
		return nil, err
	}
	c.last, err = c.read()
	return c, err
}

// next returns what has happened since the last call.
func (c *counters) next() (*result.MachineSample, error) {
	now, err := c.read()
	if err != nil {
		return nil, err
	}
	before := c.last
	c.last = now
	s := &result.MachineSample{Runnable: now.Runnable, Blocked: now.Blocked, Memory: now.Memory,
		ContextSwitches: gain(before.ContextSwitches, now.ContextSwitches), SwappedPages: gain(before.SwappedPages, now.SwappedPages),
		MajorFaults: gain(before.MajorFaults, now.MajorFaults), Segments: gain(before.Segments, now.Segments), Retransmits: gain(before.Retransmits, now.Retransmits),
		Nodes: gains(before.Nodes, now.Nodes, func(a, b result.Allocations) (result.Allocations, bool) {
			return result.Allocations{Local: gain(a.Local, b.Local), Remote: gain(a.Remote, b.Remote)}, true
		}),
		// The milliseconds have 32 bits, and a device that was made anew begins at 0.
		Disks: gains(before.Disks, now.Disks, func(a, b result.DiskCounts) (result.DiskCounts, bool) {
			d := b.Plus(-1, a)
			d.ReadMillis, d.WriteMillis, d.BusyMillis = int64(uint32(d.ReadMillis)), int64(uint32(d.WriteMillis)), int64(uint32(d.BusyMillis))
			return d, min(d.Reads, d.Writes, d.ReadBytes, d.WrittenBytes) >= 0
		}),
		NICs: gains(before.NICs, now.NICs, func(a, b result.PacketCounts) (result.PacketCounts, bool) {
			d := b.Plus(-1, a)
			return d, min(d.Received, d.Sent, d.ReceivedBytes, d.SentBytes, d.Dropped) >= 0
		}),
	}
	if a, b := before.Pressure, now.Pressure; a != nil && b != nil {
		s.Pressure = &result.Pressure{CPU: micros(b.CPU - a.CPU), Memory: micros(b.Memory - a.Memory), IO: micros(b.IO - a.IO)}
	}
	for kind, list := range s.CPUs.Lists() {
		*list = make([]int64, len(now.CPUs.Idle))
		for id := range min(len(now.CPUs.Idle), len(before.CPUs.Idle)) {
			if wasOnline := before.CPUs.Idle[id]+before.CPUs.System[id] > 0; wasOnline {
				(*list)[id] = gain((*before.CPUs.Lists()[kind])[id], (*now.CPUs.Lists()[kind])[id])
			}
		}
	}
	return s, nil
}

// gain is how much a counter grew. Some step back, as iowait does, or are reset.
func gain[T int64 | float64](before, now T) T { return max(now-before, 0) }

// gains leaves out what is new, has not changed, or makes no sense.
func gains[K, V comparable](before, now map[K]V, difference func(before, now V) (V, bool)) map[K]V {
	changes := map[K]V{}
	for key, value := range now {
		if old, known := before[key]; known && old != value {
			if change, ok := difference(old, value); ok {
				changes[key] = change
			}
		}
	}
	return changes
}

// micros rounds seconds, so that they are stored with few digits.
func micros(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }

func (c *counters) read() (*result.MachineSample, error) {
	stat, err := c.proc.Stat()
	if err != nil {
		return nil, err
	}
	// This thread is one of those that run.
	s := &result.MachineSample{ContextSwitches: int64(stat.ContextSwitches), Runnable: gain(1, int64(stat.ProcessesRunning)), Blocked: int64(stat.ProcessesBlocked)}
	c.forks = stat.ProcessCreated
	const ticks = 100 // a second, as the library has divided them
	for id, cpu := range stat.CPU {
		for kind, seconds := range [...]float64{cpu.User + cpu.Nice, cpu.System, cpu.IRQ + cpu.SoftIRQ, cpu.Iowait, cpu.Steal, cpu.Idle} {
			list := s.CPUs.Lists()[kind]
			*list = append(*list, make([]int64, max(int(id)+1-len(*list), 0))...)
			(*list)[id] = int64(math.Round(seconds * ticks))
		}
	}
	c.readMemory(s)
	c.readPressure(s)
	c.readDevices(s)
	return s, nil
}

func (c *counters) readMemory(s *result.MachineSample) {
	info := c.numbers("proc/meminfo")
	size := func(name string) bytesize.Size { return bytesize.Size(info[name+":"]) * bytesize.KB }
	s.Memory = result.Memory{Total: size("MemTotal"), Available: size("MemAvailable"), Cached: size("Cached"), Dirty: size("Dirty"),
		SwapUsed: size("SwapTotal") - size("SwapFree"), Transparent: size("AnonHugePages") + size("ShmemHugePages"),
		Huge:     size("Hugepagesize") * bytesize.Size(info["HugePages_Total:"]),
		HugeUsed: size("Hugepagesize") * bytesize.Size(info["HugePages_Total:"]-info["HugePages_Free:"])}
	events := c.numbers("proc/vmstat")
	s.SwappedPages, s.MajorFaults, s.Nodes = events["pswpin"]+events["pswpout"], events["pgmajfault"], map[int]result.Allocations{}
	for _, node := range c.nodes {
		pages := c.numbers(fmt.Sprintf("%s/node%d/numastat", topology.NodeDirectory, node))
		s.Nodes[node] = result.Allocations{Local: pages["local_node"], Remote: pages["other_node"]}
	}
}

// numbers reads a file whose lines begin with a name and a number.
func (c *counters) numbers(name string) map[string]int64 {
	text := c.root.Text(name)
	numbers := make(map[string]int64, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		key, rest, _ := strings.Cut(line, " ")
		digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		numbers[key], _ = strconv.ParseInt(digits, 10, 64)
	}
	return numbers
}

func (c *counters) readPressure(s *result.MachineSample) {
	var seconds [3]float64
	for i, resource := range []string{"cpu", "memory", "io"} {
		stalls, err := c.proc.PSIStatsForResource(resource)
		if err != nil {
			return
		}
		seconds[i] = float64(cmp.Or(stalls.Some, &procfs.PSILine{}).Total) / 1e6
	}
	s.Pressure = &result.Pressure{CPU: seconds[0], Memory: seconds[1], IO: seconds[2]}
}

func (c *counters) readDevices(s *result.MachineSample) {
	const sector = 512
	s.Disks, s.NICs = map[string]result.DiskCounts{}, map[string]result.PacketCounts{}
	disks, _ := c.block.ProcDiskstats()
	for _, d := range disks {
		if slices.Contains(c.disks, strings.ReplaceAll(d.DeviceName, "/", "!")) {
			s.Disks[d.DeviceName] = result.DiskCounts{Reads: int64(d.ReadIOs), Writes: int64(d.WriteIOs), ReadBytes: int64(d.ReadSectors) * sector,
				WrittenBytes: int64(d.WriteSectors) * sector, ReadMillis: int64(d.ReadTicks), WriteMillis: int64(d.WriteTicks), BusyMillis: int64(d.IOsTotalTicks)}
		}
	}
	nics, _ := c.proc.NetDev()
	for name, n := range nics {
		s.NICs[name] = result.PacketCounts{ReceivedBytes: int64(n.RxBytes), SentBytes: int64(n.TxBytes), Received: int64(n.RxPackets), Sent: int64(n.TxPackets),
			Dropped: int64(n.RxDropped + n.TxDropped + n.RxErrors + n.TxErrors)}
	}
	var names []string
	for line := range strings.Lines(c.root.Text("proc/net/snmp")) {
		if !strings.HasPrefix(line, "Tcp:") {
			continue
		}
		fields := strings.Fields(line)
		if sent, again := slices.Index(names, "OutSegs"), slices.Index(names, "RetransSegs"); min(sent, again) > 0 && len(fields) == len(names) {
			s.Segments, _ = strconv.ParseInt(fields[sent], 10, 64)
			s.Retransmits, _ = strconv.ParseInt(fields[again], 10, 64)
		}
		names = fields
	}
}
