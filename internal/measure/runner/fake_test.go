package runner

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/eventloop"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The tests run on a virtual clock against the fakes of this file, so every figure is exact.

var (
	errDeadlock = &db.ServerError{Code: "deadlock"}
	errRefused  = &db.ServerError{Code: "refused", Message: "no"}
	errNoColumn = &db.ServerError{Code: "no column"}
	errCutOff   = &db.ServerError{Code: "cut off"}
	errLost     = &db.LostError{Cause: io.EOF}
)

// answerFunc says how long an attempt takes and how it ends. A terminal numbers its inputs and attempts from 1.
type answerFunc func(at time.Duration, input, attempt int) (time.Duration, error)

// fake is both the mix and the server. A transaction is one write and its COMMIT.
type fake struct {
	catalog *db.Catalog
	write   *db.Statement
	origin  time.Time
	answer  answerFunc
	// failAtCommit moves an attempt's failure from the write to the COMMIT.
	failAtCommit bool
	// nextRollbackError, if set, is the answer to one ROLLBACK. It is for a run with one terminal.
	nextRollbackError error
	// refuse, if set, can make a connection fail.
	refuse func(at time.Duration) error
	paced  workload.PacedTerminals // nil unless the run is paced

	commits   atomic.Int64
	openConns atomic.Int64
}

func newFake(answer answerFunc) *fake {
	f := &fake{catalog: db.NewCatalog(db.Controls{}), answer: answer, origin: time.Now()}
	f.write = f.catalog.Write("write", "")
	return f
}

// steady returns a server that takes the same time for every transaction.
func steady(d time.Duration) *fake {
	return newFake(func(time.Duration, int, int) (time.Duration, error) { return d, nil })
}

func (f *fake) Types() []string                         { return []string{"only", result.Delivery} }
func (f *fake) Counters() []string                      { return []string{"pairs"} }
func (f *fake) Catalog() *db.Catalog                    { return f.catalog }
func (f *fake) Terminal(int) workload.Terminal          { return &fakeTerminal{fake: f} }
func (f *fake) PacedTerminals() workload.PacedTerminals { return f.paced }

func (f *fake) Classify(err error) engine.Class {
	switch {
	case errors.Is(err, errDeadlock):
		return engine.Conflict
	case errors.Is(err, errCutOff):
		return engine.Unavailable
	case errors.Is(err, errNoColumn):
		return engine.Mismatched
	default:
		return engine.Other
	}
}

func (f *fake) Connect(context.Context, int) (db.Conn, error) {
	if f.refuse != nil {
		if err := f.refuse(time.Since(f.origin)); err != nil {
			return nil, err
		}
	}
	f.openConns.Add(1)
	return &fakeConn{fake: f, interrupted: make(chan struct{})}, nil
}

type fakeTerminal struct {
	*fake
	input, attempt int
}

func (t *fakeTerminal) Draw() int {
	t.input++
	t.attempt = 0
	return 0
}

func (t *fakeTerminal) Execute(s *db.Session) (workload.Outcome, error) {
	t.attempt++
	s.Begin()
	s.Do(t.write, db.Int(t.input), db.Int(t.attempt))

	var outcome workload.Outcome
	outcome.Counters[0] = 2
	return outcome, s.Commit()
}

type fakeConn struct {
	db.Conn
	fake        *fake
	interrupted chan struct{}
	once        sync.Once
}

func (c *fakeConn) Prepare(context.Context, *db.Catalog) error         { return nil }
func (c *fakeConn) Dedicate(context.Context) ([]*socket.Stream, error) { return nil, nil }
func (c *fakeConn) Interrupt()                                         { c.once.Do(func() { close(c.interrupted) }) }
func (c *fakeConn) Close()                                             { c.fake.openConns.Add(-1) }

