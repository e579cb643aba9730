// Package measure makes one run: it checks that the run can work, drives it, compares it with the
// database, and stores the result with its verdict.
package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// saveEvery is how many intervals may pass before result.json is brought up to date.
const saveEvery = 5

// measurement is a run in progress.
type measurement struct {
	Options  // of this process's share
	whole    runner.Config
	database *engine.Database
	workload workload.Workload
	data     workload.Data
	script   workload.Mix
	tables   []*db.Table // that are in use
	writes   bool
	storage  []string // the directories of the server
	inMemory []string // why some of them would not survive a power cut
	result   *result.Result

	directory  *result.Directory
	summary    *result.Summary
	monitor    *monitor.Monitor
	observer   Observer
	ledgerHost int // the one that was furthest on

	warnedOfStoring bool
}

// Run makes a run and stores it in the directory. If ctx ends, it stores what was measured until then.
// It returns a result if the terminals started, even together with an error: which is then a StoreError.
func Run(ctx context.Context, database *engine.Database, w workload.Workload, options Options,
	directory *result.Directory, observer Observer,
) (*result.Result, error) {
	options.Helper, options.Notes = database.Helper(), slices.Clone(options.Notes)
	m := &measurement{Options: options.Own(), whole: options.Config, database: database, workload: w, directory: directory, summary: result.NewSummary(), observer: observer}
	release, err := keepTo(options.CPUs, options.Helper)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := m.survey(ctx); err != nil {
		return nil, err
	}
	hosts, err := Preflight(ctx, database, m.script.Catalog(), m.Options)
	if err != nil {
		return nil, err
	}
	r := m.result
	r.Hosts = hosts
	r.Machine, _ = knob.Survey(kernel.Live) // only Linux shows one
	r.Engine.Pooler = database.Pooler()
	session := engine.Session{Isolation: m.Isolation, Writes: m.writes, Autocommit: m.script.Catalog().Autocommit}
	if err := m.checkIsolation(ctx, hosts, session); err != nil {
		return nil, err
	}
	m.monitor = monitor.Open(ctx, database, hosts, db.Form(r.Settings.Statements), m.Monitor)
	defer m.monitor.Close()
	m.judgeStorage(ctx)
	terminals, err := runner.Connect(ctx, m.Config, m.script, newServer(database, session, hosts, r.Client.Waiting))
	if err != nil {
		return nil, err
	}
	if err = m.agree(ctx); err == nil {
		r.Window.Start = cmp.Or(m.StartAt, time.Now()).Add(options.Warmup).UTC() // near enough, should the run be killed at once
		if err = m.save(); err != nil {
			err = &StoreError{Cause: err}
		}
	}
	if err != nil {
		terminals.Close()
		return nil, err
	}
	observer.Started(r)
	undo := arrange(r.Client.Waiting, m.Terminals)
	origin, err := m.await(ctx, func(ctx context.Context) { m.monitor.Begin(ctx, options.Warmup) })
	if err != nil {
		undo()
		m.monitor.End()
		terminals.Close()
		directory.Withdraw()
		return nil, err
	}
	r.Window.Start = origin.Add(options.Warmup - m.ClockAhead).UTC()
	ending := terminals.Run(ctx, origin, func(interval *result.Interval) {
		m.monitor.Tick(interval)
		m.takeSamples()
		m.summary.Add(interval)
		m.noteStoring(directory.Append(interval))
		if interval.Second%saveEvery == 0 {
			m.noteStoring(m.save())
		}
		observer.Interval(interval)
	})
	undo()
	m.monitor.End()
	terminals.Close()

	r.WholeRun.Unanswered, r.WholeRun.GaveUp = ending.Unanswered, ending.GaveUp
	if ending.Hopeless != nil {
		r.WholeRun.StoppedBy = fmt.Sprintf("%v; %s", ending.Hopeless, database.Remedy(ending.Hopeless))
	}
	answered := m.settle(context.WithoutCancel(ctx))
	m.findLosses(context.WithoutCancel(ctx))
	if r.Status = result.Finished; ending.Interrupted {
		r.Status = result.Interrupted
	}
	if answered && !ending.Interrupted {
		r.Notes = append(r.Notes, workload.Recheck(ctx, database, m.script)...)
	}
	if options.Check != workload.NoCheck && !ending.Interrupted {
		m.check(ctx, answered)
	}
	if m.monitor.Profiled() && ctx.Err() == nil {
		m.readProfile(ctx)
	}
	return r, m.saveFinally()
}

// check tests the data. The result is stored first, marked as unchecked, since a check can take long.
func (m *measurement) check(ctx context.Context, answered bool) {
	if !answered {
		m.result.Consistency = &result.Consistency{Error: "the server did not answer"}
		return
	}
	m.result.Consistency = &result.Consistency{Unfinished: true}
	m.noteStoring(m.save())
	m.observer.Checking()
	conditions, err := workload.Check(ctx, m.database, m.ownConditions(m.data.Conditions(m.Check)), m.CheckWorkers)
	switch {
	case err == nil:
		m.result.Consistency = &result.Consistency{Conditions: conditions}
	case ctx.Err() == nil:
		m.result.Consistency = &result.Consistency{Error: err.Error()}
	}
}

// readProfile stores the result first, since perf can take a minute.
func (m *measurement) readProfile(ctx context.Context) {
	m.noteStoring(m.save())
	var stacks []result.Stack
	if m.result.Profile, stacks = m.monitor.ReadProfile(ctx); stacks != nil {
		m.noteStoring(m.directory.SaveStacks(stacks))
	}
}

func (m *measurement) takeSamples() {
	samples, found := m.monitor.Take()
	m.result.Monitoring = &found
	m.takeDurabilitySamples()
	for _, sample := range samples {
		m.summary.AddSample(sample)
		m.noteStoring(m.directory.AppendSample(sample))
		if observer, ok := m.observer.(SampleObserver); ok {
			observer.Sample(sample)
		}
	}
}

// save brings the result up to date and stores it.
func (m *measurement) save() error {
	m.takeSamples()
	if m.summary.Fill(m.result); m.Command != nil {
		m.result.Command = m.Command(m.result)
	}
	m.result.Client.PeakRSS = runner.PeakRSS(m.Helper)
	m.result.Verdict = verdict.Judge(m.result)
	return m.directory.Save(m.result)
}

// server implements runner.Server. Terminals take the usable hosts in turn.
type server struct {
	*engine.Database
	session engine.Session
	usable  []int
	waiting result.Waiting
}

func newServer(database *engine.Database, session engine.Session, hosts []result.Host, waiting result.Waiting) *server {
	s := &server{Database: database, session: session, waiting: waiting}
	for i, host := range hosts {
		if host.Terminals > 0 {
			s.usable = append(s.usable, i)
		}
	}
	return s
}

func (s *server) Connect(ctx context.Context, terminal int) (db.Conn, error) {
	if s.waiting == result.OwnThreads {
		ctx = socket.Blocking(ctx)
	}
	return s.ConnectFrom(socket.Impatient(ctx), s.session, s.usable[terminal%len(s.usable)])
}
