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
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// tester makes one test, on a server that is reserved and runs where no other client looks for it.
type tester struct {
	server   *server.Server
	database *engine.Database
	workload workload.Workload
	// load runs before each crash, which comes at the end of its window.
	load measure.Options
	// crashes is 0 unless the user gave their number.
	crashes int
	// recoveryTimeout, if not zero, is how long the server has to come back.
	recoveryTimeout time.Duration
	// justLoaded spares the data a check before the test.
	justLoaded bool

	directory *result.Directory
	// newObserver returns the observer of one load.
	newObserver func() measure.Observer
	printf      func(format string, args ...any)

	data    workload.Data
	orders  *tpcc.Record
	outcome *result.CrashTest
	// settingsChanged is true if the first restart brought other settings.
	settingsChanged bool
}

// run makes the test, and stores its outcome after each step. It ends at the first fault. If ctx ends there is no
// further kill, but a server that has been killed is still brought back. It returns an outcome if the load began.
func (t *tester) run(ctx context.Context) (*result.CrashTest, error) {
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}

	err := t.crashRepeatedly(ctx)
	if err == nil && ctx.Err() == nil && t.survivedLastCrash() {
		t.checkAfter(ctx)
	}
	switch {
	case ctx.Err() != nil:
		t.outcome.Status = result.Interrupted
	case err != nil:
		t.outcome.Notes.Addf(result.TopicIncomplete, finding.Warning, "the test could not go on: %v", err)
	default:
		t.outcome.Status = result.Finished
	}

	saveErr := t.save() // also after an error
	return t.outcome, cmp.Or(err, saveErr)
}

func (t *tester) crashRepeatedly(ctx context.Context) error {
	if err := t.save(); err != nil {
		return err
	}
	for ctx.Err() == nil && t.wantsCrash() {
		crashErr := t.crashOnce(ctx)
		saveErr := t.save() // also after an error
		if err := cmp.Or(crashErr, saveErr); err != nil {
			return err
		}
	}
	return nil
}

func (t *tester) wantsCrash() bool {
	done := len(t.outcome.Crashes)
	durable := t.outcome.Durability.Durable
	allowsLoss := durable != nil && !*durable && !t.settingsChanged
	switch {
	case t.outcome.Conclusion == result.Failed:
		return false
	case t.crashes > 0:
		return done < t.crashes
	case allowsLoss:
		return done < mostCrashes
	default:
		return done < usualCrashes
	}
}

func (t *tester) survivedLastCrash() bool {
	crashes := t.outcome.Crashes
	return len(crashes) > 0 && crashes[len(crashes)-1].Error == ""
}

// save judges the outcome so far, and stores it.
func (t *tester) save() error {
	verdict.JudgeCrashTest(t.outcome)
	if err := t.directory.SaveCrashTest(t.outcome); err != nil {
		return fmt.Errorf("store the outcome: %w", err)
	}
	return nil
}

// prepare reads the data and the server before anything is done to them.
func (t *tester) prepare(ctx context.Context) error {
	conn, err := t.database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return err
	}
	defer conn.Close()

	t.data, err = workload.Open(ctx, t.database, conn, t.workload)
	if err != nil {
		return err
	}
	if t.load.Isolation == db.ServerDefault {
		t.load.Isolation, err = t.database.Inspector.Isolation(ctx, conn)
		if err != nil {
			return fmt.Errorf("read the default isolation level: %w", err)
		}
	}
	mix, err := t.newMix(0)
	if err != nil {
		return err
	}
	if err := workload.ProvideRoutines(ctx, t.database, conn, mix.Catalog()); err != nil {
		return err
	}

	wanted := engine.SendMode{Mode: t.load.Mode, Form: t.load.Statements}
	agreed, fallbacks := t.database.Negotiate(ctx, 0, mix.Catalog(), wanted)
	t.load.Mode = agreed.Mode
	t.load.Statements = agreed.Form
	if _, err := measure.Preflight(ctx, t.database, mix.Catalog(), t.load); err != nil {
		return err
	}
	if err := t.checkBefore(ctx); err != nil {
		return err
	}

	if err := t.beginOutcome(ctx, conn, fallbacks); err != nil {
		return err
	}
	t.orders, err = tpcc.NewRecord(ctx, conn, mix)
	return err
}

// beginOutcome records what is tested. The fallbacks say how the statements are not sent as the user asked.
func (t *tester) beginOutcome(ctx context.Context, conn db.Conn, fallbacks []string) (err error) {
	t.outcome = &result.CrashTest{
		Format:   result.CrashTestFormat,
		Status:   result.Running,
		Started:  time.Now().UTC(),
		Server:   t.server.Directory,
		Workload: t.workload.Name(),
		Engine:   result.Engine{Name: t.database.Name, Version: t.database.Version},
		Settings: t.load.Settings(t.database.Target),
		Crashes:  []result.Crash{},
		Notes:    slices.Clone(t.load.Notes),
	}
	for _, fallback := range fallbacks {
		t.outcome.Notes.Addf(result.TopicFallback, finding.Note, "%s", fallback)
	}
	t.workload.Describe(&t.outcome.Settings, t.data.Size())

	t.outcome.Engine.Settings, err = t.database.Settings(ctx, conn)
	if err != nil {
		return err
	}
	t.outcome.Durability, err = t.readDurability(ctx, conn)
	return err
}

