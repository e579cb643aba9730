package server

import (
	"slices"
	"testing"
)

func TestAnIntendedRollbackIsNotQuotedAsAFault(t *testing.T) {
	const log = "ERROR:  rolled back as intended: 3006|BARBARBAR\nPANIC:  could not write\n"
	if lines := (LogTraits{}).linesToQuote(log); !slices.Equal(lines, []string{"PANIC:  could not write"}) {
		t.Errorf("the lines to quote are %q", lines)
	}
}
