package export

import (
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Cell is a value that a spreadsheet will not run. It is empty if there is no value.
type Cell string

// Where the decimal sign is a comma, a spreadsheet begins a new cell at a semicolon.
var formula = regexp.MustCompile(`(^|;)([\pZ\p{Cf}"]*[-=+@－＝＋＠])`)

// Text is a cell of one line, with an apostrophe before what could begin a formula.
func Text(text string) Cell {
	return Cell(formula.ReplaceAllString(strings.ReplaceAll(report.Plain(text), "\n", " "), "$1'$2"))
}

// Number is a cell with all the digits, and no exponent.
func Number[T int | int64 | float64](n T) Cell {
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		return ""
	}
	return Cell(strconv.FormatFloat(float64(n), 'f', -1, 64))
}

// Bool is a cell of true or false.
func Bool(b bool) Cell { return Cell(strconv.FormatBool(b)) }

// Field is a cell, and the name of its column.
type Field struct {
	Column string
	Cell   Cell
}

// CSVTable writes rows that all have the same columns, under a heading.
func CSVTable(w io.Writer, rows [][]Field) error {
	if len(rows) == 0 {
		return nil
	}
	records := make([][]string, len(rows)+1)
	for _, field := range rows[0] {
		records[0] = append(records[0], string(Text(field.Column)))
	}
	for i, row := range rows {
		for _, field := range row {
			records[i+1] = append(records[i+1], string(field.Cell))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// CSV writes a row for each type of transaction of each result, and one for all types.
func CSV(w io.Writer, results []Named) error {
	var rows [][]Field
	for _, r := range results {
		for _, name := range r.TransactionTypes {
			rows = append(rows, row(r, name, r.Transactions[name]))
		}
		rows = append(rows, row(r, "all", allTypes(r.Result)))
	}
	return CSVTable(w, rows)
}

// allTypes has percentiles only if there is one type, since those of several do not add up.
func allTypes(r *result.Result) result.Transaction {
	if len(r.TransactionTypes) == 1 {
		return r.Transactions[r.TransactionTypes[0]]
	}
	none := math.NaN()
	all := result.Transaction{Counts: r.Total(), Overdue: r.Overdue()}
	all.Latency = result.Percentiles{Min: math.Inf(1), P50: none, P90: none, P95: none, P99: none, P999: none}
	for _, name := range r.TransactionTypes {
		if t, l := r.Transactions[name], &all.Latency; t.Timed() > 0 {
			l.Min, l.Max = min(l.Min, t.Latency.Min), max(l.Max, t.Latency.Max)
			l.Mean += t.Latency.Mean * float64(t.Timed()) / float64(all.Timed())
		}
	}
	return all
}

func when(known bool, cell Cell) Cell {
	if !known {
		return ""
	}
	return cell
}

func row(r Named, name string, t result.Transaction) []Field {
	s, l := r.Settings, t.Latency
	var nopm, durable, limit, keys Cell
	if r.Throughput.NOPM != nil && r.Window.Seconds > 0 && (name == "all" || name == result.NewOrder) {
		nopm = Number(*r.Throughput.NOPM)
	}
	if r.Durability.Durable != nil {
		durable = Bool(*r.Durability.Durable)
	}
	if r.Verdict.Diagnosis != nil {
		limit = Text(string(r.Verdict.Diagnosis.Limit))
	}
	if s.Keys != nil {
		keys = Text(string(s.Type))
	}
	ids := map[finding.Severity][]string{}
	for _, f := range r.Verdict.Findings {
		ids[f.Severity] = append(ids[f.Severity], string(f.ID))
	}
	ms := func(x float64) Cell { return when(t.Timed() > 0, Number(x)) }
	size := func(n int) Cell { return when(n > 0, Number(n)) }
	return append([]Field{
		{"result", Text(r.Path)}, {"transaction", Text(name)}, {"valid", Bool(r.Verdict.Valid)},
		{"tps", Number(float64(t.Completed) / r.Window.Seconds)}, {"nopm", nopm},
		{"completed", Number(t.Completed)}, {"rolled_back", Number(t.RolledBack)}, {"retried", Number(t.Retried)}, {"failed", Number(t.Failed)}, {"unknown", Number(t.Unknown)},
		{"min_ms", ms(l.Min)}, {"mean_ms", ms(l.Mean)}, {"p50_ms", ms(l.P50)}, {"p90_ms", ms(l.P90)}, {"p95_ms", ms(l.P95)}, {"p99_ms", ms(l.P99)}, {"p999_ms", ms(l.P999)}, {"max_ms", ms(l.Max)},
		{"status", Text(string(r.Status))}, {"errors", Text(strings.Join(ids[finding.Error], " "))}, {"warnings", Text(strings.Join(ids[finding.Warning], " "))},
		{"durable", durable}, {"limit", limit},
		{"workload", Text(r.Workload)}, {"engine", Text(r.Engine.Name)}, {"version", Text(r.Engine.Version)},
		{"start", when(!r.Window.Start.IsZero(), Text(r.Window.Start.UTC().Format(time.RFC3339)))}, {"window_seconds", Number(r.Window.Seconds)}, {"warmup_seconds", Number(s.WarmupSeconds)},
		{"terminals", Number(s.Terminals)}, {"warehouses", size(s.Warehouses)}, {"tables", size(s.Tables)}, {"table_size", size(s.TableSize)},
		{"mode", Text(s.Mode)}, {"statements", Text(s.Statements)}, {"isolation", Text(s.Isolation)}, {"home", Text(s.Home)}, {"rand_type", keys},
		{"rate", when(s.Rate > 0, Number(s.Rate))}, {"rate_limit", when(s.RateLimit > 0, Number(s.RateLimit))},
		{"foreign_keys", Bool(s.ForeignKeys)}, {"tls", Bool(s.TLS)}, {"seed", Cell(strconv.FormatUint(s.Seed, 10))},
	}, pacedFields(r.Result, name)...)
}

// pacedFields has the efficiency and the grade of the whole run in the row of all types, and in another row its own limit.
func pacedFields(r *result.Result, name string) []Field {
	s := r.Settings
	var keying, think, efficiency, limit, grade, completion, late, wait Cell
	if p := s.Pacing; p != nil {
		keying, think = Number(p.KeyingMultiplier), Number(p.ThinkMultiplier)
	}
	if g := r.Verdict.Pacing; g != nil {
		all := result.Pass
		for _, l := range g.Limits {
			if l.Name == name {
				limit, all = Number(l.Limit), l.Grade
			} else if l.Name == result.DeliveryCompletion && name == result.Delivery {
				all = all.And(l.Grade).And(g.Queue)
			}
		}
		if grade = when(limit != "", Text(string(all))); name == "all" {
			grade = Text(string(g.Grade))
		}
		if e := g.Efficiency; e != nil && (name == "all" || name == result.NewOrder) {
			efficiency = Number(e.Percent)
		}
	}
	if times := r.Transactions[name].Completion; times != nil {
		completion = Number(times.P90)
	}
	if p := r.Pacing; p != nil && name == "all" {
		late, wait = Number(p.Late.P99), Number(p.Waits.P99)
	}
	return []Field{{"paced", Bool(s.Paced)}, {"connections", Number(s.Sessions())}, {"keying_time_multiplier", keying}, {"think_time_multiplier", think},
		{"efficiency_percent", efficiency}, {"p90_limit_ms", limit}, {"grade", grade}, {"completion_p90_ms", completion}, {"late_p99_ms", late}, {"connection_wait_p99_ms", wait}}
}
