// Package describe puts single facts of a result into words. Reports, progress lines and dry runs all use it, so
// that they say a thing in the same way.
package describe

import (
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// NoValue stands in a table for a figure that was not measured.
const NoValue = "-"

// Run says in one line what was run, on what, and how.
func Run(r *result.Result) string {
	return Subject(r) + ": " + Setup(r)
}

// Subject names a run's workload and engine.
func Subject(r *result.Result) string {
	return r.Workload + " on " + r.Engine.Short()
}

// Setup lists a run's size and its main settings.
func Setup(r *result.Result) string {
	s := r.Settings
	var parts wording.Phrases
	parts.Add(r.UsedSize(), Terminals(s), s.Mode, s.Isolation)

	switch {
	case r.Shard != nil:
		parts.Add("shard " + r.Shard.String())
	case r.Merged != nil:
		parts.Add(wording.Count(r.Merged.Shards, "shard"))
	}
	if s.Home != "" && s.Pacing == nil {
		parts.Add(s.Home + " homes")
	}
	if s.Keys != nil {
		parts.Add(string(s.Type) + " keys")
	}
	if s.Statements == string(db.AsText) {
		parts.Add("statements as text")
	}
	if s.ForeignKeys {
		parts.Add("foreign keys")
	}
	if s.Bridged {
		parts.Add("bridged to JDBC")
	}
	if r.Engine.Pooler != result.NoPooler {
		parts.Add("through a pooler")
	}
	if s.TLS {
		parts.Add("TLS")
	}
	if s.Rate > 0 {
		parts.Addf("%g a second", s.Rate)
	}
	if s.RateLimit > 0 {
		parts.Addf("at most %.4g a second", s.RateLimit)
	}
	parts.Addf("seed %d", s.Seed)
	return parts.String()
}

// Terminals says how many terminals a run has, and how they are paced.
func Terminals(s result.Settings) string {
	pacing := s.Pacing
	if pacing == nil {
		return wording.Count(s.Terminals, "terminal")
	}

	text := wording.Count(s.Terminals, "paced terminal")
	if s.Terminals == 0 { // a dry run has not counted the warehouses
		text = wording.Count(pacing.PerWarehouse, "paced terminal") + " a warehouse"
	}
	if pacing.LastHome > 0 {
		text += fmt.Sprintf(" at warehouses %d to %d", pacing.FirstHome, pacing.LastHome)
	}
	if s.Connections > 0 {
		text += " over " + wording.Count(s.Connections, "connection")
	}
	if pacing.HasScaledTimes() {
		text += fmt.Sprintf(", keying x%g, thinking x%g", pacing.KeyingMultiplier, pacing.ThinkMultiplier)
	}
	return text
}

// Throughput formats a figure of a metric, without its unit.
func Throughput(metric result.Metric, figure float64) string {
	if metric.Cut {
		return wording.Integer(int64(figure))
	}
	return wording.Figure(figure)
}

// Milliseconds formats the response times of count transactions. If count is 0, each time is NoValue.
func Milliseconds(count int64, times ...float64) []string {
	texts := make([]string, len(times))
	for i, ms := range times {
		texts[i] = NoValue
		if count != 0 {
			texts[i] = wording.Figure(ms)
		}
	}
	return texts
}

// Failover says how long a run's server was away and what it lost. It is empty if there was no outage and no loss.
func Failover(r *result.Result) string {
	var sentences []string
	if len(r.Outages) > 0 {
		sentences = append(sentences, outages(r))
	}

	lost := r.LostOrders()
	switch {
	case lost > 0:
		sentences = append(sentences, "LOST: "+wording.Count(lost, "acknowledged New-Order")+".")
	case len(r.Outages) == 0 || r.Ledger == nil:
	case lossIsUnknown(r):
		sentences = append(sentences, "Whether orders were lost is not known.")
	default:
		sentences = append(sentences, "No acknowledged New-Order was lost.")
	}
	return strings.Join(sentences, " ")
}

func outages(r *result.Result) string {
	count := len(r.Outages)
	length := fmt.Sprintf("%.2f s", r.Outages.Seconds())
	if !r.Outages[count-1].Ended {
		length = "at least " + length
	}
	if count == 1 {
		return "An outage of " + length + "."
	}
	longest := r.Outages.Longest().Seconds
	return fmt.Sprintf("%s of %s in all, the longest of %.2f s.", wording.Count(count, "outage"), length, longest)
}

func lossIsUnknown(r *result.Result) bool {
	shardIsMissing := r.Merged != nil && len(r.Merged.Lost) > 0
	return r.Ledger.Lost == nil || r.Ledger.UnknownUnchecked > 0 || shardIsMissing
}

// Conditions lists the outcome of a consistency check, with a line for each condition and each violation.
func Conditions(conditions []result.Condition) string {
	var text strings.Builder
	failed := 0
	for _, condition := range conditions {
		state := "ok"
		if !condition.Holds {
			state = "FAILED"
			failed++
		}
		fmt.Fprintf(&text, "condition %2d  %-6s  %s\n", condition.Number, state, condition.Rule)
		for _, violation := range condition.Listed() {
			fmt.Fprintf(&text, "    %s\n", violation)
		}
	}

	switch {
	case failed > 0:
		fmt.Fprintf(&text, "%d of %s failed.\n", failed, wording.Count(len(conditions), "condition"))
	case len(conditions) > 1:
		fmt.Fprintf(&text, "All %d conditions hold.\n", len(conditions))
	}
	return wording.Plain(text.String())
}
