package monitor

import (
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

const sectorBytes = 512

// counters reads a kernel's counters. All but those of the CPUs may be missing.
type counters struct {
	root  kernel.Root
	proc  procfs.FS
	block blockdevice.FS
	nodes []int
	// disks leaves out partitions, since their disks count the same requests.
	disks []string

	last  *result.MachineSample // the totals since the boot, as last read
	forks uint64                // the number of processes created since the boot, as last read
}

func openCounters(root kernel.Root) (*counters, error) {
	proc, err := procfs.NewFS(root.Path("proc"))
	if err != nil {
		return nil, err
	}
	block, err := blockdevice.NewFS(root.Path("proc"), string(root))
	if err != nil {
		return nil, err
	}

	c := &counters{
		root:  root,
		proc:  proc,
		block: block,
		nodes: root.Numbered(topology.NodeDirectory, "node"),
		disks: root.List("sys/block", ""),
	}
	c.last, err = c.readTotals()
	if err != nil {
		return nil, err
	}
	return c, nil
}

// next returns what has happened since the last call.
func (c *counters) next() (*result.MachineSample, error) {
	totals, err := c.readTotals()
	if err != nil {
		return nil, err
	}
	sample := machineDelta(c.last, totals)
	c.last = totals
	return sample, nil
}

// readTotals returns the amounts since the boot.
func (c *counters) readTotals() (*result.MachineSample, error) {
	stat, err := c.proc.Stat()
	if err != nil {
		return nil, err
	}
	c.forks = stat.ProcessCreated

	totals := &result.MachineSample{
		CPUs:            cpuTicks(stat.CPU),
		ContextSwitches: int64(stat.ContextSwitches),
		Runnable:        max(int64(stat.ProcessesRunning)-1, 0), // without the thread that reads this
		Blocked:         int64(stat.ProcessesBlocked),
		Memory:          c.readMemory(),
		Nodes:           c.readNodes(),
		Pressure:        c.readPressure(),
		Disks:           c.readDisks(),
		NICs:            c.readNICs(),
	}
	events := c.readNumbers("proc/vmstat")
	totals.SwappedPages = events["pswpin"] + events["pswpout"]
	totals.MajorFaults = events["pgmajfault"]
	totals.Segments, totals.Retransmits = c.readTCP()
	return totals, nil
}

// cpuTicks returns lists that are indexed by the CPUs' ids. A CPU that is offline has zeros.
func cpuTicks(cpus map[int64]procfs.CPUStat) result.CPUTicks {
	var length int64
	for id := range cpus {
		length = max(length, id+1)
	}
	var ticks result.CPUTicks
	for _, list := range ticks.Lists() {
		*list = make([]int64, length)
	}

	// procfs has turned the kernel's ticks into seconds.
	toTicks := func(seconds float64) int64 { return int64(math.Round(seconds * result.TicksPerSecond)) }
	for id, cpu := range cpus {
		ticks.User[id] = toTicks(cpu.User + cpu.Nice)
		ticks.System[id] = toTicks(cpu.System)
		ticks.Interrupt[id] = toTicks(cpu.IRQ + cpu.SoftIRQ)
		ticks.IOWait[id] = toTicks(cpu.Iowait)
		ticks.Steal[id] = toTicks(cpu.Steal)
		ticks.Idle[id] = toTicks(cpu.Idle)
	}
	return ticks
}

func (c *counters) readMemory() result.Memory {
	info := c.readNumbers("proc/meminfo")
	size := func(name string) bytesize.Size { return bytesize.Size(info[name+":"]) * bytesize.KB }
	hugePages := bytesize.Size(info["HugePages_Total:"])
	freeHugePages := bytesize.Size(info["HugePages_Free:"])
	return result.Memory{
		Total:       size("MemTotal"),
		Available:   size("MemAvailable"),
		Cached:      size("Cached"),
		Dirty:       size("Dirty"),
		SwapUsed:    size("SwapTotal") - size("SwapFree"),
		Transparent: size("AnonHugePages") + size("ShmemHugePages"),
		Huge:        size("Hugepagesize") * hugePages,
		HugeUsed:    size("Hugepagesize") * (hugePages - freeHugePages),
	}
}

func (c *counters) readNodes() map[int]result.Allocations {
	nodes := map[int]result.Allocations{}
	for _, node := range c.nodes {
		pages := c.readNumbers(fmt.Sprintf("%s/node%d/numastat", topology.NodeDirectory, node))
		nodes[node] = result.Allocations{Local: pages["local_node"], Remote: pages["other_node"]}
	}
	return nodes
}

// readNumbers reads a file whose lines begin with a name and a number.
func (c *counters) readNumbers(path string) map[string]int64 {
	text := c.root.Text(path)
	numbers := make(map[string]int64, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(line, " ")
		digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		numbers[name], _ = strconv.ParseInt(digits, 10, 64)
	}
	return numbers
}

// readPressure returns nil unless the kernel shows the pressure on all three resources.
func (c *counters) readPressure() *result.Pressure {
	seconds := map[string]float64{}
	for _, resource := range []string{"cpu", "memory", "io"} {
		stalls, err := c.proc.PSIStatsForResource(resource)
		if err != nil {
			return nil
		}
		if stalls.Some != nil {
			seconds[resource] = float64(stalls.Some.Total) / 1e6
		}
	}
	return &result.Pressure{CPU: seconds["cpu"], Memory: seconds["memory"], IO: seconds["io"]}
}

func (c *counters) readDisks() map[string]result.DiskCounts {
	disks := map[string]result.DiskCounts{}
	devices, _ := c.block.ProcDiskstats()
	for _, device := range devices {
		sysfsName := strings.ReplaceAll(device.DeviceName, "/", "!")
		if !slices.Contains(c.disks, sysfsName) {
			continue
		}
		disks[device.DeviceName] = result.DiskCounts{
			Reads:        int64(device.ReadIOs),
			Writes:       int64(device.WriteIOs),
			ReadBytes:    int64(device.ReadSectors) * sectorBytes,
			WrittenBytes: int64(device.WriteSectors) * sectorBytes,
			ReadMillis:   int64(device.ReadTicks),
			WriteMillis:  int64(device.WriteTicks),
			BusyMillis:   int64(device.IOsTotalTicks),
		}
	}
	return disks
}

func (c *counters) readNICs() map[string]result.PacketCounts {
	nics := map[string]result.PacketCounts{}
	devices, _ := c.proc.NetDev()
	for name, device := range devices {
		nics[name] = result.PacketCounts{
			ReceivedBytes: int64(device.RxBytes),
			SentBytes:     int64(device.TxBytes),
			Received:      int64(device.RxPackets),
			Sent:          int64(device.TxPackets),
			Dropped:       int64(device.RxDropped + device.TxDropped + device.RxErrors + device.TxErrors),
		}
	}
	return nics
}

// readTCP reads /proc/net/snmp, which has a line of names and then a line of values for each protocol.
func (c *counters) readTCP() (segments, retransmits int64) {
	var rows [][]string
	for line := range strings.Lines(c.root.Text("proc/net/snmp")) {
		if strings.HasPrefix(line, "Tcp:") {
			rows = append(rows, strings.Fields(line))
		}
	}
	if len(rows) < 2 || len(rows[0]) != len(rows[1]) {
		return 0, 0
	}

	segmentsColumn := slices.Index(rows[0], "OutSegs")
	retransmitsColumn := slices.Index(rows[0], "RetransSegs")
	if segmentsColumn < 0 || retransmitsColumn < 0 {
		return 0, 0
	}
	segments, _ = strconv.ParseInt(rows[1][segmentsColumn], 10, 64)
	retransmits, _ = strconv.ParseInt(rows[1][retransmitsColumn], 10, 64)
	return segments, retransmits
}
