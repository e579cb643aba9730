package perf

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	maxSymbols  = 50 // in the kernel, and as many in user code
	maxCallers  = 3  // chains of callers for each symbol
	callerDepth = 4  // frames in each chain
)

// summarize ranks the functions in which the samples were taken, each with its most frequent callers.
func summarize(stacks []result.Stack) result.Profile {
	samplesIn := map[result.Frame]int64{}
	callersOf := map[result.Frame]map[string]int64{}
	var total, inKernel, unnamed int64
	for _, stack := range stacks {
		leaf := leafOf(stack)
		samplesIn[leaf] += stack.Samples
		if callersOf[leaf] == nil {
			callersOf[leaf] = map[string]int64{}
		}
		if chain := callerChain(stack); chain != "" {
			callersOf[leaf][chain] += stack.Samples
		}

		total += stack.Samples
		if leaf.Kernel {
			inKernel += stack.Samples
		}
		if !isNamed(leaf) {
			unnamed += stack.Samples
		}
	}

	profile := result.Profile{
		Samples:        total,
		KernelPercent:  percent(inKernel, total),
		UnnamedPercent: percent(unnamed, total),
		Kernel:         []result.Symbol{},
		User:           []result.Symbol{},
	}
	for _, frame := range rankKeys(samplesIn, func(frame result.Frame) string { return frame.Name }) {
		symbols := &profile.User
		if frame.Kernel {
			symbols = &profile.Kernel
		}
		if len(*symbols) == maxSymbols {
			continue
		}
		*symbols = append(*symbols, result.Symbol{
			Name:    frame.Name,
			Percent: percent(samplesIn[frame], total),
			Callers: topCallers(callersOf[frame], total),
		})
	}
	return profile
}

func leafOf(stack result.Stack) result.Frame { return stack.Frames[len(stack.Frames)-1] }

// callerChain joins the names of the leaf's nearest callers with semicolons, the nearest first.
func callerChain(stack result.Stack) string {
	leaf := len(stack.Frames) - 1
	var names []string
	for _, caller := range slices.Backward(stack.Frames[max(leaf-callerDepth, 0):leaf]) {
		names = append(names, caller.Name)
	}
	return strings.Join(names, ";")
}

func topCallers(samplesByChain map[string]int64, total int64) []result.Caller {
	chains := rankKeys(samplesByChain, func(chain string) string { return chain })
	var callers []result.Caller
	for _, chain := range chains[:min(len(chains), maxCallers)] {
		callers = append(callers, result.Caller{
			Frames:  strings.Split(chain, ";"),
			Percent: percent(samplesByChain[chain], total),
		})
	}
	return callers
}

// percent rounds to two decimals.
func percent(part, total int64) float64 { return math.Round(1e4*float64(part)/float64(total)) / 100 }

// rankKeys returns the keys with the greatest count first, and those with equal counts by name.
func rankKeys[K comparable](counts map[K]int64, name func(K) string) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(name(a), name(b)))
	})
}

// lacksCallers reports whether most samples in user code have under three frames.
func lacksCallers(stacks []result.Stack) bool {
	var shallow, deep int64
	for _, stack := range stacks {
		switch {
		case leafOf(stack).Kernel:
		case len(stack.Frames) < 3:
			shallow += stack.Samples
		default:
			deep += stack.Samples
		}
	}
	return shallow > deep
}
