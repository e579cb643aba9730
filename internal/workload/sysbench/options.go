package sysbench

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/result"
)

// The bounds of a table's size. Ids are 32-bit integers.
const (
	DefaultTableSize = 10_000
	MaxTableSize     = math.MaxInt32
)

// Options is the options of sysbench's scripts. Each workload takes them all, and uses some.
type Options struct {
	// Tables and TableSize are how much of what is loaded to use; 0 means all.
	Tables, TableSize int
	Keys              result.Keys

	RangeSize, PointSelects, SimpleRanges, SumRanges, OrderRanges, DistinctRanges int
	IndexUpdates, NonIndexUpdates, DeleteInserts                                  int
	RandomPoints, NumberOfRanges, Delta                                           int

	RangeSelects, SkipTrx, SameTable, AutoInc, Secondary, CreateSecondary flagtype.Switch
}

// maxRepeats bounds how often a transaction has one statement, so that its counters cannot overflow.
const maxRepeats = 10_000

// number is an option that shapes the transactions of some workloads.
type number struct {
	name               string
	value              *int
	usual, least, most int
	help               string
	of                 []Name
}

func (o *Options) numbers() []number {
	reading, writing := []Name{ReadOnly, ReadWrite}, []Name{ReadWrite, WriteOnly}
	return []number{
		{"point-selects", &o.PointSelects, 10, 0, maxRepeats, "SELECTs of one row in a transaction", reading},
		{"simple-ranges", &o.SimpleRanges, 1, 0, maxRepeats, "SELECTs of a range", reading},
		{"sum-ranges", &o.SumRanges, 1, 0, maxRepeats, "SELECTs of a range's sum", reading},
		{"order-ranges", &o.OrderRanges, 1, 0, maxRepeats, "SELECTs of a range in order", reading},
		{"distinct-ranges", &o.DistinctRanges, 1, 0, maxRepeats, "SELECTs of a range's distinct values", reading},
		{"range-size", &o.RangeSize, 100, 0, MaxTableSize, "rows in a range", reading},
		{"index-updates", &o.IndexUpdates, 1, 0, maxRepeats, "UPDATEs of the indexed column", append(writing, UpdateIndex)},
		{"non-index-updates", &o.NonIndexUpdates, 1, 0, maxRepeats, "UPDATEs of another column", append(writing, UpdateNonIndex)},
		{"delete-inserts", &o.DeleteInserts, 1, 0, maxRepeats, "pairs of a DELETE and an INSERT", writing},
		{"random-points", &o.RandomPoints, 10, 1, maxRepeats, "values in the list of select_random_points", []Name{RandomPoints}},
		{"number-of-ranges", &o.NumberOfRanges, 10, 1, maxRepeats, "ranges of select_random_ranges", []Name{RandomRanges}},
		{"delta", &o.Delta, 5, 0, MaxTableSize, "the width of each of those", []Name{RandomRanges}},
	}
}

// Flags sets the options to sysbench's defaults, and returns the flags that change them.
// Tables and TableSize are the caller's.
func (o *Options) Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("oltp", pflag.ContinueOnError)
	flags.SortFlags = false
	for _, n := range o.numbers() {
		flagtype.Int(flags, n.value, n.name, n.usual, n.least, n.most, n.help)
	}
	flagtype.Toggle(flags, &o.RangeSelects, "range-selects", true, "have the SELECTs of ranges")
	flagtype.Toggle(flags, &o.SkipTrx, "skip-trx", false, "let each statement commit by itself")
	flagtype.Toggle(flags, &o.SameTable, "same-table", false, "keep a transaction on one table, as sysbench 0.5 does")
	flagtype.Toggle(flags, &o.AutoInc, "auto-inc", true, "let the server number new rows")
	flagtype.Toggle(flags, &o.Secondary, "secondary", false, "load with an ordinary index in place of the primary key")
	flagtype.Toggle(flags, &o.CreateSecondary, "create-secondary", true, "load with the index on k")
	keys := &o.Keys
	keys.Type = result.Special
	flagtype.Choose(flags, &keys.Type, "rand-type", "the distribution of keys", result.Special, result.Uniform, result.Gaussian, result.Pareto, result.Zipfian)
	flagtype.Int(flags, &keys.Iterations, "rand-spec-iter", 12, 1, 1000, "uniform numbers that make a gaussian or special one")
	flagtype.Int(flags, &keys.HotRows, "rand-spec-pct", 1, 0, 100, "percent of rows that are special")
	flagtype.Int(flags, &keys.HotDraws, "rand-spec-res", 75, 0, 100, "percent of keys that are special")
	flagtype.Float(flags, &keys.ParetoH, "rand-pareto-h", 0.2, 0.000001, 0.999999, "the share of rows that gets all but that share of pareto keys")
	flagtype.Float(flags, &keys.ZipfianExponent, "rand-zipfian-exp", 0.8, 0, 100, "the exponent of zipfian keys")
	return flags
}

// DefaultOptions is sysbench's defaults, on all the data that is loaded.
func DefaultOptions() (o Options) {
	o.Flags()
	return o
}

// Check refuses options under which a transaction would do nothing, and still be counted.
func (o *Options) Check(name Name) error {
	if name == BulkInsert || len(o.steps(name)) > 0 {
		return nil
	}
	return fmt.Errorf("these options leave %s without any statement", name)
}

// shaping is the options that a workload's transactions depend on.
func (o *Options) shaping(name Name) map[string]int {
	values := map[string]int{}
	for _, n := range o.numbers() {
		if slices.Contains(n.of, name) {
			values[strings.ReplaceAll(n.name, "-", "_")] = *n.value
		}
	}
	bit := map[flagtype.Switch]int{true: 1}
	if name == ReadOnly || name == ReadWrite {
		values["range_selects"] = bit[o.RangeSelects]
	}
	if name.isTransaction() {
		values["skip_trx"] = bit[o.SkipTrx]
		if o.SameTable { // and otherwise left out, as in the results from before there was this option
			values["same_table"] = 1
		}
	}
	if name == Insert {
		values["auto_inc"] = bit[o.AutoInc]
	}
	return values
}

// isTransaction is true of the workloads whose statements stand between BEGIN and COMMIT.
func (n Name) isTransaction() bool { return n == ReadOnly || n == ReadWrite || n == WriteOnly }

// readsByK is true of the workloads that look for values of k, and not for ids.
func (n Name) readsByK() bool { return n == RandomPoints || n == RandomRanges }
