package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/analysis/compare"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/topology"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// runRecipe runs one at a small size, and returns the result of each point.
func runRecipe(t *testing.T, product testbed.Product, flags string) (compare.Sweep, map[string]*result.Result) {
	t.Helper()
	u := user{t: t, directory: testbed.OpenDirectory(t), env: []string{"PATH=/usr/bin:/bin"}}
	sweep := "sweep --json --out w --repeat 1 --warehouses 1 --memory 256MB --warmup 0s --duration 1s --recipe " + string(product.Scheme) + engineFlags(t, product) + " " + flags
	if plan := u.run(sweep+" --dry-run", 0).stdout.String(); strings.Contains(plan, `"host":`) {
		t.Fatalf("it would change this machine:\n%s", plan)
	}
	s := decode[compare.Sweep](u.run(sweep, 0))
	results := map[string]*result.Result{}
	for i, r := range u.trials(s) {
		if results[s.Trials[i].Name] = r; r.Durability.Durable == nil || !*r.Durability.Durable || *r.Throughput.NOPM == 0 {
			t.Errorf("%s has %+v and %+v", s.Trials[i].Name, r.Durability, r.Throughput)
		}
	}
	if page := u.file("w/report.html"); !strings.Contains(page, "the plan was sized for") {
		t.Error("the report does not say what the plan was sized for")
	}
	return s, results
}

func TestTheMySQLRecipe(t *testing.T) {
	t.Parallel()
	s, results := runRecipe(t, testbed.MySQL(), "--terminals 2 --set innodb_redo_log_capacity=64M")
	if len(results) != 4 || len(s.Comparisons) != 3 || !strings.Contains(fmt.Sprint(s.Findings), "together): that changes the host") {
		t.Fatalf("the sweep is %+v", s)
	}
	plain, bound := results["suggested"], results["bound"]
	if bound.Engine.Placement["cpus"] == plain.Engine.Placement["cpus"] || !strings.HasPrefix(bound.Engine.Placement["numa_policy"], "interleave") {
		t.Errorf("the server had %v, and when it was bound %v", plain.Engine.Placement, bound.Engine.Placement)
	}
	const spins = "innodb_spin_wait_delay"
	if got := plain.Engine.Settings[spins] + " " + results["longer-spins"].Engine.Settings[spins]; got != "6 60" {
		t.Errorf("the spins were %s", got)
	}
	if data := results["partitioned"].Data; data.Layout != workload.LayoutDigest(engine.Layout{Partitions: min(2*len(kernel.Live.Set(topology.CPUDirectory+"/online")), 64)}) {
		t.Errorf("the partitioned tables were %+v", data)
	}
}

func TestTheMariaDBRecipe(t *testing.T) {
	t.Parallel()
	s, results := runRecipe(t, testbed.MariaDB(), "--tables 2 --vary terminals=1,8 --set innodb_log_file_size=64M")
	r := results["1-node terminals=8"]
	if r == nil || len(s.Curves) == 0 || len(s.Curves[0].Steps) != 2 {
		t.Fatalf("the sweep is %+v", s)
	}
	if r.Engine.Settings["thread_handling"] != "pool-of-threads" || r.Settings.Tables != 2 || s.Points[0].Cores == 0 {
		t.Errorf("the run had %+v, on %+v", r.Settings, r.Engine)
	}
	if m := r.Monitoring; len(m.Database.Waits) > 0 || !strings.Contains(fmt.Sprint(m.Gaps), "a thread pool hides them") ||
		(r.Profile == nil && !strings.Contains(fmt.Sprint(m.Gaps), "perf")) { // which not every machine lets record
		t.Errorf("the waits are %+v, the profile %+v and the gaps %v", m.Database.Waits, r.Profile, m.Gaps)
	}
}
