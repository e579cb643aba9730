package sysbench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// maxRepeats bounds how often a transaction has one statement, so that its counters cannot overflow.
const maxRepeats = 10_000

// TableSizeOption is the size of the data.
var TableSizeOption = option.Define(option.Whole(1, workload.MaxTableSize).Labelled("int"), option.Option{
	Name:      "table-size",
	Help:      "rows in each of sysbench's tables",
	Group:     option.SizeGroup,
	Verbs:     option.OnWorkload,
	Common:    option.Load,
	Hidden:    option.Check | option.Drop,
	Variants:  option.SizeVariants("rows in each of sysbench's tables", strconv.Itoa(workload.DefaultTableSize)),
	Workloads: spelling.Words(Names()),
	InPlans:   option.Countable,
	Effect:    option.Unlike,
	Repeat:    option.Always,
	Stored:    func(r *result.Result) string { return option.UnlessZero(r.Settings.TableSize) },
})

// The options of sysbench's scripts, with sysbench's defaults. Every workload takes them all, and uses some.
var (
	PointSelectsOption    = defineRepeats("point-selects", 10, "SELECTs of one row in a transaction")
	SimpleRangesOption    = defineRepeats("simple-ranges", 1, "SELECTs of a range")
	SumRangesOption       = defineRepeats("sum-ranges", 1, "SELECTs of a range's sum")
	OrderRangesOption     = defineRepeats("order-ranges", 1, "SELECTs of a range in order")
	DistinctRangesOption  = defineRepeats("distinct-ranges", 1, "SELECTs of a range's distinct values")
	RangeSizeOption       = defineWidth("range-size", 100, "rows in a range")
	IndexUpdatesOption    = defineRepeats("index-updates", 1, "UPDATEs of the indexed column")
	NonIndexUpdatesOption = defineRepeats("non-index-updates", 1, "UPDATEs of another column")
	DeleteInsertsOption   = defineRepeats("delete-inserts", 1, "pairs of a DELETE and an INSERT")
	RandomPointsOption    = defineListLength("random-points", 10, "values in the list of select_random_points")
	NumberOfRangesOption  = defineListLength("number-of-ranges", 10, "ranges of select_random_ranges")
	DeltaOption           = defineWidth("delta", 5, "the width of each of those")

	RangeSelectsOption = defineSwitch("range-selects", "on", "have the SELECTs of ranges")
	SkipTrxOption      = defineSwitch("skip-trx", "off", "let each statement commit by itself")
	SameTableOption    = defineSwitch("same-table", "off", "keep a transaction on one table, as sysbench 0.5 does")
	AutoIncOption      = defineSwitch("auto-inc", "on", "let the server number new rows")

	SecondaryOption       = defineLayout("secondary", "off", "load with an ordinary index in place of the primary key")
	CreateSecondaryOption = defineLayout("create-secondary", "on", "load with the index on k")

	RandTypeOption = defineRandType()

	RandSpecIterOption = defineKeyParameter(option.Whole(1, 1000), "rand-spec-iter", "12",
		"uniform numbers that make a gaussian or special one",
		func(keys *result.Keys) int { return keys.Iterations })
	RandSpecPctOption = defineKeyParameter(option.Whole(0, 100), "rand-spec-pct", "1",
		"percent of rows that are special",
		func(keys *result.Keys) int { return keys.HotRows })
	RandSpecResOption = defineKeyParameter(option.Whole(0, 100), "rand-spec-res", "75",
		"percent of keys that are special",
		func(keys *result.Keys) int { return keys.HotDraws })
	RandParetoHOption = defineKeyParameter(option.Decimal(0.000001, 0.999999), "rand-pareto-h", "0.2",
		"the share of rows that gets all but that share of pareto keys",
		func(keys *result.Keys) float64 { return keys.ParetoH })
	RandZipfianExpOption = defineKeyParameter(option.Decimal(0, 100), "rand-zipfian-exp", "0.8",
		"the exponent of zipfian keys",
		func(keys *result.Keys) float64 { return keys.ZipfianExponent })
)

