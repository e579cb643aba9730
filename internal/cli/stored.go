package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
)

// storedOutcome is a directory that `report` shows. One of run, sweep and crashTest is set.
type storedOutcome struct {
	directory, kind string
	status          result.Status
	// sound is false if it is invalid or unfinished.
	sound bool
	views views

	run       *result.Result
	sweep     *compare.Sweep
	crashTest *result.CrashTest
}

// readStored also returns the directories whose commands did not get as far as a result.
func readStored(paths []string) (all []storedOutcome, unbegun []string, err error) {
	var p problems
	for _, path := range paths {
		outcome, err := readOutcome(path)
		switch {
		case err == nil:
			all = append(all, outcome)
		case errors.Is(err, fs.ErrNotExist) && isUnbegun(path, len(paths) > 1):
			unbegun = append(unbegun, path)
		default:
			p.add(err)
		}
	}
	return all, unbegun, errors.Join(p...)
}

// isUnbegun is for a directory without a result. A run leaves its file of intervals from the start. A sweep leaves
// nothing at first, and an empty directory is taken for that only among others.
func isUnbegun(directory string, amongOthers bool) bool {
	entries, err := os.ReadDir(directory)
	if err == nil && len(entries) == 0 {
		return amongOthers
	}
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == result.IntervalsFile || entry.Name() == shardsDirectory
	})
}

func readOutcome(path string) (storedOutcome, error) {
	if filepath.Base(path) == result.ReportFile {
		path = filepath.Dir(path)
	}
	switch {
	case record.Exists(path):
		return readExperiment(path)
	case result.IsCrashTest(path):
		return readCrashTest(path)
	}
	r, err := verdict.Read(path)
	if err != nil {
		return storedOutcome{}, err
	}
	path = result.DirectoryOf(path)
	document := resultViews(export.Named{Path: path, Result: r})
	return storedOutcome{directory: path, kind: "run", status: r.Status, sound: r.Verdict.Valid, views: document, run: r}, nil
}

func readExperiment(path string) (storedOutcome, error) {
	sweep, err := compare.ReadSweep(path)
	if err != nil {
		return storedOutcome{}, err
	}
	outcome := storedOutcome{directory: sweep.Directory, kind: "sweep", status: sweep.Status, sweep: sweep}
	outcome.views = sweepViews(sweep)
	outcome.sound = sweep.Status == result.Finished && faultOf(sweep) == nil
	if sweep.Plan.Goal != nil {
		outcome.kind = "tuning"
	}
	return outcome, nil
}

func readCrashTest(path string) (storedOutcome, error) {
	t, err := result.ReadCrashTest(path)
	if err != nil {
		return storedOutcome{}, err
	}
	if t.Status == result.Running {
		verdict.JudgeCrashTest(t)
	}
	outcome := storedOutcome{directory: result.DirectoryOf(path), kind: "crashtest", status: t.Status, crashTest: t}
	outcome.sound = t.Status == result.Finished && t.Verdict.Valid
	outcome.views = crashTestViews(t)
	return outcome, nil
}

// several is stored outcomes of any kinds, in one report.
type several []storedOutcome

func viewsOfSeveral(all several) views {
	return views{asHTML: all.html, asMarkdown: all.markdown, asCSV: all.csv, asJSON: all.json, asText: all.text}
}

func (all several) runs() (runs []export.Named) {
	for _, s := range all {
		if s.run != nil {
			runs = append(runs, export.Named{Path: s.directory, Result: s.run})
		}
	}
	return runs
}

func (all several) html(w io.Writer) error {
	var runs []string
	var sweeps []*compare.Sweep
	var crashTests []*result.CrashTest
	for _, s := range all {
		switch {
		case s.sweep != nil:
			sweeps = append(sweeps, s.sweep)
		case s.crashTest != nil:
			crashTests = append(crashTests, s.crashTest)
		default:
			runs = append(runs, s.directory)
		}
	}
	return page.Several(w, runs, sweeps, crashTests)
}

// title begins a report that has more than runs. export.IsReport knows it.
func (all several) title() string { return report.Count(len(all), "stored result") + " of dbdyno" }

// markdown has the runs first, since they share a table.
func (all several) markdown(w io.Writer) error {
	runs := all.runs()
	if len(runs) == len(all) {
		return export.Markdown(w, runs)
	}
	_, err := fmt.Fprintf(w, "# %s\n", all.title())
	if len(runs) > 0 {
		_, titleErr := fmt.Fprint(w, "\n# Runs\n\n")
		err = cmp.Or(err, titleErr, export.Markdown(w, runs))
	}
	for _, s := range all {
		if s.run == nil {
			_, titleErr := fmt.Fprintf(w, "\n# %s\n\n", export.MarkdownText(s.directory))
			err = cmp.Or(err, titleErr, s.views[asMarkdown](w))
		}
	}
	return err
}

func (all several) csv(w io.Writer) error {
	if runs := all.runs(); len(runs) == len(all) {
		return export.CSV(w, runs)
	}
	var parts []export.Part
	for _, s := range all {
		parts = append(parts, export.Part{Path: s.directory, Kind: s.kind, Status: s.status, Valid: s.sound, CSV: s.views[asCSV]})
	}
	return export.JoinedCSV(w, parts)
}

func (all several) json(w io.Writer) error {
	var documents []json.RawMessage
	for _, s := range all {
		var text bytes.Buffer
		if err := s.views[asJSON](&text); err != nil {
			return err
		}
		documents = append(documents, text.Bytes())
	}
	return result.Encode(w, &documents)
}

func (all several) text(w io.Writer) error {
	before := ""
	if len(all.runs()) < max(len(all), 2) {
		before = all.title() + "\n\n"
	}
	for _, s := range all {
		if _, err := fmt.Fprintf(w, "%s%s\n", before, report.Plain(s.directory)); err != nil {
			return err
		}
		if err := s.views[asText](w); err != nil {
			return err
		}
		before = "\n"
	}
	return nil
}
