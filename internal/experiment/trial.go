package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/server"
)

// supervisor has a say in one trial. Its zero value has none.
type supervisor struct {
	// title begins the line that announces it.
	title string
	// hopeless is asked after each second of the window, with the throughput so far.
	hopeless func(seconds, throughput float64) bool
	// objection is why a valid run must not count, if it must not.
	objection func(*result.Result) string
}

// fatalError ends an experiment, where any other failure ends only its trial.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// run makes a trial and records its outcome. One that is interrupted stays pending.
func (l *Runner) run(ctx context.Context, trial *record.Trial, s supervisor) error {
	l.Console.Printf("%s: %s", s.title, l.Record.Points[trial.Point].Name)
	begun, directory, watcher := time.Now(), filepath.Join(l.Directory, trial.Directory()), &pruner{hopeless: s.hopeless}
	r, err := l.try(ctx, *trial, directory, watcher)
	if _, ends := errors.AsType[fatalError](err); ends || (ctx.Err() != nil && (r == nil || r.Status != result.Finished)) {
		if !ends {
			err = ctx.Err()
		}
		return errors.Join(err, os.RemoveAll(directory))
	}
	trial.Seconds = time.Since(begun).Round(time.Millisecond).Seconds()
	if r == nil {
		trial.Outcome, trial.Why = record.Failed, strings.Join(strings.Fields(err.Error()), " ")
		l.Console.Printf("  failed, and is left out: %s", trial.Why)
		return nil
	}
	_, leading := r.Leading()
	metric := r.ComparedMetric()
	trial.Outcome, trial.Throughput, trial.P99 = record.Valid, metric.Of(r), leading.Latency.P99
	death, died := errors.AsType[*server.DeathError](err)
	switch {
	case died:
		trial.Outcome, trial.Why = record.Invalid, strings.Join(strings.Fields(death.Error()), " ")
	case r.Status == result.Interrupted:
		trial.Outcome, trial.Why = record.Pruned, "it was far behind the best"
	case !r.Verdict.Valid:
		trial.Outcome, trial.Why = record.Invalid, compare.WhyLeftOut(r)
	case s.objection != nil && s.objection(r) != "":
		trial.Outcome, trial.Why = record.Invalid, s.objection(r)
	}
	line := fmt.Sprintf("  %s %s, p99 %s ms", report.Figure(trial.Throughput), metric.Unit, report.Figure(trial.P99))
	if l.grade(trial, r.Verdict.Pacing); trial.Grade != "" {
		line += "; " + report.TrialGrade(*trial)
	}
	if trial.Outcome != record.Valid {
		line += fmt.Sprintf("; %s, and left out: %s", trial.Outcome, trial.Why)
	}
	l.Console.Printf("%s", line)
	return nil
}

// try returns a result, or why there is none.
func (l *Runner) try(ctx context.Context, trial record.Trial, path string, watcher *pruner) (r *result.Result, err error) {
	values := l.Record.Points[trial.Point].Values
	setup, err := l.Resolve(ctx, values)
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(path); err != nil { // what a killed trial left
		return nil, fatal(err)
	}
	directory, err := result.Create(path)
	if err != nil {
		return nil, fatal(&measure.StoreError{Cause: err})
	}
	defer directory.Close()
	options := setup.Run
	options.Seed = l.Record.Seed + uint64(trial.Number)
	options.Command = func(*result.Result) []string { return command(l.Record.Plan, values, options.Seed-1) }
	runCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.prune = cancel
	err = l.withDatabase(ctx, setup, func(database *engine.Database, running *server.Trial) (err error) {
		if running != nil {
			options.Place(running.Server)
		}
		r, err = l.measureUnchanged(ctx, trial, database, setup, func() (*result.Result, error) {
			return measure.Run(runCtx, database, setup.Workload, options, directory, append(l.Observe(), watcher))
		})
		if _, notStored := errors.AsType[*measure.StoreError](err); notStored { // which says nothing about the point
			err = fatal(err)
		}
		if running != nil {
			err = errors.Join(err, running.Death(ctx, r == nil || !r.Verdict.Valid))
		}
		return err
	})
	return r, err
}

// withDatabase gives a setup its data, its host and its server for the time of a function. running is nil for a
// database that dbdyno does not start.
func (l *Runner) withDatabase(ctx context.Context, setup *Setup, do func(database *engine.Database, running *server.Trial) error) (err error) {
	site := l.sites[siteOf(setup)]
	if err := l.reset(ctx, site, setup); err != nil {
		return err
	}
	endHost, err := setHost(ctx, setup)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fatal(endHost())) }()
	var running *server.Trial
	if site.loan != nil {
		running, err = site.loan.Try(ctx, setup.Variation)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, fatal(running.End(ctx, false))) }()
	}
	database, err := engine.Open(ctx, site.target)
	if err != nil && running != nil {
		return errors.Join(err, running.Death(ctx, true))
	}
	if err != nil {
		return err
	}
	return do(database, running)
}

// command is a sweep of one trial, whose seed is the next, on the same rows.
func command(p record.Plan, values record.Values, seed uint64) []string {
	values = p.Options.With(values).Public()
	values = values.With(record.Values{"seed": fmt.Sprint(seed), "load-seed": cmp.Or(values["load-seed"], values["seed"], "1")})
	if !p.MayChangeHost() && values[record.Cores]+values[record.Nodes] != "" { // which the command has no plan to say
		values["hold"] = "false"
	}
	words := []string{"dbdyno", "sweep", values[record.Workload], "--repeat=1"}
	for _, key := range values.Keys() {
		switch value := values[key]; {
		case value == "" && record.EmptiesServer(key):
			words = append(words, "--vary="+record.Axis{Key: key, Values: []string{""}}.Argument())
		case value == "" || key == record.Workload || key == "metrics-addr" || key == "report-interval":
		case record.IsFlag(key):
			words = append(words, "--"+key+"="+value)
		default:
			words = append(words, "--vary="+record.Axis{Key: key, Values: []string{value}}.Argument())
		}
	}
	return words
}

// pruner is a measure.Observer that ends a hopeless run.
type pruner struct {
	hopeless       func(seconds, throughput float64) bool
	prune          func()
	orders         bool
	seconds, count float64
}

func (p *pruner) Started(r *result.Result) { p.orders = r.ComparedMetric() == result.NOPM }
func (p *pruner) Checking()                {}

func (p *pruner) Interval(interval *result.Interval) {
	if p.hopeless == nil || interval.Phase != result.Measured {
		return
	}
	if !p.orders {
		p.count += float64(interval.Total().Completed)
	} else if orders := interval.Transactions[result.NewOrder]; orders != nil {
		p.count += 60 * float64(orders.Completed)
	}
	if p.seconds += interval.Seconds; p.hopeless(p.seconds, p.count/p.seconds) {
		p.prune()
	}
}
