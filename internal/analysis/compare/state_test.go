package compare

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

func TestOnlyAWorkloadThatMovesTheLastIDMayChangeTheRowsOfUnlabelledTables(t *testing.T) {
	for name, moves := range map[string]bool{
		"oltp_insert":     true,
		"oltp_delete":     true,
		"bulk_insert":     true,
		"oltp_read_write": false,
		"tpcc":            false,
	} {
		withRows := func(rows int) State {
			return State{Workload: name, Data: &result.Data{LoadedBy: result.LoadedByOther, TableSize: rows}}
		}
		changes := withRows(100).TableChanges(withRows(200))
		if (len(changes) == 0) != moves {
			t.Errorf("%s has the changes %v", name, changes)
		}
	}
}
