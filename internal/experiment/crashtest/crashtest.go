// Package crashtest is the durability test of TPC-C's clause 3.5.4, on a managed server: load, a kill, recovery, and a
// comparison of what the terminals were told with what the database holds.
package crashtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// Unless their number is given, there are UsualCrashes. Settings that allow a loss get up to MostCrashes to show one,
// the further ones after a load of no more than briefLoad.
const (
	UsualCrashes = 3
	MostCrashes  = 12
	briefLoad    = 2 * time.Second
)

// Test is a test as the user asked for it.
type Test struct {
	// Server runs where no other client looks for it, and is reserved.
	Server   *server.Server
	Database *engine.Database
	Workload workload.Workload
	// Load is what runs before each crash, which comes at the end of its window.
	Load    measure.Options
	Crashes int
	// RecoveryLimit, if not zero, is how long the server has to come back.
	RecoveryLimit time.Duration
	// JustLoaded spares the data a check before the test.
	JustLoaded bool

	Directory *result.Directory
	// Observe gives an observer for each load, and Say takes a line on progress.
	Observe func() measure.Observer
	Say     func(format string, args ...any)

	data    workload.Data
	record  *tpcc.Record
	outcome *result.CrashTest
	changed bool // the first restart brought other settings
}

// Run makes the test, and stores its outcome after each step. It ends at the first fault. If ctx ends there is no
// further kill, but a server that has been killed is still brought back. It returns an outcome if the load began.
func (t *Test) Run(ctx context.Context) (*result.CrashTest, error) {
	if err := t.survey(ctx); err != nil {
		return nil, err
	}
	o := t.outcome
	err := t.save()
	for err == nil && ctx.Err() == nil && t.wantsCrash() {
		err = t.crashOnce(ctx)
		err = cmp.Or(err, t.save())
	}
	if last := len(o.Crashes) - 1; err == nil && ctx.Err() == nil && last >= 0 && o.Crashes[last].Error == "" {
		t.checkAfter(ctx)
	}
	switch {
	case ctx.Err() != nil:
		o.Status = result.Interrupted
	case err != nil:
		o.Notes.Addf(result.TopicIncomplete, finding.Warning, "the test could not go on: %v", err)
	default:
		o.Status = result.Finished
	}
	return o, cmp.Or(err, t.save())
}

func (t *Test) wantsCrash() bool {
	o := t.outcome
	switch done := len(o.Crashes); {
	case o.Conclusion == result.Failed:
		return false
	case t.Crashes > 0:
		return done < t.Crashes
	default:
		return done < UsualCrashes || (done < MostCrashes && o.Durability.Durable != nil && !*o.Durability.Durable && !t.changed)
	}
}

func (t *Test) save() error {
	verdict.JudgeCrashTest(t.outcome)
	if err := t.Directory.SaveCrashTest(t.outcome); err != nil {
		return fmt.Errorf("store the outcome: %w", err)
	}
	return nil
}

// survey reads the data and the server before anything is done to them.
func (t *Test) survey(ctx context.Context) error {
	database, load := t.Database, &t.Load
	conn, err := database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return err
	}
	defer conn.Close()
	if t.data, err = workload.Open(ctx, database, conn, t.Workload); err != nil {
		return err
	}
	if load.Isolation == db.ServerDefault {
		if load.Isolation, err = database.Server.Isolation(ctx, conn); err != nil {
			return fmt.Errorf("read the default isolation level: %w", err)
		}
	}
	script, err := t.script(0)
	if err != nil {
		return err
	}
	way, fallbacks := database.Negotiate(ctx, 0, script.Catalog(), engine.SendMode{Mode: load.Mode, Form: load.Statements})
	load.Mode, load.Statements = way.Mode, way.Form
	if _, err := measure.Preflight(ctx, database, script.Catalog(), *load); err != nil {
		return err
	}
	if err := t.checkBefore(ctx); err != nil {
		return err
	}
	o := &result.CrashTest{Format: result.CrashTestFormat, Status: result.Running, Started: time.Now().UTC(), Server: t.Server.Directory, Workload: t.Workload.Name(),
		Engine: result.Engine{Name: database.Name, Version: database.Version}, Settings: load.Settings(database.Target), Crashes: []result.Crash{}, Notes: slices.Clone(load.Notes)}
	for _, note := range fallbacks {
		o.Notes.Addf(result.TopicFallback, finding.Note, "%s", note)
	}
	t.outcome = o
	t.Workload.Describe(&o.Settings, t.data.Size())
	if o.Engine.Settings, err = database.Settings(ctx, conn); err != nil {
		return err
	}
	if o.Durability, err = t.durability(ctx, conn); err != nil {
		return err
	}
	t.record, err = tpcc.NewRecord(ctx, conn, script)
	return err
}

