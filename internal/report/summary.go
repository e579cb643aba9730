package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// Unwrapped is the width that keeps each finding on one line, for a pipe.
const Unwrapped = math.MaxInt

// Notice goes with every figure of the TPC-C workload.
const Notice = "This workload is derived from the TPC-C benchmark and as such is not comparable to published TPC-C results," +
	" as its results do not comply with the TPC-C specification."

// Summary is a result as text, with sentences wrapped at the given width.
func Summary(r *result.Result, width int) string {
	client := fmt.Sprintf("Client: %s µs of CPU and %.1f round trips a transaction, %s of memory at most",
		Figure(r.Client.CPUPerTransaction), r.Client.RoundTrips, bytesize.Size(r.Client.PeakRSS))
	blank := []string{""}
	headline := wrap("  ", Headline(r), width)
	if grades := r.Verdict.Pacing; grades != nil {
		headline = append(headline, wrap("  ", Efficiency(grades), width)...)
	}
	lines := slices.Concat(wrap("", Heading(r), width), blank, headline, blank,
		transactions(r, width), blank, pacing(r, width), wrap("  ", client, width), blank)
	if failover := Failover(r); failover != "" {
		lines = slices.Concat(lines, wrap("  ", failover, width), blank)
	}
	if r.Verdict.Valid {
		lines = append(lines, "Verdict: valid")
	} else {
		lines = append(lines, "Verdict: INVALID")
	}
	lines = append(lines, findingLines(r.Verdict.Findings, width)...)
	if d := r.Verdict.Diagnosis; d != nil {
		lines = slices.Concat(lines, blank, []string{"Limit: " + d.Limit.Title()}, wrap("  seen    ", strings.Join(d.Evidence, " "), width))
		if len(d.Also) > 0 {
			lines = append(lines, wrap("  also    ", strings.Join(d.Also, " "), width)...)
		}
		lines = append(lines, wrap("  next    ", d.Next, width)...)
	}
	if r.Throughput.NOPM != nil {
		lines = append(append(lines, ""), wrap("", Notice, width)...)
	}
	return Plain(strings.Join(lines, "\n") + "\n")
}

// Subject is a run's workload and engine.
func Subject(r *result.Result) string { return r.Workload + " on " + r.Engine.Short() }

// Heading says what was run, and on what.
func Heading(r *result.Result) string {
	s := r.Settings
	parts := []string{Terminals(s), s.Mode, s.Isolation}
	if size := (workload.Size{Tables: s.Tables, Warehouses: s.Warehouses, TableSize: s.TableSize}); size != (workload.Size{}) {
		parts = append([]string{workload.UsedSize(r)}, parts...)
	}
	if r.Shard != nil {
		parts = append(parts, "shard "+r.Shard.String())
	} else if r.Merged != nil {
		parts = append(parts, Count(r.Merged.Shards, "shard"))
	}
	if s.Home != "" && s.Pacing == nil {
		parts = append(parts, s.Home+" homes")
	}
	if s.Keys != nil {
		parts = append(parts, string(s.Type)+" keys")
	}
	if s.Statements == string(db.AsText) {
		parts = append(parts, "statements as text")
	}
	if s.ForeignKeys {
		parts = append(parts, "foreign keys")
	}
	if s.Bridged {
		parts = append(parts, "bridged to JDBC")
	}
	if r.Engine.Pooler != result.NoPooler {
		parts = append(parts, "through a pooler")
	}
	if s.TLS {
		parts = append(parts, "TLS")
	}
	if s.Rate > 0 {
		parts = append(parts, fmt.Sprintf("%g a second", s.Rate))
	}
	if s.RateLimit > 0 {
		parts = append(parts, fmt.Sprintf("at most %.4g a second", s.RateLimit))
	}
	return fmt.Sprintf("%s: %s, seed %d", Subject(r), strings.Join(parts, ", "), s.Seed)
}

// Headline says how fast a run was.
func Headline(r *result.Result) string {
	line := fmt.Sprintf("%s transactions a second (%s a minute) over %g s",
		Figure(r.Throughput.TPS), Figure(r.Throughput.TPM), math.Round(100*r.Window.Seconds)/100)
	if nopm := r.Throughput.NOPM; nopm != nil {
		line = humanize.Comma(int64(*nopm)) + " NOPM, " + line // cut, not rounded (clause 5.4.4)
	} else if r.Window.Seconds > 0 {
		line += ", " + Figure(float64(r.Queries.Total())/r.Window.Seconds) + " queries a second"
	}
	if !r.Verdict.Valid {
		line = "INVALID: " + line
	}
	return line
}

// transactions is one table, or two if that would be too wide.
func transactions(r *result.Result, width int) []string {
	rows := [][]string{{"", "completed", "retried", "failed", "unknown", "mean ms", "p50", "p90", "p99", "max"}}
	for _, name := range r.TransactionTypes {
		t := r.Transactions[name]
		row := []string{name}
		for _, count := range []int64{t.Completed, t.Retried, t.Failed, t.Unknown} {
			row = append(row, humanize.Comma(count))
		}
		rows = append(rows, append(row, Milliseconds(t.Timed(), t.Latency.Mean, t.Latency.P50, t.Latency.P90, t.Latency.P99, t.Latency.Max)...))
	}
	if lines := table("  ", rows); len(lines[0]) <= width {
		return lines
	}
	var counts, times [][]string
	for _, row := range rows {
		counts, times = append(counts, row[:5]), append(times, append([]string{row[0]}, row[5:]...))
	}
	return slices.Concat(table("  ", counts), []string{""}, table("  ", times))
}

// Milliseconds shows response times, or dashes if there were none.
func Milliseconds(count int64, times ...float64) []string {
	cells := make([]string, len(times))
	for i, ms := range times {
		if cells[i] = Figure(ms); count == 0 {
			cells[i] = "-"
		}
	}
	return cells
}

// Conditions is the outcome of a check as text.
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
		for _, line := range condition.Listed() {
			fmt.Fprintf(&text, "    %s\n", line)
		}
	}
	if failed > 0 {
		fmt.Fprintf(&text, "%d of %s failed.\n", failed, Count(len(conditions), "condition"))
	} else if len(conditions) > 1 {
		fmt.Fprintf(&text, "All %d conditions hold.\n", len(conditions))
	}
	return Plain(text.String())
}
