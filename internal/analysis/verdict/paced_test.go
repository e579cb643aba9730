package verdict

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// paced is ten minutes on 100 warehouses, with a server that idles. Its sessions are between statements nearly all the time.
func paced() *result.Result {
	r := sound()
	r.Settings = result.Settings{Terminals: 1000, Paced: true, Connections: 10, Pacing: new(tpcc.SpecifiedPacing()), Mix: tpcc.DefaultMix().Percentages()}
	r.Window.Seconds, r.Throughput, r.Pacing = 600, result.Throughput{TPS: 48, NOPM: new(1270.0)}, &result.PacedFigures{}
	r.TransactionTypes = []string{"new_order", "payment", "order_status", "delivery", "stock_level"}
	r.Monitoring = &result.Monitoring{Database: &result.DatabaseFigures{Time: map[result.WaitClass]float64{result.ForClient: 97}}}
	answerIn(r, 10)
	return r
}

func answerIn(r *result.Result, ms float64) {
	r.Transactions = map[string]result.Transaction{}
	for _, name := range r.TransactionTypes {
		times := result.Percentiles{Mean: ms, P50: ms, P90: ms}
		r.Transactions[name] = result.Transaction{Counts: result.Counts{Completed: 1000}, Latency: times, Completion: &times}
	}
}

func TestAPacedRun(t *testing.T) {
	for _, test := range []struct {
		change func(*result.Result)
		want   string // every finding above a note
		limit  result.Limit
	}{
		{func(*result.Result) {}, "", result.LimitPacing},
		{func(r *result.Result) { r.Pacing.Late.P99 = 12 }, "warning client", result.LimitPacing},
		{func(r *result.Result) { r.Settings.ThinkMultiplier = 0.9 }, "warning options", result.LimitPacing},
		{func(r *result.Result) { *r.Throughput.NOPM = 1400 }, "warning efficiency", result.LimitPacing},
		{func(r *result.Result) { r.Pacing.Deliveries = result.DeliveryQueue{Queued: 9, Unexecuted: 1} }, "warning delivery_queue", result.LimitPacing},
		{func(r *result.Result) { r.Pacing.Deliveries.BacklogEnd = 500 }, "warning delivery_queue", result.LimitUnclear},
		{func(r *result.Result) { r.WholeRun.Unanswered = 10 }, "error server_unresponsive", result.LimitPacing},
		{func(r *result.Result) {
			answerIn(r, 12_000)
			*r.Throughput.NOPM, r.Pacing.Waits = 800, result.Percentiles{Mean: 11_000, P90: 11_500}
		}, "warning efficiency, warning response_times, warning backlog", result.LimitConnections},
		{func(r *result.Result) {
			answerIn(r, 3000)
			r.Pacing.Late = result.Percentiles{Mean: 2000, P99: 4000}
		}, "warning client", result.LimitClient},
	} {
		r := paced()
		test.change(r)
		v, found := Judge(r), []string{}
		for _, f := range v.Findings {
			if f.Severity != finding.Note {
				found = append(found, string(f.Severity)+" "+string(f.ID))
			}
		}
		if got := strings.Join(found, ", "); got != test.want || v.Diagnosis.Limit != test.limit || strings.Contains(v.Diagnosis.Next, "terminal") {
			t.Errorf("%q and %+v, not %q and %s", got, v.Diagnosis, test.want, test.limit)
		}
	}
}