// script gives each load other inputs, so that no two orders are alike.
func (t *Test) script(crashes int) (workload.Mix, error) {
	return t.data.NewMix(workload.Plan{Terminals: t.Load.Terminals, Start: time.Now(), Seed: t.Load.Seed + uint64(crashes),
		Isolation: t.Load.Isolation, Classify: t.Database.Classify, Now: time.Now})
}

func (t *Test) durability(ctx context.Context, conn db.Conn) (result.Durability, error) {
	tables := workload.AllTables(t.Workload, workload.Spec{Size: t.data.Size()})
	durability, err := t.Database.Server.Durability(ctx, conn, tables)
	if err != nil {
		return durability, fmt.Errorf("read the settings that decide durability: %w", err)
	}
	return durability.LostBy(t.Load.InMemory(t.Database.Storage(ctx, conn, tables))), nil
}

// checkBefore keeps a crash from being blamed for what was wrong already.
func (t *Test) checkBefore(ctx context.Context) error {
	if t.JustLoaded || t.Load.Check == workload.NoCheck {
		return nil
	}
	t.Say("Checking the data before the test")
	conditions, err := workload.Check(ctx, t.Database, t.data.Conditions(t.Load.Check), t.Load.CheckWorkers)
	if i := slices.IndexFunc(conditions, func(c result.Condition) bool { return !c.Holds }); i >= 0 {
		return fmt.Errorf("condition %d (%s) fails before any crash, so nothing was killed; pass --replace to load again", conditions[i].Number, conditions[i].Rule)
	}
	return err
}

func (t *Test) checkAfter(ctx context.Context) {
	if t.Load.Check == workload.NoCheck {
		return
	}
	t.Say("Checking the data")
	conditions, err := workload.Check(ctx, t.Database, t.data.Conditions(t.Load.Check), t.Load.CheckWorkers)
	if t.outcome.Consistency = (&result.Consistency{Conditions: conditions, Unfinished: ctx.Err() != nil}); err != nil && ctx.Err() == nil {
		t.outcome.Consistency.Error = err.Error()
	}
}

// crashOnce stores a fault of the server's in the outcome, and returns only an error of the test's own.
func (t *Test) crashOnce(ctx context.Context) error {
	o := t.outcome
	watch := t.Server.Watch()
	crash, err := t.loadAndKill(ctx)
	switch {
	case errors.Is(err, server.ErrNotRunning):
		o.Notes.Addf(result.TopicServer, finding.Error, "the server ended by itself under the load, before it could be killed%s", watch.Cause())
	case crash == nil:
		return err
	case err != nil: // some of it may be dead
		return errors.Join(err, t.Server.Start(context.WithoutCancel(ctx), server.Change{}))
	}
	o.Crashes = append(o.Crashes, *crash)
	crash = &o.Crashes[len(o.Crashes)-1]
	storeErr := t.save()
	if err := t.restart(ctx); err != nil {
		crash.Error = err.Error()
		return storeErr
	}
	crash.RecoverySeconds = new(time.Since(crash.At).Seconds())
	o.RecoverySeconds = max(o.RecoverySeconds, *crash.RecoverySeconds)
	t.Say("It answered %.2f s after the kill; looking for each order", *crash.RecoverySeconds)
	if err := t.compare(ctx, crash.At); err != nil && ctx.Err() == nil {
		crash.Error = err.Error()
	}
	return storeErr
}

// restart goes on after ctx has ended, since the server is to be left as it was found.
func (t *Test) restart(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { t.Say("Waiting for the server to recover; another Ctrl-C leaves that to the next command") })()
	defer time.AfterFunc(15*time.Second, func() { t.Say("Still recovering; the server's log is %s", t.Server.Messages()) }).Stop()
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(t.RecoveryLimit, measure.LongestRun))
	defer cancel()
	err := t.Server.Start(waiting, server.Change{})
	if err != nil && waiting.Err() != nil {
		return fmt.Errorf("it did not answer within --recovery-timeout %v, and was stopped", t.RecoveryLimit)
	}
	return err
}

func (t *Test) compare(ctx context.Context, crashed time.Time) error {
	conn, err := t.Database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return err
	}
	defer conn.Close()
	orders, err := t.record.Compare(ctx, conn, crashed)
	if err != nil {
		return err
	}
	o := t.outcome
	o.Orders = &orders
	now, err := t.durability(ctx, conn)
	for _, name := range slices.Sorted(maps.Keys(now.Settings)) {
		if was := o.Durability.Settings[name]; was != now.Settings[name] && len(o.Crashes) == 1 {
			o.Notes.Addf(result.TopicSettings, finding.Warning, "the restart changed %s from %s to %s, as the server's files have it", name, was, now.Settings[name])
			t.changed = true
		}
	}
	return err
}
