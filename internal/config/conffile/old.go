package conffile

import "github.com/dbdyno/dbdyno/internal/base/finding"

// Finding is finding.Finding.
type Finding = finding.Finding

// Findings is finding.List.
type Findings []finding.Finding

// Addf adds a finding about an entry.
func (f *Findings) Addf(at Entry, id finding.Topic, severity finding.Severity, format string, args ...any) {
	*f = append(*f, at.Findingf(id, severity, format, args...))
}

// Errors returns the findings that are errors.
func (f *Findings) Errors() Findings { return Findings((*finding.List)(f).Errors()) }
