package verdict

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

// soundRun returns a run with nothing to warn of.
func soundRun() *result.Result {
	return &result.Result{
		Status:       result.Finished,
		Workload:     "tpcc",
		Settings:     result.Settings{Terminals: 10},
		Window:       result.Window{Seconds: 60},
		Transactions: map[string]result.Transaction{"only": {Counts: result.Counts{Completed: 9900}}},
		Pace:         result.Pace{Drift: &result.Drift{FirstTPS: 100, LastTPS: 95, NoiseTPS: 1}},
		Ledger:       &result.Ledger{Committed: 500, Before: 1000, After: new(int64(1500))},
		Client:       result.Client{CoresUsed: 0.5, CoresAvailable: 2},
		Durability:   result.Durability{Durable: new(true)},
		Consistency:  &result.Consistency{Conditions: []result.Condition{{Number: 1, Holds: true}}},
	}
}

func failing(count int64) func(*result.Result) {
	return func(r *result.Result) {
		r.Transactions["only"] = result.Transaction{Counts: result.Counts{Completed: 9900, Failed: count}}
	}
}

// errorsAndWarnings lists the severity and the topic of every finding above a note.
func errorsAndWarnings(verdict result.Verdict) string {
	var listed []string
	for _, found := range verdict.Findings {
		if found.Severity != finding.Note {
			listed = append(listed, string(found.Severity)+" "+string(found.ID))
		}
	}
	return strings.Join(listed, ", ")
}

