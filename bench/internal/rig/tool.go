package rig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Tool is a load generator that runs as one process until it is killed. It is measured from outside.
type Tool struct {
	Name        string
	Command     []string
	Directory   string
	Connections int
	// Underway is how far Count grows before the tool has surely finished connecting. The warm-up begins then.
	Underway int
	// Count returns a number that grows by one with each of the tool's transactions.
	Count func(ctx context.Context, pid int) (float64, error)
	// StopToCount is for a Count that takes CPU time, for which it would wait seconds behind hundreds of threads.
	StopToCount bool

	// OwnServer is stopped and continued together with the tool. A tool that writes needs one: between its turns its
	// open transactions would hold up the others, and the server would tidy up after it in their time.
	OwnServer *Server
	// ServerPID is set for a server of one process, whose CPU time is to be measured too.
	ServerPID int
}

func (t Tool) freezeServer() {
	if t.OwnServer != nil {
		t.OwnServer.Freeze()
	}
}

func (t Tool) thawServer() {
	if t.OwnServer != nil {
		t.OwnServer.Thaw()
	}
}

// PeakMemory runs the tool by itself for some time, and returns the most memory that it had, in MB.
func (t Tool) PeakMemory(ctx context.Context, duration time.Duration) (float64, error) {
	p, err := t.start(ctx)
	if err != nil {
		return 0, err
	}
	defer p.kill()
	if err := p.warmUp(duration); err != nil {
		return 0, err
	}
	return FamilyUsage(p.pid).PeakMB, nil
}

// process is a tool that has been started.
type process struct {
	Tool
	pid int
	// started is moved forward by each stop for a count, so that the time since then leaves those out.
	started time.Time
	// alive ends with the process. Its cause then has all that the process printed.
	alive context.Context
	stop  context.CancelFunc
	ended chan struct{}
}

func (t Tool) start(ctx context.Context) (*process, error) {
	t.thawServer()
	alive, end := context.WithCancelCause(ctx)
	var output bytes.Buffer
	command := Command(alive, t.Directory, t.Command)
	command.Stdout = &output
	command.Stderr = &output
	if err := command.Start(); err != nil {
		end(err)
		return nil, err
	}

	p := &process{
		Tool:    t,
		pid:     command.Process.Pid,
		started: time.Now(),
		alive:   alive,
		stop:    func() { end(nil) },
		ended:   make(chan struct{}),
	}
	go func() {
		defer close(p.ended)
		_ = command.Wait() // the state says the same
		end(fmt.Errorf("it ended too early, with %v\n%s", command.ProcessState, &output))
	}()
	return p, nil
}

// kill ends the process, and leaves its server running.
func (p *process) kill() {
	p.stop()
	<-p.ended
	p.thawServer()
}

func (p *process) pause() {
	p.halt()
	p.freezeServer()
}

func (p *process) resume() {
	p.thawServer()
	p.signal(syscall.SIGCONT)
}

// halt returns when all threads have stopped.
func (p *process) halt() {
	p.signal(syscall.SIGSTOP)
	awaitStop(p.pid)
}

func (p *process) signal(signal syscall.Signal) {
	if p.alive.Err() == nil {
		_ = syscall.Kill(p.pid, signal) // the next wait finds that it has ended
	}
}

// warmUp waits until the tool has got past connecting, and then for some time more.
func (p *process) warmUp(duration time.Duration) error {
	const interval = 100 * time.Millisecond
	start, err := p.progressAfter(0)
	if err != nil {
		return err
	}
	for now := start; now.minus(start).transactions < float64(p.Underway); {
		now, err = p.progressAfter(interval)
		if err != nil {
			return err
		}
	}
	return Sleep(p.alive, duration)
}

// checkConnections fails if the tool has lost connections. pgbench, for one, goes on without a client that has failed.
func (p *process) checkConnections() error {
	sockets, err := openSockets(p.pid)
	if err != nil || len(sockets) >= p.Connections {
		return err
	}
	return fmt.Errorf("it has only %d of its %d connections left", len(sockets), p.Connections)
}

// progress is what a tool has done and used, up to some time or between two.
type progress struct {
	transactions               float64
	time, clientCPU, serverCPU time.Duration
}

func (p progress) plus(other progress) progress {
	return progress{
		transactions: p.transactions + other.transactions,
		time:         p.time + other.time,
		clientCPU:    p.clientCPU + other.clientCPU,
		serverCPU:    p.serverCPU + other.serverCPU,
	}
}

func (p progress) minus(other progress) progress {
	return progress{
		transactions: p.transactions - other.transactions,
		time:         p.time - other.time,
		clientCPU:    p.clientCPU - other.clientCPU,
		serverCPU:    p.serverCPU - other.serverCPU,
	}
}

func (p *process) progressAfter(wait time.Duration) (progress, error) {
	if err := Sleep(p.alive, wait); err != nil {
		return progress{}, err
	}
	if !p.StopToCount {
		return p.readProgress()
	}

	p.halt()
	ran := time.Since(p.started)
	now, err := p.readProgress()
	now.time = ran
	p.started = time.Now().Add(-ran)
	p.signal(syscall.SIGCONT)
	return now, err
}

func (p *process) readProgress() (now progress, err error) {
	now.transactions, err = p.Count(p.alive, p.pid)
	if err != nil {
		return progress{}, cmp.Or(context.Cause(p.alive), err)
	}
	now.time = time.Since(p.started)
	now.clientCPU, err = cpuTime(p.pid)
	if err != nil || p.ServerPID == 0 {
		return now, err
	}
	now.serverCPU, err = cpuTime(p.ServerPID)
	return now, err
}

// cpuTime reads the scheduler's clock of a process, since the ticks in /proc are too coarse for a short window.
func cpuTime(pid int) (time.Duration, error) {
	clocks, err := kernel.ReadClocks(pid)
	return time.Duration(clocks.Exact), err
}
