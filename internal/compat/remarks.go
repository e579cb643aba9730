// Package compat holds what the readers of other tools' input share. The packages below it read one tool's
// input each, and write its output.
package compat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Place is where something was said: a line of a file, all of it if Line is 0, or the command line if File is empty.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (p Place) prefix() string {
	switch {
	case p.File == "":
		return ""
	case p.Line == 0:
		return p.File + ": "
	default:
		return fmt.Sprintf("%s:%d: ", p.File, p.Line)
	}
}

// OnLine names the line, if there is one, for the middle of a sentence.
func (p Place) OnLine() string {
	if p.Line == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s:%d)", p.File, p.Line)
}

// Remark is a finding about the user's input.
type Remark struct {
	Place
	finding.Finding
}

func (r Remark) String() string { return r.prefix() + r.Message }

// Remarks collects all that there is to say of some input, so that it is said at once.
type Remarks []Remark

// Addf adds a remark.
func (r *Remarks) Addf(at Place, id finding.Topic, severity finding.Severity, format string, args ...any) {
	*r = append(*r, Remark{at, finding.Finding{ID: id, Severity: severity, Message: fmt.Sprintf(format, args...)}})
}

// Errorf adds a mistake.
func (r *Remarks) Errorf(at Place, format string, args ...any) {
	r.Addf(at, result.TopicOptions, finding.Error, format, args...)
}

// Notef adds something that is no mistake, but may surprise.
func (r *Remarks) Notef(at Place, format string, args ...any) {
	r.Addf(at, result.TopicOptions, finding.Note, format, args...)
}

// Err is the mistakes as a usage error, or nil.
func (r *Remarks) Err() error {
	const most = 50 // more than that is not the kind of file that was asked for
	var lines []string
	for _, remark := range *r {
		if remark.Severity == finding.Error {
			lines = append(lines, remark.String())
		}
	}
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return usage.Mark(errors.New(strings.Join(lines, "\n")))
}

// Sort orders the remarks by line.
func (r *Remarks) Sort() { slices.SortStableFunc(*r, func(a, b Remark) int { return a.Line - b.Line }) }

// ForResult is the remarks that a run's verdict could not make by itself.
func (r *Remarks) ForResult() (findings finding.List) {
	for _, remark := range *r {
		if remark.ID == result.TopicOptions {
			findings.Addf(remark.ID, remark.Severity, "%s", remark)
		}
	}
	return findings
}

// Faults is the reasons why a run is invalid.
func Faults(r *result.Result) (messages []string) {
	for _, found := range r.Verdict.Findings {
		if found.Severity == finding.Error {
			messages = append(messages, found.Message)
		}
	}
	return messages
}
