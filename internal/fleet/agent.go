package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// ResultDirectory is where a shard stores its result, within its agent's directory.
const ResultDirectory = "result"

// stopTimeout is how long a shard may take to end once it is told to stop.
// A run needs up to 18 s for its stragglers and its ledger.
const stopTimeout = 30 * time.Second

// Agent does one shard's work for a controller.
type Agent struct {
	// Build names the build of this dbdyno.
	Build string
	// Lease is how long the agent goes on without hearing from the controller.
	Lease time.Duration
	// ConnectTimeout is how much longer it waits for the controller's first connection.
	ConnectTimeout time.Duration
	// Work is called once, with the request's files in Directory.
	Work func(ctx context.Context, request *Request) Outcome

	// Directory is set by Serve to a temporary directory for the work, and is removed afterwards.
	Directory string
	// Progress is kept up to date by a load, and passed on to the controller.
	Progress workload.Progress

	link     *link
	tunnel   *tunnel
	requests chan json.RawMessage
	starts   chan Start
	stopWork context.CancelFunc
}

// AwaitBarrier waits until all shards are ready for a step, and returns when the step begins.
func (a *Agent) AwaitBarrier(ctx context.Context, step Step) (Start, error) {
	a.link.send(message{ReadyFor: step})
	select {
	case start := <-a.starts:
		return start, nil
	case <-ctx.Done():
		return Start{}, ctx.Err()
	}
}

// ReportLoaded tells the controller that this shard's part of a load is finished.
func (a *Agent) ReportLoaded(loaded Loaded) { a.link.send(message{Loaded: &loaded}) }

// MonitorTunnel returns a stream that leads through the controller to the monitor's agent on the database's machine.
func (a *Agent) MonitorTunnel() io.ReadWriter { return a.tunnel }

// Serve does a controller's request. Each of the connections replaces the one before. Once their channel is closed,
// the end of the last one means that the controller has gone.
// Serve fails unless the controller has learnt how the work ended.
func (a *Agent) Serve(ctx context.Context, connections <-chan io.ReadWriteCloser) error {
	directory, remove, err := scratch.Make("", "shard-")
	if err != nil {
		return err
	}
	defer remove()
	a.Directory = directory

	working, stopWork := context.WithCancel(ctx)
	defer stopWork()
	a.stopWork = stopWork
	a.requests = make(chan json.RawMessage, 1)
	a.starts = make(chan Start, 1)
	a.link = newLink("controller", a.receive)
	a.tunnel = newTunnel(a.link)
	defer a.tunnel.close(io.EOF)
	a.link.send(message{Hello: &hello{Build: a.Build, ResultFormat: result.Format}})

	workEnded := make(chan struct{})
	go func() {
		defer close(workEnded)
		a.workAndReport(working, ctx)
	}()
	err = a.serveConnections(ctx, connections, workEnded)

	stopWork()
	select {
	case <-workEnded:
	case <-time.After(stopTimeout):
	}
	return err
}

func (a *Agent) receive(m *message) {
	switch {
	case m.Request != nil:
		a.requests <- m.Request
	case m.Ping:
		a.link.send(message{Clock: time.Now().UnixNano()})
	case m.Start != nil:
		a.starts <- *m.Start
	case m.Stop:
		a.stopWork()
	case m.Tunnel != nil:
		a.tunnel.deliver(m.Tunnel)
	case m.TunnelClosed != "":
		a.tunnel.close(errors.New(m.TunnelClosed))
	}
}

