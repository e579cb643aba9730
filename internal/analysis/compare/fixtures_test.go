package compare

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runChange makes a made-up run differ from the usual one.
type runChange func(*result.Result)

func madeUpRun(t *testing.T) *result.Result {
	t.Helper()
	r, err := result.Read(resulttest.Write(t, resulttest.Options{Seconds: 2}))
	must(t, err)
	return r
}

// storeRun writes a made-up run with a throughput. The change may be nil.
func storeRun(t *testing.T, path string, nopm float64, change runChange) {
	t.Helper()
	r := madeUpRun(t)
	r.Throughput.NOPM = &nopm
	r.Window.Start = time.Now()
	r.Verdict.Findings = nil
	if change != nil {
		change(r)
	}

	directory, err := result.Create(path)
	must(t, err)
	defer directory.Close()
	must(t, directory.Save(r))
}

func invalidate(r *result.Result) {
	r.Verdict = result.Verdict{Findings: []finding.Finding{{Severity: finding.Error, Message: "lost commits"}}}
}

// sideOfRuns stores a run for each throughput, and reads them as a side.
func sideOfRuns(t *testing.T, change runChange, nopms ...float64) *Side {
	t.Helper()
	directory := t.TempDir()
	for i, nopm := range nopms {
		storeRun(t, filepath.Join(directory, fmt.Sprint(i)), nopm, change)
	}
	return readSide(t, directory)
}

func readSide(t *testing.T, path string) *Side {
	t.Helper()
	side, err := ReadSide(path)
	must(t, err)
	return side
}

func compareSides(t *testing.T, a, b *Side) *Report {
	t.Helper()
	report, err := Sides(a, b)
	must(t, err)
	return report
}

// addValidTrial adds a trial to a record, and returns the directory for its result.
func addValidTrial(r *record.Record, directory string, point, round int, stage record.Stage) string {
	r.AddTrial(point, round+1, stage)
	trial := &r.Trials[len(r.Trials)-1]
	trial.Outcome = record.Valid
	return filepath.Join(directory, trial.Directory())
}

// storeTerminalSweep stores three rounds over some numbers of terminals. The throughput stops growing at the knee.
func storeTerminalSweep(t *testing.T, knee int, terminals ...int) (directory string) {
	t.Helper()
	directory = t.TempDir()
	r := &record.Record{Format: record.Format, Status: result.Finished}
	for point, count := range terminals {
		values := record.Values{"terminals": fmt.Sprint(count)}
		r.Points = append(r.Points, record.Point{Name: values.String(), Values: values})
		for round := range 3 {
			path := addValidTrial(r, directory, point, round, "")
			nopm := float64(100*min(count, knee) + round)
			storeRun(t, path, nopm, func(r *result.Result) { r.Settings.Terminals = count })
		}
	}
	must(t, r.Save(directory))
	return directory
}

// fiveRounds stores five rounds of a record's points, and reads them as a sweep.
func fiveRounds(t *testing.T, r *record.Record, change func(point, round int, r *result.Result)) *Sweep {
	t.Helper()
	directory := t.TempDir()
	r.Format = record.Format
	r.Status = result.Finished
	for round := range 5 {
		for point := range r.Points {
			path := addValidTrial(r, directory, point, round, record.Confirm)
			storeRun(t, path, float64(100+round), func(r *result.Result) { change(point, round, r) })
		}
	}
	must(t, r.Save(directory))

	sweep, err := ReadSweep(directory)
	must(t, err)
	return sweep
}

func mentions(findings finding.List, text string) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return strings.Contains(f.Message, text) })
}
