package verdict

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
)

// The client's figures are those of point selects on a PostgreSQL that took most of the same two cores.
func TestAServerOnThisMachineExcusesABusyLoopByWhateverAddress(t *testing.T) {
	for _, shared := range []bool{true, false} {
		r := &result.Result{
			Hosts:      []result.Host{{Address: "db1:5432"}},
			Client:     result.Client{CoresAvailable: 2, CoresUsed: 0.37, CoresAwaited: 1.83, BusiestLoop: 0.9},
			Monitoring: &result.Monitoring{Shared: shared},
		}
		if saturated := loopIsSaturated(r); saturated == shared {
			t.Errorf("with a shared machine %t, the loop's saturation is %t", shared, saturated)
		}
	}
}
