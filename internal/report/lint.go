package report

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

// Lint is a line for each finding, in the form that editors follow, and then what was and was not checked.
func Lint(r *lint.Report) string {
	var text strings.Builder
	counts := map[finding.Severity]int{}
	for _, found := range r.Findings {
		text.WriteString(strings.ReplaceAll(found.String(), "\n", " ") + "\n")
		counts[found.Severity]++
	}
	if len(r.Settings) > 0 {
		rows := [][]string{{"setting", "requested", "effective"}}
		for _, c := range r.Settings {
			remark := ""
			if c.Same == nil {
				remark = "not compared"
			} else if !*c.Same {
				remark = "differs"
			}
			rows = append(rows, []string{c.Key, shorten(c.Requested, 40), shorten(c.Effective, 40), remark})
		}
		text.WriteString("\n" + Columns("", rows))
	}
	text.WriteString("\n")
	for _, file := range r.Files {
		fmt.Fprintf(&text, "%s: read as the %s of %s, with names from %s\n", file.File, file.Kind, file.Engine, file.Catalog)
		if file.JudgedBy != "" {
			fmt.Fprintf(&text, "%s: also judged by %s, which was not started\n", file.File, file.JudgedBy)
		}
	}
	for _, reason := range r.Unchecked {
		file, what, _ := strings.Cut(reason, ": ")
		fmt.Fprintf(&text, "%s: not checked: %s\n", file, what)
	}
	fmt.Fprintf(&text, "%s, %s, %s\n", Count(counts[finding.Error], "error"), Count(counts[finding.Warning], "warning"), Count(counts[finding.Note], "note"))
	return Plain(strings.TrimPrefix(text.String(), "\n"))
}
