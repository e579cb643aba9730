package monitor

import (
	"math"

	"github.com/dbdyno/dbdyno/internal/result"
)

// machineDelta returns what happened between two readings of a machine's totals.
func machineDelta(before, after *result.MachineSample) *result.MachineSample {
	return &result.MachineSample{
		Runnable: after.Runnable,
		Blocked:  after.Blocked,
		Memory:   after.Memory,

		CPUs:            cpuDelta(&before.CPUs, &after.CPUs),
		ContextSwitches: increase(before.ContextSwitches, after.ContextSwitches),
		SwappedPages:    increase(before.SwappedPages, after.SwappedPages),
		MajorFaults:     increase(before.MajorFaults, after.MajorFaults),
		Segments:        increase(before.Segments, after.Segments),
		Retransmits:     increase(before.Retransmits, after.Retransmits),
		Pressure:        pressureDelta(before.Pressure, after.Pressure),
		Nodes:           deltas(before.Nodes, after.Nodes, nodeDelta),
		Disks:           deltas(before.Disks, after.Disks, diskDelta),
		NICs:            deltas(before.NICs, after.NICs, nicDelta),
	}
}

// cpuDelta gives zeros to a CPU that was offline at the first reading.
func cpuDelta(before, after *result.CPUTicks) result.CPUTicks {
	var delta result.CPUTicks
	for mode, list := range delta.Lists() {
		earlier := *before.Lists()[mode]
		later := *after.Lists()[mode]
		*list = make([]int64, len(later))
		for id := range min(len(earlier), len(later)) {
			wasOnline := before.Idle[id]+before.System[id] > 0
			if wasOnline {
				(*list)[id] = increase(earlier[id], later[id])
			}
		}
	}
	return delta
}

func pressureDelta(before, after *result.Pressure) *result.Pressure {
	if before == nil || after == nil {
		return nil
	}
	return &result.Pressure{
		CPU:    roundToMicros(after.CPU - before.CPU),
		Memory: roundToMicros(after.Memory - before.Memory),
		IO:     roundToMicros(after.IO - before.IO),
	}
}

func nodeDelta(before, after result.Allocations) (delta result.Allocations, valid bool) {
	delta.Local = increase(before.Local, after.Local)
	delta.Remote = increase(before.Remote, after.Remote)
	return delta, true
}

// diskDelta is not valid for a device that was made anew, whose counters began again at 0.
func diskDelta(before, after result.DiskCounts) (delta result.DiskCounts, valid bool) {
	delta = after.Plus(-1, before)
	// The kernel's milliseconds wrap around at 32 bits.
	delta.ReadMillis = int64(uint32(delta.ReadMillis))
	delta.WriteMillis = int64(uint32(delta.WriteMillis))
	delta.BusyMillis = int64(uint32(delta.BusyMillis))
	return delta, min(delta.Reads, delta.Writes, delta.ReadBytes, delta.WrittenBytes) >= 0
}

// nicDelta is not valid for a device that was made anew.
func nicDelta(before, after result.PacketCounts) (delta result.PacketCounts, valid bool) {
	delta = after.Plus(-1, before)
	return delta, min(delta.Received, delta.Sent, delta.ReceivedBytes, delta.SentBytes, delta.Dropped) >= 0
}

// deltas subtracts the entries of two maps. It leaves out an entry that is new, unchanged, or not valid.
func deltas[K, V comparable](before, after map[K]V, subtract func(before, after V) (V, bool)) map[K]V {
	changes := map[K]V{}
	for key, value := range after {
		old, known := before[key]
		if !known || old == value {
			continue
		}
		if delta, valid := subtract(old, value); valid {
			changes[key] = delta
		}
	}
	return changes
}

// increase returns how much a counter grew, and never less than 0. Some counters are reset, and iowait can step back.
func increase[T int64 | float64](before, after T) T { return max(after-before, 0) }

// roundToMicros rounds to six decimals, so that figures are stored with few digits.
func roundToMicros(value float64) float64 { return math.Round(value*1e6) / 1e6 }
