// Package digest is what a page and a Markdown summary both say of a result, as plain text.
package digest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Tone is whether something is good news.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// Answer is a few words, and what lies behind them.
type Answer struct {
	Question, Short string
	Tone            Tone
	Points          []Point
}

// Point is a sentence, perhaps with a word that says what kind it is.
type Point struct {
	Label, Text string
	Tone        Tone
}

// Next is the label of the next thing to try.
const Next = "next"

func (a *Answer) say(label string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			a.Points = append(a.Points, Point{Label: label, Text: text})
		}
	}
}

// Answers is what a reader asks first.
func Answers(r *result.Result) []Answer { return []Answer{Speed(r), Trust(r), Durability(r), Limit(r)} }

// Speed is how fast the run was. The figure of an invalid run never stands alone.
func Speed(r *result.Result) Answer {
	a := Answer{Question: "How fast?", Short: report.Figure(r.Throughput.TPS) + " transactions/s"}
	if r.Window.Seconds == 0 {
		return Answer{Question: a.Question, Short: "Nothing was measured", Tone: Bad}
	}
	beside := report.Figure(float64(r.Queries.Total())/r.Window.Seconds) + " queries a second"
	if nopm := r.Throughput.NOPM; nopm != nil {
		a.Short = humanize.Comma(int64(*nopm)) + " NOPM" // cut, not rounded (clause 5.4.4)
		beside = fmt.Sprintf("%s transactions a second (%s a minute)", report.Figure(r.Throughput.TPS), report.Figure(r.Throughput.TPM))
	}
	if !r.Verdict.Valid {
		a.Short, a.Tone = "INVALID: "+a.Short, Bad
	}
	a.say("", beside+" over "+Duration(r.Window.Seconds))
	if grades := r.Verdict.Pacing; grades != nil {
		a.say("", report.Efficiency(grades))
	}
	if name, t := r.Leading(); t.Timed() > 0 {
		a.say("", fmt.Sprintf("%s: p50 %s ms, p99 %s ms, max %s ms", name, report.Figure(t.Latency.P50), report.Figure(t.Latency.P99), report.Figure(t.Latency.Max)))
	}
	return a
}

// Trust is the verdict with its errors and warnings or, if it has none, with what was checked.
func Trust(r *result.Result) Answer {
	a, counts := Answer{Question: "Can I trust it?", Short: "Valid", Tone: Good}, map[finding.Severity]int{}
	for _, f := range r.Verdict.Findings {
		if counts[f.Severity]++; f.Severity != finding.Note {
			a.Points = append(a.Points, Point{string(f.Severity), f.Message, ToneOf(f.Severity)})
		}
	}
	var tally []string
	for _, severity := range []finding.Severity{finding.Error, finding.Warning} {
		if counts[severity] > 0 {
			tally, a.Tone = append(tally, report.Count(counts[severity], string(severity))), Caution
		}
	}
	if !r.Verdict.Valid {
		a.Short, a.Tone = "INVALID", Bad
	}
	if len(tally) > 0 {
		a.Short += ", with " + strings.Join(tally, " and ")
		return a
	}
	for _, f := range r.Verdict.Findings {
		if slices.Contains([]finding.Topic{result.TopicLedger, result.TopicConsistency, result.TopicMix}, f.ID) {
			a.say("checked", f.Message)
		}
	}
	if len(a.Points) == 0 && r.Verdict.Valid {
		a.say("", "The checks for failures, stalls, drift and an overloaded client found nothing.")
	}
	return a
}

// ToneOf is that of a finding.
func ToneOf(severity finding.Severity) Tone {
	return map[finding.Severity]Tone{finding.Error: Bad, finding.Warning: Caution}[severity]
}

// Durability is whether commits would have survived a power cut.
func Durability(r *result.Result) Answer {
	a, d := Answer{Question: "Was it durable?"}, r.Durability
	a.say("", report.Failover(r))
	switch {
	case r.LostOrders() > 0:
		a.Short, a.Tone = report.Count(r.LostOrders(), "order")+" lost", Bad
	case r.Settings.ReadOnly:
		a.Short = "Read-only"
		a.say("", "The workload only reads, so durability played no part.")
		return a
	case d.Durable == nil:
		a.Short, a.Tone = "May not be durable", Caution
	case *d.Durable:
		a.Short, a.Tone = "Durable", Good
		a.say("", "Going by the settings; the storage was not tested.")
	default:
		a.Short, a.Tone = "Not durable", Caution
	}
	a.say("", d.Reasons...)
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		settings = append(settings, name+"="+d.Settings[name])
	}
	a.say("", strings.Join(settings, ", "))
	return a
}

// Limit is the diagnosis, or why there is none.
func Limit(r *result.Result) Answer {
	a := Answer{Question: "What limited it?", Short: "Not diagnosed"}
	switch d := r.Verdict.Diagnosis; {
	case d != nil:
		if a.Short = "Limited by " + d.Limit.Title(); d.Limit == result.LimitUnclear {
			a.Short = "Unclear"
		}
		a.say("evidence", d.Evidence...)
		a.say(Next, d.Next)
		a.say("also", d.Also...)
	case r.Monitoring == nil:
		a.say("", "The run was not monitored.")
	case r.Total().Completed == 0:
		a.say("", "No transaction completed.")
	case len(r.Monitoring.Gaps) == 0:
		a.say("", "The result holds no diagnosis.")
	default:
		a.say("", r.Monitoring.Gaps...)
	}
	return a
}

// Duration is a time in seconds, as in "2.5 s" and "1 h 30 min".
func Duration(seconds float64) string {
	if seconds < 120 {
		return fmt.Sprintf("%g s", math.Round(100*seconds)/100)
	}
	d := time.Duration(math.Round(seconds)) * time.Second
	var parts []string
	for i, n := range []time.Duration{d / time.Hour, d / time.Minute % 60, d / time.Second % 60} {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", int64(n), []string{"h", "min", "s"}[i]))
		}
	}
	return strings.Join(parts, " ")
}
