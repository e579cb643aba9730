package perf

import (
	"bufio"
	"cmp"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/result"
)

const (
	// unknown is perf's name for a function or a file that it does not know.
	unknown      = "[unknown]"
	maxLineBytes = 1 << 20
)

// parseScript reads the samples of some processes from the output of `perf script`, and counts equal stacks.
// A sample looks like this, with the innermost frame first:
//
//	812 cycles:ppp:
//		ffffffff81e0a3c5 schedule ([kernel.kallsyms])
//		          4a31f0 ExecScan (/usr/bin/postgres)
func parseScript(text io.Reader, pids map[int]bool) (event string, stacks []result.Stack, err error) {
	counter := stackCounter{indexes: map[string]int{}}
	wanted := false
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		line := lines.Text()
		fields := strings.Fields(line)
		if strings.HasPrefix(line, "\t") {
			if wanted && len(fields) >= 3 {
				counter.addFrame(parseFrame(line))
			}
			continue
		}

		counter.endSample()
		if len(fields) >= 2 {
			pid, _ := strconv.Atoi(fields[0])
			wanted = pids[pid]
			event = fields[1]
		}
	}
	counter.endSample()
	return event, counter.stacks, lines.Err()
}

// stackCounter counts the samples of each stack.
type stackCounter struct {
	stacks  []result.Stack
	indexes map[string]int // into stacks, by the stack's text
	frames  []result.Frame // of the current sample, the innermost first
}

// addFrame adds a caller to the current sample. It leaves out what a broken chain of callers goes on with:
// addresses that are in no file, and repeats of a frame without a name.
func (c *stackCounter) addFrame(frame result.Frame) {
	if len(c.frames) > 0 {
		repeatsUnnamed := frame == c.frames[len(c.frames)-1] && !isNamed(frame)
		if frame.Name == unknown || repeatsUnnamed {
			return
		}
	}
	c.frames = append(c.frames, frame)
}

func (c *stackCounter) endSample() {
	if len(c.frames) == 0 {
		return
	}
	slices.Reverse(c.frames)
	stack := result.Stack{Frames: c.frames}
	c.frames = nil

	key := stack.String()
	index, seen := c.indexes[key]
	if !seen {
		index = len(c.stacks)
		c.indexes[key] = index
		c.stacks = append(c.stacks, stack)
	}
	c.stacks[index].Samples++
}

// parseFrame reads an address, a function, and a file in parentheses.
// A function without a symbol is named after its file, in brackets.
func parseFrame(line string) result.Frame {
	address, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.Replace(rest, " (deleted))", ")", 1)
	fileStart := max(strings.LastIndex(rest, " (/"), strings.LastIndex(rest, " (["), 0)

	name := cmp.Or(rest[:fileStart], unknown)
	if name == unknown {
		file := strings.Trim(rest[fileStart:], " ()[]")
		name = "[" + path.Base(file) + "]"
	}
	return result.Frame{
		Name:   strings.ReplaceAll(name, ";", ":"), // semicolons part the frames of a stored stack
		Kernel: len(address) == 16 && strings.HasPrefix(address, "ff"),
	}
}

func isNamed(frame result.Frame) bool { return !strings.HasPrefix(frame.Name, "[") }
