package perf

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

const unknown = "[unknown]"

// readScript reads samples such as this one, the innermost frame first:
//
//	812 cycles:ppp:
//		ffffffff81e0a3c5 schedule ([kernel.kallsyms])
//		          4a31f0 ExecScan (/usr/bin/postgres)
func readScript(text io.Reader, pids map[int]bool) (event string, stacks []result.Stack, err error) {
	places := map[string]int{} // in stacks
	var frames []result.Frame
	wanted := false
	finish := func() {
		if len(frames) > 0 {
			slices.Reverse(frames)
			key := result.Stack{Frames: frames}.String()
			if _, seen := places[key]; !seen {
				places[key], stacks = len(stacks), append(stacks, result.Stack{Frames: frames})
			}
			stacks[places[key]].Samples++
		}
		frames = nil
	}
	lines := bufio.NewScanner(text)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		line := lines.Text()
		if fields := strings.Fields(line); !strings.HasPrefix(line, "\t") {
			if finish(); len(fields) >= 2 {
				pid, _ := strconv.Atoi(fields[0])
				wanted, event = pids[pid], fields[1]
			}
		} else if wanted && len(fields) >= 3 {
			// A broken chain goes on with addresses that are in no file.
			if frame := readFrame(line); len(frames) == 0 || (frame.Name != unknown && (frame != frames[len(frames)-1] || isNamed(frame))) {
				frames = append(frames, frame)
			}
		}
	}
	finish()
	return event, stacks, lines.Err()
}

// readFrame names a function without a symbol after its file, in brackets.
func readFrame(line string) result.Frame {
	address, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.Replace(rest, " (deleted))", ")", 1)
	open := max(strings.LastIndex(rest, " (/"), strings.LastIndex(rest, " (["), 0)
	name, file := cmp.Or(rest[:open], unknown), strings.Trim(rest[open:], " ()[]")
	frame := result.Frame{Name: strings.ReplaceAll(name, ";", ":"), Kernel: len(address) == 16 && strings.HasPrefix(address, "ff")}
	if name == unknown {
		frame.Name = "[" + strings.ReplaceAll(path.Base(file), ";", ":") + "]"
	}
	return frame
}

func isNamed(frame result.Frame) bool { return !strings.HasPrefix(frame.Name, "[") }

// lacksCallers reports whether most samples in user code have under three frames.
func lacksCallers(stacks []result.Stack) bool {
	var balance int64
	for _, stack := range stacks {
		if last := len(stack.Frames) - 1; stack.Frames[last].Kernel {
			continue
		} else if last < 2 {
			balance += stack.Samples
		} else {
			balance -= stack.Samples
		}
	}
	return balance > 0
}

func summarize(stacks []result.Stack) (p result.Profile) {
	const mostSymbols, mostCallers, depth = 50, 3, 4
	own, callers := map[result.Frame]int64{}, map[result.Frame]map[string]int64{}
	var inKernel, unnamed int64
	for _, stack := range stacks {
		last := len(stack.Frames) - 1
		frame := stack.Frames[last]
		if callers[frame] == nil {
			callers[frame] = map[string]int64{}
		}
		var names []string
		for _, caller := range slices.Backward(stack.Frames[max(last-depth, 0):last]) {
			names = append(names, caller.Name)
		}
		if len(names) > 0 {
			callers[frame][strings.Join(names, ";")] += stack.Samples
		}
		own[frame], p.Samples = own[frame]+stack.Samples, p.Samples+stack.Samples
		if frame.Kernel {
			inKernel += stack.Samples
		}
		if !isNamed(frame) {
			unnamed += stack.Samples
		}
	}
	percent := func(n int64) float64 { return math.Round(1e4*float64(n)/float64(p.Samples)) / 100 }
	p.KernelPercent, p.UnnamedPercent, p.Kernel, p.User = percent(inKernel), percent(unnamed), []result.Symbol{}, []result.Symbol{}
	for _, frame := range ranked(own, func(frame result.Frame) string { return frame.Name }) {
		symbol, list := result.Symbol{Name: frame.Name, Percent: percent(own[frame])}, &p.User
		for _, chain := range ranked(callers[frame], strings.Clone)[:min(len(callers[frame]), mostCallers)] {
			symbol.Callers = append(symbol.Callers, result.Caller{Frames: strings.Split(chain, ";"), Percent: percent(callers[frame][chain])})
		}
		if frame.Kernel {
			list = &p.Kernel
		}
		if len(*list) < mostSymbols {
			*list = append(*list, symbol)
		}
	}
	return p
}

// ranked is the keys by their counts, and then by name.
func ranked[K comparable](counts map[K]int64, name func(K) string) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(name(a), name(b))) })
}

var hardwareEvents = []string{"cycles", "instructions", "cache-misses", "L1-dcache-load-misses", "L1-icache-load-misses", "dTLB-load-misses", "iTLB-load-misses", "branch-misses"}

// readStat reads lines such as "1200,,cycles:u,…". A CPU with two kinds of core has one for each, as in cpu_atom/cycles/.
func readStat(text string) *result.Hardware {
	counts := map[string]int64{}
	for line := range strings.Lines(text) {
		fields := append(strings.Split(line, ","), "", "")
		if count, err := strconv.ParseInt(fields[0], 10, 64); err == nil {
			for name := range strings.FieldsFuncSeq(fields[2], func(r rune) bool { return r == '/' || r == ':' }) {
				counts[name] += count
			}
		}
	}
	cycles, instructions := float64(counts["cycles"]), float64(counts["instructions"])
	if cycles == 0 || instructions == 0 {
		return nil
	}
	hardware := &result.Hardware{IPC: instructions / cycles}
	for _, name := range hardwareEvents {
		if count, counted := counts[name]; counted {
			hardware.Events = append(hardware.Events, result.Event{Name: name, Count: count, PerThousand: 1000 * float64(count) / instructions})
		}
	}
	return hardware
}
