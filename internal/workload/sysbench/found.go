package sysbench

import (
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The entries of workload.Outcome.Counters. They are pairs of statements, and those of them that found too little.
const (
	countLookups     = iota // name one row by its id
	countMisses             // found none
	countRanges             // return a range of ids
	countShortRanges        // found under half of its rows
	countReadsByK
	countEmptyReadsByK
)

var counterNames = []string{
	"lookups", "lookups_that_missed", "ranges", "ranges_that_fell_short", "reads_by_k", "reads_by_k_that_missed",
}

// countFound counts what the statements of a completed transaction found. A sum tells nothing of its rows.
func (t *terminal) countFound() (outcome workload.Outcome) {
	count := func(counter int, tooLittle bool) {
		outcome.Counters[counter]++
		if tooLittle {
			outcome.Counters[counter+1]++
		}
	}
	for i := range t.calls {
		switch c := &t.calls[i]; c.operation {
		case selectPoint, updateIndexed, updateOther, deleteRow:
			count(countLookups, c.answer.Rows() == 0)
		case selectRange, orderRange, distinctRange:
			ids := min(c.args[1].N, int64(t.script.size.TableSize)) - c.args[0].N + 1
			count(countRanges, 2*int64(c.answer.Rows()) < ids)
		case selectPoints:
			count(countReadsByK, c.answer.Rows() == 0)
		case selectRanges:
			count(countReadsByK, c.answer.Rows() == 0 || c.answer.Row(0)[0].N == 0)
		default:
		}
	}
	return outcome
}

// A statement that finds nothing is far less work. A run is invalid if over so many percent of a kind do.
const (
	mostMisses = 10
	// mostOwnMisses is for a run that deletes rows itself, and so has to miss some.
	mostOwnMisses = 50
	// fewestJudged is how many statements it takes to tell a share of those from chance.
	fewestJudged = 100
)

// auditFound judges what a run's statements found. A result that lacks some of the counters is judged by the others.
func auditFound(findings *finding.List, r *result.Result) {
	counter := func(index int) int64 { return r.Counters[counterNames[index]] }
	deletes, reinserts := Name(r.Workload) == Delete, r.Settings.Script["delete_inserts"] > 0
	misses{
		all: counter(countLookups), missed: counter(countMisses), which: "on one row", found: "found none",
		deletes: deletes, reinserts: reinserts, beganWhole: r.Settings.WarmupSeconds == 0,
	}.judge(findings)
	misses{
		all: counter(countRanges), missed: counter(countShortRanges), which: "on a range", found: "found under half of its rows",
		reinserts: reinserts && r.Settings.Script["skip_trx"] > 0, // within a transaction, no reader sees the row gone
	}.judge(findings)

	// Each terminal has its own part of the values of k, and few rows may have those. So some find nothing, as in
	// sysbench, and so may all terminals of one shard.
	const fewestByK = 1000
	reads, empty := counter(countReadsByK), counter(countEmptyReadsByK)
	if empty == 0 {
		return
	}
	severity, advice := finding.Note, ""
	if empty == reads && reads >= fewestByK && r.Shard == nil {
		severity = finding.Error
		advice = ", which is far less work; no row has such a k, so run with the --table-size and --rand-type of the load"
	}
	findings.Addf(result.TopicMissedRows, severity, "%d of %d statements by k (%.1f%%) found no row%s",
		empty, reads, percent(empty, reads), advice)
}

// misses is statements of one kind, of which some found too little.
type misses struct {
	all, missed  int64
	which, found string
	// The run may cause misses itself: if it deletes rows for good, or if it deletes and inserts them again.
	deletes, reinserts bool
	// beganWhole is true if the window began on the rows that were looked up before the run, as it does without a warm-up.
	beganWhole bool
}

func (m misses) judge(findings *finding.List) {
	if m.missed == 0 {
		return
	}
	share := percent(m.missed, m.all)
	severity := finding.Warning
	switch {
	case share <= mostMisses:
		severity = finding.Note
	case m.deletes && m.beganWhole: // running out of rows is then part of the workload, as sysbench defines it
	case !m.deletes && !m.reinserts, share > mostOwnMisses && m.all >= fewestJudged:
		severity = finding.Error
	}
	advice := ", which is far less work; "
	switch {
	case severity == finding.Note:
		advice = ""
	case m.deletes:
		advice += "the run had already deleted their rows, so use --rand-type uniform," +
			" and a --table-size above its number of transactions, warm-up included"
	case m.reinserts:
		advice += "either the tables lost rows, or the terminals deleted each other's, which a larger --table-size makes rarer"
	default:
		advice += "the tables lack those rows; `dbdyno check` says which, and a new load mends it"
	}
	findings.Addf(result.TopicMissedRows, severity, "%d of %d statements %s (%.1f%%) %s%s",
		m.missed, m.all, m.which, share, m.found, advice)
}

func percent(part, all int64) float64 { return 100 * float64(part) / float64(all) }
