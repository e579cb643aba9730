package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

var (
	ledgerNote    = finding.Finding{ID: result.TopicLedger, Severity: finding.Note, Message: "agrees"}
	driftWarning  = finding.Finding{ID: result.TopicDrift, Severity: finding.Warning, Message: "falls"}
	failuresError = finding.Finding{ID: result.TopicFailures, Severity: finding.Error, Message: "many"}
)

// validRun returns a valid, durable and monitored run of TPC-C.
func validRun() *result.Result {
	return &result.Result{
		Window:           result.Window{Seconds: 600},
		Throughput:       result.Throughput{TPS: 1000, TPM: 60000, NOPM: new(26999.9)},
		Queries:          result.Queries{Read: 9e6, Write: 3e6},
		TransactionTypes: []string{"new_order"},
		Transactions: map[string]result.Transaction{"new_order": {
			Counts:  result.Counts{Completed: 9},
			Latency: result.Percentiles{P50: 2, P99: 15, Max: 1200},
		}},
		Durability: result.Durability{Durable: new(true), Settings: map[string]string{"fsync": "on"}},
		Monitoring: &result.Monitoring{},
		Verdict:    result.Verdict{Valid: true},
	}
}

func runWith(findings ...finding.Finding) *result.Result {
	r := validRun()
	r.Verdict = result.VerdictOf(findings)
	return r
}

// expectCard checks a card's tone, and how its answer and its points begin when they are joined by bars.
func expectCard(t *testing.T, card Card, tone Tone, start string) {
	t.Helper()
	got := card.Answer
	for _, point := range card.Points {
		got += " | " + strings.TrimSpace(point.Label+" "+point.Text)
	}
	if !strings.HasPrefix(got, start) || card.Tone != tone {
		t.Errorf("got %q (%s), want %q (%s)", got, card.Tone, start, tone)
	}
}

func TestSpeedCard(t *testing.T) {
	expectCard(t, speedCard(validRun()), Neutral,
		"26,999 NOPM | 1,000 transactions a second (60,000 a minute) over 10 min | "+
			"new_order: p50 2.00 ms, p99 15.0 ms, max 1,200 ms")
	expectCard(t, speedCard(runWith(failuresError)), Bad, "INVALID: 26,999 NOPM")

	r := validRun()
	r.Throughput.NOPM = nil
	r.TransactionTypes = []string{"read"}
	expectCard(t, speedCard(r), Neutral, "1,000 transactions/s | 20,000 queries a second over 10 min")

	r = validRun()
	r.Window.Seconds = 0
	expectCard(t, speedCard(r), Bad, "Nothing was measured")
}

func TestSpeedCardLeadsWithAWorkloadsOwnMetric(t *testing.T) {
	r := validRun()
	r.Throughput.NOPM = nil
	r.Settings.Headline = &result.Metric{Unit: "trades an hour", Key: "tph", PerSeconds: 3600}
	expectCard(t, speedCard(r), Neutral, "54.0 trades an hour | 1,000 transactions a second")
}

func TestTrustCard(t *testing.T) {
	expectCard(t, trustCard(validRun()), Good, "Valid | The checks")
	expectCard(t, trustCard(runWith(ledgerNote)), Good, "Valid | checked agrees")
	expectCard(t, trustCard(runWith(ledgerNote, driftWarning)), Caution, "Valid, with 1 warning | warning falls")
	expectCard(t, trustCard(runWith(driftWarning, driftWarning, failuresError)), Bad,
		"INVALID, with 1 error and 2 warnings | error many | warning falls")
}

func TestDurabilityCard(t *testing.T) {
	r := validRun()
	expectCard(t, durabilityCard(r), Good, "Durable | Going by the settings; the storage was not tested. | fsync=on")

	r.Durability.Durable = nil
	expectCard(t, durabilityCard(r), Caution, "May not be durable")

	r.Durability = result.Durability{Durable: new(false), Reasons: []string{"fsync = off"}}
	expectCard(t, durabilityCard(r), Caution, "Not durable | fsync = off")

	r.Settings.ReadOnly = true
	expectCard(t, durabilityCard(r), Neutral, "Read-only")
}

func TestLimitCard(t *testing.T) {
	r := validRun()
	r.Verdict.Diagnosis = &result.Diagnosis{
		Limit:    result.LimitLocks,
		Evidence: []string{"A."},
		Next:     "B.",
		Also:     []string{"C."},
	}
	expectCard(t, limitCard(r), Neutral, "Limited by row locks | evidence A. | next B. | also C.")

	r.Verdict.Diagnosis = &result.Diagnosis{Limit: result.LimitUnclear}
	expectCard(t, limitCard(r), Neutral, "Unclear")
}

func TestLimitCardSaysWhyThereIsNoDiagnosis(t *testing.T) {
	r := validRun()
	expectCard(t, limitCard(r), Neutral, "Not diagnosed | The result holds no diagnosis.")

	r.Transactions = nil
	expectCard(t, limitCard(r), Neutral, "Not diagnosed | No transaction completed.")

	r = validRun()
	r.Monitoring = nil
	expectCard(t, limitCard(r), Neutral, "Not diagnosed | The run was not monitored.")
}

func TestAShortenedCardKeepsWhatToTryNext(t *testing.T) {
	r := validRun()
	r.Verdict.Diagnosis = &result.Diagnosis{Evidence: []string{"a", "b", "c"}, Next: "try", Also: []string{"d"}}
	card := limitCard(r)
	card.MaxPoints = 3

	points, leftOut := card.Shortened()
	want := []Point{
		{Label: "evidence", Text: "a"},
		{Label: "evidence", Text: "b"},
		{Label: "next", Text: "try", Essential: true},
	}
	if !slices.Equal(points, want) || leftOut != 2 {
		t.Errorf("got %+v, and %d more", points, leftOut)
	}
	if len(card.Points) != 5 {
		t.Errorf("the card itself now has %d points", len(card.Points))
	}
}