// serveConnections returns nil when the work has ended and the controller knows that, or an error when the
// controller has gone. The loop sets each of its channels to nil once that channel is closed.
func (a *Agent) serveConnections(
	ctx context.Context, connections <-chan io.ReadWriteCloser, workEnded <-chan struct{},
) error {
	var current io.Closer
	var currentEnded <-chan struct{}
	silenceLimit := a.Lease + a.ConnectTimeout
	ticker := time.NewTicker(heartbeat / 5)
	defer ticker.Stop()

	for {
		select {
		case conn, open := <-connections:
			if !open {
				connections = nil
				break
			}
			if current != nil {
				_ = current.Close()
			}
			current = conn
			currentEnded = a.startServing(conn)
			silenceLimit = a.Lease
		case <-currentEnded:
			_ = current.Close()
			currentEnded = nil
		case <-workEnded:
			workEnded = nil
		case <-ticker.C:
		}

		connected := currentEnded != nil
		switch {
		case workEnded == nil && a.link.allAcked():
			return nil
		case !connected && ctx.Err() != nil:
			return ctx.Err()
		case !connected && connections == nil:
			return errors.New("the controller has gone")
		case a.link.silence() > silenceLimit:
			return fmt.Errorf("nothing was heard from the controller for %v", silenceLimit)
		}
	}
}

// startServing gives the link a connection, and returns a channel that is closed when that has ended.
func (a *Agent) startServing(conn io.ReadWriter) <-chan struct{} {
	a.link.resetSilence()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := a.link.serve(conn) // only for the log, since the controller has its own account of it
		slog.Debug("the connection to the controller ended", "reason", err)
	}()
	return ended
}

// workAndReport does the request, and sends its progress and what it stores as it goes.
// The context of the process ends at a signal. That of the work also ends when the controller says so.
func (a *Agent) workAndReport(working, process context.Context) {
	outcomes := make(chan Outcome, 1)
	go func() { outcomes <- a.doRequest(working) }()

	stored := newResultTail(filepath.Join(a.Directory, ResultDirectory))
	var reported loadProgress
	var last *done
	for last == nil {
		select {
		case outcome := <-outcomes:
			last = &done{Outcome: outcome, Signalled: process.Err() != nil}
		case <-time.After(heartbeat):
		}

		for _, chunk := range stored.newChunks() {
			a.link.send(message{Chunk: chunk})
		}
		if progress := a.loadProgress(); progress != reported {
			reported = progress
			a.link.send(message{Progress: &progress})
		}
	}

	var err error
	last.Digests, err = digestFiles(stored.directory)
	if err != nil {
		last.Error = fmt.Sprint("read its result: ", err)
	}
	a.link.send(message{Done: last})
}

func (a *Agent) loadProgress() loadProgress {
	return loadProgress{
		Rows:        a.Progress.Rows.Load(),
		SkippedRows: a.Progress.SkippedRows.Load(),
		TotalRows:   a.Progress.TotalRows.Load(),
		Steps:       a.Progress.Steps.Load(),
		TotalSteps:  a.Progress.TotalSteps.Load(),
	}
}

// doRequest waits for the request and does it.
func (a *Agent) doRequest(ctx context.Context) Outcome {
	var encoded json.RawMessage
	select {
	case encoded = <-a.requests:
	case <-ctx.Done():
		return Outcome{}
	}

	request, err := decodeRequest(encoded)
	if err != nil {
		return a.Unreadable(err)
	}
	if err := writeFiles(a.Directory, request.Files); err != nil {
		return Outcome{Error: err.Error()}
	}
	return a.Work(ctx, request)
}

// decodeRequest refuses a field that it does not know, since a shard that left it out would do other work.
func decodeRequest(encoded json.RawMessage) (*Request, error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	request := &Request{}
	if err := decoder.Decode(request); err != nil {
		return nil, err
	}
	return request, nil
}

// Unreadable returns the outcome for a request that this build cannot decode, whether as a whole or in its Run.
func (a *Agent) Unreadable(cause error) Outcome {
	const format = "its dbdyno, the build %.12s, cannot read the controller's request (%v); use the same build on both"
	return Outcome{Error: fmt.Sprintf(format, a.Build, cause)}
}

// writeFiles refuses a path that leads out of the directory.
func writeFiles(directory string, files map[string][]byte) error {
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()

	for name, content := range files {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(name, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