var verdictCases = []struct {
	name   string
	change func(*result.Result)
	want   string
}{
	{name: "sound", change: func(*result.Result) {}},
	{
		name: "capped",
		change: func(r *result.Result) {
			r.Settings.RateLimit = 5
			r.Throughput.TPS = 4.9
		},
		want: "warning rate_limit",
	},
	{
		name: "far below its cap",
		change: func(r *result.Result) {
			r.Settings.RateLimit = 5000
			r.Throughput.TPS = 165
		},
	},
	{
		name: "reads need no durability",
		change: func(r *result.Result) {
			r.Settings.ReadOnly = true
			r.Durability.Durable = new(false)
		},
	},
	{name: "a lost commit", change: func(r *result.Result) { *r.Ledger.After = 1499 }, want: "error ledger"},
	{
		name:   "an order too many",
		change: func(r *result.Result) { *r.Ledger.After = 1501 },
		want:   "error ledger",
	},
	{
		name: "within unknown commits",
		change: func(r *result.Result) {
			*r.Ledger.After = 1502
			r.Ledger.Unknown = 2
		},
	},
	{
		name: "beyond unknown commits",
		change: func(r *result.Result) {
			*r.Ledger.After = 1503
			r.Ledger.Unknown = 2
		},
		want: "error ledger",
	},
	{name: "no ledger", change: func(r *result.Result) { r.Ledger.After = nil }, want: "error ledger"},
	{
		name:   "inconsistent",
		change: func(r *result.Result) { r.Consistency.Conditions[0].Holds = false },
		want:   "error consistency",
	},
	{
		name:   "unchecked",
		change: func(r *result.Result) { r.Consistency = &result.Consistency{Error: "no"} },
		want:   "error consistency",
	},
	{
		name:   "an interrupted check",
		change: func(r *result.Result) { r.Consistency = &result.Consistency{Unfinished: true} },
		want:   "warning consistency",
	},
	{name: "1% failed", change: failing(100), want: "warning failures"},
	{name: "over 1% failed", change: failing(101), want: "error failures"},
	{
		name: "unknown commits",
		change: func(r *result.Result) {
			r.WholeRun.Transactions = map[string]result.Counts{"only": {Unknown: 1}}
		},
		want: "warning unknown_commits",
	},
	{
		name: "failures in warm-up",
		change: func(r *result.Result) {
			r.WholeRun.Transactions = map[string]result.Counts{"only": {Failed: 1}}
		},
		want: "warning failures",
	},
	{name: "nothing completed", change: func(r *result.Result) { r.Transactions = nil }, want: "error window"},
	{name: "short", change: func(r *result.Result) { r.Window.Seconds = 59 }, want: "warning window"},
	{
		name: "killed",
		change: func(r *result.Result) {
			r.Status = result.Running
			r.Ledger.After = nil
		},
		want: "error incomplete",
	},
	{
		name:   "interrupted",
		change: func(r *result.Result) { r.Status = result.Interrupted },
		want:   "warning interrupted",
	},
	{
		name: "a stall",
		change: func(r *result.Result) {
			r.Pace.StalledSeconds = 12
			r.Pace.LongestStall.Seconds = 9
		},
		want: "warning stalls",
	},
	{
		name: "an outage",
		change: func(r *result.Result) {
			r.Pace.StalledSeconds = 10
			r.Pace.LongestStall.Seconds = 10
		},
		want: "error server_unresponsive, warning stalls",
	},
	{
		name: "a hiccup in a tiny window",
		change: func(r *result.Result) {
			r.Pace.LongestStall.Seconds = 2
			r.Window.Seconds = 3
		},
		want: "warning window",
	},
	{
		name: "half of a short window",
		change: func(r *result.Result) {
			r.Pace.LongestStall.Seconds = 4
			r.Window.Seconds = 8
		},
		want: "error server_unresponsive, warning window",
	},
	{
		name:   "frozen at the end",
		change: func(r *result.Result) { r.WholeRun.Unanswered = 10 },
		want:   "error server_unresponsive",
	},
	{
		name:   "one straggler",
		change: func(r *result.Result) { r.WholeRun.Unanswered = 1 },
		want:   "warning server_unresponsive",
	},
	{
		name:   "gave up",
		change: func(r *result.Result) { r.WholeRun.GaveUp = true },
		want:   "error server_unresponsive",
	},
	{
		name:   "reconnected",
		change: func(r *result.Result) { r.WholeRun.ConnectionsLost = 1 },
		want:   "warning connections",
	},
	{
		name: "one never came back",
		change: func(r *result.Result) {
			r.Pace.DisconnectedEnd = 1
			r.Pace.DisconnectedSeconds = 30
		},
		want: "warning connections",
	},
	{
		name: "most never came back",
		change: func(r *result.Result) {
			r.Pace.DisconnectedEnd = 9
			r.Pace.DisconnectedSeconds = 400
		},
		want: "error connections",
	},
	{
		name:   "a host is down",
		change: func(r *result.Result) { r.Hosts = []result.Host{{}, {Error: "refused"}} },
		want:   "warning hosts",
	},
	{name: "drift", change: func(r *result.Result) { r.Pace.Drift.LastTPS = 85 }, want: "warning drift"},
	{
		name: "noise",
		change: func(r *result.Result) {
			r.Pace.Drift.LastTPS = 85
			r.Pace.Drift.NoiseTPS = 6
		},
	},
	{
		name: "overload",
		change: func(r *result.Result) {
			r.Settings.Rate = 165
			r.Pace.BacklogEnd = 17
		},
		want: "warning backlog",
	},
	{
		name: "caught up",
		change: func(r *result.Result) {
			r.Settings.Rate = 165
			r.Pace.BacklogPeak = 17
		},
		want: "warning backlog",
	},
	{
		name: "kept the rate",
		change: func(r *result.Result) {
			r.Settings.Rate = 165
			r.Pace.BacklogEnd = 3
		},
	},
	{
		name:   "late, but under way",
		change: func(r *result.Result) { r.Settings.Rate = 175 },
		want:   "warning backlog",
	},
	{
		name:   "a busy client",
		change: func(r *result.Result) { r.Client.CoresUsed = 1.7 },
		want:   "warning client",
	},
	{
		name:   "one saturated loop in a client with cores to spare",
		change: func(r *result.Result) { r.Client.BusiestLoop = 0.85 },
		want:   "warning client",
	},
	{name: "a loop with time to spare", change: func(r *result.Result) { r.Client.BusiestLoop = 0.7 }},
	{
		name: "a loop that the server keeps from its CPU",
		change: func(r *result.Result) {
			r.Client.BusiestLoop = 0.85
			r.Client.CoresAwaited = 1.2
			r.Hosts = []result.Host{{Address: "127.0.0.1:5432"}}
		},
	},
	{
		name:   "one terminal, mostly in the client",
		change: func(r *result.Result) { r.Settings.Terminals = 1 },
		want:   "warning client",
	},
	{
		name: "an embedded database",
		change: func(r *result.Result) {
			r.Client.CoresUsed = 1.7
			r.Engine.Embedded = true
		},
	},
	{
		name: "a client that gets no CPU",
		change: func(r *result.Result) {
			r.Client.CoresAwaited = 0.6
			r.Hosts = []result.Host{{Address: "db1:5432"}}
		},
		want: "warning client",
	},
	{
		name: "one beside its server",
		change: func(r *result.Result) {
			r.Client.CoresAwaited = 0.6
			r.Hosts = []result.Host{{Address: "[::1]:5432"}}
		},
	},
	{
		name:   "a paused client",
		change: func(r *result.Result) { r.Client.LongestPause = 2 },
		want:   "warning client",
	},
	{
		name:   "not durable",
		change: func(r *result.Result) { *r.Durability.Durable = false },
		want:   "warning durability",
	},
	{
		name:   "perhaps not durable",
		change: func(r *result.Result) { r.Durability.Durable = nil },
		want:   "warning durability",
	},
}

func TestJudge(t *testing.T) {
	for _, test := range verdictCases {
		r := soundRun()
		test.change(r)
		verdict := Judge(r)
		wantValid := !strings.HasPrefix(test.want, "error")
		if errorsAndWarnings(verdict) != test.want || verdict.Valid != wantValid {
			t.Errorf("%s: want %q, got %+v", test.name, test.want, verdict)
		}
	}
}
