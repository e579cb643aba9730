package perf

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// dataPath is where perf finds the file of samples, which it inherits.
const dataPath = "/dev/fd/3"

// process is one run of perf.
type process struct {
	command *exec.Cmd
	stdin   io.Closer // nil unless the process samples
	stderr  bytes.Buffer
}

func newProcess(ctx context.Context, data *os.File, args ...string) *process {
	p := &process{command: exec.CommandContext(ctx, "perf", args...)}
	p.command.Stderr = &p.stderr
	p.command.ExtraFiles = []*os.File{data}
	p.command.WaitDelay = time.Second
	// Unless DEBUGINFOD_URLS is empty, perf may ask a server on the internet for symbols.
	p.command.Env = append(os.Environ(), "LC_ALL=C", "PERF_CONFIG=/dev/null", "DEBUGINFOD_URLS=")
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that Ctrl-C reaches only dbdyno
	return p
}

// startSampling starts a perf that samples for as long as a `cat` of its input runs.
// It therefore ends when it is stopped, when this process ends, or after maxDuration.
func startSampling(ctx context.Context, data *os.File, args ...string) (*process, error) {
	p := newProcess(ctx, data, append(args, "--", "cat")...)
	var err error
	p.stdin, err = p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	time.AfterFunc(maxDuration, p.stop)
	return p, p.start()
}

func (p *process) start() error {
	slog.Debug("running perf", "command", p.command.Args)
	return p.command.Start()
}

func (p *process) stop() { _ = p.stdin.Close() }

func (p *process) wait() error {
	if err := p.command.Wait(); err != nil {
		complaint := strings.Join(strings.Fields(p.stderr.String()), " ")
		return fmt.Errorf("perf %s: %.600s (%w)", p.command.Args[1], complaint, err)
	}
	return nil
}
