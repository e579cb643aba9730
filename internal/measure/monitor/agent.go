package monitor

import (
	"context"
	"errors"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/measure/monitor/perf"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Verb is the hidden command that runs Serve on another machine.
const Verb = "serve-monitor"

// Serve answers a monitor's calls about this machine until their stream ends. The monitor says when to take a
// sample, so the two machines' clocks need not agree.
func Serve(ctx context.Context, calls io.Reader, answers io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // ends any perf that still runs

	server := rpc.NewServer()
	_ = server.Register(&Agent{ctx: ctx}) // it fails only for a type without suitable methods
	server.ServeCodec(jsonrpc.NewServerCodec(stream{Reader: calls, Writer: answers, onClose: func() {}}))
}

// stream makes a connection of two streams.
type stream struct {
	io.Reader
	io.Writer
	onClose func()
}

func (s stream) Close() error {
	s.onClose()
	return nil
}

// Agent has the methods that a monitor can call on a machine, through net/rpc.
type Agent struct {
	ctx context.Context

	mutex     sync.Mutex
	counters  *counters    // nil until the first sample
	sampledAt time.Time    // when the counters were last read
	server    *processTree // nil until Follow has found the server
	recorder  *perf.Recorder
}

// None is the argument or the reply of a call that has none.
type None struct{}

// Survey describes the machine.
func (a *Agent) Survey(_ None, machine *topology.Machine) error {
	surveyed, err := knob.Survey(kernel.Live)
	if err != nil {
		return err
	}
	*machine = *surveyed
	return nil
}

// Follow finds the database's processes. From then on, the samples have their CPU time.
func (a *Agent) Follow(search Search, found *result.Processes) error {
	pid, err := search.findMainProcess()
	if err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.server = newProcessTree(pid)
	*found = *describeProcesses(kernel.Live, pid, a.server.pids())
	return nil
}

// Sample returns the amounts since the last call.
func (a *Agent) Sample(_ None, sample *result.Sample) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.counters == nil {
		opened, err := openCounters(kernel.Live)
		if err != nil {
			return err
		}
		opened.forks = 0 // so that this first sample looks for new processes
		a.counters = opened
		a.sampledAt = time.Now()
	}

	forksBefore := a.counters.forks
	now := time.Now()
	machine, err := a.counters.next()
	if err != nil {
		return err
	}
	sample.Machine = machine
	sample.Seconds = roundToMicros(now.Sub(a.sampledAt).Seconds())
	a.sampledAt = now

	if a.server != nil {
		machine.Processes = a.server.next(a.counters.forks != forksBefore)
	}
	return nil
}

// PlanProfile tries perf out on the processes that are followed.
func (a *Agent) PlanProfile(options perf.Options, _ *None) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.server == nil {
		return errors.New("the server's processes were not found")
	}
	var err error
	a.recorder, err = perf.NewRecorder(a.ctx, options, a.server.root)
	return err
}

// StartProfile starts perf.
func (a *Agent) StartProfile(None, *None) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.recorder.Start(a.ctx, a.server.pids())
}

// StopProfile stops perf.
func (a *Agent) StopProfile(None, *None) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.recorder.Stop()
	return nil
}

// ReadProfile returns what perf recorded.
func (a *Agent) ReadProfile(_ None, recording *perf.Recording) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var err error
	*recording, err = a.recorder.Read(a.ctx, a.server.everMembers)
	return err
}
