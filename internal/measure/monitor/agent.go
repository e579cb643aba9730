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
	defer cancel() // which ends perf
	server := rpc.NewServer()
	_ = server.Register(&Agent{ctx: ctx}) // it fails only for a type without such methods
	server.ServeCodec(jsonrpc.NewServerCodec(stream{calls, answers, func() {}}))
}

type stream struct {
	io.Reader
	io.Writer
	close func()
}

func (s stream) Close() error { s.close(); return nil }

// Agent is what a monitor can ask of a machine.
type Agent struct {
	ctx      context.Context
	mutex    sync.Mutex
	counters *counters
	family   *family
	at       time.Time
	recorder *perf.Recorder
}

// None is the argument or the answer of a call that has none.
type None struct{}

// Survey describes the machine.
func (a *Agent) Survey(_ None, machine *topology.Machine) error {
	surveyed, err := knob.Survey(kernel.Live)
	if err == nil {
		*machine = *surveyed
	}
	return err
}

// Follow finds the database's processes, whose time the samples then have.
func (a *Agent) Follow(search Search, found *result.Processes) error {
	pid, err := search.find()
	if err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.family = newFamily(pid)
	*found = *describe(kernel.Live, pid, a.family.pids())
	return nil
}

// Sample gives the amounts since the last call.
func (a *Agent) Sample(_ None, sample *result.Sample) (err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.counters == nil {
		if a.counters, err = openCounters(kernel.Live); err != nil {
			return err
		}
		a.counters.forks, a.at = 0, time.Now()
	}
	forks, now := a.counters.forks, time.Now()
	if sample.Machine, err = a.counters.next(); err != nil {
		return err
	}
	if sample.Seconds, a.at = micros(now.Sub(a.at).Seconds()), now; a.family != nil {
		sample.Machine.Processes = a.family.next(a.counters.forks != forks)
	}
	return nil
}

// PlanProfile tries perf out on the processes that are followed.
func (a *Agent) PlanProfile(options perf.Options, _ *None) (err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.family == nil {
		return errors.New("the server's processes were not found")
	}
	a.recorder, err = perf.NewRecorder(a.ctx, options, a.family.main)
	return err
}

// StartProfile starts perf.
func (a *Agent) StartProfile(None, *None) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.recorder.Start(a.ctx, a.family.pids())
}

// StopProfile stops it.
func (a *Agent) StopProfile(None, *None) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.recorder.Stop()
	return nil
}

// ReadProfile gives what it found.
func (a *Agent) ReadProfile(_ None, recording *perf.Recording) (err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	*recording, err = a.recorder.Read(a.ctx, a.family.ever)
	return err
}
