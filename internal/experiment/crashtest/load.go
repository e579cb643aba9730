package crashtest

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// terminalServer implements runner.Server.
type terminalServer struct {
	*engine.Database
	session engine.Session
}

func (s terminalServer) Connect(ctx context.Context, _ int) (db.Conn, error) {
	return s.Database.Connect(ctx, s.session)
}

// loadAndKill runs the terminals until they have met the kill. It returns no crash if it did not come to that.
func (t *tester) loadAndKill(ctx context.Context) (*result.Crash, error) {
	config := t.nextLoad()
	mix, err := t.newMix(len(t.outcome.Crashes))
	if err != nil {
		return nil, err
	}
	t.orders.Follow(mix)
	mix.Catalog().WithForm(t.load.Statements)
	shown := t.describeLoad(config, mix)

	// The terminals know of no end, so they are at full speed when the kill comes.
	length := config.Warmup + config.Duration
	config.Duration = 2 * option.LongestRun
	session := engine.Session{Isolation: t.load.Isolation, Writes: true}
	terminals, err := runner.Connect(ctx, config, mix, terminalServer{Database: t.database, session: session})
	if err != nil {
		return nil, err
	}
	defer terminals.Close()

	observer := t.newObserver()
	observer.Started(shown)
	summary := result.NewSummary()
	crash := &result.Crash{LoadSeconds: length.Seconds()}
	origin := time.Now()
	loading, kill := scheduleKill(ctx, length, func() (err error) {
		crash.At, crash.Processes, err = t.server.Crash(context.WithoutCancel(ctx))
		return err
	})
	ending := terminals.Run(loading, origin, func(interval *result.Interval) {
		summary.Add(interval)
		if interval.Phase == result.Stragglers {
			observer.Interval(&result.Interval{Phase: result.Stragglers})
		} else if !kill.hasBegun() { // the errors that follow the kill are no news
			observer.Interval(interval)
		}
	})
	killErr := kill.cancelOrWait()

	if !kill.hasBegun() {
		if ending.PersistentError != nil {
			return nil, fmt.Errorf("%w; %s", ending.PersistentError, t.database.Remedy(ending.PersistentError))
		}
		return nil, nil
	}

	summary.Fill(shown)
	t.completeCrash(crash, shown, origin)
	if killErr == nil {
		t.noteFailures(shown, config.Terminals)
	}
	return crash, killErr
}

// nextLoad returns the load before the next crash.
func (t *tester) nextLoad() runner.Config {
	config := t.load.Config
	if t.crashes == 0 && len(t.outcome.Crashes) >= usualCrashes {
		config.Warmup = 0
		config.Duration = min(config.Duration, briefLoad)
	}
	return config
}

// describeLoad returns the next load as a result that has begun, for its observer.
func (t *tester) describeLoad(config runner.Config, mix workload.Mix) *result.Result {
	settings := t.outcome.Settings
	settings.Seed += uint64(len(t.outcome.Crashes))
	settings.WarmupSeconds = config.Warmup.Seconds()
	settings.DurationSeconds = config.Duration.Seconds()
	return &result.Result{
		Workload:         t.outcome.Workload,
		Engine:           t.outcome.Engine,
		Settings:         settings,
		TransactionTypes: mix.Types(),
	}
}

// completeCrash gives a crash the throughput of its load, and a time even if no process was there to kill.
func (t *tester) completeCrash(crash *result.Crash, load *result.Result, origin time.Time) {
	if crash.At.IsZero() {
		crash.At = time.Now()
	} else {
		t.printf("Crash %d: sent SIGKILL to %s; starting the server",
			len(t.outcome.Crashes)+1, english.Plural(crash.Processes, "process", ""))
	}
	newOrders := load.WholeRun.Transactions[result.NewOrder].Completed
	crash.NOPM = result.NOPM.Rate(newOrders, crash.At.Sub(origin).Seconds())
}

// noteFailures warns if more transactions failed than the kill explains, which is one for each terminal.
func (t *tester) noteFailures(load *result.Result, terminals int) {
	total := load.WholeRun.Total()
	failures := total.Failed + total.Unknown
	if failures > int64(terminals) {
		t.outcome.Notes.Addf(result.TopicFailures, finding.Warning,
			"%d transactions failed before crash %d or in it, and the commonest error was %s",
			failures, len(t.outcome.Crashes)+1, load.WholeRun.Errors[0].Example)
	}
}
