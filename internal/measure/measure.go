// Package measure makes one run: it checks that the run can work, drives it, compares it with the
// database, and stores the result with its verdict.
package measure

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
	"github.com/dbdyno/dbdyno/internal/measure/monitor"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// measurement is a run in progress.
type measurement struct {
	Options                 // of this process's share of the run
	whole     runner.Config // of all shards together
	database  *engine.Database
	workload  workload.Workload
	directory *result.Directory
	observer  Observer

	// The survey sets these.
	data    workload.Data
	mix     workload.Mix
	tables  []*db.Table // the tables in use, if the workload has any
	writes  bool
	storage []string // the server's directories
	result  *result.Result

	monitor   *monitor.Monitor
	hostWatch *hostWatch // nil if there is one host
	summary   *result.Summary
	// inMemory has the reasons why some of the database's files would not survive a power cut.
	inMemory []string
	// ledgerHost is the index of the host whose ledger was furthest on after the run.
	ledgerHost      int
	warnedOfStoring bool
}

// Run makes a run and stores it in the directory. If ctx ends, it stores what was measured until then.
// It returns a result if the terminals started. An error that comes with a result is a *StoreError.
func Run(
	ctx context.Context, database *engine.Database, w workload.Workload, options Options,
	directory *result.Directory, observer Observer,
) (*result.Result, error) {
	options.HelperPID = database.BridgePID()
	options.Cores = availableCores(options.CPUs)
	options.Embedded = database.Embedded
	options.Notes = slices.Clone(options.Notes)
	m := &measurement{
		Options:   options.ForShard(),
		whole:     options.Config,
		database:  database,
		workload:  w,
		directory: directory,
		observer:  observer,
		summary:   result.NewSummary(),
	}

	release, err := confineClient(m.CPUs, m.HelperPID)
	if err != nil {
		return nil, err
	}
	defer release()

	if err := m.prepare(ctx); err != nil {
		return nil, err
	}
	slog.Debug("opening the monitor")
	m.monitor = monitor.Open(ctx, database, m.result.Hosts, db.Form(m.result.Settings.Statements), m.Monitor)
	defer m.monitor.Close()
	m.findStorageInMemory(ctx)

	ending, err := m.runTerminals(ctx)
	if err != nil {
		return nil, err
	}
	m.conclude(ctx, ending)
	return m.result, m.saveFinally()
}

// prepare describes the run in its result, and checks that it can work.
func (m *measurement) prepare(ctx context.Context) error {
	slog.Debug("surveying the data and the server", "workload", m.workload.Name())
	if err := m.survey(ctx); err != nil {
		return err
	}
	var check hostCheck
	if m.database.HasSeveralHosts() {
		check = m.checkHasData
	}
	hosts, troubles, err := preflight(ctx, m.database, m.mix.Catalog(), m.Options, check)
	if err != nil {
		return err
	}
	if m.database.HasSeveralHosts() {
		roster := newRoster(hosts, troubles, m.Terminals, m.database.Target.InOrder)
		m.hostWatch = &hostWatch{measurement: m, roster: roster, unsteady: map[int]bool{}}
	}

	m.result.Hosts = hosts
	m.result.Machine, _ = knob.Survey(kernel.Live) // only Linux shows one
	m.result.Engine.Pooler = m.database.Pooler()
	return m.checkIsolation(ctx)
}

// terminalSession returns what the terminals ask of their sessions.
func (m *measurement) terminalSession() engine.Session {
	return engine.Session{Isolation: m.Isolation, Writes: m.writes, Autocommit: m.mix.Catalog().Autocommit}
}

// runTerminals connects the terminals, waits for the start, and runs the warm-up and the window.
func (m *measurement) runTerminals(ctx context.Context) (runner.Ending, error) {
	r := m.result
	server := &terminalServer{Database: m.database, session: m.terminalSession()}
	if m.hostWatch != nil {
		server.roster = m.hostWatch.roster
	}
	restoreCollector := limitGarbage(m.Config)
	defer restoreCollector()
	terminals, err := runner.Connect(ctx, m.Config, m.mix, server)
	if err != nil {
		return runner.Ending{}, err
	}
	defer terminals.Close()

	if err := m.agreeOnStart(ctx); err != nil {
		return runner.Ending{}, err
	}
	// This start is near enough, should the run be killed at once.
	r.Window.Start = cmp.Or(m.StartAt, time.Now()).Add(m.Warmup).UTC()
	if err := m.save(); err != nil {
		return runner.Ending{}, &StoreError{Cause: err}
	}
	m.observer.Started(r)

	// The monitor ends before the terminals disconnect, so that its last sample still has their sessions.
	defer m.monitor.End()
	restorePolicy := gatherAnswers(m.Config)
	defer restorePolicy()

	slog.Debug("starting the terminals", "warmup", m.Warmup)
	origin, err := m.awaitStart(ctx, func(ctx context.Context) { m.monitor.Begin(ctx, m.Warmup) })
	if err != nil {
		m.directory.Withdraw()
		return runner.Ending{}, err
	}
	r.Window.Start = origin.Add(m.Warmup - m.ClockAhead).UTC()
	if m.hostWatch != nil {
		stopWatching := m.hostWatch.start(ctx, origin, terminals)
		defer stopWatching()
	}
	return terminals.Run(ctx, origin, m.recordInterval), nil
}

