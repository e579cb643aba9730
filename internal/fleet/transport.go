package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// Transport is where the shards run. They are numbered from 1.
type Transport interface {
	Shards() int
	// Open does what all have in common. Close takes it back, and is called even if Open failed.
	Open(ctx context.Context) error
	Close() error
	// Dial connects to a shard's agent, and waits for it if need be, telling why. An error is the shard's end.
	// Unless it is the first time, broke is how the connection before it ended.
	Dial(ctx context.Context, number int, broke error, waiting func(why string)) (io.ReadWriteCloser, error)
	// Redials reports whether an agent outlives its connection.
	Redials() bool
	// Name is a shard's place.
	Name(number int) string
	// Explain is what else is known of a shard that was ended from outside, if anything.
	Explain(ctx context.Context, number int) string
}

// process is a connection through a program's standard streams.
type process struct {
	io.Reader
	io.WriteCloser
	command *exec.Cmd
	stderr  tail
	close   func() error
}

func startProcess(command *exec.Cmd) (io.ReadWriteCloser, error) {
	p := &process{command: command}
	command.Stderr, command.WaitDelay = &p.stderr, time.Second
	var errs [2]error
	p.WriteCloser, errs[0] = command.StdinPipe()
	p.Reader, errs[1] = command.StdoutPipe()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	p.close = sync.OnceValue(p.end)
	return p, command.Start()
}

// Close returns what the program complained of.
func (p *process) Close() error { return p.close() }

// end gives the program a moment to pass on the end of its input.
func (p *process) end() error {
	_ = p.WriteCloser.Close()
	defer time.AfterFunc(time.Second, func() { _ = p.command.Process.Kill() }).Stop()
	if err := p.command.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return errors.New(cmp.Or(oneLine(string(p.stderr)), err.Error()))
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-1000, 0):]
	return len(data), nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
