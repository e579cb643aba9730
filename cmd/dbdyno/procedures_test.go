package main

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestProceduresAreRefusedWhereThereAreNone(t *testing.T) {
	u := newUser(t)
	u.isRefused("bench --mode procedures", "no stored procedures for SQLite")
	u.isRefused("bench --mode procedures --engine yashandb --dry-run", "no stored procedures for YashanDB")
	u.isRefused("bench --mode procedures --engine oceanbase --engine-version 3.1 --dry-run", "this version of")
	u.isRefused("bench oltp_read_only --mode procedures --engine mysql", "oltp_read_only has no stored procedures")
	u.expectNoFiles("*")
}

func TestProceduresFromTheFirstRunToTheDrop(t *testing.T) {
	slowAndParallel(t)
	for _, product := range testbed.OneOfEachProtocol() {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.createServer("s", product, "--memory 512MB --start")

			const run = "bench --server s --warehouses 1 --foreign-keys --terminals 4 --warmup 0s --duration 2s "
			r := u.succeeds(run + "--mode procedures --out procedures --json").result()
			expectEqual(t, "the mode", r.Settings.Mode, "procedures")
			expectEqual(t, "failed", r.Total().Failed, 0)
			expectEqual(t, "the round trips", r.Client.RoundTrips, 1)
			expectEqual(t, "procedures being available", r.Client.ProceduresAvailable, true)
			work := r.Monitoring.Database.Work
			if work == nil || work.Own < r.Total().Completed || work.Others() > 0 {
				t.Errorf("%d transactions are counted as %+v", r.Total().Completed, work)
			}

			crash := decode[result.CrashTest](u.succeeds(singleCrash + "--mode procedures --json"))
			if orders := crash.Orders; crash.Conclusion != result.Passed || orders.Acknowledged == 0 {
				t.Errorf("a crash test gives %+v, with %+v", crash, orders)
			}
			u.succeeds("drop tpcc --server s", "dbdyno_bmsql_new_order")
		})
	}
}
