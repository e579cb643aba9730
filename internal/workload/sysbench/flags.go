package sysbench

import (
	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The bounds of a table's size. Ids are 32-bit integers.
const (
	DefaultTableSize = workload.DefaultTableSize
	MaxTableSize     = workload.MaxTableSize
)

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
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.RangeSelects), "range-selects", true, "have the SELECTs of ranges")
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.SkipTrx), "skip-trx", false, "let each statement commit by itself")
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.SameTable), "same-table", false, "keep a transaction on one table, as sysbench 0.5 does")
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.AutoInc), "auto-inc", true, "let the server number new rows")
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.Secondary), "secondary", false, "load with an ordinary index in place of the primary key")
	flagtype.Toggle(flags, (*flagtype.Switch)(&o.CreateSecondary), "create-secondary", true, "load with the index on k")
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
