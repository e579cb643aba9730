package measure

import (
	"strings"
	"testing"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

func TestAMixThatOnlyReadsRunsOnAReplica(t *testing.T) {
	t.Parallel()
	for _, product := range testbed.OneOfEachProtocol() {
		t.Run(product.Name, func(t *testing.T) {
			t.Parallel()
			testReadingOnReplica(t, testbed.NewPrimary(t, product))
		})
	}
}

func testReadingOnReplica(t *testing.T, primary *testbed.Primary) {
	replica := primary.AddReplica(t, testbed.ReplicaOptions{})
	target := primary.NewTarget(t)
	replica.CatchUp(t)
	replica.Pause(t)
	writer := loadWarehouse(t, primary.Bed, target)
	reader := writer
	reader.workload = tpccWith(tpcc.Mix{0, 0, 1, 0, 1})

	reader.database = testbed.Open(t, testbed.Across(target, primary.Server, replica.Server))
	r := reader.run(t, forCount(2, 20), nil)
	if r.Hosts[0].Terminals != 2 || !strings.Contains(r.Hosts[1].Error, "does not have the whole load") {
		t.Errorf("with a replica that is behind the load, the hosts are %+v", r.Hosts)
	}
	replica.Resume(t)
	replica.CatchUp(t)

	reader.database = testbed.Open(t, replica.CopyOf(target))
	writing := forDuration(1, time.Hour)
	writing.RateLimit = 100
	writer.runDuring(t, writing, func(*script) {
		reading := forDuration(2, time.Second)
		reading.Check = workload.Quick
		r = reader.run(t, reading, nil)
	})

	expectFindings(t, r, "note consistency")
	total := r.Total()
	if !r.Verdict.Valid || !r.Settings.ReadOnly || r.Ledger != nil || total.Completed == 0 || total.Failed > 0 {
		t.Errorf("%+v, %+v, %+v", total, r.Ledger, r.Verdict)
	}

	expectProceduresToComeFromThePrimary(t, reader, testbed.Across(target, replica.Server, primary.Server))

	reader.workload = tpccWith(tpcc.Mix{0, 1, 1, 0, 1})
	if _, err := reader.try(t, forCount(1, 1), nil); err == nil || !strings.Contains(err.Error(), "name the primary") {
		t.Errorf("a mix with Payments gave %v", err)
	}

	if primary.Scheme != db.Postgres {
		t.Run("a replica that is not read-only", func(t *testing.T) { testWritableReplica(t, primary, replica) })
	}
	t.Run("a failover", func(t *testing.T) { testFailover(t, primary, replica) })
}

// expectProceduresToComeFromThePrimary takes a fixture on a replica, and a target that has the primary after it.
func expectProceduresToComeFromThePrimary(t *testing.T, replica fixture, both db.Target) {
	replica.workload = tpcc.New(tpcc.Options{Home: tpcc.RandomHome, Mix: tpcc.Mix{0, 0, 1, 0, 1}, Procedures: true})
	options := forCount(2, 20)
	options.Mode = db.Procedures
	if _, err := replica.try(t, options, nil); err == nil || !strings.Contains(err.Error(), "on the primary") {
		t.Errorf("on a replica without the procedures, a run gave %v", err)
	}

	cluster := replica
	cluster.database = testbed.Open(t, both)
	if r := cluster.run(t, options, nil); r.Hosts[0].Terminals != 1 || r.Total().Completed != 20 {
		t.Errorf("with the primary, the hosts are %+v, and the counts %+v", r.Hosts, r.Total())
	}
	if total := replica.run(t, options, nil).Total(); total.Completed != 20 {
		t.Errorf("on a replica with the procedures, the counts are %+v", total)
	}
}
