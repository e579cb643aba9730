package tpcc

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// The options of any run.
var (
	WarehousesOption = option.Define(option.Whole(1, workload.MaxWarehouses).Labelled("int"), option.Option{
		Name:      "warehouses",
		Help:      "warehouses (default those loaded, or else 10)",
		Group:     option.ScaleGroup,
		Verbs:     option.OnWorkload | option.CrashTest,
		Common:    option.Bench | option.Load | option.CrashTest,
		Hidden:    option.Check | option.Drop,
		Variants:  option.SizeVariants("warehouses of tpcc", "10, on SQLite 2"),
		Workloads: []string{Name},
		InPlans:   option.Countable,
		Effect:    option.Unlike,
		Repeat:    option.Always,
		Stored:    func(r *result.Result) string { return option.UnlessZero(r.Settings.Warehouses) },
	})
	HomeOption = option.Define(option.Choice(RandomHome, FixedHome), option.Option{
		Name:      "home",
		Help:      "a warehouse for each transaction, or each terminal",
		Default:   string(RandomHome),
		Group:     option.WorkloadGroup,
		Verbs:     option.Running | option.CrashTest,
		Workloads: []string{Name},
		Effect:    option.Unlike,
		Repeat:    option.Always,
		Stored:    func(r *result.Result) string { return r.Settings.Home },
	})
	MixOption = option.Define(option.Parsed(ParseMix), option.Option{
		Name: "mix",
		Help: "`weights` of New-Order, Payment, Order-Status, Delivery, Stock-Level" +
			" (default 44.2,43.2,4.2,4.2,4.2)",
		Group:      option.WorkloadGroup,
		Verbs:      option.Running | option.CrashTest,
		Workloads:  []string{Name},
		InPlans:    option.EmptyIsNone,
		Effect:     option.Unlike,
		Repeat:     option.IfGiven, // The stored percentages have to be rounded.
		Stored:     storedMix,
		Difference: option.Difference{Text: comparedMix},
	})
)

// The options of a paced run. They name no workloads, because refusePacing has better advice for the others.
var (
	PacedOption = option.Define(option.Bool(), option.Option{
		Name:       "paced",
		Help:       "ten terminals a warehouse, with TPC-C's keying and think times",
		Group:      option.WorkloadGroup,
		Verbs:      option.Running,
		Common:     option.Run,
		Displaces:  []string{option.Terminals.Name},
		Effect:     option.Unlike,
		Repeat:     option.Always,
		Stored:     ifPaced(func(result.Settings) string { return "true" }),
		Difference: option.Difference{Text: func(r *result.Result) string { return fmt.Sprint(r.Settings.Paced) }},
	})
	ConnectionsOption = option.Define(option.Whole(1, option.MaxTerminals), option.Option{
		Name:       "connections",
		Help:       "the connections that paced terminals share (default 10 to 64 by their load, on SQLite 1)",
		Group:      option.WorkloadGroup,
		Verbs:      option.Running,
		InPlans:    option.Countable,
		Effect:     option.Listed, // The pool changes nothing in what the terminals ask for.
		Repeat:     option.Always,
		Stored:     ifPaced(func(s result.Settings) string { return option.UnlessZero(s.Connections) }),
		Difference: option.Difference{Kind: "client"},
	})
	KeyingMultiplierOption = defineMultiplier("keying-time-multiplier", "scale their keying times",
		func(s result.Settings) float64 { return s.KeyingMultiplier })
	ThinkMultiplierOption = defineMultiplier("think-time-multiplier", "scale their think times",
		func(s result.Settings) float64 { return s.ThinkMultiplier })
	TerminalsPerWarehouseOption = option.Define(option.Whole(1, 10_000), option.Option{
		Name:    "terminals-per-warehouse",
		Help:    "how many of them each warehouse has",
		Default: strconv.Itoa(districtsPerWarehouse),
		Group:   option.WorkloadGroup,
		Verbs:   option.Running,
		Effect:  option.Unlike,
		Repeat:  option.UnlessDefault,
		Stored:  ifPaced(func(s result.Settings) string { return strconv.Itoa(s.PerWarehouse) }),
		// A comparison already shows it as the terminals of a paced run.
		Difference: option.Difference{Text: func(*result.Result) string { return "" }},
	})
	WarehouseRangeOption = option.Define(option.Parsed(parseRange), option.Option{
		Name:   "warehouse-range",
		Help:   "give them only to the warehouses `FROM-TO`",
		Group:  option.WorkloadGroup,
		Verbs:  option.Running,
		Effect: option.Unlike,
		Repeat: option.Always,
		Stored: ifPaced(storedRange),
	})
)

func defineMultiplier(name, help string, stored func(result.Settings) float64) option.Of[float64] {
	return option.Define(option.Decimal(0, 1000), option.Option{
		Name:       name,
		Help:       help,
		Default:    "1",
		Group:      option.WorkloadGroup,
		Verbs:      option.Running,
		Effect:     option.Unlike,
		Repeat:     option.UnlessDefault,
		Stored:     ifPaced(func(s result.Settings) string { return option.FormatDecimal(stored(s)) }),
		Difference: option.Difference{Text: ifPaced(func(s result.Settings) string { return fmt.Sprint(stored(s)) })},
	})
}

// ifPaced returns a reader of a setting that only a paced run has.
func ifPaced(read func(result.Settings) string) func(*result.Result) string {
	return func(r *result.Result) string {
		if r.Settings.Pacing == nil {
			return ""
		}
		return read(r.Settings)
	}
}

func storedRange(s result.Settings) string {
	if s.LastHome == 0 {
		return ""
	}
	return Range{First: s.FirstHome, Last: s.LastHome}.String()
}

// storedMix rounds to the three decimal places that ParseMix takes.
func storedMix(r *result.Result) string {
	return joinShares(r.Settings.Mix, func(share float64) string {
		return option.FormatDecimal(math.Round(1000*share) / 1000)
	})
}

func comparedMix(r *result.Result) string {
	return joinShares(r.Settings.Mix, func(share float64) string { return fmt.Sprintf("%.4g", share) })
}

func joinShares(shares []float64, format func(float64) string) string {
	texts := make([]string, len(shares))
	for i, share := range shares {
		texts[i] = format(share)
	}
	return strings.Join(texts, ",")
}

// Range is the warehouses from First to Last.
type Range struct{ First, Last int }

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

func parseRange(text string) (Range, error) {
	first, last, err := option.ParseRange(text, workload.MaxWarehouses)
	return Range{First: first, Last: last}, err
}
