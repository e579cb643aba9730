package workload_test

import (
	"errors"
	"testing"

	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

func TestWorkOnAFrozenServerEndsAndCanBeRepeated(t *testing.T) {
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		bed := testbed.SharedServer(t, product)
		s := newSite(t, bed)
		want := referenceContents(t, bed)
		expectStall := func(name string, work func() error) {
			t.Run(product.Name+" "+name, func(t *testing.T) {
				workload.HurryWatchdog(t)
				defer bed.Server.Thaw()
				if err := work(); !errors.Is(err, workload.ErrStalled) {
					t.Errorf("it gave %v", err)
				}
			})
		}

		expectStall("load of rows", func() error {
			_, err := workload.Load(t.Context(), s.Database, toyThat(bed.Server.Freeze, child, 1), newRequest(1))
			return err
		})
		expectStall("completion of a load", func() error {
			_, err := workload.Load(t.Context(), s.Database, toyThat(bed.Server.Freeze, seal, parents), newRequest(1))
			return err
		})
		s.load(&toy{}, newRequest(2))
		if s.contents() != want {
			t.Errorf("%s: the load was not resumed to the same rows", product.Name)
		}

		expectStall("check", func() error {
			bed.Server.Freeze()
			_, err := workload.Check(t.Context(), s.Database, []workload.Condition{{Queries: []string{"SELECT 1"}}}, 1)
			return err
		})
		expectStall("drop", func() error {
			bed.Server.Freeze()
			return s.drop()
		})
	}
}
