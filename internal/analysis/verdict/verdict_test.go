package verdict

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// sound is a run with nothing to warn of.
func sound() *result.Result {
	counts := result.Counts{Completed: 9900}
	return &result.Result{
		Status: result.Finished, Settings: result.Settings{Terminals: 10}, Window: result.Window{Seconds: 60},
		Transactions: map[string]result.Transaction{"only": {Counts: counts}},
		Pace:         result.Pace{Drift: &result.Drift{FirstTPS: 100, LastTPS: 95, NoiseTPS: 1}},
		Ledger:       &result.Ledger{Committed: 500, Before: 1000, After: new(int64(1500))},
		Client:       result.Client{CoresUsed: 0.5, CoresAvailable: 2},
		Durability:   result.Durability{Durable: new(true)},
		Consistency:  &result.Consistency{Conditions: []result.Condition{{Number: 1, Holds: true}}},
	}
}

func failing(n int64) func(*result.Result) {
	return func(r *result.Result) {
		r.Transactions["only"] = result.Transaction{Counts: result.Counts{Completed: 9900, Failed: n}}
	}
}

func TestJudge(t *testing.T) {
	type change = func(*result.Result)
	for _, test := range []struct {
		name   string
		change change
		want   string // every finding above a note
	}{
		{"sound", func(*result.Result) {}, ""},
		{"capped", func(r *result.Result) { r.Settings.RateLimit, r.Throughput.TPS = 5, 4.9 }, "warning rate_limit"},
		{"far below its cap", func(r *result.Result) { r.Settings.RateLimit, r.Throughput.TPS = 5000, 165 }, ""},
		{"reads need no durability", func(r *result.Result) { r.Settings.ReadOnly, r.Durability.Durable = true, new(false) }, ""},
		{"a lost commit", func(r *result.Result) { *r.Ledger.After = 1499 }, "error ledger"},
		{"an order too many", func(r *result.Result) { *r.Ledger.After = 1501 }, "error ledger"},
		{"within unknown commits", func(r *result.Result) { *r.Ledger.After, r.Ledger.Unknown = 1502, 2 }, ""},
		{"beyond unknown commits", func(r *result.Result) { *r.Ledger.After, r.Ledger.Unknown = 1503, 2 }, "error ledger"},
		{"no ledger", func(r *result.Result) { r.Ledger.After = nil }, "error ledger"},
		{"inconsistent", func(r *result.Result) { r.Consistency.Conditions[0].Holds = false }, "error consistency"},
		{"unchecked", func(r *result.Result) { r.Consistency = &result.Consistency{Error: "no"} }, "error consistency"},
		{"an interrupted check", func(r *result.Result) { r.Consistency = &result.Consistency{Unfinished: true} }, "warning consistency"},
		{"1% failed", failing(100), "warning failures"},
		{"over 1% failed", failing(101), "error failures"},
		{"unknown commits", func(r *result.Result) { r.WholeRun.Transactions = map[string]result.Counts{"only": {Unknown: 1}} }, "warning unknown_commits"},
		{"failures in warm-up", func(r *result.Result) { r.WholeRun.Transactions = map[string]result.Counts{"only": {Failed: 1}} }, "warning failures"},
		{"nothing completed", func(r *result.Result) { r.Transactions = nil }, "error window"},
		{"short", func(r *result.Result) { r.Window.Seconds = 59 }, "warning window"},
		{"killed", func(r *result.Result) { r.Status, r.Ledger.After = result.Running, nil }, "error incomplete"},
		{"interrupted", func(r *result.Result) { r.Status = result.Interrupted }, "warning interrupted"},
		{"a stall", func(r *result.Result) { r.Pace.StalledSeconds, r.Pace.LongestStall.Seconds = 12, 9 }, "warning stalls"},
		{"an outage", func(r *result.Result) { r.Pace.StalledSeconds, r.Pace.LongestStall.Seconds = 10, 10 }, "error server_unresponsive, warning stalls"},
		{"a hiccup in a tiny window", func(r *result.Result) { r.Pace.LongestStall.Seconds, r.Window.Seconds = 2, 3 }, "warning window"},
		{"half of a short window", func(r *result.Result) { r.Pace.LongestStall.Seconds, r.Window.Seconds = 4, 8 }, "error server_unresponsive, warning window"},
		{"frozen at the end", func(r *result.Result) { r.WholeRun.Unanswered = 10 }, "error server_unresponsive"},
		{"one straggler", func(r *result.Result) { r.WholeRun.Unanswered = 1 }, "warning server_unresponsive"},
		{"gave up", func(r *result.Result) { r.WholeRun.GaveUp = true }, "error server_unresponsive"},
		{"reconnected", func(r *result.Result) { r.WholeRun.ConnectionsLost = 1 }, "warning connections"},
		{"one never came back", func(r *result.Result) { r.Pace.DisconnectedEnd, r.Pace.DisconnectedSeconds = 1, 30 }, "warning connections"},
		{"most never came back", func(r *result.Result) { r.Pace.DisconnectedEnd, r.Pace.DisconnectedSeconds = 9, 400 }, "error connections"},
		{"a host is down", func(r *result.Result) { r.Hosts = []result.Host{{}, {Error: "refused"}} }, "warning hosts"},
		{"drift", func(r *result.Result) { r.Pace.Drift.LastTPS = 85 }, "warning drift"},
		{"noise", func(r *result.Result) { r.Pace.Drift.LastTPS, r.Pace.Drift.NoiseTPS = 85, 6 }, ""},
		{"overload", func(r *result.Result) { r.Settings.Rate, r.Pace.BacklogEnd = 165, 17 }, "warning backlog"},
		{"caught up", func(r *result.Result) { r.Settings.Rate, r.Pace.BacklogPeak = 165, 17 }, "warning backlog"},
		{"kept the rate", func(r *result.Result) { r.Settings.Rate, r.Pace.BacklogEnd = 165, 3 }, ""},
		{"late, but under way", func(r *result.Result) { r.Settings.Rate = 175 }, "warning backlog"},
		{"a busy client", func(r *result.Result) { r.Client.CoresUsed = 1.7 }, "warning client"},
		{"one terminal, mostly in the client", func(r *result.Result) { r.Settings.Terminals = 1 }, "warning client"},
		{"an embedded database", func(r *result.Result) { r.Client.CoresUsed, r.Engine.Embedded = 1.7, true }, ""},
		{"a client that gets no CPU", func(r *result.Result) { r.Client.CoresAwaited, r.Hosts = 0.6, []result.Host{{Address: "db1:5432"}} }, "warning client"},
		{"one beside its server", func(r *result.Result) { r.Client.CoresAwaited, r.Hosts = 0.6, []result.Host{{Address: "[::1]:5432"}} }, ""},
		{"a paused client", func(r *result.Result) { r.Client.LongestPause = 2 }, "warning client"},
		{"not durable", func(r *result.Result) { *r.Durability.Durable = false }, "warning durability"},
		{"perhaps not durable", func(r *result.Result) { r.Durability.Durable = nil }, "warning durability"},
	} {
		r := sound()
		test.change(r)
		verdict := Judge(r)
		var got []string
		for _, found := range verdict.Findings {
			if found.Severity != finding.Note {
				got = append(got, string(found.Severity)+" "+string(found.ID))
			}
		}
		if strings.Join(got, ", ") != test.want || verdict.Valid == strings.HasPrefix(test.want, "error") {
			t.Errorf("%s: want %q, got %+v", test.name, test.want, verdict)
		}
	}
}
