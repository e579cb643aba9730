package digest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/resulttest"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

func sound() *result.Result {
	return &result.Result{Window: result.Window{Seconds: 600}, Throughput: result.Throughput{TPS: 1000, TPM: 60000, NOPM: new(26999.9)}, Queries: result.Queries{Read: 9e6, Write: 3e6},
		TransactionTypes: []string{"new_order"}, Transactions: map[string]result.Transaction{"new_order": {Counts: result.Counts{Completed: 9}, Latency: result.Percentiles{P50: 2, P99: 15, Max: 1200}}},
		Durability: result.Durability{Durable: new(true), Settings: map[string]string{"fsync": "on"}}, Monitoring: &result.Monitoring{}, Verdict: result.Verdict{Valid: true}}
}

func found(findings ...finding.Finding) func(*result.Result) {
	return func(r *result.Result) { r.Verdict = result.VerdictOf(findings) }
}

func TestAnswers(t *testing.T) {
	type change = func(*result.Result)
	same := func(*result.Result) {}
	ledger := finding.Finding{ID: result.TopicLedger, Severity: finding.Note, Message: "agrees"}
	drift := finding.Finding{ID: result.TopicDrift, Severity: finding.Warning, Message: "falls"}
	failures := finding.Finding{ID: result.TopicFailures, Severity: finding.Error, Message: "many"}
	for _, test := range []struct {
		ask    func(*result.Result) Answer
		change change
		tone   Tone
		want   string // the beginning
	}{
		{Speed, same, Neutral, "26,999 NOPM | 1,000 transactions a second (60,000 a minute) over 10 min | new_order: p50 2.00 ms, p99 15.0 ms, max 1,200 ms"},
		{Speed, func(r *result.Result) { r.Throughput.NOPM = nil }, Neutral, "1,000 transactions/s | 20,000 queries a second over 10 min"},
		{Speed, found(failures), Bad, "INVALID: 26,999 NOPM"},
		{Speed, func(r *result.Result) { r.Window.Seconds = 0 }, Bad, "Nothing was measured"},
		{Trust, same, Good, "Valid | The checks"},
		{Trust, found(ledger), Good, "Valid | checked agrees"},
		{Trust, found(ledger, drift), Caution, "Valid, with 1 warning | warning falls"},
		{Trust, found(drift, drift, failures), Bad, "INVALID, with 1 error and 2 warnings | error many | warning falls"},
		{Durability, same, Good, "Durable | Going by the settings; the storage was not tested. | fsync=on"},
		{Durability, func(r *result.Result) { r.Durability.Durable = nil }, Caution, "May not be durable"},
		{Durability, func(r *result.Result) {
			r.Durability = result.Durability{Durable: new(false), Reasons: []string{"fsync = off"}}
		}, Caution, "Not durable | fsync = off"},
		{Durability, func(r *result.Result) { r.Settings.ReadOnly = true }, Neutral, "Read-only"},
		{Limit, func(r *result.Result) {
			r.Verdict.Diagnosis = &result.Diagnosis{Limit: result.LimitLocks, Evidence: []string{"A."}, Next: "B.", Also: []string{"C."}}
		}, Neutral, "Limited by row locks | evidence A. | next B. | also C."},
		{Limit, func(r *result.Result) { r.Verdict.Diagnosis = &result.Diagnosis{Limit: result.LimitUnclear} }, Neutral, "Unclear"},
		{Limit, func(r *result.Result) { r.Monitoring = nil }, Neutral, "Not diagnosed | The run was not monitored."},
		{Limit, func(r *result.Result) { r.Transactions = nil }, Neutral, "Not diagnosed | No transaction completed."},
		{Limit, same, Neutral, "Not diagnosed | The result holds no diagnosis."},
	} {
		r := sound()
		test.change(r)
		answer := test.ask(r)
		got := answer.Short
		for _, point := range answer.Points {
			got += " | " + strings.TrimSpace(point.Label+" "+point.Text)
		}
		if !strings.HasPrefix(got, test.want) || answer.Tone != test.tone {
			t.Errorf("got %q (%s), want %q (%s)", got, answer.Tone, test.want, test.tone)
		}
	}
}

func TestDuration(t *testing.T) {
	for seconds, want := range map[float64]string{0: "0 s", 1.664: "1.66 s", 119: "119 s", 120: "2 min", 3599.7: "1 h", 5405: "1 h 30 min 5 s", 172800: "48 h"} {
		if got := Duration(seconds); got != want {
			t.Errorf("%g s is %q, want %q", seconds, got, want)
		}
	}
}

func TestAShellReadsACommandBack(t *testing.T) {
	words := []string{"--rate=5", "", "two words", "it's", "$HOME", "~", "*", "a?b&c", "=ls", `back\slash`, "tab\t1", "größe", "größe\n'", resulttest.Hostile}
	line := Command(append([]string{"printf", `%s\0`}, words...))
	shell := exec.CommandContext(t.Context(), testbed.Program(t, "bash"), "-c", line)
	shell.Dir = t.TempDir()
	out, err := shell.Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) || strings.Contains(line, "\n") {
		t.Errorf("%s gives %q, %v", line, got, err)
	}
}