// ScriptOptions lists the options of sysbench's scripts, apart from the sizes.
func ScriptOptions() []*option.Option {
	return slices.DeleteFunc(option.All(), func(o *option.Option) bool {
		return o.Group != option.WorkloadGroup || !slices.Contains(o.Workloads, string(ReadWrite))
	})
}

// newEntry returns what the options of the scripts have in common. Only `dbdyno help workloads` lists them.
func newEntry(name, defaultValue, help string) option.Option {
	return option.Option{
		Name:      name,
		Help:      help,
		Default:   defaultValue,
		Group:     option.WorkloadGroup,
		Verbs:     option.OnWorkload,
		Hidden:    option.OnWorkload,
		Workloads: spelling.Words(Names()),
		Effect:    option.Unlike,
		Repeat:    option.UnlessDefault,
	}
}

func defineRepeats(name string, defaultValue int, help string) option.Of[int] {
	return defineNumber(option.Whole(0, maxRepeats), name, defaultValue, help)
}

func defineListLength(name string, defaultValue int, help string) option.Of[int] {
	return defineNumber(option.Whole(1, maxRepeats), name, defaultValue, help)
}

func defineWidth(name string, defaultValue int, help string) option.Of[int] {
	return defineNumber(option.Whole(0, workload.MaxTableSize), name, defaultValue, help)
}

func defineNumber(bounds option.Type[int], name string, defaultValue int, help string) option.Of[int] {
	entry := newEntry(name, strconv.Itoa(defaultValue), help)
	entry.Stored = fromScript(name, strconv.Itoa)
	return option.Define(bounds, entry)
}

func defineSwitch(name, defaultValue, help string) option.Of[bool] {
	entry := newEntry(name, defaultValue, help)
	entry.Stored = fromScript(name, func(bit int) string { return option.FormatOnOff(bit != 0) })
	entry.Difference.Text = fromScript(name, strconv.Itoa)
	return option.Define(option.OnOff(), entry)
}

// defineLayout defines a switch that changes only how the tables are made.
func defineLayout(name, defaultValue, help string) option.Of[bool] {
	entry := newEntry(name, defaultValue, help)
	entry.Effect = option.Observed
	entry.Repeat = option.IfTemporary
	return option.Define(option.OnOff(), entry)
}

func defineRandType() option.Of[result.Distribution] {
	entry := newEntry("rand-type", string(result.Special), "the distribution of keys")
	entry.Hidden = option.Check | option.Drop
	entry.Repeat = option.Always
	entry.Stored = fromKeys(func(keys *result.Keys) string { return string(keys.Type) })

	choices := option.Choice(result.Special, result.Uniform, result.Gaussian, result.Pareto, result.Zipfian)
	return option.Define(choices, entry)
}

func defineKeyParameter[T int | float64](
	bounds option.Type[T], name, defaultValue, help string, stored func(*result.Keys) T,
) option.Of[T] {
	entry := newEntry(name, defaultValue, help)
	entry.Stored = fromKeys(func(keys *result.Keys) string { return bounds.Format(stored(keys)) })
	entry.Difference.Text = fromKeys(func(keys *result.Keys) string {
		if stored(keys) == 0 {
			return ""
		}
		return fmt.Sprint(stored(keys))
	})
	return option.Define(bounds, entry)
}

// fromScript returns a reader of an option that a result has if its workload uses it.
func fromScript(name string, format func(int) string) func(*result.Result) string {
	return func(r *result.Result) string {
		value, ok := r.Settings.Script[scriptKey(name)]
		if !ok {
			return ""
		}
		return format(value)
	}
}

// scriptKey returns an option's key in result.Settings.Script, which is its name in sysbench's scripts.
func scriptKey(optionName string) string { return strings.ReplaceAll(optionName, "-", "_") }

// fromKeys returns a reader of an option that a result has if its workload draws keys.
func fromKeys(read func(*result.Keys) string) func(*result.Result) string {
	return func(r *result.Result) string {
		if r.Settings.Keys == nil {
			return ""
		}
		return read(r.Settings.Keys)
	}
}
