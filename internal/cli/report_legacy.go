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

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/outfile"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/report/export"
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

// reports returns the destination of this command's reports.
func (a *app) reports() publish.Output {
	return publish.Output{Stdout: a.Stdout, Console: a.console, JSON: a.json, Overwrite: a.overwrite}
}
