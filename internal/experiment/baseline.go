package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// baseline is the state of the database that a trial measured, which later trials have to find again.
type baseline struct {
	trial int
	state compare.State
}

// scope names the trials that must agree in one part of the state, although they may be of different points.
type scope struct {
	key     string
	changes func(before, now compare.State) []compare.Difference
}

// scopes has one for each part of the state that a setup's trials find.
func (l *Runner) scopes(setup *Setup) []scope {
	v, site := setup.Variation, l.sites[siteOf(setup)]
	program := siteOf(setup)
	if v.Program != nil {
		program += v.Program.Path
	}
	settings := program + variationOf(setup)
	tables := siteOf(setup) + dataOf(setup)
	if site.loan == nil && !site.reloads { // where all points share the tables, whatever part of them they use
		tables = siteOf(setup) + workload.AllTables(setup.Workload, workload.Spec{})[0].Name
	}
	return []scope{
		{"server " + program, compare.State.ServerChanges},
		{"tables " + tables, compare.State.TableChanges},
		{"settings " + settings, compare.State.SettingChanges},
		{"commits " + settings + tables, compare.State.DurabilityChanges},
	}
}

// variationOf is the same for setups that start a server in the same way, on the same host. It may hold secrets.
func variationOf(setup *Setup) string {
	v := setup.Variation
	parts := []string{fmt.Sprintf("%#v %t", v.Placement, v.Waits)}
	for _, setting := range v.Settings {
		parts = append(parts, setting.Key, setting.Value)
	}
	for _, change := range setup.Host {
		parts = append(parts, string(change.Key), change.To)
	}
	return fmt.Sprintf("%q", parts)
}

// remember keeps the first state of each scope. One that holds the tables' definitions replaces one that lacks them.
func (l *Runner) remember(setup *Setup, b baseline) {
	for _, scope := range l.scopes(setup) {
		if earlier, known := l.baselines[scope.key]; !known || earlier.state.Format < b.state.Format {
			l.baselines[scope.key] = b
		}
	}
}

// changedError ends an experiment whose database is no longer what its trials measured.
type changedError struct {
	// since says when the database was otherwise.
	since   string
	changes []compare.Difference
}

func (e *changedError) Error() string {
	return fmt.Sprintf("the database has changed %s, and runs on both states must not be averaged:\n%s\n"+
		"put that back and go on, or measure the new state with another --out", e.since, compare.DescribeChanges(e.changes, "\n"))
}

