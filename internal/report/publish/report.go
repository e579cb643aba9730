package publish

import (
	"io"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/console"
	"github.com/dbdyno/dbdyno/internal/report/export"
	"github.com/dbdyno/dbdyno/internal/report/page"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Format is a form that a report can take.
type Format string

// The formats.
const (
	HTML     Format = "html"
	Markdown Format = "markdown"
	CSV      Format = "csv"
	JSON     Format = "json"
	Text     Format = "text"
)

// Report is stored data that can be written in every format.
type Report struct {
	views map[Format]func(io.Writer) error
}

// Write writes the report. It wraps text to the width of w, if w is a terminal.
func (r *Report) Write(w io.Writer, format Format) error { return r.views[format](w) }

// IsReport reports whether a file's content is a report of dbdyno's.
func IsReport(content []byte) bool { return export.IsReport(content) }

// RunText returns the text of a run's report, wrapped at width.
func RunText(r *result.Result, width int) string { return report.Summary(r, width) }

// Run returns the report of a run that is stored in directory.
func Run(r *result.Result, directory string) *Report {
	named := []export.Named{{Path: directory, Result: r}}
	return &Report{map[Format]func(io.Writer) error{
		HTML:     func(w io.Writer) error { return page.Results(w, []string{directory}) },
		Markdown: func(w io.Writer) error { return export.Markdown(w, named) },
		CSV:      func(w io.Writer) error { return export.CSV(w, named) },
		JSON:     func(w io.Writer) error { return result.Encode(w, r) },
		Text: func(w io.Writer) error {
			_, err := io.WriteString(w, RunText(r, console.Width(w)))
			return err
		},
	}}
}

// Sweep returns the report of a sweep or a tuning.
func Sweep(s *compare.Sweep) *Report { return sheet(s, report.Sweep(s), page.Sweep, export.SweepCSV) }

// CrashTest returns the report of a crash test.
func CrashTest(t *result.CrashTest) *Report {
	return sheet(t, report.CrashTest(t), page.CrashTest, export.CrashTestCSV)
}

func sheet[T any](document *T, sheet report.Sheet, html, csv func(io.Writer, *T) error) *Report {
	return &Report{map[Format]func(io.Writer) error{
		HTML:     func(w io.Writer) error { return html(w, document) },
		CSV:      func(w io.Writer) error { return csv(w, document) },
		Markdown: func(w io.Writer) error { return export.SheetMarkdown(w, sheet) },
		JSON:     func(w io.Writer) error { return result.Encode(w, document) },
		Text: func(w io.Writer) error {
			_, err := io.WriteString(w, sheet.Text(console.Width(w)))
			return err
		},
	}}
}
