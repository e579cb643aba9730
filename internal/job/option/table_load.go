package option

import (
	"errors"
	"runtime"
	"strconv"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The bounds of a load.
const (
	// MaxSets bounds the sets of a workload's tables.
	MaxSets    = 10_000
	MaxWorkers = 1024
)

// DefaultWorkers is how many connections load or check at once.
func DefaultWorkers() int { return min(max(runtime.GOMAXPROCS(0), 4), 32) }

// SizeVariants returns the help of an option for the size of the data, whose default depends on whether a verb loads.
func SizeVariants(help, defaultForLoad string) []Variant {
	return []Variant{
		{Verbs: Bench | Experiments, Help: help + " (default those loaded, or else " + defaultForLoad + ")"},
		{Verbs: Load, Help: help + " (default " + defaultForLoad + ")"},
		{Verbs: Run | Check | Drop, Help: help + " (default all that are loaded)"},
	}
}

// Tables is how many sets of its tables a workload has.
var Tables = Define(Whole(1, MaxSets).Labelled("int"), Option{
	Name:  "tables",
	Help:  "sets of tables (default those loaded, or else 1)",
	Group: SizeGroup, Verbs: OnWorkload | CrashTest, Common: Load,
	Variants: SizeVariants("tables, or for tpcc sets of them", "1"),
	Effect:   Unlike, Repeat: Always,
	Stored:  func(r *result.Result) string { return UnlessZero(r.Settings.Tables) },
	InPlans: Countable,
})

// The options of a load.
var (
	Replace = Define(Bool(), Option{
		Name:  "replace",
		Help:  "drop the workload's tables first",
		Group: LoadGroup, Verbs: Loading | CrashTest | DropIns, Common: Load | BenchmarkSQL,
		Variants: []Variant{
			{Verbs: Experiments, Help: "load the tables anew: for each trial, unless the server is managed"},
			{Verbs: DropIns, Help: "overwrite the tables that are there"},
		},
		Effect: Harmless, Repeat: Never,
		InPlans: Constant,
	})
	Workers = Define(Whole(1, MaxWorkers).Labelled("int"), Option{
		Name: "workers", Default: strconv.Itoa(DefaultWorkers()),
		Aliases: []string{"threads", "terminals"},
		Help:    "connections that load at once",
		Group:   LoadGroup, Verbs: Loading | CrashTest | Check, Common: Load,
		Variants: []Variant{{Verbs: Check, Help: "connections that check at once"}},
		Effect:   Harmless,
		InPlans:  Countable,
	})
	ForeignKeys = Define(Bool(), Option{
		Name:  "foreign-keys",
		Help:  "add foreign keys",
		Group: LoadGroup, Verbs: Loading | CrashTest,
		Effect:     Unlike,
		Stored:     func(r *result.Result) string { return strconv.FormatBool(r.Settings.ForeignKeys) },
		Difference: Difference{Kind: "schema"},
	})
	FillFactor = Define(Whole(10, 100), Option{
		Name:  "fill-factor",
		Help:  "fill table pages to this `percent`",
		Group: LoadGroup, Verbs: Loading | CrashTest,
		Effect:  Observed,
		InPlans: ZeroIsNone,
	})
	Partitions = Define(Whole(1, 8192).Labelled("int"), Option{
		Name:  "partitions",
		Help:  "hash partitions by warehouse, or by id",
		Group: LoadGroup, Verbs: Loading | CrashTest,
		Effect:  Observed,
		InPlans: Countable | ZeroIsNone,
	})
	Tablespace = Define(Text(), Option{
		Name:  "tablespace",
		Help:  "`[TABLE=]NAME` of a tablespace, for one table or all; repeatable",
		Group: LoadGroup, Verbs: Loading | CrashTest,
		List: Commas, Effect: Observed,
	})
	TableOptions = Define(Text(), Option{
		Name:  "table-options",
		Help:  "`SQL` to end each CREATE TABLE with",
		Group: LoadGroup, Verbs: Loading | CrashTest,
		Redact: publicTableOptions, Effect: Observed,
	})
	LoadSeed = Define(Unsigned(), Option{
		Name:  "load-seed",
		Help:  "the seed of the rows, if it is not to be --seed",
		Group: LoadGroup, Verbs: Loading,
		Effect: Harmless,
	})
	LoadTime = Define(Parsed(parseLoadTime), Option{
		Name:  "load-time",
		Help:  "the `TIME` that loaded rows get, in RFC 3339 (default now)",
		Group: LoadGroup, Verbs: Loading,
		Effect: Harmless,
	})
)

// publicTableOptions hides options that may hold a connection string.
func publicTableOptions(sql string) string {
	if db.LooksSecret("table-options", sql) {
		return db.Stars
	}
	return sql
}

// parseLoadTime returns the zero time for an empty text.
func parseLoadTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	at = at.UTC().Truncate(time.Second)
	if err != nil || at.Year() < 1971 || at.Year() > 9999 {
		return time.Time{}, errors.New("give a time after 1970, as in 2026-01-31T12:00:00Z")
	}
	return at, nil
}
