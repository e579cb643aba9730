package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/plan"
	"github.com/dbdyno/dbdyno/internal/measure"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/digest"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
)

// newRecord is that of a plan, or the stored one if the directory holds the same experiment.
func (r *resolver) newRecord(directory string, points []record.Point, first *job) (*record.Record, error) {
	fresh := &record.Record{Format: record.Format, Began: time.Now().UTC(), Seed: uint64(rand.Uint32()), Plan: r.plan, Points: points, Notes: r.notes}
	if r.plan.Options["seed"] != "" {
		fresh.Seed = first.run.Seed
	}
	if entries, _ := os.ReadDir(directory); directory == "" || len(entries) == 0 {
		return fresh, nil
	} else if !record.Exists(directory) {
		return nil, fmt.Errorf("%s is not empty, and holds no experiment; name another directory with --out", directory)
	}
	stored, err := record.Read(directory)
	if err != nil {
		return nil, err
	}
	essence := func(p record.Plan) string {
		p = p.Public()
		for _, key := range incidental {
			delete(p.Options, key)
		}
		p.Repeat = 0
		text, _ := json.Marshal(p) // which has no type that could fail
		return string(text)
	}
	same := essence(stored.Plan) == essence(r.plan) && stored.HasHiddenValuesOf(r.plan)
	planned := stored.Points
	if stored.Plan.Capacity != nil { // which finds its further points as it goes
		planned = planned[:1]
	}
	switch {
	case !same && stored.Count(record.Pending) == len(stored.Trials):
		return fresh, nil
	case !same:
		return nil, fmt.Errorf("%s holds another experiment; go on with that by --resume, or name another directory with --out", directory)
	case stored.Tuning == nil && !slices.EqualFunc(points, planned, record.Point.Matches):
		return nil, fmt.Errorf("a configuration, a host plan or the machine has changed since %s was begun; put it back, or name another directory with --out", directory)
	case stored.Tuning == nil:
		copy(stored.Points, points) // with their secrets
	}
	r.plan.Repeat = max(r.plan.Repeat, stored.Plan.Repeat)
	stored.Plan = r.plan
	return stored, nil
}

// conduct does an experiment in its directory, and shows how far it got.
func (r *resolver) conduct(ctx context.Context, verb, out string, first *job,
	prepare func(directory string) (*record.Record, error), do func(*experiment.Runner) error,
) error {
	directory := out
	for n := 1; out == "" && (n == 1 || record.Exists(directory)); n++ {
		directory = strings.TrimSuffix(fmt.Sprint(defaultDirectory(verb+"-"+first.workload.Name()), "-", n), "-1")
	}
	if _, err := os.Lstat(directory); err != nil {
		defer func() { _ = os.Remove(directory) }() // unless anything was stored
	}
	if err := cmp.Or(os.MkdirAll(directory, 0o777), durable.Probe(directory, result.ReservedBytes)); err != nil {
		return fmt.Errorf("the experiment's directory: %w; mend that, or begin in another with --out", err)
	}
	release, err := durable.Lock(directory)
	if err != nil {
		return err
	}
	defer release()
	stored, err := prepare(directory)
	if err != nil {
		return usage.Mark(err)
	}
	for _, ssh := range r.machines {
		if err := r.logIn(ctx, ssh); err != nil {
			return err
		}
	}
	first.run.Monitor.SSH = nil
	endWatch, err := r.prepareWatch(ctx, first)
	if err != nil {
		return err
	}
	defer endWatch()
	quiet := report.NewConsole(io.Discard, true)
	lab := &experiment.Runner{Directory: directory, Record: stored, Resolve: r.resolve, Console: r.console, Observe: func() measure.Observers {
		return append(measure.Observers{report.NewRunView(map[bool]*report.Console{true: r.console, false: quiet}[first.period > 0], first.period)}, first.observers...)
	}}
	err = do(lab)
	began := stored.Began.Format(experiment.DateLayout)
	if lab.Idle && !r.resumed {
		return usage.Mark(fmt.Errorf("nothing ran: %s holds this experiment, begun on %s and finished\n"+
			"to measure anew, name another directory with --out; a higher --repeat adds rounds, and `%s` shows the stored figures",
			directory, began, digest.Command([]string{"dbdyno", "report", directory})))
	}
	if !record.Exists(directory) || usage.Is(err) {
		return err
	}
	saved := "Saved in " + directory
	sweep, readErr := compare.ReadSweep(directory)
	if readErr == nil {
		saved = r.writePage(directory, sweepViews(sweep)[asHTML])
	}
	if lab.Idle {
		saved = fmt.Sprintf("Nothing ran: the experiment in %s had finished, and these are its figures from %s", directory, began)
	}
	if r.advice = strings.TrimSpace(saved + "\n" + r.advice); stored.Status != result.Finished {
		r.advice += "\n" + howToGoOn(verb, directory, stored.Plan)
	}
	if readErr != nil {
		return errors.Join(err, readErr)
	}
	if !r.json {
		r.console.Printf("")
	}
	return cmp.Or(err, r.emit(formatFlags{}, sweepViews(sweep)), faultOf(sweep))
}

func howToGoOn(verb, directory string, p record.Plan) string {
	if p.HasHidden() {
		return "Its hidden values are not stored. To go on, run the same command with " + digest.Command([]string{"--out", directory})
	}
	return "To go on: " + digest.Command([]string{"dbdyno", verb, "--resume", directory})
}

// faultOf is errFault if a trial that was to count does not, or a tuning missed its limit.
func faultOf(sweep *compare.Sweep) error {
	var valid, leftOut int
	for _, p := range sweep.Points {
		valid, leftOut = valid+len(p.Samples), leftOut+p.LeftOut
	}
	switch {
	case valid == 0 && leftOut > 0 && !slices.ContainsFunc(sweep.Trials, func(t compare.Trial) bool { return t.Result != "" }):
		return errors.New("every trial failed")
	case leftOut > 0 || !result.VerdictOf(sweep.Findings).Valid:
		return errFault
	default:
		return nil
	}
}

func sheetViews[T any](document *T, sheet report.Sheet, html, csv func(io.Writer, *T) error) views {
	return views{
		asHTML:     func(w io.Writer) error { return html(w, document) },
		asCSV:      func(w io.Writer) error { return csv(w, document) },
		asMarkdown: func(w io.Writer) error { return export.SheetMarkdown(w, sheet) },
		asJSON:     func(w io.Writer) error { return result.Encode(w, document) },
		asText: func(w io.Writer) error {
			_, err := io.WriteString(w, sheet.Text(report.NewConsole(w, false).Width()))
			return err
		},
	}
}

func sweepViews(sweep *compare.Sweep) views {
	return sheetViews(sweep, report.Sweep(sweep), page.Sweep, export.SweepCSV)
}

func (a *app) holdCommand() *cobra.Command {
	return &cobra.Command{Use: experiment.HoldVerb, Hidden: true, Args: cobra.ExactArgs(1), RunE: func(command *cobra.Command, args []string) error {
		p, err := plan.Read(args[0])
		if err = cmp.Or(err, needRoot()); err == nil {
			err = experiment.Hold(command.Context(), p, a.Stdout)
		}
		if err != nil {
			a.console.Printf("%v", err)
			return exitError(exitFailed)
		}
		return exitError(exitDone) // and not as for Ctrl-C
	}}
}
