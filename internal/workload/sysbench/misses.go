package sysbench

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The entries of workload.Outcome.Counters. They come in pairs: a kind of statement, and how many found too little.
const (
	countLookups     = iota // statements that name one row by its id
	countMisses             // lookups that found no row
	countRanges             // statements that return a range of ids
	countShortRanges        // ranges that found under half of their rows
	countReadsByK
	countEmptyReadsByK
)

var counterNames = []string{
	"lookups", "lookups_that_missed", "ranges", "ranges_that_fell_short", "reads_by_k", "reads_by_k_that_missed",
}

// countFound counts what the statements of a completed transaction found. A sum tells nothing of its rows.
func (t *terminal) countFound() workload.Outcome {
	var outcome workload.Outcome
	count := func(counter int, foundTooLittle bool) {
		outcome.Counters[counter]++
		if foundTooLittle {
			outcome.Counters[counter+1]++
		}
	}

	for i := range t.calls {
		call := &t.calls[i]
		switch call.operation {
		case selectPoint, updateIndexed, updateOther, deleteRow:
			count(countLookups, call.answer.Rows() == 0)
		case selectRange, orderRange, distinctRange:
			lastID := min(call.args[1].N, int64(t.mix.size.TableSize))
			ids := lastID - call.args[0].N + 1
			count(countRanges, 2*int64(call.answer.Rows()) < ids)
		case selectPoints:
			count(countReadsByK, call.answer.Rows() == 0)
		case selectRanges:
			count(countReadsByK, call.answer.Rows() == 0 || call.answer.Row(0)[0].N == 0)
		default:
		}
	}
	return outcome
}

// A statement that finds nothing is far less work.
const (
	// mostMisses is the percentage of one kind of statement that may miss in a valid run.
	mostMisses = 10
	// mostOwnMisses is the percentage for a run that deletes rows itself, and so has to miss some.
	mostOwnMisses = 50
	// fewestJudged is how many statements it takes to tell such a percentage from chance.
	fewestJudged = 100
)

func counterOf(r *result.Result, counter int) int64 { return r.Counters[counterNames[counter]] }

// auditMisses judges what the lookups and ranges of a run found. A result that lacks a counter is judged by the others.
func auditMisses(findings *finding.List, r *result.Result) {
	reinserts := r.Settings.Script[scriptKey(DeleteInsertsOption.Name)] > 0
	autocommits := r.Settings.Script[scriptKey(SkipTrxOption.Name)] > 0

	lookups := misses{
		all:        counterOf(r, countLookups),
		missed:     counterOf(r, countMisses),
		kind:       "on one row",
		outcome:    "found none",
		deletes:    Name(r.Workload) == Delete,
		reinserts:  reinserts,
		beganWhole: r.Settings.WarmupSeconds == 0,
	}
	lookups.judge(findings)

	ranges := misses{
		all:       counterOf(r, countRanges),
		missed:    counterOf(r, countShortRanges),
		kind:      "on a range",
		outcome:   "found under half of its rows",
		reinserts: reinserts && autocommits, // Within a transaction, no reader sees the row gone.
	}
	ranges.judge(findings)
}

// auditReadsByK tolerates reads that find nothing. Each terminal has its own part of the values of k, and few rows may
// have those values. So some reads find nothing, as in sysbench, and so may all reads of one shard.
func auditReadsByK(findings *finding.List, r *result.Result) {
	const fewestReads = 1000
	reads := counterOf(r, countReadsByK)
	empty := counterOf(r, countEmptyReadsByK)
	if empty == 0 {
		return
	}

	severity := finding.Note
	advice := ""
	if empty == reads && reads >= fewestReads && r.Shard == nil {
		severity = finding.Error
		advice = ", which is far less work; no row has such a k," +
			" so run with the --table-size and --rand-type of the load"
	}
	findings.Addf(result.TopicMissedRows, severity, "%d of %d statements by k (%.1f%%) found no row%s",
		empty, reads, percent(empty, reads), advice)
}

// misses is the statements of one kind, of which some found too little.
type misses struct {
	all, missed   int64
	kind, outcome string
	// A run causes misses itself if it deletes rows for good, or if it deletes and inserts them again.
	deletes, reinserts bool
	// beganWhole is true if the window began on the rows that were sampled before the run, as without a warm-up.
	beganWhole bool
}

func (m misses) judge(findings *finding.List) {
	if m.missed == 0 {
		return
	}

	severity := m.severity()
	advice := ""
	if severity != finding.Note {
		advice = ", which is far less work; " + m.advice()
	}
	findings.Addf(result.TopicMissedRows, severity, "%d of %d statements %s (%.1f%%) %s%s",
		m.missed, m.all, m.kind, percent(m.missed, m.all), m.outcome, advice)
}

func (m misses) severity() finding.Severity {
	share := percent(m.missed, m.all)
	switch {
	case share <= mostMisses:
		return finding.Note
	case m.deletes && m.beganWhole: // Running out of rows is then part of the workload, as sysbench defines it.
		return finding.Warning
	case !m.deletes && !m.reinserts, share > mostOwnMisses && m.all >= fewestJudged:
		return finding.Error
	default:
		return finding.Warning
	}
}

func (m misses) advice() string {
	switch {
	case m.deletes:
		return "the run had already deleted their rows, so use --rand-type uniform," +
			" and a --table-size above its number of transactions, warm-up included"
	case m.reinserts:
		return "either the tables lost rows, or the terminals deleted each other's," +
			" which a larger --table-size makes rarer"
	default:
		return "the tables lack those rows; `dbdyno check` says which, and a new load mends it"
	}
}

func percent(part, all int64) float64 { return 100 * float64(part) / float64(all) }
