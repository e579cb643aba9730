package sysbench

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Options holds the values of the options of sysbench's scripts.
type Options struct {
	// Tables and TableSize say how much of the loaded data to use; 0 means all.
	Tables, TableSize int
	Keys              result.Keys

	RangeSize, PointSelects, SimpleRanges, SumRanges, OrderRanges, DistinctRanges int
	IndexUpdates, NonIndexUpdates, DeleteInserts                                  int
	RandomPoints, NumberOfRanges, Delta                                           int

	RangeSelects, SkipTrx, SameTable, AutoInc, Secondary, CreateSecondary bool
}

// OptionsOf reads the options that were given, and has sysbench's defaults for the others.
func OptionsOf(values option.Values) Options {
	return Options{
		Tables:    option.Tables.Get(values),
		TableSize: TableSizeOption.Get(values),
		Keys: result.Keys{
			Type:            RandTypeOption.Get(values),
			Iterations:      RandSpecIterOption.Get(values),
			HotRows:         RandSpecPctOption.Get(values),
			HotDraws:        RandSpecResOption.Get(values),
			ParetoH:         RandParetoHOption.Get(values),
			ZipfianExponent: RandZipfianExpOption.Get(values),
		},

		RangeSize:       RangeSizeOption.Get(values),
		PointSelects:    PointSelectsOption.Get(values),
		SimpleRanges:    SimpleRangesOption.Get(values),
		SumRanges:       SumRangesOption.Get(values),
		OrderRanges:     OrderRangesOption.Get(values),
		DistinctRanges:  DistinctRangesOption.Get(values),
		IndexUpdates:    IndexUpdatesOption.Get(values),
		NonIndexUpdates: NonIndexUpdatesOption.Get(values),
		DeleteInserts:   DeleteInsertsOption.Get(values),
		RandomPoints:    RandomPointsOption.Get(values),
		NumberOfRanges:  NumberOfRangesOption.Get(values),
		Delta:           DeltaOption.Get(values),

		RangeSelects:    RangeSelectsOption.Get(values),
		SkipTrx:         SkipTrxOption.Get(values),
		SameTable:       SameTableOption.Get(values),
		AutoInc:         AutoIncOption.Get(values),
		Secondary:       SecondaryOption.Get(values),
		CreateSecondary: CreateSecondaryOption.Get(values),
	}
}

// DefaultOptions returns sysbench's defaults, for all the data that is loaded.
func DefaultOptions() Options { return OptionsOf(option.NewValues(option.Run)) }

// Check refuses options under which a transaction would do nothing, and still be counted.
func (o *Options) Check(name Name) error {
	if len(o.steps(name)) == 0 {
		return fmt.Errorf("these options leave %s without any statement", name)
	}
	return nil
}

// usedBy returns the options that a workload's transactions depend on, as a result stores them.
func (o *Options) usedBy(name Name) map[string]int {
	used := map[string]int{}
	number := func(handle option.Of[int], value int) { used[scriptKey(handle.Name)] = value }
	toggle := func(handle option.Of[bool], on bool) {
		bit := 0
		if on {
			bit = 1
		}
		used[scriptKey(handle.Name)] = bit
	}

	if name == ReadOnly || name == ReadWrite {
		number(PointSelectsOption, o.PointSelects)
		number(SimpleRangesOption, o.SimpleRanges)
		number(SumRangesOption, o.SumRanges)
		number(OrderRangesOption, o.OrderRanges)
		number(DistinctRangesOption, o.DistinctRanges)
		number(RangeSizeOption, o.RangeSize)
		toggle(RangeSelectsOption, o.RangeSelects)
	}
	if name.isTransaction() {
		toggle(SkipTrxOption, o.SkipTrx)
		if o.SameTable { // Off is left out, so that runs compare with stored ones that lack the key.
			toggle(SameTableOption, true)
		}
	}

	switch name {
	case ReadWrite, WriteOnly:
		number(IndexUpdatesOption, o.IndexUpdates)
		number(NonIndexUpdatesOption, o.NonIndexUpdates)
		number(DeleteInsertsOption, o.DeleteInserts)
	case UpdateIndex:
		number(IndexUpdatesOption, o.IndexUpdates)
	case UpdateNonIndex:
		number(NonIndexUpdatesOption, o.NonIndexUpdates)
	case Insert:
		toggle(AutoIncOption, o.AutoInc)
	case RandomPoints:
		number(RandomPointsOption, o.RandomPoints)
	case RandomRanges:
		number(NumberOfRangesOption, o.NumberOfRanges)
		number(DeltaOption, o.Delta)
	default:
	}
	return used
}
