package publish

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/report/console"
	"github.com/dbdyno/dbdyno/internal/report/csv"
	"github.com/dbdyno/dbdyno/internal/report/html"
	"github.com/dbdyno/dbdyno/internal/report/markdown"
	"github.com/dbdyno/dbdyno/internal/report/text"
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

// Formats returns all formats.
func Formats() []Format {
	return []Format{HTML, Markdown, CSV, JSON, Text}
}

// Report is stored data that can be written in every format. JSON is the data itself, and the other formats lay out
// its document.
type Report struct {
	document  func(report.Depth) *report.Document
	writeJSON func(io.Writer) error
}

// Run returns the report of a run that is stored in directory. Only HTML reads the directory.
func Run(r *result.Result, directory string) *Report {
	return ofStored(report.Stored{Directory: directory, Run: r})
}

// Sweep returns the report of a sweep or a tuning.
func Sweep(sweep *compare.Sweep) *Report {
	return ofStored(report.Stored{Directory: sweep.Directory, Sweep: sweep})
}

// CrashTest returns the report of a crash test.
func CrashTest(test *result.CrashTest) *Report {
	return ofStored(report.Stored{CrashTest: test})
}

// Comparison returns the report of a comparison.
func Comparison(comparison *compare.Report) *Report {
	return &Report{
		document:  func(report.Depth) *report.Document { return report.OfComparison(comparison) },
		writeJSON: func(w io.Writer) error { return result.Encode(w, comparison) },
	}
}

func ofStored(stored report.Stored) *Report {
	return &Report{
		document:  func(depth report.Depth) *report.Document { return report.Of(stored, depth) },
		writeJSON: func(w io.Writer) error { return encodeStored(w, stored) },
	}
}

func ofSeveral(all []report.Stored) *Report {
	return &Report{
		document:  func(depth report.Depth) *report.Document { return report.OfSeveral(all, depth) },
		writeJSON: func(w io.Writer) error { return encodeArray(w, all) },
	}
}

// Write writes the report. It wraps text to the width of w, if w is a terminal.
func (r *Report) Write(w io.Writer, format Format) error {
	switch format {
	case HTML:
		return html.Write(w, r.document(report.Detailed))
	case Markdown:
		return markdown.Write(w, r.document(report.Brief))
	case CSV:
		return csv.Write(w, r.document(report.Brief))
	case JSON:
		return r.writeJSON(w)
	case Text:
		_, err := io.WriteString(w, text.Format(r.document(report.Brief), console.Width(w)))
		return err
	default:
		return fmt.Errorf("%q is not a format of a report", format)
	}
}

// RunText returns the text of a run's report, wrapped at width.
func RunText(r *result.Result, width int) string {
	return text.Format(report.Of(report.Stored{Run: r}, report.Brief), width)
}

func encodeStored(w io.Writer, stored report.Stored) error {
	switch {
	case stored.Sweep != nil:
		return result.Encode(w, stored.Sweep)
	case stored.CrashTest != nil:
		return result.Encode(w, stored.CrashTest)
	default:
		return result.Encode(w, stored.Run)
	}
}

func encodeArray(w io.Writer, all []report.Stored) error {
	var elements []json.RawMessage
	for _, stored := range all {
		var element bytes.Buffer
		if err := encodeStored(&element, stored); err != nil {
			return err
		}
		elements = append(elements, element.Bytes())
	}
	return result.Encode(w, &elements)
}
