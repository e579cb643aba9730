package verdict

import (
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestAnUnknownWorkloadIsNotAudited(t *testing.T) {
	r := soundRun()
	r.Workload = "of_a_later_version"
	r.Settings.Keys = &result.Keys{Type: result.Uniform}
	r.Counters = map[string]int64{"lookups": 1000, "lookups_that_missed": 1000}

	verdict := Judge(r)
	isSysbenchs := func(found finding.Finding) bool { return found.ID == result.TopicKeys }
	if errorsAndWarnings(verdict) != "warning audit" || slices.ContainsFunc(verdict.Findings, isSysbenchs) {
		t.Errorf("got %+v", verdict)
	}

	*r.Ledger.After--
	if got := errorsAndWarnings(Judge(r)); got != "error ledger, warning audit" {
		t.Errorf("with a lost commit, got %q", got)
	}
}

func TestACrashTestPassesOnlyIfItWasAudited(t *testing.T) {
	conclusions := map[string]result.Conclusion{"tpcc": result.Passed, "of_a_later_version": result.Inconclusive}
	for workload, want := range conclusions {
		test := &result.CrashTest{
			Status:     result.Finished,
			Workload:   workload,
			Orders:     &result.Orders{Acknowledged: 10},
			Durability: result.Durability{Durable: new(true)},
		}
		JudgeCrashTest(test)
		if test.Conclusion != want {
			t.Errorf("%s: got %s, want %s: %+v", workload, test.Conclusion, want, test.Verdict)
		}
	}
}
