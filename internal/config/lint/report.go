package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
)

// Report holds all that there is to say about some files.
type Report struct {
	Files    []CheckedFile `json:"files"`
	Findings finding.List  `json:"findings"`
	// Unchecked lists the checks that could not be made, each as "FILE: what and why".
	Unchecked []string     `json:"not_checked"`
	Settings  []Comparison `json:"settings,omitempty"`
}

// CheckedFile says what a file was taken for.
type CheckedFile struct {
	File    string          `json:"file"`
	Kind    conffile.Syntax `json:"kind"`
	Engine  string          `json:"engine"`
	Catalog string          `json:"catalog"` // where the names and ranges are from
	// JudgedBy is the server's program, if that has judged the file too.
	JudgedBy string `json:"judged_by,omitempty"`
}

// add adds a checked file, with its findings in the order of its files and lines.
func (r *Report) add(c *Checker) {
	path := c.File.Paths[0]
	r.Files = append(r.Files, CheckedFile{
		File:     path,
		Kind:     c.File.Syntax,
		Engine:   c.String(),
		Catalog:  c.Source,
		JudgedBy: c.judgedBy,
	})

	firstRead := map[string]int{}
	for i, included := range slices.Backward(c.File.Paths) {
		firstRead[included] = i
	}
	slices.SortStableFunc(c.findings, func(a, b finding.Finding) int {
		return cmp.Or(firstRead[a.File]-firstRead[b.File], a.Line-b.Line)
	})
	seen := map[finding.Finding]bool{} // a file may be included twice
	for _, found := range c.findings {
		if !seen[found] {
			seen[found] = true
			r.Findings = append(r.Findings, found)
		}
	}

	for _, reason := range c.unchecked {
		r.Unchecked = append(r.Unchecked, path+": "+reason)
	}
}

// Text returns a line for each finding, in the form that editors follow, and then what was and was not checked.
func (r *Report) Text() string {
	var text strings.Builder
	counts := map[finding.Severity]int{}
	for _, found := range r.Findings {
		text.WriteString(strings.ReplaceAll(found.String(), "\n", " ") + "\n")
		counts[found.Severity]++
	}
	if len(r.Settings) > 0 {
		text.WriteString("\n" + comparisonTable(r.Settings))
	}

	text.WriteString("\n")
	for _, file := range r.Files {
		fmt.Fprintf(&text, "%s: read as the %s of %s, with names from %s\n",
			file.File, file.Kind, file.Engine, file.Catalog)
		if file.JudgedBy != "" {
			fmt.Fprintf(&text, "%s: also judged by %s, which was not started\n", file.File, file.JudgedBy)
		}
	}
	for _, reason := range r.Unchecked {
		file, what, _ := strings.Cut(reason, ": ")
		fmt.Fprintf(&text, "%s: not checked: %s\n", file, what)
	}

	fmt.Fprintf(&text, "%s, %s, %s\n",
		wording.Count(counts[finding.Error], "error"),
		wording.Count(counts[finding.Warning], "warning"),
		wording.Count(counts[finding.Note], "note"))
	return wording.Plain(strings.TrimPrefix(text.String(), "\n"))
}

func comparisonTable(comparisons []Comparison) string {
	const valueWidth = 40
	rows := [][]string{{"setting", "requested", "effective"}}
	for _, comparison := range comparisons {
		var remark string
		switch {
		case comparison.Same == nil:
			remark = "not compared"
		case !*comparison.Same:
			remark = "differs"
		}
		requested := textlayout.Truncate(comparison.Requested, valueWidth)
		effective := textlayout.Truncate(comparison.Effective, valueWidth)
		rows = append(rows, []string{comparison.Key, requested, effective, remark})
	}
	return textlayout.Columns("", rows)
}
