package publish

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// severalPage is the default name of the page of several directories.
const severalPage = "dbdyno-report.html"

// ShowStored reports on the runs, sweeps, tunings and crash tests at the given paths. With an empty request it prints
// text and also writes a page. It returns usage.ErrFault if any of them is invalid, killed or unfinished.
func (o Output) ShowStored(paths []string, request Request) error {
	all, resultless, err := openAll(paths)
	if err != nil {
		return err
	}
	for _, path := range resultless {
		const reason = "its command was killed before it stored a result, or is still going"
		o.Console.Printf("warning: %s is left out: %s", path, reason)
	}
	if len(all) == 0 {
		return usage.ErrFault
	}

	r := ofStored(all[0])
	defaultPage := filepath.Join(all[0].Directory, result.ReportFile)
	if len(paths) > 1 {
		r = ofSeveral(all)
		defaultPage = severalPage
	}
	if request == (Request{}) && !o.JSON {
		request.File = defaultPage
	}
	if err := o.Emit(r, request); err != nil {
		return err
	}

	isInvalid := func(stored report.Stored) bool { return !stored.Valid() }
	if len(resultless) > 0 || slices.ContainsFunc(all, isInvalid) {
		return usage.ErrFault
	}
	return nil
}

// ShowComparison reports on a comparison. It returns usage.ErrFault if the comparison found an error, such as a
// ratio below its gate.
func (o Output) ShowComparison(comparison *compare.Report, request Request) error {
	if err := o.Emit(Comparison(comparison), request); err != nil {
		return err
	}
	if !result.VerdictOf(comparison.Findings).Valid {
		return usage.ErrFault
	}
	return nil
}

// PrintRun prints the report of a run. It returns usage.ErrFault if the run is invalid.
func (o Output) PrintRun(r *result.Result) error {
	if err := o.Print(Run(r, "")); err != nil {
		return err
	}
	if !r.Verdict.Valid {
		return usage.ErrFault
	}
	return nil
}

// openAll opens each path. resultless lists the directories whose commands did not get as far as a result.
func openAll(paths []string) (all []report.Stored, resultless []string, err error) {
	var problems usage.Problems
	for _, path := range paths {
		stored, err := open(path)
		switch {
		case err == nil:
			all = append(all, stored)
		case errors.Is(err, fs.ErrNotExist) && wasBegun(path, len(paths) > 1):
			resultless = append(resultless, path)
		default:
			problems.Add(err)
		}
	}
	return all, resultless, problems.Err()
}

// wasBegun reports whether one of dbdyno's commands made a directory that holds no result. A run leaves its file of
// intervals from the start. A sweep leaves nothing at first, so an empty directory counts, but only among others.
func wasBegun(directory string, amongOthers bool) bool {
	entries, err := os.ReadDir(directory)
	if err == nil && len(entries) == 0 {
		return amongOthers
	}
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == result.IntervalsFile || entry.Name() == result.ShardsDirectory
	})
}

// open reads what is stored at a path, which names a directory, its main file or its page.
func open(path string) (report.Stored, error) {
	if filepath.Base(path) == result.ReportFile {
		path = filepath.Dir(path)
	}
	switch {
	case record.Exists(path):
		return openSweep(path)
	case result.IsCrashTest(path):
		return openCrashTest(path)
	default:
		return openRun(path)
	}
}

func openRun(path string) (report.Stored, error) {
	r, err := verdict.Read(path)
	if err != nil {
		return report.Stored{}, err
	}
	return report.Stored{Directory: result.DirectoryOf(path), Run: r}, nil
}

func openSweep(path string) (report.Stored, error) {
	sweep, err := compare.ReadSweep(path)
	if err != nil {
		return report.Stored{}, err
	}
	return report.Stored{Directory: sweep.Directory, Sweep: sweep}, nil
}

func openCrashTest(path string) (report.Stored, error) {
	test, err := result.ReadCrashTest(path)
	if err != nil {
		return report.Stored{}, err
	}
	if test.Status == result.Running { // a test that was killed stored no verdict
		verdict.JudgeCrashTest(test)
	}
	return report.Stored{Directory: result.DirectoryOf(path), CrashTest: test}, nil
}
