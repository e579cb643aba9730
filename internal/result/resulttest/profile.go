package resulttest

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

var (
	userFunctions = []string{
		"ExecModifyTable", "heap_update", "_bt_search", "LWLockAcquire",
		"hash_search_with_hash_value", "XLogInsert", "PinBuffer", "AllocSetAlloc",
	}
	kernelFunctions = []string{"el0_svc", "tcp_sendmsg", "try_to_wake_up", "_raw_spin_unlock_irqrestore"}
)

func (r run) profile() (*result.Profile, []result.Stack) {
	profile := &result.Profile{
		Event:          r.text("cycles"),
		Seconds:        float64(min(r.Seconds, 60)),
		KernelPercent:  22.4,
		UnnamedPercent: 0.8,
		Kernel:         r.symbols(kernelFunctions),
		User:           r.symbols(userFunctions),
		Hardware: &result.Hardware{
			IPC: 0.71,
			Events: []result.Event{
				{Name: r.text("cache-misses"), Count: 9.1e9, PerThousand: 12.3},
				{Name: "dTLB-load-misses", Count: 2.2e9, PerThousand: 2.97},
			},
		},
	}

	stacks := make([]result.Stack, r.Stacks)
	for i := range stacks {
		stacks[i] = r.stack(i%4 == 0)
		profile.Samples += stacks[i].Samples
	}
	return profile, stacks
}

func (r run) symbols(names []string) []result.Symbol {
	symbols := make([]result.Symbol, len(names))
	for i, name := range names {
		percent := 6 / float64(i+1)
		next := names[(i+1)%len(names)]
		caller := result.Caller{Frames: []string{r.text(next), "PortalRun"}, Percent: percent / 2}
		symbols[i] = result.Symbol{Name: r.text(name), Percent: percent, Callers: []result.Caller{caller}}
	}
	return symbols
}

// stack draws a call chain. One that enters the kernel does so at a depth of nine, if it gets that far.
func (r run) stack(entersKernel bool) result.Stack {
	frames := []result.Frame{{Name: "postgres"}, {Name: "PostgresMain"}}
	branch := 0
	for depth := range 3 + r.IntN(30) {
		branch += int(0.6 * r.ExpFloat64())
		inKernel := entersKernel && depth > 8
		functions := userFunctions
		if inKernel {
			functions = kernelFunctions
		}
		name := r.text(fmt.Sprint(functions[(depth+branch)%len(functions)], branch))
		frames = append(frames, result.Frame{Name: strings.ReplaceAll(name, "\n", " "), Kernel: inKernel})
	}
	return result.Stack{Frames: frames, Samples: 1 + r.Int64N(20)}
}
