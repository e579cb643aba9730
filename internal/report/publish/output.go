// Package publish opens stored data, and prints or saves its report in the format that the user asks for.
package publish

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
	"github.com/dbdyno/dbdyno/internal/report/console"
	"github.com/dbdyno/dbdyno/internal/result"
)

// slowPageSeconds is the length of a run above which its page takes seconds to make.
const slowPageSeconds = 1800

// Output is where a command's reports go.
type Output struct {
	Stdout io.Writer
	// Console gets warnings and the names of written files.
	Console *console.Console
	// JSON prints JSON in place of text.
	JSON bool
	// Overwrite allows replacing a file that dbdyno did not write.
	Overwrite bool
}

// Request holds a user's choice of format and file. Either may be empty.
type Request struct {
	Format Format
	File   string
}

// Print prints a report as text, or as JSON if the output is set to that.
func (o Output) Print(r *Report) error {
	return o.print(r, Text)
}

// Emit prints a report, or writes it to the requested file. Unless a format is requested, it prints the text as well.
func (o Output) Emit(r *Report, request Request) error {
	printed := cmp.Or(request.Format, Text)
	if request.File == "" {
		if o.JSON && request.Format != "" && request.Format != JSON {
			return usage.Mark(fmt.Errorf("--json and --format %s: standard output takes one", request.Format))
		}
		return o.print(r, printed)
	}

	if isStoredDataName(request.File) {
		return usage.Mark(fmt.Errorf("--out %s: that is the name of stored data; choose another", request.File))
	}
	if err := o.checkReplace(request.File); err != nil {
		return err
	}

	// A file that cannot be written does not keep the report from being printed.
	var fileErr, printErr error
	if err := writeFile(request.File, r, cmp.Or(request.Format, formatOfFile(request.File))); err != nil {
		fileErr = fmt.Errorf("%w; name another file with --out", err)
	}
	if request.Format == "" || o.JSON {
		printErr = o.print(r, printed)
	}
	if fileErr == nil {
		o.Console.Printf("Wrote %s", request.File)
	}
	return errors.Join(fileErr, printErr)
}

func (o Output) print(r *Report, format Format) error {
	if o.JSON {
		format = JSON
	}
	if err := r.Write(o.Stdout, format); err != nil {
		return fmt.Errorf("write to standard output: %w", err)
	}
	return nil
}

// CheckPage returns a usage error if saving a page in directory would replace a file of the user's.
func (o Output) CheckPage(directory string) error {
	return o.checkReplace(filepath.Join(directory, result.ReportFile))
}

// SavePage writes a report's HTML page into the directory of its stored data, and returns a sentence that says where
// both are. Only the data matters, so a failure is just a warning on the console.
func (o Output) SavePage(r *Report, directory string) (saved string) {
	return o.savePage(directory, func() (*Report, error) { return r, nil })
}

// SaveRunPage writes the HTML page of a run that has just been stored in directory, and says so on the console.
func (o Output) SaveRunPage(r *result.Result, directory string) {
	if r.Window.Seconds > slowPageSeconds {
		o.Console.Printf("Writing %s", result.ReportFile)
	}
	// The page is made from the stored result, so that it is the page that `dbdyno report` would write.
	saved := o.savePage(directory, func() (*Report, error) {
		stored, err := result.Read(directory)
		if err != nil {
			return nil, err
		}
		return Run(stored, directory), nil
	})
	o.Console.Printf("%s", saved)
}

func (o Output) savePage(directory string, open func() (*Report, error)) (saved string) {
	if err := o.writePage(directory, open); err != nil {
		o.Console.Printf("warning: there is no %s: %v", result.ReportFile, err)
		return "Saved in " + directory
	}
	return "Saved in " + directory + ", with " + result.ReportFile + " for a browser"
}

func (o Output) writePage(directory string, open func() (*Report, error)) error {
	if err := o.CheckPage(directory); err != nil {
		return err
	}
	r, err := open()
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(directory, result.ReportFile), r, HTML)
}

// checkReplace fails if path holds something other than a report, unless the user allows overwriting it.
func (o Output) checkReplace(path string) error {
	if o.Overwrite {
		return nil
	}
	return outfile.Check(path, IsReport)
}

// formatOfFile returns the format that a file's extension asks for. It is HTML for an unknown extension.
func formatOfFile(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".md", ".markdown":
		return Markdown
	case ".csv":
		return CSV
	case ".json":
		return JSON
	case ".txt":
		return Text
	default:
		return HTML
	}
}

// isStoredDataName reports whether a path, or the file that it links to, has the name of a file that reports are
// made from.
func isStoredDataName(path string) bool {
	names := []string{
		result.ResultFile, result.IntervalsFile, result.SamplesFile, result.StacksFile, result.CrashTestFile,
		record.File,
	}
	target, _ := filepath.EvalSymlinks(path) // the target is empty if there is no such file
	return slices.Contains(names, filepath.Base(path)) || slices.Contains(names, filepath.Base(target))
}

// writeFile leaves an existing file alone if the report cannot be made, or if the disk has no room for it.
func writeFile(path string, r *Report, format Format) error {
	var content bytes.Buffer
	if err := r.Write(&content, format); err != nil {
		return err
	}
	if err := checkDiskSpace(path, content.Len()); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

func checkDiskSpace(path string, size int) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil // a pipe, a device or a link does not take its space from this directory
	}
	err := durable.Probe(filepath.Dir(path), size)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return nil
}
