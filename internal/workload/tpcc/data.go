package tpcc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/job/option"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// data implements workload.Data.
type data struct {
	options     Options // with the numbers of sets and warehouses filled in
	dialect     engine.Dialect
	description result.Data
	// loadedNameConstant is the C with which the load drew last names.
	loadedNameConstant int
	// missingRow is a row that the tables should have and do not, if a sample found one.
	missingRow *missingRowError
}

func (d *data) Describe() result.Data { return d.description }

func (d *data) Size() workload.Size {
	return workload.Size{Tables: d.options.Tables, Warehouses: d.description.Warehouses}
}

func (d *data) CheckRows() error {
	if d.missingRow == nil {
		return nil
	}
	return usage.Mark(adviseReload(fmt.Errorf("the tables lack rows: %w", d.missingRow)))
}

func (d *data) isLoadedByDbdyno() bool { return d.description.LoadedBy == result.LoadedByDbdyno }

// adviseReload adds the remedy to an error about damaged data.
func adviseReload(err error) error {
	return spelling.Errorf("%w; load again with `%v %v`", err, workload.LoadCommand(Name), option.Replace)
}

// Open implements workload.Workload.
func (w *Workload) Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (workload.Data, error) {
	d := &data{options: w.options, dialect: database.Dialect}
	d.options.Tables = sets
	if err := d.readSets(ctx, conn); err != nil {
		return nil, err
	}

	loaded := d.description.Warehouses
	d.options.Warehouses = cmp.Or(d.options.Warehouses, loaded)
	if d.options.Warehouses > loaded {
		return nil, usage.Mark(spelling.Errorf(
			"the database holds %s but %d were asked for; load more with %v, or pass %v",
			english.Plural(loaded, "warehouse", ""), d.options.Warehouses,
			option.Replace, WarehousesOption.With(strconv.Itoa(loaded))))
	}

	missingRow, err := d.sampleRows(ctx, database, conn)
	if err != nil {
		return nil, err
	}
	if missingRow != nil {
		d.missingRow = missingRow
		d.description.Findings.Addf(result.TopicMissedRows, finding.Error, "%v", adviseReload(missingRow))
	}
	return d, nil
}

// readSets describes the data by its first set, and refuses sets that are from other loads.
func (d *data) readSets(ctx context.Context, conn db.Conn) error {
	var firstConfig map[string]string
	for set := 1; set <= d.options.Tables; set++ {
		table := inSet(set, "bmsql_config")
		config, err := db.QueryPairs(ctx, conn, "SELECT cfg_name, cfg_value FROM "+table)
		if err != nil {
			return fmt.Errorf("read %s: %w", table, err)
		}

		if set == 1 {
			firstConfig = config
			if err := d.parseConfig(config); err != nil {
				return err
			}
		}
		if !maps.Equal(config, firstConfig) {
			return spelling.Errorf("%s and bmsql_config are not from the same load; pass %v, or load again with %v",
				table, option.Tables.With(strconv.Itoa(set-1)), option.Replace)
		}
		if err := d.checkSmallTables(ctx, conn, set); err != nil {
			return err
		}
	}
	return nil
}

// checkSmallTables looks at the warehouses and districts, for a load that is not whole and for columns about to
// overflow. BenchmarkSQL writes its configuration first, and then each warehouse in a transaction of its own.
func (d *data) checkSmallTables(ctx context.Context, conn db.Conn, set int) error {
	query := "SELECT (SELECT COUNT(*) FROM bmsql_warehouse), (SELECT COUNT(*) FROM bmsql_district)," +
		" (SELECT COUNT(*) FROM bmsql_warehouse WHERE w_ytd > 5000000000)," + // BenchmarkSQL's ends below 10^10.
		" (SELECT COALESCE(MAX(d_next_o_id), 0) FROM bmsql_district)" + d.dialect.FromNothing
	var warehouses, districts, halfFull, lastOrder int64
	if err := db.QueryInts(ctx, conn, inSet(set, query), &warehouses, &districts, &halfFull, &lastOrder); err != nil {
		return fmt.Errorf("count the warehouses: %w", err)
	}

	promised := int64(d.description.Warehouses)
	if warehouses < promised || districts < promised*districtsPerWarehouse {
		return adviseReload(fmt.Errorf("%s promises %d warehouses, but the tables hold %d, with %d districts",
			inSet(set, "bmsql_config"), promised, warehouses, districts))
	}

	findings := &d.description.Findings
	if lastOrder > 2_000_000_000 {
		findings.Addf(result.TopicSchema, finding.Warning,
			"order ids have reached %d and end at 2147483647; load again", lastOrder)
	}
	switch {
	case d.isLoadedByDbdyno():
	case halfFull > 0:
		findings.Addf(result.TopicSchema, finding.Warning,
			"w_ytd of %d warehouses is over half of what BenchmarkSQL's decimal(12,2) holds;"+
				" Payments fail once it is full, so widen it or load again", halfFull)
	default:
		findings.Addf(result.TopicSchema, finding.Note,
			"the tables were not loaded by dbdyno; BenchmarkSQL's have other indexes,"+
				" and a w_ytd that is full after about four million Payments a warehouse")
	}
	return nil
}
