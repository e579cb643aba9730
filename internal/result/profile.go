package result

import (
	"fmt"
	"strconv"
	"strings"
)

// Profile is where the database's processes were when perf looked.
type Profile struct {
	Event   string  `json:"event"`
	Seconds float64 `json:"seconds"`
	Samples int64   `json:"samples"`
	// All percentages are of all samples.
	KernelPercent  float64 `json:"kernel_percent"`
	UnnamedPercent float64 `json:"unnamed_percent"`
	// Kernel and User are the symbols that had the most samples themselves.
	Kernel []Symbol `json:"kernel"`
	User   []Symbol `json:"user"`
	// Hardware is there if the CPU counts for perf.
	Hardware *Hardware `json:"hardware,omitempty"`
}

// Symbol is a function, with the commonest ways into it.
type Symbol struct {
	Name    string   `json:"name"`
	Percent float64  `json:"percent"`
	Callers []Caller `json:"callers,omitempty"`
}

// Caller is a few frames, the nearest first.
type Caller struct {
	Frames  []string `json:"frames"`
	Percent float64  `json:"percent"`
}

// Hardware is what perf stat counted.
type Hardware struct {
	// IPC is instructions for each cycle.
	IPC    float64 `json:"instructions_per_cycle"`
	Events []Event `json:"events"`
}

// Event is a hardware counter, by perf's name.
type Event struct {
	Name        string  `json:"name"`
	Count       int64   `json:"count"`
	PerThousand float64 `json:"per_1000_instructions"`
}

// Stack is a call chain with its samples: a line of stacks.folded, as flame graph tools read it.
type Stack struct {
	Frames  []Frame // the outermost first
	Samples int64
}

// Frame is a function in a stack. Its name holds no semicolon or line break.
type Frame struct {
	Name   string
	Kernel bool
}

const kernelSuffix = "_[k]"

func (s Stack) String() string {
	names := make([]string, len(s.Frames))
	for i, frame := range s.Frames {
		names[i] = frame.Name
		if frame.Kernel {
			names[i] += kernelSuffix
		}
	}
	return fmt.Sprint(strings.Join(names, ";"), " ", s.Samples)
}

func parseStack(line string) (Stack, error) {
	blank := strings.LastIndexByte(line, ' ')
	samples, err := strconv.ParseInt(line[blank+1:], 10, 64)
	if err != nil || blank <= 0 || samples <= 0 {
		return Stack{}, fmt.Errorf("%.40q is not a stack with its count", line)
	}

	stack := Stack{Samples: samples}
	for frame := range strings.SplitSeq(line[:blank], ";") {
		name, isKernel := strings.CutSuffix(frame, kernelSuffix)
		stack.Frames = append(stack.Frames, Frame{Name: name, Kernel: isKernel})
	}
	return stack, nil
}
