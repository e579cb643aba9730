package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/outfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/report/publish"
	"github.com/dbdyno/dbdyno/internal/result"
)

type format string

const (
	asHTML     format = "html"
	asMarkdown format = "markdown"
	asCSV      format = "csv"
	asJSON     format = "json"
	asText     format = "text"
)

// views is one document in every format.
type views map[format]func(io.Writer) error

// formatFlags say in what form a document goes where.
type formatFlags struct {
	format format
	out    string
}

func (f *formatFlags) register(a *app, command *cobra.Command) {
	choiceFlag(command, &f.format, "format", "print this, or write it to --out", asHTML, asMarkdown, asCSV, asJSON, asText)
	command.Flags().StringVarP(&f.out, "out", "o", "", "write to `FILE`, by default in the format that its name ends with")
	a.overwriteFlag(command.Flags())
	a.jsonFlag(command.Flags())
}

// emit prints a document or writes it. Unless a format is asked for, the text is printed beside any file.
func (a *app) emit(f formatFlags, document views) error {
	if a.json && cmp.Or(f.format, asJSON) != asJSON && f.out == "" {
		return usage.Mark(fmt.Errorf("--json and --format %s: standard output takes one", f.format))
	}
	printed := f.format
	var fileErr error
	if f.out != "" {
		if namesStoredData(f.out) {
			return usage.Mark(fmt.Errorf("--out %s: that is the name of stored data; choose another", f.out))
		}
		if err := a.mayReplace(f.out, export.IsReport); err != nil {
			return err
		}
		byName := map[string]format{".md": asMarkdown, ".markdown": asMarkdown, ".csv": asCSV, ".json": asJSON, ".txt": asText}[strings.ToLower(filepath.Ext(f.out))]
		if err := writeFile(f.out, document[cmp.Or(f.format, byName, asHTML)]); err != nil {
			fileErr = fmt.Errorf("%w; name another file with --out", err)
		} else {
			defer a.console.Printf("Wrote %s", f.out)
		}
		if f.format != "" && !a.json {
			return fileErr
		}
	}
	if a.json {
		printed = asJSON
	}
	if err := document[cmp.Or(printed, asText)](a.Stdout); err != nil {
		return errors.Join(fileErr, fmt.Errorf("write to standard output: %w", err))
	}
	return fileErr
}

// namesStoredData reports whether a path, or the file that it links to, is named as the data that reports are made from.
func namesStoredData(path string) bool {
	names := []string{result.ResultFile, result.IntervalsFile, result.SamplesFile, result.StacksFile,
		record.File, result.CrashTestFile}
	target, _ := filepath.EvalSymlinks(path) // which is empty if there is no such file
	return slices.Contains(names, filepath.Base(path)) || slices.Contains(names, filepath.Base(target))
}

// mayReplace fails if path is a file that isOwn does not recognise, unless the user has passed --overwrite.
func (a *app) mayReplace(path string, isOwn func(content []byte) bool) error {
	if a.overwrite {
		return nil
	}
	return outfile.Check(path, isOwn)
}

// writeFile leaves the file alone if its content cannot be made, or if its disk has no room for that.
func writeFile(path string, view func(io.Writer) error) error {
	var content bytes.Buffer
	if err := view(&content); err != nil {
		return err
	}
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		if err := durable.Probe(filepath.Dir(path), content.Len()); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return err
		}
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

// writePage leaves a page beside stored data. That data is what counts, so a failure is only a warning.
// It returns the words that say where all is.
func (a *app) writePage(directory string, view func(io.Writer) error) string {
	path := filepath.Join(directory, result.ReportFile)
	err := a.mayReplace(path, export.IsReport)
	if err == nil {
		err = writeFile(path, view)
	}
	if err != nil {
		a.console.Printf("warning: there is no %s: %v", result.ReportFile, err)
		return "Saved in " + directory
	}
	return "Saved in " + directory + ", with " + result.ReportFile + " for a browser"
}

func (a *app) reportCommand() *cobra.Command {
	var f formatFlags
	command := &cobra.Command{
		Use:   "report RESULT...",
		Short: "Show stored results, even that of a killed run, or a sweep, a tuning or a crash test",
		Long: "Show stored results, even that of a killed run. Without flags it prints them, and writes an HTML page:\n" +
			"report.html in a result's directory, or for several dbdyno-report.html here.\n" +
			"It exits with 3 if any of them is invalid, or was killed or left unfinished.",
		Example: "  dbdyno report dbdyno-results/20260131-120000-tpcc-postgres\n" +
			"  dbdyno report dbdyno-results/* --format csv",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.report(f, args) },
	}
	command.Flags().SortFlags = false
	f.register(a, command)
	return command
}

func (a *app) report(f formatFlags, paths []string) error {
	all, unbegun, err := readStored(paths)
	if err != nil {
		return usage.Mark(err)
	}
	for _, path := range unbegun {
		a.console.Printf("warning: %s is left out: its command was killed before it stored a result, or is still going",
			report.Plain(path))
	}
	if len(all) == 0 {
		return errFault
	}
	document, defaultPage := all[0].views, filepath.Join(all[0].directory, result.ReportFile)
	if len(paths) > 1 {
		document, defaultPage = viewsOfSeveral(all), "dbdyno-report.html"
	}
	if f == (formatFlags{}) && !a.json {
		f.out = defaultPage
	}
	if err := a.emit(f, document); err != nil {
		return err
	}
	if len(unbegun) > 0 || slices.ContainsFunc(all, func(s storedOutcome) bool { return !s.sound }) {
		return errFault
	}
	return nil
}

func resultViews(r export.Named) views {
	return views{
		asHTML:     func(w io.Writer) error { return page.Results(w, []string{r.Path}) },
		asMarkdown: func(w io.Writer) error { return export.Markdown(w, []export.Named{r}) },
		asCSV:      func(w io.Writer) error { return export.CSV(w, []export.Named{r}) },
		asJSON:     func(w io.Writer) error { return result.Encode(w, r.Result) },
		asText: func(w io.Writer) error {
			_, err := io.WriteString(w, report.Summary(r.Result, report.NewConsole(w, false).Width()))
			return err
		},
	}
}

// reports returns the destination of this command's reports.
func (a *app) reports() publish.Output {
	return publish.Output{Stdout: a.Stdout, Console: a.console, JSON: a.json, Overwrite: a.overwrite}
}
