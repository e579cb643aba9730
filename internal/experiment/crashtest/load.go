package crashtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
	"github.com/dbdyno/dbdyno/internal/result"
)

// terminals implements runner.Server.
type terminals struct {
	*engine.Database
	session engine.Session
}

func (t terminals) Connect(ctx context.Context, _ int) (db.Conn, error) {
	return t.Database.Connect(ctx, t.session)
}

// loadAndKill runs the terminals until they have met the kill. There is no crash if it did not come to that.
func (t *Test) loadAndKill(ctx context.Context) (crash *result.Crash, err error) {
	o, config := t.outcome, t.Load.Config
	if t.Crashes == 0 && len(o.Crashes) >= UsualCrashes {
		config.Warmup, config.Duration = 0, min(config.Duration, briefLoad)
	}
	script, err := t.script(len(o.Crashes))
	if err != nil {
		return nil, err
	}
	t.record.Follow(script)
	script.Catalog().In(t.Load.Statements)
	shown := &result.Result{Workload: o.Workload, Engine: o.Engine, Settings: o.Settings, TransactionTypes: script.Types()}
	shown.Settings.Seed += uint64(len(o.Crashes))
	shown.Settings.WarmupSeconds, shown.Settings.DurationSeconds = config.Warmup.Seconds(), config.Duration.Seconds()
	// The terminals know of no end, so they are at full speed when the kill comes.
	length := config.Warmup + config.Duration
	config.Duration = 2 * measure.LongestRun
	running, err := runner.Connect(ctx, config, script, terminals{t.Database, engine.Session{Isolation: t.Load.Isolation, Writes: true}})
	if err != nil {
		return nil, err
	}
	defer running.Close()

	observer, summary := t.Observe(), result.NewSummary()
	observer.Started(shown)
	loading, stop := context.WithCancel(ctx)
	defer stop()
	var struck atomic.Bool
	var killing sync.WaitGroup
	origin := time.Now()
	killing.Go(func() {
		defer stop()
		select {
		case <-loading.Done():
		case <-time.After(length):
			struck.Store(true)
			crash = &result.Crash{LoadSeconds: length.Seconds()}
			crash.At, crash.Processes, err = t.Server.Crash(context.WithoutCancel(ctx))
		}
	})
	ending := running.Run(loading, origin, func(interval *result.Interval) {
		if summary.Add(interval); interval.Phase == result.Stragglers {
			observer.Interval(&result.Interval{Phase: result.Stragglers})
		} else if !struck.Load() { // the errors that follow are no news
			observer.Interval(interval)
		}
	})
	stop()
	killing.Wait()
	if crash == nil && ending.Hopeless != nil {
		return nil, fmt.Errorf("%w; %s", ending.Hopeless, t.Database.Remedy(ending.Hopeless))
	}
	if crash == nil {
		return nil, nil
	}
	summary.Fill(shown)
	if crash.At.IsZero() {
		crash.At = time.Now()
	} else {
		t.Say("Crash %d: sent SIGKILL to %s; starting the server", len(o.Crashes)+1, english.Plural(crash.Processes, "process", ""))
	}
	crash.NOPM = 60 * float64(shown.WholeRun.Transactions[result.NewOrder].Completed) / crash.At.Sub(origin).Seconds()
	// The kill fails one transaction of each terminal.
	if whole := shown.WholeRun.Total(); err == nil && whole.Failed+whole.Unknown > int64(config.Terminals) {
		o.Notes.Addf(result.TopicFailures, finding.Warning, "%d transactions failed before crash %d or in it, and the commonest error was %s",
			whole.Failed+whole.Unknown, len(o.Crashes)+1, shown.WholeRun.Errors[0].Example)
	}
	return crash, err
}
