package verdict

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestOnlyTablesThatWereLeftOutAreNoted(t *testing.T) {
	tests := map[string]struct{ used, loaded, notes int }{
		"a workload that does not count its one set": {used: 0, loaded: 1},
		"all sets":  {used: 3, loaded: 3},
		"some sets": {used: 2, loaded: 3, notes: 1},
	}
	for name, test := range tests {
		r := &result.Result{Settings: result.Settings{Tables: test.used}, Data: result.Data{Tables: test.loaded}}
		var findings finding.List
		judgeTables(&findings, r)
		if len(findings) != test.notes {
			t.Errorf("%s: got %+v", name, findings)
		}
	}
}