func (m *measurement) recordInterval(interval *result.Interval) {
	if m.hostWatch != nil {
		m.hostWatch.record(interval)
	}
	m.monitor.Tick(interval)
	m.takeSamples()
	m.summary.Add(interval)
	m.warnIfNotStored(m.directory.Append(interval))
	if interval.Second%saveEvery == 0 {
		m.warnIfNotStored(m.save())
	}
	m.observer.Interval(interval)
}

// takeSamples stores and passes on what the monitor has found since the last call.
func (m *measurement) takeSamples() {
	samples, monitoring := m.monitor.Take()
	m.result.Monitoring = &monitoring
	m.takeDurabilitySamples()

	for _, sample := range samples {
		if m.hostWatch != nil && m.hostWatch.spoils(sample) {
			continue
		}
		m.summary.AddSample(sample)
		m.warnIfNotStored(m.directory.AppendSample(sample))
		if observer, ok := m.observer.(SampleObserver); ok {
			observer.Sample(sample)
		}
	}
}

// conclude completes the result, once the terminals have stopped. The ledger is read even after Ctrl-C.
func (m *measurement) conclude(ctx context.Context, ending runner.Ending) {
	slog.Debug("the terminals have stopped", "interrupted", ending.Interrupted, "unanswered", ending.Unanswered)
	r := m.result
	r.WholeRun.Unanswered = ending.Unanswered
	r.WholeRun.GaveUp = ending.GaveUp
	if ending.PersistentError != nil {
		r.WholeRun.StoppedBy = fmt.Sprintf("%v; %s", ending.PersistentError, m.database.Remedy(ending.PersistentError))
	}

	answered := m.readFinalLedger(context.WithoutCancel(ctx))
	m.findLosses(context.WithoutCancel(ctx))

	if ending.Interrupted {
		r.Status = result.Interrupted
	} else {
		r.Status = result.Finished
		m.verifyData(ctx, answered)
	}
	if m.monitor.Profiled() && ctx.Err() == nil {
		m.readProfile(ctx)
	}
}

// verifyData looks at the data after a run that was not interrupted, given whether the server has answered since.
func (m *measurement) verifyData(ctx context.Context, answered bool) {
	r := m.result
	if answered {
		m.database.Prefer(m.ledgerHost) // Another may be a replica that is behind.
		r.Notes = append(r.Notes, workload.Recheck(ctx, m.database, m.mix)...)
	}
	switch {
	case m.Check == workload.NoCheck:
	case answered:
		m.checkConsistency(ctx)
	default:
		r.Consistency = &result.Consistency{Error: "the server did not answer"}
	}
}

// checkConsistency first stores the result, marked as unchecked, since a check can take long.
func (m *measurement) checkConsistency(ctx context.Context) {
	slog.Debug("checking the data", "depth", m.Check)
	m.result.Consistency = &result.Consistency{Unfinished: true}
	m.warnIfNotStored(m.save())
	m.observer.Checking()

	own := m.ownConditions(m.data.Conditions(m.Check))
	conditions, err := workload.Check(ctx, m.database, own, m.CheckWorkers)
	switch {
	case err == nil:
		m.result.Consistency = &result.Consistency{Conditions: conditions}
	case ctx.Err() == nil:
		m.result.Consistency = &result.Consistency{Error: err.Error()}
	}
}

// readProfile first stores the result, since perf can take a minute.
func (m *measurement) readProfile(ctx context.Context) {
	slog.Debug("reading the profile")
	m.warnIfNotStored(m.save())

	profile, stacks := m.monitor.ReadProfile(ctx)
	m.result.Profile = profile
	if stacks != nil {
		m.warnIfNotStored(m.directory.SaveStacks(stacks))
	}
}
