package verdict

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/result/audit"

	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// pacedRun returns ten minutes on 100 warehouses, with a server whose sessions idle nearly all the time.
func pacedRun() *result.Result {
	r := soundRun()
	r.Settings = result.Settings{
		Terminals:   1000,
		Paced:       true,
		Connections: 10,
		Pacing:      new(tpcc.SpecifiedPacing()),
		Mix:         tpcc.DefaultMix().Percentages(),
	}
	r.Window.Seconds = 600
	r.Throughput = result.Throughput{TPS: 48, NOPM: new(1270.0)}
	r.Pacing = &result.PacedFigures{}
	r.TransactionTypes = []string{"new_order", "payment", "order_status", "delivery", "stock_level"}
	r.Monitoring = &result.Monitoring{
		Database: &result.DatabaseFigures{Time: map[result.WaitClass]float64{result.ForClient: 97}},
	}
	answerIn(r, 10)
	return r
}

func answerIn(r *result.Result, milliseconds float64) {
	r.Transactions = map[string]result.Transaction{}
	for _, name := range r.TransactionTypes {
		times := result.Percentiles{Mean: milliseconds, P50: milliseconds, P90: milliseconds}
		counts := result.Counts{Completed: 1000}
		r.Transactions[name] = result.Transaction{Counts: counts, Latency: times, Completion: &times}
	}
}

// pacingAuditor leaves out the audit of the mix and the inputs, which pacedRun does not make up.
type pacingAuditor struct {
	audit.None
	audit.PacingAuditor
}

func TestAPacedRun(t *testing.T) {
	auditor := pacingAuditor{PacingAuditor: audit.For(tpcc.Name).(audit.PacingAuditor)}
	cases := []struct {
		change func(*result.Result)
		want   string
		limit  result.Limit
	}{
		{change: func(*result.Result) {}, limit: result.LimitPacing},
		{
			change: func(r *result.Result) { r.Pacing.Late.P99 = 12 },
			want:   "warning client",
			limit:  result.LimitPacing,
		},
		{
			change: func(r *result.Result) { r.Settings.ThinkMultiplier = 0.9 },
			want:   "warning options",
			limit:  result.LimitPacing,
		},
		{
			change: func(r *result.Result) { *r.Throughput.NOPM = 1400 },
			want:   "warning efficiency",
			limit:  result.LimitPacing,
		},
		{
			change: func(r *result.Result) { r.Pacing.Deliveries = result.DeliveryQueue{Queued: 9, Unexecuted: 1} },
			want:   "warning delivery_queue",
			limit:  result.LimitPacing,
		},
		{
			change: func(r *result.Result) { r.Pacing.Deliveries.BacklogEnd = 500 },
			want:   "warning delivery_queue",
			limit:  result.LimitUnclear,
		},
		{
			change: func(r *result.Result) { r.WholeRun.Unanswered = 10 },
			want:   "error server_unresponsive",
			limit:  result.LimitPacing,
		},
		{
			change: func(r *result.Result) {
				answerIn(r, 12_000)
				*r.Throughput.NOPM = 800
				r.Pacing.Waits = result.Percentiles{Mean: 11_000, P90: 11_500}
			},
			want:  "warning efficiency, warning response_times, warning backlog",
			limit: result.LimitConnections,
		},
		{
			change: func(r *result.Result) {
				answerIn(r, 3000)
				r.Pacing.Late = result.Percentiles{Mean: 2000, P99: 4000}
			},
			want:  "warning client",
			limit: result.LimitClient,
		},
	}
	for _, test := range cases {
		r := pacedRun()
		test.change(r)
		verdict := JudgeWith(r, auditor)
		got := errorsAndWarnings(verdict)
		diagnosis := verdict.Diagnosis
		if got != test.want || diagnosis.Limit != test.limit || strings.Contains(diagnosis.Next, "terminal") {
			t.Errorf("%q and %+v, not %q and %s", got, diagnosis, test.want, test.limit)
		}
	}
}
