package verdict

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

// toleratedLateness is in milliseconds, at the 99th percentile.
const toleratedLateness = 10

// judgePacing puts the grades of a paced run into findings. None is an error: the number of a run that fails them is true.
func judgePacing(f *finding.List, r *result.Result, grades *result.Grades) {
	if grades == nil {
		return
	}
	if p, specified := r.Settings.Pacing, tpcc.SpecifiedPacing(); p.KeyingMultiplier != 1 || p.ThinkMultiplier != 1 || p.PerWarehouse != specified.PerWarehouse {
		f.Addf(result.TopicOptions, finding.Warning, "the pacing is not the specification's: %d terminals a warehouse, keying times x%g, think times x%g;"+
			" compare only with runs of the same pacing", p.PerWarehouse, p.KeyingMultiplier, p.ThinkMultiplier)
	}
	judgeEfficiency(f, grades.Efficiency)
	judgeLimits(f, grades.Limits)
	judgeQueue(f, r, grades.Queue)
	if late := r.Pacing.Late; late.P99 >= toleratedLateness {
		f.Addf(result.TopicClient, finding.Warning, "the client began transactions late, by %.0f ms at the 99th percentile and %.0f ms at most, which counts as"+
			" response time; give it CPUs of its own, or share the run with --shard", late.P99, late.Max)
	}
	if waits := r.Pacing.Waits; waitsForConnections(r) && waits.P90 >= toleratedLateness {
		f.Addf(result.TopicBacklog, finding.Warning, "terminals waited for one of the %d connections, by %.0f ms at the 90th percentile, which counts as"+
			" response time; add --connections if the server has room", r.Settings.Connections, waits.P90)
	}
}

// who is what has a connection each.
func who(r *result.Result) string {
	if r.Settings.Pacing != nil {
		return "sessions of the pool"
	}
	return "terminals"
}

func severityOf(grade result.Grade) finding.Severity {
	if grade == result.Fail {
		return finding.Warning
	}
	return finding.Note
}

func judgeEfficiency(f *finding.List, e *result.Efficiency) {
	if e == nil {
		f.Addf(result.TopicEfficiency, finding.Note, "there is no efficiency, since its ceiling needs New-Orders and a keying or think time")
		return
	}
	text := fmt.Sprintf("the efficiency is %.1f%% of the ceiling of %.1f NOPM, give or take %.1f points", e.Percent, e.Ceiling, e.Margin)
	floor := fmt.Sprintf("the %.0f%% of clause 4.1.3", e.Floor)
	switch e.Grade {
	case result.TooFew:
		text = "too few samples to judge by " + floor + ": " + text
	case result.Fail:
		text += ", which is below " + floor
	case result.Pass:
	}
	severity := severityOf(e.Grade)
	switch {
	case e.Percent > 100+2*e.Margin:
		severity = finding.Warning
		text += "; that is too far above 100% for chance, so terminals that were held up before the window caught up in it; measure for longer"
	case e.Percent > 100:
		text += "; it is above 100% by chance, which a longer window evens out"
	case e.Attainable < 99.95 && e.Grade != result.Fail:
		text += fmt.Sprintf("; this mix allows %.1f%%", e.Attainable)
	}
	f.Addf(result.TopicEfficiency, severity, "%s", text)
}

func judgeLimits(f *finding.List, limits []result.TimeLimit) {
	texts := map[result.Grade][]string{}
	for _, l := range limits {
		texts[l.Grade] = append(texts[l.Grade], map[result.Grade]string{
			result.Pass:   l.Name,
			result.Fail:   fmt.Sprintf("%s %s where %s is allowed", l.Name, seconds(l.P90/1000), seconds(l.Limit/1000)),
			result.TooFew: fmt.Sprintf("%s %d", l.Name, l.Samples),
		}[l.Grade])
	}
	say := func(grade result.Grade, text string) {
		if len(texts[grade]) > 0 {
			f.Addf(result.TopicResponseTimes, severityOf(grade), "%s: %s", text, strings.Join(texts[grade], ", "))
		}
	}
	say(result.Fail, "over the 90th-percentile limits of clauses 5.2.5.3 and 2.7.2.2")
	say(result.Pass, "within their 90th-percentile limits")
	say(result.TooFew, "too few samples to judge by the 90th-percentile limits")
}

func judgeQueue(f *finding.List, r *result.Result, grade result.Grade) {
	d := r.Pacing.Deliveries
	if grade == result.Fail {
		f.Addf(result.TopicDeliveryQueue, finding.Warning, "Deliveries fell behind: their backlog went from %d to %d in the window, so the server did less than its"+
			" share of them, and their completion times were still rising", d.BacklogStart, d.BacklogEnd)
	}
	switch {
	case r.Status == result.Running || d.Queued == 0:
	case d.Unexecuted > 0:
		f.Addf(result.TopicDeliveryQueue, finding.Warning, "%d of %d queued Deliveries were never executed, and are not counted", d.Unexecuted, d.Queued)
	default:
		f.Addf(result.TopicDeliveryQueue, finding.Note, "all %d queued Deliveries were executed, warm-up included", d.Queued)
	}
}

// meanResponse is that of all types, in milliseconds.
func meanResponse(r *result.Result) (mean float64) {
	all := float64(r.Total().Completed + r.Overdue())
	for _, name := range r.TransactionTypes {
		if t := r.Transactions[name]; t.Timed() > 0 {
			mean += t.Latency.Mean * float64(t.Timed()) / all
		}
	}
	return mean
}

func waitsForConnections(r *result.Result) bool {
	return r.Pacing != nil && r.Pacing.Waits.Mean > meanResponse(r)/2
}

// pacing is for terminals that lose next to nothing to the server. Its sessions then idle, which no later rule may take for a sign.
func (f *facts) pacing() *result.Diagnosis {
	grades := tpcc.Grade(f.Result)
	if grades == nil || grades.Grade == result.Fail {
		return nil
	}
	cycle := 1000 * tpcc.Cycle(f.Settings.Pacing, f.Settings.Mix)
	paused := 100 * cycle / (cycle + meanResponse(f.Result))
	if !(paused >= 95) {
		return nil
	}
	return limited(result.LimitPacing, "Use more warehouses; `dbdyno sweep --paced --search-warehouses` finds the most that pass.",
		fmt.Sprintf("The terminals keyed and thought for %.1f%% of their time.", paused), f.busySentence())
}

// lateClient is for a client whose late starts are most of the response time.
func (f *facts) lateClient() *result.Diagnosis {
	if f.Pacing == nil || f.Pacing.Late.Mean <= meanResponse(f.Result)/2 {
		return nil
	}
	return limited(result.LimitClient, "Give dbdyno CPUs of its own, or share the run with --shard.",
		fmt.Sprintf("dbdyno began transactions %.1f ms late on average, of a response time of %.1f ms.", f.Pacing.Late.Mean, meanResponse(f.Result)))
}

// fewConnections is for a pool that is full while the server is not.
func (f *facts) fewConnections() *result.Diagnosis {
	if !waitsForConnections(f.Result) || f.Engine.Embedded || f.usage.Busy() >= saturated {
		return nil
	}
	return limited(result.LimitConnections, "Raise --connections.",
		fmt.Sprintf("Terminals waited %.0f ms for one of %s on average, of a response time of %.0f ms.", f.Pacing.Waits.Mean, plural(f.Settings.Connections, "connection"), meanResponse(f.Result)),
		f.busySentence(), f.topSentence())
}
