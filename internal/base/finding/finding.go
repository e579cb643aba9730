// Package finding is the one type for everything that dbdyno has to say about a run, a file or a command line.
package finding

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity is the weight of a finding.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the number or the input is wrong or incomplete
	Warning Severity = "warning" // it is right, and its reader should know this
	Note    Severity = "note"
)

// Topic is the stable id of a finding. It names the subject; the severity tells how that turned out.
type Topic string

// Place is a line of a file. Line is 0 for the whole file, and File is empty if no file is meant.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Finding is one thing that a reader should know. Its message never quotes a value that may be secret.
type Finding struct {
	Place
	// Key is the setting that the finding is about, if it is about one.
	Key      string   `json:"key,omitempty"`
	ID       Topic    `json:"id"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

// String returns the finding in the form that editors follow: "file:line: severity: message [id]".
func (f Finding) String() string {
	text := fmt.Sprintf("%s: %s [%s]", f.Severity, f.Message, f.ID)
	if f.File == "" {
		return text
	}
	return f.Place.String() + ": " + text
}

// List collects findings.
type List []Finding

// Addf adds a finding that is about no file.
func (l *List) Addf(id Topic, severity Severity, format string, args ...any) {
	l.AddAt(Place{}, id, severity, format, args...)
}

// AddAt adds a finding about a place in a file.
func (l *List) AddAt(at Place, id Topic, severity Severity, format string, args ...any) {
	*l = append(*l, Finding{Place: at, ID: id, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

// Errors returns the findings that are errors.
func (l *List) Errors() List {
	return slices.DeleteFunc(slices.Clone(*l), func(f Finding) bool { return f.Severity != Error })
}

// GravestFirst returns a sorted copy, which is never nil. Findings of one severity keep their order.
func (l *List) GravestFirst() List {
	order := []Severity{Error, Warning, Note}
	sorted := append(List{}, *l...)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
	})
	return sorted
}
