package server

import (
	"context"
	"regexp"
	"strings"
)

var workloadTable = regexp.MustCompile(`^(bmsql\d*_(warehouse|district|item|customer|history|oorder|new_order|stock|` +
	`order_line|config)|sbtest\d+|dbdyno_load_\w+)$`)

func isWorkloadTable(table string, fragile bool) bool {
	return workloadTable.MatchString(table) && (!fragile || !strings.HasPrefix(table, "sbtest"))
}

// CrashRisks is FindCrashRisks for the built-in workloads' tables.
func (s *Server) CrashRisks(ctx context.Context) (CrashRisks, error) {
	return s.FindCrashRisks(ctx, isWorkloadTable)
}
