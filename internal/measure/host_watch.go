package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

const (
	// hostCheckInterval is how often each of several hosts is asked whether it is fit for work.
	hostCheckInterval = time.Second
	// movePause spreads the terminals that move, since a server's listen queue may be short.
	movePause = 2 * time.Millisecond
	// silenceLimit is how long a terminal must have waited for a host that has frozen, before it gives the host up.
	silenceLimit = 10 * time.Second
)

// errUnsuitable marks a host that would take the terminals, though what they measured there would be wrong.
var errUnsuitable = errors.New("is not ready for the run")

// errStranger keeps a host that takes writes from a run that writes to another.
var errStranger = &engine.UnfitError{
	Reason: "it takes writes, but nothing shows that it is the same database as the host in use",
}

// hostWatch follows the several hosts of a run: it passes over those that become unfit, takes back those that become
// well, and tells the terminals that have to move. It is nil for a run on one host.
type hostWatch struct {
	*measurement
	roster    *roster
	terminals *runner.Runner
	// origin is when the warm-up began.
	origin time.Time
	// unsteady has the seconds in which the host that the monitor watches was away, or had other terminals.
	unsteady map[int]bool
}

// start watches the hosts until the function that it returns is called.
func (w *hostWatch) start(ctx context.Context, origin time.Time, terminals *runner.Runner) (stop func()) {
	w.terminals = terminals
	w.origin = origin
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for host := range w.database.Addresses() {
		running.Go(func() { w.follow(ctx, host) })
	}
	running.Go(func() { w.moveTerminals(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func (w *hostWatch) moveTerminals(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.roster.changed:
		}
		for _, terminal := range w.roster.misplaced() {
			w.terminals.Move(terminal)
			sleepUntil(ctx, time.Now().Add(movePause))
		}
	}
}

// follow checks one host until ctx ends.
func (w *hostWatch) follow(ctx context.Context, host int) {
	// The session has no transactions, so that its questions leave none open.
	session := w.terminalSession()
	session.Autocommit = true
	probe := hostProbe{database: w.database, session: session, host: host}
	defer probe.disconnect()

	for ctx.Err() == nil {
		if w.roster.isWell(host) {
			w.checkWell(ctx, &probe)
		} else {
			w.checkAway(ctx, &probe)
		}
		sleepUntil(ctx, time.Now().Add(hostCheckInterval))
	}
}

// checkWell passes a host over if it is no longer fit.
func (w *hostWatch) checkWell(ctx context.Context, probe *hostProbe) {
	asked := time.Now()
	membership, err := probe.check(ctx)
	switch {
	case err == nil:
		w.roster.setMembership(probe.host, membership)
	case ctx.Err() == nil && showsTrouble(w.database, probe.host, err):
		w.roster.passOver(probe.host, err, asked)
		w.freeTerminals(probe.host, err)
	}
}

// checkAway takes a host back if the terminals can use it again.
func (w *hostWatch) checkAway(ctx context.Context, probe *hostProbe) {
	err := w.tryToTakeBack(ctx, probe)
	if err != nil && ctx.Err() == nil && showsTrouble(w.database, probe.host, err) {
		w.roster.keepAway(probe.host, err)
		w.freeTerminals(probe.host, err)
	}
}

// freeTerminals cuts the connections on which terminals wait for a host that has frozen, so that they go to another.
func (w *hostWatch) freeTerminals(host int, trouble error) {
	if !errors.Is(trouble, context.DeadlineExceeded) {
		return
	}
	for _, terminal := range w.roster.stranded(host) {
		w.terminals.CutIfWaiting(terminal, silenceLimit)
	}
}

func (w *hostWatch) tryToTakeBack(ctx context.Context, probe *hostProbe) error {
	host := probe.host
	probe.disconnect() // The host has to take new connections too.
	if err := w.tryHost(ctx, host); err != nil {
		return err
	}
	membership, err := probe.check(ctx)
	if err != nil || w.roster.isDistrusted(host) {
		return err
	}

	w.roster.setMembership(host, membership)
	if !w.writes {
		w.roster.takeBack(host)
		return nil
	}
	if !w.roster.takeBackWriter(host) {
		return errStranger
	}
	return nil
}

// showsTrouble reports whether a failure to reach a host says more than that all its connections are in use.
func showsTrouble(database *engine.Database, host int, err error) bool {
	waitedForPool := database.PoolerOf(host) != result.NoPooler && errors.Is(err, context.DeadlineExceeded)
	return !waitedForPool && database.Classify(err) != engine.TooManyConnections
}

// hostProbe asks one host whether it is fit for a session.
type hostProbe struct {
	database *engine.Database
	session  engine.Session
	host     int
	conn     db.Conn // nil before the first check, and after a failure
}

// check returns the membership of a host that is fit. It gives a connection that was lost a second chance, since
// somebody may have ended it alone.
func (p *hostProbe) check(ctx context.Context) (membership string, err error) {
	if p.conn != nil && p.database.CheckFitness(ctx, p.conn, p.session) != nil {
		p.disconnect()
	}
	if p.conn == nil {
		p.conn, err = p.database.ConnectTo(ctx, p.session, p.host)
		if err != nil {
			return "", err
		}
	}
	if p.database.PoolerOf(p.host) == result.SessionPooler { // A terminal may need the session.
		defer p.disconnect()
	}
	return p.database.Membership(ctx, p.conn)
}

func (p *hostProbe) disconnect() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}

// tryHost makes the checks of a host that come before a run, which a host that was away may have missed.
func (m *measurement) tryHost(ctx context.Context, host int) error {
	conn, err := m.database.ConnectTo(ctx, engine.Session{Writes: m.writes}, host)
	if err != nil {
		return err
	}
	err = m.checkHasData(ctx, conn, host)
	conn.Close()
	if err != nil {
		return err
	}

	err = m.database.CheckIsolation(ctx, host, m.terminalSession(), m.mix.Catalog())
	if err != nil && !db.IsLost(err) && !engine.IsUnfit(err) {
		return fmt.Errorf("%s %w: %w", m.database.Addresses()[host], errUnsuitable, err)
	}
	return err
}

// checkHasData fails for a host that lacks the loaded tables, as a replica does while it is behind the load.
func (m *measurement) checkHasData(ctx context.Context, conn db.Conn, host int) error {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	names, err := m.database.Tables(ctx, conn)
	if err != nil {
		return err
	}
	isMissing := func(table *db.Table) bool { return !names[table.Name] }
	if slices.ContainsFunc(m.tables, isMissing) || workload.HasJournal(m.workload, names) {
		return fmt.Errorf("%s %w: it does not have the whole load", m.database.Addresses()[host], errUnsuitable)
	}

	routines := m.mix.Catalog().Routines()
	if len(routines) == 0 {
		return nil
	}
	stored, err := m.database.ListRoutines(ctx, conn)
	if err == nil && len(engine.LackingRoutines(routines, stored)) > 0 {
		return fmt.Errorf("%s %w: it does not have the procedures", m.database.Addresses()[host], errUnsuitable)
	}
	return err
}

// record notes where the terminals were in an interval.
func (w *hostWatch) record(interval *result.Interval) {
	if interval.Phase == result.Stragglers {
		return
	}
	asAtStart := w.roster.sample(interval)

	hasTerminals := func(host result.Host) bool { return host.Terminals > 0 }
	watched := slices.IndexFunc(w.result.Hosts, hasTerminals)
	if !asAtStart[watched] {
		// The next second begins as this one ends.
		w.unsteady[interval.Second] = true
		w.unsteady[interval.Second+1] = true
	}
	w.roster.describe(w.result.Hosts, w.origin, w.Warmup, time.Now())
}

// spoils reports whether a sample is of the database, in a second when its host did not have the terminals that the
// sample's waits are divided among.
func (w *hostWatch) spoils(sample *result.Sample) bool {
	return sample.Source == result.Database && w.unsteady[sample.Second]
}
