package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/result"
)

// expectGate checks that a gate of 0.95 fails with an error that holds a reason, or passes if the reason is empty.
func expectGate(t *testing.T, a, b *Side, reason string) {
	t.Helper()
	r, _ := Sides(a, b) // whose only error is for sides that do not match
	r.Gate(0.95)
	var errors []string
	for _, f := range r.Findings {
		if f.Severity == finding.Error {
			errors = append(errors, f.Message)
		}
	}
	if r.Gated.Passed != (reason == "") || (len(errors) == 0) != r.Gated.Passed || !strings.Contains(fmt.Sprint(errors), reason) {
		t.Errorf("want %q, but the gate is %+v, with %q", reason, r.Gated, errors)
	}
}

func TestAGateJudgesTheRatio(t *testing.T) {
	before := side(t, nil, 97, 100, 103)
	for _, test := range []struct {
		after  []float64
		reason string
	}{
		{[]float64{103, 96, 100}, ""},
		{[]float64{96, 97, 98}, ""},
		{[]float64{120, 121, 122}, ""},
		{[]float64{79, 80, 81}, "below 0.95 and not by chance"},
		{[]float64{1, 10, 100}, "too noisy to rule out chance"},
		{[]float64{50, 100, 200}, "too noisy"},
		{[]float64{10}, "too few runs"},
		{[]float64{100, 100}, "too few runs"},
		{[]float64{100, 100, 0}, "completed nothing"},
	} {
		expectGate(t, before, side(t, nil, test.after...), test.reason)
	}
	expectGate(t, before, before, "the same run is on both sides")
}

func TestAGatePassesOnlyLikeWork(t *testing.T) {
	before := side(t, nil, 99, 100, 101)
	onlyLast := func(change func(*result.Result)) func(*result.Result) {
		return func(r *result.Result) {
			if *r.Throughput.NOPM == 102 {
				change(r)
			}
		}
	}
	invalid := func(r *result.Result) {
		r.Verdict = result.Verdict{Findings: []finding.Finding{{Severity: finding.Error, Message: "lost commits"}}}
	}
	shared := func(r *result.Result) {
		r.Verdict.Findings = []finding.Finding{{ID: result.TopicOtherSessions, Severity: finding.Warning}}
	}
	for _, test := range []struct {
		change func(*result.Result)
		reason string
	}{
		{func(r *result.Result) { r.Engine.Version, r.Engine.Settings["work_mem"] = "99.1", "1GB" }, ""},
		{onlyLast(func(r *result.Result) { r.Engine.Settings["gtid_executed"] = "1-9" }), ""},
		{func(r *result.Result) { r.Engine.Settings["max_wal_size"] = fmt.Sprint(4000+*r.Throughput.NOPM, "MB") }, ""},
		{func(r *result.Result) { r.Workload = "oltp_insert" }, "unlike work"},
		{func(r *result.Result) { r.Settings.Mix = []float64{50, 50, 0, 0, 0} }, "mix"},
		{func(r *result.Result) { r.Settings.Warehouses++ }, "warehouses"},
		{func(r *result.Result) { r.Settings.RateLimit = 5 }, "rate-limit"},
		{func(r *result.Result) { r.Settings.Isolation = "serializable" }, "isolation"},
		{func(r *result.Result) { r.Settings.RetriedErrors = []string{"1213"} }, "retried errors"},
		{func(r *result.Result) { r.Durability.Durable = new(false) }, "durable"},
		{onlyLast(func(r *result.Result) { r.Settings.Terminals++ }), "no match on the other side"},
		{onlyLast(func(r *result.Result) { r.Engine.Settings["work_mem"] = "1GB" }), "averaged as repeats"},
		{onlyLast(invalid), "1 of the 4 runs"},
		{invalid, "4 of the 4 runs"},
		{onlyLast(shared), "other sessions"},
	} {
		expectGate(t, before, side(t, test.change, 99, 100, 101, 102), test.reason)
	}
}

func TestAGateNeedsEveryPointOfTwoSweeps(t *testing.T) {
	read := func(path string) *Side {
		s, err := ReadSide(path)
		check(t, err)
		return s
	}
	before, after, shorter := sweep(t, 9, 1, 2), sweep(t, 9, 2, 1), sweep(t, 9, 1)
	expectGate(t, read(before), read(after), "")
	expectGate(t, read(before), read(shorter), "no match on the other side: terminals=2")
	expectGate(t, read(before+"#terminals=1"), read(shorter), "")
	expectGate(t, read(before), read(sweep(t, 9, 4)), "no match on the other side")

	r, err := record.Read(after)
	check(t, err)
	r.Status = result.Interrupted
	check(t, r.Save(after))
	expectGate(t, read(before), read(after), "has not ended")
}
