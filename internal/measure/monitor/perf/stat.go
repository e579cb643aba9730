package perf

import (
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

var hardwareEvents = []string{
	"cycles",
	"instructions",
	"cache-misses",
	"L1-dcache-load-misses",
	"L1-icache-load-misses",
	"dTLB-load-misses",
	"iTLB-load-misses",
	"branch-misses",
}

// parseStat reads the output of `perf stat`. It returns nil unless cycles and instructions were counted.
func parseStat(text string) *result.Hardware {
	counts := parseCounts(text)
	cycles := float64(counts["cycles"])
	instructions := float64(counts["instructions"])
	if cycles == 0 || instructions == 0 {
		return nil
	}

	hardware := &result.Hardware{IPC: instructions / cycles}
	for _, name := range hardwareEvents {
		if count, counted := counts[name]; counted {
			perThousand := 1000 * float64(count) / instructions
			hardware.Events = append(hardware.Events, result.Event{Name: name, Count: count, PerThousand: perThousand})
		}
	}
	return hardware
}

// parseCounts adds up lines such as "1200,,cycles:u,…" under each part of the event's name.
// A CPU with two kinds of core has a line for each kind, with a name such as cpu_atom/cycles/.
func parseCounts(text string) map[string]int64 {
	const countField, eventField = 0, 2
	isSeparator := func(r rune) bool { return r == '/' || r == ':' }

	counts := map[string]int64{}
	for line := range strings.Lines(text) {
		fields := strings.Split(line, ",")
		if len(fields) <= eventField {
			continue
		}
		count, err := strconv.ParseInt(fields[countField], 10, 64)
		if err != nil {
			continue
		}
		for name := range strings.FieldsFuncSeq(fields[eventField], isSeparator) {
			counts[name] += count
		}
	}
	return counts
}