// checkUnchanged fails if a state is not that of the earlier trials.
func (l *Runner) checkUnchanged(setup *Setup, now compare.State) error {
	var changes []compare.Difference
	var trial int
	for _, scope := range l.scopes(setup) {
		earlier, known := l.baselines[scope.key]
		if !known {
			continue
		}
		if found := scope.changes(earlier.state, now); len(found) > 0 {
			changes = append(changes, found...)
			trial = max(trial, earlier.trial)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return &changedError{fmt.Sprint("since trial ", trial), changes}
}

// measureUnchanged makes a trial's run, provided that the database is the same as for the earlier trials, and stays so.
func (l *Runner) measureUnchanged(ctx context.Context, trial record.Trial, database *engine.Database, setup *Setup,
	run func() (*result.Result, error),
) (*result.Result, error) {
	if stored, found := l.storedBaseline(trial.Point); found {
		l.remember(setup, stored)
	}
	before, err := l.observe(ctx, database, setup, withData)
	if err != nil {
		return nil, err
	}
	if err := l.checkUnchanged(setup, before); err != nil {
		return nil, fatal(err)
	}
	r, err := run()
	if r == nil || err != nil || r.Status != result.Finished {
		return r, err
	}
	if r.Verdict.Valid {
		after, err := l.observe(context.WithoutCancel(ctx), database, setup, withDefinitions)
		if err != nil {
			return nil, fmt.Errorf("look whether the database changed during the run: %w", err)
		}
		if changes := before.Changes(after); len(changes) > 0 {
			return nil, fatal(&changedError{fmt.Sprint("during trial ", trial.Number), changes})
		}
		measured := compare.StateOf(r, before.Database)
		if err := l.checkUnchanged(setup, measured); err != nil {
			return nil, fatal(err)
		}
		l.remember(setup, baseline{trial.Number, measured})
	}
	return r, fatal(before.Save(filepath.Join(l.Directory, trial.Directory())))
}

// storedBaseline is the last trial of a point that counts. In a search for the most warehouses, an invalid one does.
func (l *Runner) storedBaseline(point int) (b baseline, found bool) {
	for _, trial := range slices.Backward(l.Record.Trials) {
		counts := trial.Outcome == record.Valid || (trial.Outcome == record.Invalid && l.Record.Plan.Capacity != nil)
		if trial.Point != point || !counts {
			continue
		}
		directory := filepath.Join(l.Directory, trial.Directory())
		r, resultErr := result.Read(directory)
		database, databaseErr := record.ReadDatabase(directory)
		if resultErr == nil && databaseErr == nil { // the report leaves any other trial out
			return baseline{trial.Number, compare.StateOf(r, database)}, true
		}
	}
	return baseline{}, false
}

// storedPoint is a point that has run before the experiment was resumed.
type storedPoint struct {
	setup *Setup
	baseline
}

// storedPoints is those that between them show all that the stored trials measured.
func (l *Runner) storedPoints(ctx context.Context) (stored []storedPoint, err error) {
	for i, point := range l.Record.Points {
		// A tuning's many points share one server and one load.
		if t := l.Record.Tuning; t != nil && i != 0 && i != t.Current {
			continue
		}
		b, found := l.storedBaseline(i)
		if !found {
			continue
		}
		setup, err := l.Resolve(ctx, point.Values)
		if err != nil {
			return nil, err
		}
		stored = append(stored, storedPoint{setup, b})
	}
	return stored, nil
}

// keepTemporarySizes gives a temporary server the sizes that it had before the experiment was resumed. Suggested anew,
// they would follow the free disk space, and so make it another server.
func keepTemporarySizes(stored []storedPoint) {
	for _, p := range stored {
		if p.setup.Temporary == nil {
			continue
		}
		known := catalogOf(p.setup.Temporary.Program)
		varied := keysOf(known, p.setup.Variation.Settings)
		for i, own := range p.setup.Temporary.Settings {
			shown := p.state.Engine.Settings[own.Key]
			if suggest.FollowsFreeCapacity(own.Key) && !varied.Overrides(own.Key) && shown != "" && shown != record.Hidden {
				p.setup.Temporary.Settings[i].Value = shown
			}
		}
	}
}

// checkResumed looks at each server and each load of the stored trials, before anything of the experiment is changed.
func (l *Runner) checkResumed(ctx context.Context, stored []storedPoint) error {
	distinct := map[string]*Setup{}
	for _, p := range stored {
		l.remember(p.setup, p.baseline)
		scopes := l.scopes(p.setup)
		// The point that sets least shows most of the server's own settings.
		key := scopes[0].key + scopes[1].key
		if other := distinct[key]; other == nil || len(p.setup.Variation.Settings) < len(other.Variation.Settings) {
			distinct[key] = p.setup
		}
	}
	if len(distinct) > 0 {
		l.Console.Printf("Going on with the experiment begun on %s; checking that the database is still what it measured",
			l.Record.Began.Format(DateLayout))
	}
	for _, key := range slices.Sorted(maps.Keys(distinct)) {
		err := l.checkSite(ctx, distinct[key])
		if _, changed := errors.AsType[*changedError](err); changed {
			return usage.Mark(err)
		}
		if usage.Is(err) {
			return fmt.Errorf("the database has changed since the stored trials: %w", err)
		}
		if err != nil {
			return fmt.Errorf("look at the database of the stored trials: %w", err)
		}
	}
	return nil
}

// DateLayout is how messages give the time at which an experiment was begun.
const DateLayout = "2006-01-02 at 15:04 MST"

// checkUsable refuses tables on which a point that has run before can no longer run, such as those that were emptied.
func checkUsable(ctx context.Context, database *engine.Database, setup *Setup) error {
	conn, err := database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	data, err := workload.Open(ctx, database, conn, setup.Workload)
	if err == nil {
		_, err = data.NewMix(workload.Plan{Terminals: 1, Isolation: db.ReadCommitted, Classify: database.Classify, Now: time.Now})
	}
	return err
}

func (l *Runner) checkSite(ctx context.Context, setup *Setup) error {
	check := func(database *engine.Database, depth depth) error {
		state, err := l.observe(ctx, database, setup, depth)
		if err != nil {
			return err
		}
		if err := l.checkUnchanged(setup, state); err != nil || depth != withData {
			return err
		}
		return checkUsable(ctx, database, setup)
	}
	if site := l.sites[siteOf(setup)]; site.reloads { // whose tables are about to be replaced
		database, err := engine.Create(ctx, site.target)
		if err != nil {
			return err
		}
		return check(database, serverOnly)
	}
	return l.withDatabase(ctx, setup, func(database *engine.Database, _ *server.Trial) error { return check(database, withData) })
}
