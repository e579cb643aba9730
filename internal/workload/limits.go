package workload

import (
	"errors"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// These bound the products of sizes that are each within their own limit. A load keeps its statements in memory,
// and an entry for each chunk of rows.
const (
	maxRows         = 100_000_000_000
	maxPartitions   = 250_000
	maxOptionsBytes = 64 << 20
)

// CheckSize refuses a load that is too large to plan. It takes no longer for a large one.
func CheckSize(w Workload, spec Spec) error {
	sets := int64(spec.Size.Sets())
	var tables, partitions int64
	for _, table := range TablesOfSet(w, 1, spec) {
		tables += sets
		if table.PartitionBy != "" {
			partitions += sets * int64(spec.Layout.Partitions)
		}
	}

	longestTablespace := 0
	for _, name := range spec.Layout.Tablespaces {
		longestTablespace = max(longestTablespace, len(name))
	}
	optionsBytes := (tables + partitions) * int64(len(spec.Layout.TableOptions)+longestTablespace)
	warehouses := sets * int64(spec.Size.Warehouses)
	rows := sets * int64(spec.Size.TableSize)

	switch {
	case sets > option.MaxSets:
		return spelling.Errorf("%v, or the terminals of bulk_insert, %w",
			option.Tables, overLimit(sets, "tables", option.MaxSets))
	case warehouses > MaxWarehouses:
		return spelling.Errorf("%v times the warehouses %w",
			option.Tables, overLimit(warehouses, "warehouses", MaxWarehouses))
	case rows > maxRows:
		return spelling.Errorf("%v times %v %w",
			option.Tables, spelling.Flag{Name: "table-size"}, overLimit(rows, "rows", maxRows))
	case partitions > maxPartitions:
		return spelling.Errorf("%v for each table %w",
			option.Partitions, overLimit(partitions, "partitions", maxPartitions))
	case optionsBytes > maxOptionsBytes:
		return spelling.Errorf("%v and %v for each table and partition %w",
			option.TableOptions, option.Tablespace, overLimit(optionsBytes, "bytes of SQL", maxOptionsBytes))
	default:
		return nil
	}
}

func overLimit(amount int64, unit string, limit int64) error {
	return errors.New("comes to " + humanize.Comma(amount) + " " + unit + ", and the limit is " + humanize.Comma(limit))
}
