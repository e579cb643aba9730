// Package perf profiles a server's processes with Linux's perf.
package perf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/result"
)

// CallGraph is how perf finds a sample's callers.
type CallGraph string

// The ways.
const (
	FramePointers CallGraph = "fp"
	DWARF         CallGraph = "dwarf"
)

// Options sizes a profile.
type Options struct {
	CallGraph CallGraph
	// Window is 0 if its length is not known.
	Window time.Duration
	CPUs   int
}

// longest bounds a profile, since perf takes one sample a second on each CPU at the least.
const longest = 5 * time.Minute

// frequency aims at as many samples as can be read within a minute. Being odd, it keeps out of step with timers.
func (o Options) frequency() int {
	samples := 60_000.0
	if o.CallGraph == DWARF {
		samples = 10_000
	}
	return min(int(samples/float64(max(o.CPUs, 1))/min(cmp.Or(o.Window, longest), longest).Seconds()), 199) | 1
}

// Recorder makes one profile.
type Recorder struct {
	options Options
	// everywhere is true if perf may watch whole CPUs. That takes a file for each CPU, and not for each thread on each CPU.
	everywhere bool

	data         *os.File // which has no name, so that none is left behind
	record, stat *run
	begun        time.Time
	seconds      float64
}

// Recording is a profile, with what it lacks.
type Recording struct {
	Profile result.Profile
	Stacks  []result.Stack
	Gaps    []string
}

// NewRecorder finds out whether perf can profile a process.
func NewRecorder(ctx context.Context, options Options, pid int) (r *Recorder, err error) {
	if _, err := exec.LookPath("perf"); err != nil {
		return nil, errors.New("perf is not on the PATH of the database's machine; install linux-perf, linux-tools or perf there")
	}
	for _, everywhere := range []bool{true, false} {
		r = &Recorder{options: options, everywhere: everywhere}
		if err = r.startRecording(ctx, []int{pid}); err == nil {
			_ = r.record.input.Close()
			err = r.record.wait()
			_ = r.data.Close()
		}
		if err == nil {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%w; run dbdyno as root, with --ssh pass --sudo, or as the server's user lower kernel.perf_event_paranoid", err)
}

// run is a perf that ends when its input does, and so also with this process.
type run struct {
	command  *exec.Cmd
	input    io.Closer
	messages bytes.Buffer
}

const dataPath = "/dev/fd/3"

func (r *Recorder) command(ctx context.Context, args ...string) *run {
	p := &run{command: exec.CommandContext(ctx, "perf", args...)}
	p.command.Stderr, p.command.ExtraFiles, p.command.WaitDelay = &p.messages, []*os.File{r.data}, time.Second
	// Without the last, perf may ask a server on the internet for symbols.
	p.command.Env = append(os.Environ(), "LC_ALL=C", "PERF_CONFIG=/dev/null", "DEBUGINFOD_URLS=")
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for dbdyno
	return p
}

func (r *Recorder) start(ctx context.Context, args ...string) (p *run, err error) {
	p = r.command(ctx, append(args, "--", "cat")...)
	if p.input, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	time.AfterFunc(longest, func() { _ = p.input.Close() })
	return p, p.command.Start()
}

func (p *run) wait() error {
	if err := p.command.Wait(); err != nil {
		return fmt.Errorf("perf %s: %.600s (%w)", p.command.Args[1], strings.Join(strings.Fields(p.messages.String()), " "), err)
	}
	return nil
}

func list(pids []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",")
}

func (r *Recorder) startRecording(ctx context.Context, pids []int) (err error) {
	if r.data, err = os.CreateTemp("", "dbdyno-perf-"); err != nil {
		return err
	}
	target := "--pid=" + list(pids)
	if r.everywhere {
		target = "--all-cpus"
	}
	r.record, err = r.start(ctx, "record", target, "--freq", strconv.Itoa(r.options.frequency()), "--call-graph", string(r.options.CallGraph),
		"--no-buildid", "--no-buildid-cache", "--output", dataPath)
	return errors.Join(err, os.Remove(r.data.Name()))
}

// Start begins to record the processes, and those that they start.
func (r *Recorder) Start(ctx context.Context, pids []int) (err error) {
	if err = r.startRecording(ctx, pids); err == nil {
		r.stat, err = r.start(ctx, "stat", "--pid="+list(pids), "--field-separator", ",", "--event", strings.Join(hardwareEvents, ","))
	}
	r.begun = time.Now()
	return err
}

// Stop ends the recording.
func (r *Recorder) Stop() {
	if r.stat != nil {
		_ = errors.Join(r.record.input.Close(), r.stat.input.Close())
		r.seconds = min(time.Since(r.begun), longest).Round(time.Millisecond).Seconds()
	}
}

// Read keeps the samples of some processes.
func (r *Recorder) Read(ctx context.Context, pids map[int]bool) (recording Recording, err error) {
	defer func() { _ = r.data.Close() }()
	statErr := r.stat.wait()
	if err := r.record.wait(); err != nil {
		return recording, err
	}
	script := r.command(ctx, "script", "--input", dataPath, "--fields", "pid,event,ip,sym,dso", "--no-inline")
	output, err := script.command.StdoutPipe()
	if err == nil {
		err = script.command.Start()
	}
	if err != nil {
		return recording, err
	}
	event, stacks, err := readScript(output, pids)
	_ = output.Close()
	if err = cmp.Or(err, script.wait()); err == nil && len(stacks) == 0 {
		err = errors.New("perf took no sample of the server")
	}
	if err != nil {
		return recording, err
	}
	recording = Recording{Profile: summarize(stacks), Stacks: stacks}
	profile, gap := &recording.Profile, func(text string) { recording.Gaps = append(recording.Gaps, text) }
	name, modifiers, _ := strings.Cut(event, ":")
	profile.Event, profile.Seconds, profile.Hardware = name, r.seconds, readStat(r.stat.messages.String())
	switch {
	case statErr != nil:
		gap("there are no hardware counters: " + statErr.Error())
	case profile.Hardware == nil:
		gap("there are no hardware counters: the CPU gives perf none, as in most virtual machines")
	}
	if strings.Contains(modifiers, "u") && !strings.Contains(modifiers, "k") {
		gap("the profile leaves out the kernel; profile as root, or set kernel.perf_event_paranoid to 1")
	}
	if profile.UnnamedPercent >= 10 {
		gap(fmt.Sprintf("%.0f%% of the profile is in functions without a name; install the server's debug symbols", profile.UnnamedPercent))
	}
	if r.options.CallGraph == FramePointers && lacksCallers(stacks) {
		gap("most of the server's functions show no caller, as in a build without frame pointers; pass --call-graph dwarf")
	}
	return recording, nil
}
