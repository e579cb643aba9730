package tpcc

import (
	"fmt"
	"math"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/result/audit"
)

func (auditor) AuditPacing(r *result.Result) *audit.Pacing {
	grades := Grade(r)
	if grades == nil {
		return nil
	}

	var findings finding.List
	auditPacingOptions(&findings, r.Settings.Pacing)
	auditEfficiency(&findings, grades.Efficiency)
	auditTimeLimits(&findings, grades.Limits)
	auditDeliveryQueue(&findings, r, grades.Queue)
	return &audit.Pacing{
		Grades:       grades,
		Findings:     findings,
		CycleSeconds: meanCycle(r.Settings.Pacing, r.Settings.Mix),
		Next:         "Use more warehouses; `dbdyno sweep --paced --search-warehouses` finds the most that pass.",
	}
}

func auditPacingOptions(findings *finding.List, pacing *result.Pacing) {
	if pacing.HasScaledTimes() || pacing.PerWarehouse != SpecifiedPacing().PerWarehouse {
		findings.Addf(result.TopicOptions, finding.Warning,
			"the pacing is not the specification's: %d terminals a warehouse, keying times x%g, think times x%g;"+
				" compare only with runs of the same pacing",
			pacing.PerWarehouse, pacing.KeyingMultiplier, pacing.ThinkMultiplier)
	}
}

func auditEfficiency(findings *finding.List, e *result.Efficiency) {
	if e == nil {
		findings.Addf(result.TopicEfficiency, finding.Note,
			"there is no efficiency, since its ceiling needs New-Orders and a keying or think time")
		return
	}

	severity := finding.Note
	floor := fmt.Sprintf("the %.0f%% of clause 4.1.3", e.Floor)
	text := fmt.Sprintf("the efficiency is %.1f%% of the ceiling of %.1f NOPM, give or take %.1f points",
		e.Percent, e.Ceiling, e.Margin)
	switch e.Grade {
	case result.TooFew:
		text = "too few samples to judge by " + floor + ": " + text
	case result.Fail:
		severity = finding.Warning
		text += ", which is below " + floor
	case result.Pass:
	}

	switch {
	case e.Percent > 100+2*e.Margin:
		severity = finding.Warning
		text += "; that is too far above 100% for chance," +
			" so terminals that were held up before the window caught up in it; measure for longer"
	case e.Percent > 100:
		text += "; it is above 100% by chance, which a longer window evens out"
	case e.Attainable < 99.95 && e.Grade != result.Fail:
		text += fmt.Sprintf("; this mix allows %.1f%%", e.Attainable)
	}
	findings.Addf(result.TopicEfficiency, severity, "%s", text)
}

func auditTimeLimits(findings *finding.List, limits []result.TimeLimit) {
	var failed, passed, tooFew []string
	for _, limit := range limits {
		switch limit.Grade {
		case result.Fail:
			failed = append(failed,
				fmt.Sprintf("%s %s where %s is allowed", limit.Name, inSeconds(limit.P90), inSeconds(limit.Limit)))
		case result.Pass:
			passed = append(passed, limit.Name)
		case result.TooFew:
			tooFew = append(tooFew, fmt.Sprintf("%s %d", limit.Name, limit.Samples))
		}
	}

	list := func(severity finding.Severity, heading string, items []string) {
		if len(items) > 0 {
			findings.Addf(result.TopicResponseTimes, severity, "%s: %s", heading, strings.Join(items, ", "))
		}
	}
	list(finding.Warning, "over the 90th-percentile limits of clauses 5.2.5.3 and 2.7.2.2", failed)
	list(finding.Note, "within their 90th-percentile limits", passed)
	list(finding.Note, "too few samples to judge by the 90th-percentile limits", tooFew)
}

func inSeconds(milliseconds float64) string {
	return fmt.Sprintf("%g s", math.Round(10*(milliseconds/1000))/10)
}

func auditDeliveryQueue(findings *finding.List, r *result.Result, grade result.Grade) {
	queue := r.Pacing.Deliveries
	if grade == result.Fail {
		findings.Addf(result.TopicDeliveryQueue, finding.Warning,
			"Deliveries fell behind: their backlog went from %d to %d in the window,"+
				" so the server did less than its share of them, and their completion times were still rising",
			queue.BacklogStart, queue.BacklogEnd)
	}

	switch {
	case r.Status == result.Running || queue.Queued == 0:
	case queue.Unexecuted > 0:
		findings.Addf(result.TopicDeliveryQueue, finding.Warning,
			"%d of %d queued Deliveries were never executed, and are not counted", queue.Unexecuted, queue.Queued)
	default:
		findings.Addf(result.TopicDeliveryQueue, finding.Note,
			"all %d queued Deliveries were executed, warm-up included", queue.Queued)
	}
}
