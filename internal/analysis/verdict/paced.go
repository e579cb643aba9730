package verdict

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

// toleratedLateness is how many milliseconds a paced transaction may begin late.
const toleratedLateness = 10

// auditPacing returns nil unless the run was paced, and got past its warm-up.
func auditPacing(r *result.Result, auditor audit.Auditor) *audit.Pacing {
	if pacingAuditor, ok := auditor.(audit.PacingAuditor); ok && r.Pacing != nil {
		return pacingAuditor.AuditPacing(r)
	}
	return nil
}

// judgePacing adds the workload's findings on a paced run, and says what the client added to the response times.
func judgePacing(f *finding.List, r *result.Result, pacing *audit.Pacing) {
	if pacing == nil {
		return
	}
	*f = append(*f, pacing.Findings...)

	if late := r.Pacing.Late; late.P99 >= toleratedLateness {
		f.Addf(result.TopicClient, finding.Warning,
			"the client began transactions late, by %.0f ms at the 99th percentile and %.0f ms at most,"+
				" which counts as response time; give it CPUs of its own, or share the run with --shard",
			late.P99, late.Max)
	}
	if waits := r.Pacing.Waits; waitsForConnections(r) && waits.P90 >= toleratedLateness {
		f.Addf(result.TopicBacklog, finding.Warning,
			"terminals waited for one of the %d connections, by %.0f ms at the 90th percentile,"+
				" which counts as response time; add --connections if the server has room",
			r.Settings.Connections, waits.P90)
	}
}

// meanResponse returns the mean response time of all types, in milliseconds.
func meanResponse(r *result.Result) float64 {
	timed := float64(r.Total().Completed + r.Overdue())
	var mean float64
	for _, name := range r.TransactionTypes {
		if t := r.Transactions[name]; t.Timed() > 0 {
			mean += t.Latency.Mean * float64(t.Timed()) / timed
		}
	}
	return mean
}

// waitsForConnections reports whether paced terminals spent most of their response time without a connection.
func waitsForConnections(r *result.Result) bool {
	return r.Pacing != nil && r.Pacing.Waits.Mean > meanResponse(r)/2
}

// keyingAndThinking finds paced terminals that lose next to nothing to the server. The server's sessions then idle,
// and no other rule may take that for the sign of a limit.
func (f *facts) keyingAndThinking(pacing *audit.Pacing) *result.Diagnosis {
	if pacing == nil || pacing.Grades.Grade == result.Fail {
		return nil
	}

	cycle := 1000 * pacing.CycleSeconds
	pausedPercent := 100 * cycle / (cycle + meanResponse(f.Result))
	if pausedPercent >= 95 {
		return limited(result.LimitPacing, pacing.Next,
			fmt.Sprintf("The terminals keyed and thought for %.1f%% of their time.", pausedPercent),
			f.busySentence())
	}
	return nil
}

// lateClient finds a client whose late starts are most of the response time.
func (f *facts) lateClient() *result.Diagnosis {
	response := meanResponse(f.Result)
	if f.Pacing == nil || f.Pacing.Late.Mean <= response/2 {
		return nil
	}
	return limited(result.LimitClient, "Give dbdyno CPUs of its own, or share the run with --shard.",
		fmt.Sprintf("dbdyno began transactions %.1f ms late on average, of a response time of %.1f ms.",
			f.Pacing.Late.Mean, response))
}

// fewConnections finds a pool that is full while the server is not.
func (f *facts) fewConnections() *result.Diagnosis {
	if !waitsForConnections(f.Result) || f.Engine.Embedded || f.usage.Busy() >= saturated {
		return nil
	}
	return limited(result.LimitConnections, "Raise --connections.",
		fmt.Sprintf("Terminals waited %.0f ms for one of %s on average, of a response time of %.0f ms.",
			f.Pacing.Waits.Mean, plural(f.Settings.Connections, "connection"), meanResponse(f.Result)),
		f.busySentence(),
		f.timeSharesSentence())
}
