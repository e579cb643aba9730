package compare

import (
	"fmt"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// passes is the reason that expectGate takes for a gate that must pass.
const passes = ""

// expectGate checks that a gate of 0.95 fails with an error that holds a reason, or that it passes.
func expectGate(t *testing.T, a, b *Side, reason string) {
	t.Helper()
	report, _ := Sides(a, b) // its only error is for sides that do not match, which the gate judges
	report.Gate(0.95)

	faults := report.Findings.Errors()
	if reason == passes {
		if !report.Gated.Passed || len(faults) > 0 {
			t.Errorf("the gate should pass, but is %+v, with %v", report.Gated, faults)
		}
	} else if report.Gated.Passed || !mentions(faults, reason) {
		t.Errorf("the gate should fail with %q, but is %+v, with %v", reason, report.Gated, faults)
	}
}

func TestAGateJudgesTheRatio(t *testing.T) {
	before := sideOfRuns(t, nil, 97, 100, 103)
	expect := func(reason string, after ...float64) {
		t.Helper()
		expectGate(t, before, sideOfRuns(t, nil, after...), reason)
	}

	expect(passes, 103, 96, 100)
	expect(passes, 96, 97, 98)
	expect(passes, 120, 121, 122)
	expect("below 0.95 and not by chance", 79, 80, 81)
	expect("too noisy to rule out chance", 1, 10, 100)
	expect("too noisy", 50, 100, 200)
	expect("too few runs", 10)
	expect("too few runs", 100, 100)
	expect("completed nothing", 100, 100, 0)
	expectGate(t, before, before, "the same run is on both sides")
}

func TestAGatePassesOnlyLikeWork(t *testing.T) {
	before := sideOfRuns(t, nil, 99, 100, 101)
	expect := func(reason string, change runChange) {
		t.Helper()
		expectGate(t, before, sideOfRuns(t, change, 99, 100, 101, 102), reason)
	}
	onlyLast := func(change runChange) runChange {
		return func(r *result.Result) {
			if *r.Throughput.NOPM == 102 {
				change(r)
			}
		}
	}

	expect(passes, func(r *result.Result) {
		r.Engine.Version = "99.1"
		r.Engine.Settings["work_mem"] = "1GB"
	})
	expect(passes, onlyLast(func(r *result.Result) { r.Engine.Settings["gtid_executed"] = "1-9" }))
	expect(passes, func(r *result.Result) {
		r.Engine.Settings["max_wal_size"] = fmt.Sprint(4000+*r.Throughput.NOPM, "MB")
	})

	expect("unlike work", func(r *result.Result) { r.Workload = "oltp_insert" })
	expect("mix", func(r *result.Result) { r.Settings.Mix = []float64{50, 50, 0, 0, 0} })
	expect("warehouses", func(r *result.Result) { r.Settings.Warehouses++ })
	expect("rate-limit", func(r *result.Result) { r.Settings.RateLimit = 5 })
	expect("isolation", func(r *result.Result) { r.Settings.Isolation = "serializable" })
	expect("retried errors", func(r *result.Result) { r.Settings.RetriedErrors = []string{"1213"} })
	expect("durable", func(r *result.Result) { r.Durability.Durable = new(false) })

	expect("no match on the other side", onlyLast(func(r *result.Result) { r.Settings.Terminals++ }))
	expect("averaged as repeats", onlyLast(func(r *result.Result) { r.Engine.Settings["work_mem"] = "1GB" }))
	expect("1 of the 4 runs", onlyLast(invalidate))
	expect("4 of the 4 runs", invalidate)
	expect("other sessions", onlyLast(func(r *result.Result) {
		r.Verdict.Findings = []finding.Finding{{ID: result.TopicOtherSessions, Severity: finding.Warning}}
	}))
}

func TestAGateNeedsEveryPointOfTwoSweeps(t *testing.T) {
	expect := func(pathA, pathB, reason string) {
		t.Helper()
		expectGate(t, readSide(t, pathA), readSide(t, pathB), reason)
	}
	before := storeTerminalSweep(t, 9, 1, 2)
	after := storeTerminalSweep(t, 9, 2, 1)
	shorter := storeTerminalSweep(t, 9, 1)

	expect(before, after, passes)
	expect(before, shorter, "no match on the other side: terminals=2")
	expect(before+"#terminals=1", shorter, passes)
	expect(before, storeTerminalSweep(t, 9, 4), "no match on the other side")

	r, err := record.Read(after)
	must(t, err)
	r.Status = result.Interrupted
	must(t, r.Save(after))
	expect(before, after, "has not ended")
}