func (c *fakeConn) Exchange(batch *db.Batch) (int, error) {
	batch.RoundTrips++
	args := batch.Calls[0].Args
	if len(args) == 0 {
		return c.fake.rollBack()
	}

	takes, err := c.fake.answer(time.Since(c.fake.origin), int(args[0].N), int(args[1].N))
	select {
	case <-time.After(takes):
	case <-c.interrupted:
		return 0, &db.LostError{Cause: io.ErrClosedPipe}
	}

	switch {
	case err == nil:
		c.fake.commits.Add(1)
		return 2, nil
	case c.fake.failAtCommit:
		return 1, err
	default:
		return 0, err
	}
}

func (f *fake) rollBack() (int, error) {
	err := f.nextRollbackError
	if err == nil {
		return 1, nil
	}
	f.nextRollbackError = nil
	return 0, err
}

// pacing describes terminals that begin a step apart and always pause for the same time. The first few only queue
// their transactions, all in one queue. The server gets a terminal's number as the input.
type pacing struct {
	terminals, queuing int
	first, step, pause time.Duration
}

type fakePacedTerminals struct {
	*fake
	pacing
}

func (p fakePacedTerminals) Terminals() int            { return p.terminals }
func (p fakePacedTerminals) First(n int) time.Duration { return p.first + time.Duration(n)*p.step }
func (p fakePacedTerminals) Next(int) time.Duration    { return p.pause }

func (p fakePacedTerminals) NewWorker() workload.Worker {
	return &fakeWorker{fakeTerminal: fakeTerminal{fake: p.fake}}
}

func (p fakePacedTerminals) Enter(n int) workload.Entry {
	if n < p.queuing {
		return workload.Entry{Terminal: int32(n), Type: 1, Queue: 1}
	}
	return workload.Entry{Terminal: int32(n)}
}

type fakeWorker struct {
	fakeTerminal
	entry workload.Entry
}

func (w *fakeWorker) Accept(entry workload.Entry) { w.entry = entry }

func (w *fakeWorker) Draw() int {
	w.input = int(w.entry.Terminal)
	w.attempt = 0
	return int(w.entry.Type)
}

// outcome is a finished run.
type outcome struct {
	result.Result
	Ending
	only      result.Transaction // the figures of the type "only"
	intervals []result.Interval
	took      time.Duration
}

// withGoroutines makes a run fit for the virtual clock, which knows nothing of epoll.
func withGoroutines(config Config) Config {
	config.Cores = 2
	if config.newLoop == nil {
		config.newLoop = func() (eventloop.Loop, error) { return eventloop.NewGoroutines(), nil }
	}
	return config
}

// run makes a run, and checks that it counted every commit and closed every connection.
func run(ctx context.Context, t *testing.T, config Config, f *fake) *outcome {
	t.Helper()
	r, err := Connect(ctx, withGoroutines(config), f, f)
	if err != nil {
		t.Fatal(err)
	}

	o := &outcome{Result: result.Result{TransactionTypes: f.Types()}}
	summary := result.NewSummary()
	o.Ending = r.Run(ctx, f.origin, func(interval *result.Interval) {
		summary.Add(interval)
		o.intervals = append(o.intervals, *interval)
	})
	r.Close()
	summary.Fill(&o.Result)
	o.only = o.Transactions["only"]
	o.took = time.Since(f.origin)

	equal(t, "commits that were counted", o.WholeRun.Total().Completed, f.commits.Load())
	equal(t, "connections left open", f.openConns.Load(), 0)
	return o
}

func runPaced(ctx context.Context, t *testing.T, config Config, f *fake, terminals pacing) *outcome {
	t.Helper()
	config.Paced = true
	config.Mode = db.Pipelined
	f.paced = fakePacedTerminals{fake: f, pacing: terminals}
	return run(ctx, t, config, f)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.IsNaN(got) || math.Abs(got-want) > tolerance {
		t.Errorf("%s: got %v, want %v ± %v", what, got, want, tolerance)
	}
}

// near allows for the 1% by which a histogram's figure may be off.
func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	within(t, what, got, want, 0.01*want)
}

// onVirtualClock runs a subtest under synctest.
func onVirtualClock(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
