package wording

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// Finding shows a finding outside a report. One about a file takes the form that editors follow, as in
// "my.cnf:3: error: message [id]". Any other reads "warning: message".
func Finding(found finding.Finding) string {
	if found.File == "" {
		return Plain(fmt.Sprintf("%s: %s", found.Severity, found.Message))
	}
	return OneLine(found.String())
}