// newMix gives the load after each crash other inputs, so that no two orders are alike.
func (t *tester) newMix(crashesSoFar int) (workload.Mix, error) {
	return t.data.NewMix(workload.Plan{
		Terminals: t.load.Terminals,
		Start:     time.Now(),
		Seed:      t.load.Seed + uint64(crashesSoFar),
		Isolation: t.load.Isolation,
		Classify:  t.database.Classify,
		Now:       time.Now,
	})
}

func (t *tester) readDurability(ctx context.Context, conn db.Conn) (result.Durability, error) {
	tables := workload.AllTables(t.workload, workload.Spec{Size: t.data.Size()})
	durability, err := t.database.Inspector.Durability(ctx, conn, tables)
	if err != nil {
		return durability, fmt.Errorf("read the settings that decide durability: %w", err)
	}
	storage, _ := t.database.Storage(ctx, conn, tables) // a managed server refuses its administrator nothing
	inMemory, err := t.load.InMemory(ctx, storage)
	return durability.LostBy(inMemory), err
}

func (t *tester) checkData(ctx context.Context) ([]result.Condition, error) {
	return workload.Check(ctx, t.database, t.data.Conditions(t.load.Check), t.load.CheckWorkers)
}

// checkBefore keeps a crash from being blamed for what was wrong already.
func (t *tester) checkBefore(ctx context.Context) error {
	if t.justLoaded || t.load.Check == workload.NoCheck {
		return nil
	}
	t.printf("Checking the data before the test")
	conditions, err := t.checkData(ctx)
	for _, condition := range conditions {
		if !condition.Holds {
			return spelling.Errorf("condition %d (%s) fails before any crash, so nothing was killed; "+
				"pass %v to load again", condition.Number, condition.Rule, option.Replace)
		}
	}
	return err
}

func (t *tester) checkAfter(ctx context.Context) {
	if t.load.Check == workload.NoCheck {
		return
	}
	t.printf("Checking the data")
	conditions, err := t.checkData(ctx)
	t.outcome.Consistency = &result.Consistency{Conditions: conditions, Unfinished: ctx.Err() != nil}
	if err != nil && ctx.Err() == nil {
		t.outcome.Consistency.Error = err.Error()
	}
}

// crashOnce stores a fault of the server's in the outcome, and returns only an error of the test's own.
func (t *tester) crashOnce(ctx context.Context) error {
	watch := t.server.Watch()
	crash, err := t.loadAndKill(ctx)
	switch {
	case errors.Is(err, server.ErrNotRunning):
		t.outcome.Notes.Addf(result.TopicServer, finding.Error,
			"the server ended by itself under the load, before it could be killed%s", watch.Cause())
	case crash == nil:
		return err
	case err != nil: // some of the server's processes may be dead
		return errors.Join(err, t.server.Start(context.WithoutCancel(ctx), server.Change{}))
	}

	t.outcome.Crashes = append(t.outcome.Crashes, *crash)
	saveErr := t.save() // the server is brought back even if this fails
	t.recoverFrom(ctx, &t.outcome.Crashes[len(t.outcome.Crashes)-1])
	return saveErr
}

// recoverFrom restarts the server after a crash, and compares the orders. It records any failure in the crash.
func (t *tester) recoverFrom(ctx context.Context, crash *result.Crash) {
	if err := t.restart(ctx); err != nil {
		crash.Error = err.Error()
		return
	}

	seconds := time.Since(crash.At).Seconds()
	crash.RecoverySeconds = &seconds
	t.outcome.RecoverySeconds = max(t.outcome.RecoverySeconds, seconds)
	t.printf("It answered %.2f s after the kill; looking for each order", seconds)
	if err := t.compareOrders(ctx, crash.At); err != nil && ctx.Err() == nil {
		crash.Error = err.Error()
	}
}

// slowRecovery is the time after which the user is told where to watch the recovery.
const slowRecovery = 15 * time.Second

// restart goes on after ctx has ended, since the server is to be left as it was found.
func (t *tester) restart(ctx context.Context) error {
	stopInterruptNotice := context.AfterFunc(ctx, func() {
		t.printf("Waiting for the server to recover; another Ctrl-C leaves that to the next command")
	})
	defer stopInterruptNotice()
	slowNotice := time.AfterFunc(slowRecovery, func() {
		t.printf("Still recovering; the server's log is %s", t.server.MessagesFile())
	})
	defer slowNotice.Stop()

	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), cmp.Or(t.recoveryTimeout, option.LongestRun))
	defer cancel()
	err := t.server.Start(bounded, server.Change{})
	if err != nil && bounded.Err() != nil {
		return spelling.Errorf("it did not answer within %v, and was stopped",
			RecoveryTimeoutOption.With(t.recoveryTimeout.String()))
	}
	return err
}

func (t *tester) compareOrders(ctx context.Context, crashedAt time.Time) error {
	conn, err := t.database.Connect(ctx, engine.Session{Writes: true})
	if err != nil {
		return err
	}
	defer conn.Close()

	orders, err := t.orders.Compare(ctx, conn, crashedAt)
	if err != nil {
		return err
	}
	t.outcome.Orders = &orders

	durability, err := t.readDurability(ctx, conn)
	if len(t.outcome.Crashes) == 1 {
		t.noteChangedSettings(durability.Settings)
	}
	return err
}

// noteChangedSettings warns of the settings for durability that the first restart has changed.
func (t *tester) noteChangedSettings(now map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		before := t.outcome.Durability.Settings[name]
		if before == now[name] {
			continue
		}
		t.settingsChanged = true
		t.outcome.Notes.Addf(result.TopicSettings, finding.Warning,
			"the restart changed %s from %s to %s, as the server's files have it", name, before, now[name])
	}
}
