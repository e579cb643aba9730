package lint

import (
	"bytes"
	"encoding/json"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// reportJSON is a Report as lint writes it.
type reportJSON struct {
	Files     []CheckedFile `json:"files"`
	Findings  []findingJSON `json:"findings"`
	Unchecked []string      `json:"not_checked"`
	Settings  []Comparison  `json:"settings,omitempty"`
}

// findingJSON is a finding as lint writes it: with its file, line and key even if they are empty.
type findingJSON struct {
	File     string           `json:"file"`
	Line     int              `json:"line"`
	Key      string           `json:"key"`
	ID       finding.Topic    `json:"id"`
	Severity finding.Severity `json:"severity"`
	Message  string           `json:"message"`
}

// MarshalJSON writes the report with every key of each finding.
func (r *Report) MarshalJSON() ([]byte, error) {
	document := reportJSON{Files: r.Files, Findings: []findingJSON{}, Unchecked: r.Unchecked, Settings: r.Settings}
	for _, found := range r.Findings {
		document.Findings = append(document.Findings, findingJSON{
			File:     found.File,
			Line:     found.Line,
			Key:      found.Key,
			ID:       found.ID,
			Severity: found.Severity,
			Message:  found.Message,
		})
	}

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // the caller's encoder decides that
	err := encoder.Encode(document)
	return text.Bytes(), err
}
