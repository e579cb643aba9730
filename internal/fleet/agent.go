package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// ResultDirectory is where a shard stores its result, within its agent's directory.
const ResultDirectory = "result"

// windDown is how long a shard may take to end once it is to stop. A run needs up to 18 s for its stragglers and its ledger.
const windDown = 30 * time.Second

// Agent is a shard's end.
type Agent struct {
	// Build names this dbdyno.
	Build string
	// Lease is how long it goes on without hearing from the controller. It waits FirstCall longer for the first word.
	Lease, FirstCall time.Duration
	// Work is called once, with the request's files in Directory.
	Work func(ctx context.Context, request *Request) Outcome

	// Directory is the work's own, and goes with it.
	Directory string
	// Progress is for a load to keep up to date.
	Progress workload.Progress

	link     *link
	tunnel   *tunnel
	requests chan *Request
	starts   chan Start
	stop     context.CancelFunc
}

// Meet waits until all shards are ready for a step.
func (a *Agent) Meet(ctx context.Context, step Step) (Start, error) {
	a.link.send(message{Meet: step})
	select {
	case start := <-a.starts:
		return start, nil
	case <-ctx.Done():
		return Start{}, ctx.Err()
	}
}

// Report tells the controller of a finished share of a load.
func (a *Agent) Report(loaded Loaded) { a.link.send(message{Loaded: &loaded}) }

// Watched leads to the monitor's agent on the database's machine.
func (a *Agent) Watched() io.ReadWriter { return a.tunnel }

func (a *Agent) receive(m *message) {
	switch {
	case m.Request != nil:
		a.requests <- m.Request
	case m.Ping:
		a.link.send(message{Clock: time.Now().UnixNano()})
	case m.Go != nil:
		a.starts <- *m.Go
	case m.Stop:
		a.stop()
	case m.Watch != nil:
		a.tunnel.deliver(m.Watch)
	case m.Unwatched != "":
		a.tunnel.close(errors.New(m.Unwatched))
	}
}

// Serve does a controller's request. Each of the calls replaces the one before; once there can be no more, the
// end of the last is the controller's. It fails unless the controller has learnt how the work ended.
func (a *Agent) Serve(ctx context.Context, calls <-chan io.ReadWriteCloser) (err error) {
	directory, remove, err := scratch.Make("", "shard-")
	if err != nil {
		return err
	}
	defer remove()
	a.Directory = directory
	working, stop := context.WithCancel(ctx)
	defer stop()
	a.link, a.requests, a.starts, a.stop = newLink(a.receive), make(chan *Request, 1), make(chan Start, 1), stop
	a.tunnel = newTunnel(a.link)
	defer a.tunnel.close(io.EOF)
	a.link.send(message{Hello: &hello{a.Build, result.Format}})

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		a.work(working, ctx)
	}()
	err = a.attend(ctx, calls, ended)
	stop()
	select {
	case <-ended:
	case <-time.After(windDown):
	}
	return err
}

// attend answers calls until the work has ended and that is known, or the controller has gone.
func (a *Agent) attend(ctx context.Context, calls <-chan io.ReadWriteCloser, ended <-chan struct{}) error {
	var current io.Closer
	var hungUp chan struct{}
	ticker := time.NewTicker(heartbeat / 5)
	defer ticker.Stop()
	for patience := a.Lease + a.FirstCall; ; {
		select {
		case call, open := <-calls:
			if !open {
				calls = nil
				break
			}
			if current != nil {
				_ = current.Close()
			}
			a.link.touch()
			end := make(chan struct{})
			current, hungUp, patience = call, end, a.Lease
			go func() {
				defer close(end)
				_ = a.link.serve(call) // the controller has its own account of why it ended
			}()
		case <-hungUp:
			_ = current.Close()
			hungUp = nil
		case <-ended:
			ended = nil
		case <-ticker.C:
		}
		switch {
		case ended == nil && a.link.confirmed():
			return nil
		case hungUp == nil && ctx.Err() != nil:
			return ctx.Err()
		case calls == nil && hungUp == nil:
			return errors.New("the controller has gone")
		case a.link.silence() > patience:
			return fmt.Errorf("nothing was heard from the controller for %v", patience)
		}
	}
}

// work does the request, and sends what it stores as it goes. signalled ends if this process is told to.
func (a *Agent) work(ctx, signalled context.Context) {
	outcome := make(chan Outcome, 1)
	go func() {
		select {
		case <-ctx.Done():
			outcome <- Outcome{}
		case request := <-a.requests:
			if err := a.unpack(request); err != nil {
				outcome <- Outcome{Error: err.Error()}
			} else {
				outcome <- a.Work(ctx, request)
			}
		}
	}()
	stored := newOriginal(filepath.Join(a.Directory, ResultDirectory))
	var end *done
	for told := (loadProgress{}); end == nil; {
		select {
		case o := <-outcome:
			end = &done{Outcome: o, Signalled: signalled.Err() != nil}
		case <-time.After(heartbeat):
		}
		for _, piece := range stored.news() {
			a.link.send(message{Piece: piece})
		}
		p := &a.Progress
		if now := (loadProgress{p.Rows.Load(), p.SkippedRows.Load(), p.TotalRows.Load(), p.Steps.Load(), p.TotalSteps.Load()}); now != told {
			told = now
			a.link.send(message{Progress: &now})
		}
	}
	var err error
	if end.Digests, err = digests(stored.path); err != nil {
		end.Error = fmt.Sprint("read its result: ", err)
	}
	a.link.send(message{Done: end})
}

func (a *Agent) unpack(request *Request) error {
	root, err := os.OpenRoot(a.Directory)
	if err != nil {
		return err
	}
	for name, content := range request.Files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, content, 0o600))
	}
	return errors.Join(err, root.Close())
}
