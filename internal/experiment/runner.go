// Package experiment runs sweeps and tunings. Both are made of one kind of trial: restore the data, set the host, start
// the server with its settings, warm up, measure, judge, and put all back.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Setup is all that the trials of one point need.
type Setup struct {
	// Server is a managed one, and Temporary one to be made. With neither, Target is the database; and if that is
	// SQLite without a file, a temporary one.
	Server    *server.Server
	Temporary *server.Request
	Target    db.Target

	Workload workload.Workload
	Load     workload.Request
	Run      measure.Options
	// Variation is for a server of the first two kinds.
	Variation server.Variation
	// Host is for this machine, or for the one that the run watches through ssh.
	Host []plan.Change
}

// OwnSettings is those that its server has before the variation, or none if dbdyno does not start that.
func (s *Setup) OwnSettings() server.Settings {
	switch {
	case s.Server != nil:
		return s.Server.OwnSettings()
	case s.Temporary != nil:
		return slices.Clone(s.Temporary.Settings)
	default:
		return nil
	}
}

// Runner is an experiment that runs.
type Runner struct {
	Directory string
	Record    *record.Record
	// Resolve turns a point's values, over the plan's options, into its setup.
	Resolve func(context.Context, record.Values) (*Setup, error)
	// Observe returns what follows a trial's run.
	Observe func() measure.Observers
	Console *report.Console

	// Idle is true if the experiment had ended before, so that nothing ran and nothing was stored.
	Idle bool

	sites map[string]*trialDatabase
	// baselines has what the earlier trials measured, by the key of each scope.
	baselines map[string]baseline
	// begun is when the experiment would have begun, had it never paused.
	begun time.Time
}

// conduct runs the pending trials, and those that more adds whenever there are none. Whatever ends it, the servers
// and the host are put back.
func (l *Runner) conduct(ctx context.Context, setups []*Setup, more func() error, supervise func(record.Trial) supervisor) (err error) {
	r := l.Record
	l.sites, l.baselines = map[string]*trialDatabase{}, map[string]baseline{}
	l.begun = time.Now().Add(-time.Duration(r.Seconds * float64(time.Second)))
	if r.Status == result.Finished && r.Count(record.Pending) == 0 && len(r.Trials) > 0 {
		if err := more(); err != nil {
			return err
		}
		if r.Count(record.Pending) == 0 {
			l.Idle = true
			return nil
		}
	}
	if err := l.prepare(ctx, setups); err != nil {
		return errors.Join(err, l.closeSites(ctx))
	}
	r.Status = result.Running
	defer func() { err = l.finish(ctx, err) }()
	for i := 0; ; i++ {
		if i == len(r.Trials) {
			if err := more(); err != nil || i == len(r.Trials) {
				return err
			}
		}
		if r.Trials[i].Outcome != record.Pending {
			continue
		}
		if err := errors.Join(ctx.Err(), l.save()); err != nil {
			return err
		}
		if err := l.run(ctx, &r.Trials[i], supervise(r.Trials[i])); err != nil {
			return err
		}
	}
}

// prepare opens the sites, and refuses one that is no longer what the stored trials measured. It stores nothing.
func (l *Runner) prepare(ctx context.Context, setups []*Setup) error {
	stored, err := l.storedPoints(ctx)
	if err != nil {
		return err
	}
	keepTemporarySizes(stored)
	if err := l.openSites(ctx, setups); err != nil {
		return err
	}
	return l.checkResumed(ctx, stored)
}

// finish closes the sites and stores how the experiment ended. It returns the error that ended it, with any of its own.
func (l *Runner) finish(ctx context.Context, err error) error {
	r := l.Record
	err = errors.Join(err, l.closeSites(ctx))
	r.Status = result.Finished
	if err != nil {
		r.Status = result.Interrupted
	}
	if !record.Exists(l.Directory) {
		return err
	}
	saveErr := l.save()
	if saveErr == nil {
		return err
	}
	r.Status = result.Interrupted
	if strings.Contains(fmt.Sprint(err), saveErr.Error()) {
		return err
	}
	return errors.Join(err, saveErr)
}

func (l *Runner) save() error {
	l.Record.Seconds = time.Since(l.begun).Round(time.Millisecond).Seconds()
	if err := l.Record.Save(l.Directory); err != nil {
		return fmt.Errorf("store the experiment: %w", err)
	}
	return nil
}

// note tells the user something once, and keeps it for the report.
func (l *Runner) note(topic finding.Topic, severity finding.Severity, format string, args ...any) {
	found := finding.Finding{ID: topic, Severity: severity, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(l.Record.Notes, found) {
		l.Record.Notes = append(l.Record.Notes, found)
		l.Console.Printf("%s: %s", severity, found.Message)
	}
}
