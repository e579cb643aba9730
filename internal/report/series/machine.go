package series

import (
	"slices"

	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/report/chart"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Machine holds the figures of a monitored machine.
type Machine struct {
	// Figures covers the whole window. It is nil if the result has none, and so is Hardware.
	Figures  *result.MachineFigures
	Hardware *topology.Machine
	// CPUs holds how busy each CPU was, in percent and on the heat grid.
	CPUs   Tracks[int]
	tracks Tracks[trackKey]
}

type trackKey struct {
	device string
	metric Metric
}

// WholeMachine stands for the device of a metric that belongs to no single device.
const WholeMachine = ""

// Metric is something that is charted of a machine or of a device. Its text is its name in a chart's key.
type Metric string

// CPU time, in percent of all CPUs, and then in CPUs kept busy.
const (
	UserTime      Metric = "user"
	SystemTime    Metric = "system"
	InterruptTime Metric = "interrupt"
	StealTime     Metric = "steal"
	IOWaitTime    Metric = "iowait"

	AllCores      Metric = "whole machine"
	DatabaseCores Metric = "database"
)

// The scheduler's metrics.
const (
	Runnable       Metric = "runnable"
	Blocked        Metric = "blocked on a disk"
	Switches       Metric = "switches"
	CPUPressure    Metric = "CPU"
	IOPressure     Metric = "I/O"
	MemoryPressure Metric = "memory"
)

// The metrics of memory. Sizes are in GB.
const (
	MemoryUsed      Metric = "in use"
	PageCache       Metric = "page cache"
	Dirty           Metric = "dirty"
	Swap            Metric = "swap"
	HugeReserved    Metric = "reserved"
	HugeUsed        Metric = "used"
	HugeTransparent Metric = "transparent"
	RemotePages     Metric = "remote"
	MajorFaults     Metric = "major faults"
	SwappedPages    Metric = "swapped pages"
)

// The metrics of a disk. Data is in MB a second.
const (
	Reads        Metric = "reads"
	Writes       Metric = "writes"
	DataRead     Metric = "read"
	DataWritten  Metric = "written"
	ReadLatency  Metric = "a read"
	WriteLatency Metric = "a write"
	DiskBusy     Metric = "busy"
)

// The metrics of a network interface, except for Retransmits, which is of the whole machine. Data is in MB a second.
const (
	DataReceived Metric = "received"
	DataSent     Metric = "sent"
	PacketsIn    Metric = "in"
	PacketsOut   Metric = "out"
	Dropped      Metric = "dropped"
	Retransmits  Metric = "retransmits"
)

func newMachine(figures *result.MachineFigures, hardware *topology.Machine) *Machine {
	return &Machine{Figures: figures, Hardware: hardware, CPUs: Tracks[int]{}, tracks: Tracks[trackKey]{}}
}

// HasSamples reports whether any sample of the machine was read.
func (m *Machine) HasSamples() bool {
	return len(m.tracks) > 0
}

// Track returns a metric of a device, or of the WholeMachine. The track is empty if nothing was sampled.
func (m *Machine) Track(device string, metric Metric) *Track {
	if track := m.tracks[trackKey{device: device, metric: metric}]; track != nil {
		return track
	}
	return &Track{}
}

// recorder adds the values of one sample to the tracks of one device.
type recorder struct {
	machine *Machine
	device  string
	grid    *Grid
	span    chart.Span
}

func (r recorder) on(device string) recorder {
	r.device = device
	return r
}

func (r recorder) add(metric Metric, value float64) {
	r.addWeighted(metric, value, 1)
}

func (r recorder) addWeighted(metric Metric, value, weight float64) {
	track := r.machine.tracks.Of(trackKey{device: r.device, metric: metric})
	track.addWeighted(r.grid, r.span, value, weight)
}

func (r *Run) addMachineSample(m *Machine, span chart.Span, sample *result.Sample) {
	var total result.MachineTotal
	total.Add(sample)
	figures := total.Figures(nil)

	for _, cpu := range figures.CPUs {
		m.CPUs.Of(cpu.ID).add(r.HeatGrid, span, cpu.Busy())
	}
	whole := recorder{machine: m, device: WholeMachine, grid: r.Grid, span: span}
	whole.addCPU(figures)
	whole.addMemory(figures)
	whole.addRemotePages(sample)
	whole.add(Retransmits, figures.Retransmits)
	if m.Figures == nil {
		return
	}

	// A device that is missing from a sample did nothing, so it gets zeros.
	for _, disk := range busiest(m.Figures.Disks) {
		sampled := findOrZero(figures.Disks, func(d result.DiskFigures) bool { return d.Name == disk.Name })
		whole.on(disk.Name).addDisk(sampled)
	}
	for _, nic := range busiest(m.Figures.NICs) {
		sampled := findOrZero(figures.NICs, func(n result.NICFigures) bool { return n.Name == nic.Name })
		whole.on(nic.Name).addNIC(sampled, sample.Seconds)
	}
}

func (r recorder) addCPU(figures *result.MachineFigures) {
	if usage := figures.CPU; len(figures.CPUs) > 0 {
		r.add(UserTime, usage.User)
		r.add(SystemTime, usage.System)
		r.add(InterruptTime, usage.Interrupt)
		r.add(IOWaitTime, usage.IOWait)
		r.add(StealTime, usage.Steal)
		r.add(AllCores, min(usage.Busy(), 100)*float64(len(figures.CPUs))/100)
	}
	if cores := figures.DatabaseCores; cores != nil {
		r.add(DatabaseCores, cores.Total())
	}

	r.add(Runnable, figures.Runnable)
	r.add(Blocked, figures.Blocked)
	r.add(Switches, figures.ContextSwitches)
	if pressure := figures.Pressure; pressure != nil {
		r.add(CPUPressure, pressure.CPU)
		r.add(MemoryPressure, pressure.Memory)
		r.add(IOPressure, pressure.IO)
	}
}

func (r recorder) addMemory(figures *result.MachineFigures) {
	memory := figures.Memory
	r.add(MemoryUsed, float64(memory.Total-memory.Available)/gigabyte)
	r.add(PageCache, float64(memory.Cached)/gigabyte)
	r.add(Dirty, float64(memory.Dirty)/gigabyte)
	r.add(Swap, float64(memory.SwapUsed)/gigabyte)
	r.add(HugeReserved, float64(memory.Huge)/gigabyte)
	r.add(HugeUsed, float64(memory.HugeUsed)/gigabyte)
	r.add(HugeTransparent, float64(memory.Transparent)/gigabyte)
	r.add(SwappedPages, figures.SwappedPages)
	r.add(MajorFaults, figures.MajorFaults)
}

func (r recorder) addRemotePages(sample *result.Sample) {
	var remote, all float64
	for _, node := range sample.Machine.Nodes {
		remote += float64(node.Remote)
		all += float64(node.Local + node.Remote)
	}
	r.addWeighted(RemotePages, 100*remote/all, all/sample.Seconds)
}

func (r recorder) addDisk(disk result.DiskFigures) {
	r.add(Reads, disk.Reads)
	r.add(Writes, disk.Writes)
	r.add(DataRead, disk.ReadBytes/megabyte)
	r.add(DataWritten, disk.WrittenBytes/megabyte)
	r.add(DiskBusy, disk.BusyPercent)
	r.addWeighted(ReadLatency, disk.ReadLatency, disk.Reads)
	r.addWeighted(WriteLatency, disk.WriteLatency, disk.Writes)
}

func (r recorder) addNIC(nic result.NICFigures, seconds float64) {
	r.add(DataReceived, nic.ReceivedBytes/megabyte)
	r.add(DataSent, nic.SentBytes/megabyte)
	r.add(PacketsIn, nic.Received)
	r.add(PacketsOut, nic.Sent)
	r.add(Dropped, float64(nic.Dropped)/seconds)
}

// busiest returns the devices that get tracks. A result lists the busiest devices first.
func busiest[T any](devices []T) []T {
	return devices[:min(len(devices), MaxDevices)]
}

func findOrZero[T any](list []T, match func(T) bool) T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	var zero T
	return zero
}
