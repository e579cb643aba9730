// Package compat holds what the readers of other tools' input share. Each package below it turns one tool's input into
// a job.Description, and writes a result as that tool would.
package compat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/result"
)

// CommandLine is the place of something that was said in no file.
var CommandLine = finding.Place{}

// Remarks collects all that there is to say of some input, so that it is said at once.
type Remarks struct{ Findings finding.List }

// Addf adds a remark.
func (r *Remarks) Addf(at finding.Place, id finding.Topic, severity finding.Severity, format string, args ...any) {
	r.Findings.AddAt(at, id, severity, format, args...)
}

// Errorf adds a mistake.
func (r *Remarks) Errorf(at finding.Place, format string, args ...any) {
	r.Addf(at, result.TopicOptions, finding.Error, format, args...)
}

// Notef adds something that is no mistake, but may surprise.
func (r *Remarks) Notef(at finding.Place, format string, args ...any) {
	r.Addf(at, result.TopicOptions, finding.Note, format, args...)
}

// mostMistakes bounds those that are listed. A file with more is not of the kind that was asked for.
const mostMistakes = 50

// Err returns the mistakes as one usage error, or nil.
func (r *Remarks) Err() error {
	var lines []string
	for _, mistake := range r.Findings.Errors() {
		lines = append(lines, Sentence(mistake))
	}
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > mostMistakes {
		lines = append(lines[:mostMistakes], fmt.Sprintf("and %d more", len(lines)-mostMistakes))
	}
	return usage.Errorf("%s", strings.Join(lines, "\n"))
}

// SortByLine orders the remarks by their lines.
func (r *Remarks) SortByLine() {
	slices.SortStableFunc(r.Findings, func(a, b finding.Finding) int { return a.Line - b.Line })
}

// Print prints the remarks on input that has no mistake.
func (r *Remarks) Print(printf func(format string, args ...any)) {
	for _, remark := range r.Findings {
		printf("%s: %s", remark.Severity, Sentence(remark))
	}
}

// ForResult returns the remarks that a run's verdict could not make by itself.
func (r *Remarks) ForResult() finding.List {
	var findings finding.List
	for _, remark := range r.Findings {
		if remark.ID == result.TopicOptions {
			findings.Addf(remark.ID, remark.Severity, "%s", Sentence(remark))
		}
	}
	return findings
}

// Sentence returns a remark's message, after its file and line if it has those.
func Sentence(remark finding.Finding) string {
	if remark.File == "" {
		return remark.Message
	}
	return remark.Place.String() + ": " + remark.Message
}

// Faults returns the reasons why a run is invalid.
func Faults(r *result.Result) []string {
	var messages []string
	for _, fault := range r.Verdict.Findings.Errors() {
		messages = append(messages, fault.Message)
	}
	return messages
}
