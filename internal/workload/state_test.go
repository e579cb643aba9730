package workload

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
)

// singleSet has the same table whichever set is asked for.
type singleSet struct{ Loadable }

func (singleSet) Tables(int, Spec) []*db.Table { return []*db.Table{{Name: "only"}} }

func TestAWorkloadThatIgnoresTheSetHasOne(t *testing.T) {
	const giveUpAfter = 100
	asked := 0
	exists := func(*db.Table) bool {
		asked++
		return asked < giveUpAfter
	}
	if sets := countSets(singleSet{}, exists); sets != 1 {
		t.Errorf("it has %d sets", sets)
	}
}
