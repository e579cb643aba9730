package sysbench

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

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
	*Workload
	dialect engine.Dialect
	// label is that of all tables. It is zero if they differ.
	label label
	// rows is how many each table was loaded with, or holds at least.
	rows    int
	lastIDs []int64 // of each table
	// scattered is true if a table without a label has ids from all over the range, so that the last tells nothing.
	scattered bool
	// incomplete is the samples of the tables in which some ids had no row.
	incomplete []tableSample
}

// Open implements workload.Workload.
func (w *Workload) Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (workload.Data, error) {
	tables := workload.AllTables(w, workload.Spec{Size: workload.Size{Tables: sets}})
	comments, err := database.Schema.Comments(ctx, conn, tables)
	if err != nil {
		return nil, fmt.Errorf("read the tables' comments: %w", err)
	}

	d := &data{Workload: w, dialect: database.Dialect, rows: math.MaxInt}
	for _, table := range tables {
		if err := d.addTable(ctx, conn, table.Name, comments[table.Name]); err != nil {
			return nil, err
		}
	}
	if d.label.exists() && !d.label.autoInc { // Whatever was asked, these tables cannot number a row.
		w.options.AutoInc = false
	}
	if err := d.checkColumns(ctx, database, conn, tables); err != nil {
		return nil, err
	}

	d.incomplete, err = d.sampleTables(ctx, conn)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// addTable takes in a table's label and the range of its ids.
func (d *data) addTable(ctx context.Context, conn db.Conn, table, comment string) error {
	own, err := parseLabel(comment)
	if err != nil {
		return fmt.Errorf("%s %w", table, err)
	}
	switch {
	case len(d.lastIDs) == 0:
		d.label = own
	case own != d.label:
		d.label = label{}
	}

	query := "SELECT COALESCE((SELECT MIN(id) FROM " + table + "), 0)," +
		" COALESCE((SELECT MAX(id) FROM " + table + "), 0)" + d.dialect.FromNothing
	var firstID, lastID int64
	if err := db.QueryInts(ctx, conn, query, &firstID, &lastID); err != nil {
		return fmt.Errorf("read %s: %w", table, err)
	}
	d.lastIDs = append(d.lastIDs, lastID)

	rows := own.rows
	if !own.exists() {
		rows = int(max(lastID, 0))
		d.scattered = d.scattered || firstID < 0
	}
	d.rows = min(d.rows, rows)
	return nil
}

// checkColumns tells the tables of bulk_insert from those of the other workloads, which have the same names.
func (d *data) checkColumns(ctx context.Context, database *engine.Database, conn db.Conn, tables []*db.Table) error {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	relations, err := database.Schema.Describe(ctx, conn, names)
	if err != nil {
		return fmt.Errorf("read the tables' columns: %w", err)
	}

	for _, table := range tables {
		switch {
		case len(relations[table.Name].Columns) == len(table.Columns):
		case d.name == BulkInsert:
			return d.adviseReload(table.Name + " is a table of the other workloads")
		default:
			return d.adviseReload(table.Name + " lacks the columns c and pad, as the tables of bulk_insert do")
		}
	}
	return nil
}

// adviseReload returns the usage error for a problem that a new load mends.
func (d *data) adviseReload(problem string) error {
	return usage.Mark(spelling.Errorf("%s; load with `%v %v`", problem, workload.LoadCommand(d.Name()), option.Replace))
}

func (d *data) Size() workload.Size { return workload.Size{Tables: len(d.lastIDs), TableSize: d.rows} }

func (d *data) Describe() result.Data {
	description := result.Data{LoadedBy: result.LoadedByOther, Findings: warnOfMissingRows(d.incomplete)}
	if len(d.incomplete) == 0 && !d.scattered {
		description.TableSize = d.rows
	}
	if !d.label.exists() {
		return description
	}

	description.LoadedBy = result.LoadedByDbdyno
	description.Seed = new(d.label.seed)
	description.Layout = d.label.layout
	if d.label.rows > 0 {
		description.Keys = d.label.keys
	}
	return description
}

// CheckRows implements workload.Data. It refuses keys that have no rows, since looking for those is much faster.
func (d *data) CheckRows() error {
	if d.name != BulkInsert && d.name != Insert {
		if err := d.checkKeyRange(); err != nil {
			return err
		}
	}
	if shortfall := d.shortfall(d.incomplete); shortfall != "" {
		return d.adviseReload(shortfall + ". A run would be faster for finding nothing")
	}
	return nil
}

// checkKeyRange refuses a run whose keys go beyond the rows of the tables.
func (d *data) checkKeyRange() error {
	asked := d.usedSize(d.Size()).TableSize
	lowestLastID := slices.Min(d.lastIDs)
	held := max(d.rows, int(lowestLastID))
	allowed := held
	if !d.label.exists() { // The last id is all there is to go by, and oltp_delete may have taken the last few rows.
		allowed += held / 100
	}

	switch {
	case d.scattered && d.options.TableSize == 0:
		return usage.Mark(spelling.Errorf(
			"the tables hold ids from all over the range, as oltp_insert leaves them without %v;"+
				" say with %v how many rows they were loaded with", AutoIncOption, TableSizeOption))
	case asked == 0 || held == 0:
		return d.adviseReload(tableName(slices.Index(d.lastIDs, lowestLastID)+1) + " holds no rows")
	case asked > allowed:
		return usage.Mark(spelling.Errorf(
			"the tables hold %s rows but %s were asked for; load more with %v, or pass %v=%d",
			humanize.Comma(int64(held)), humanize.Comma(int64(asked)), option.Replace, TableSizeOption, held))
	default:
		return nil
	}
}

// NewMix implements workload.Data.
func (d *data) NewMix(plan workload.Plan) (workload.Mix, error) {
	if err := d.CheckRows(); err != nil {
		return nil, err
	}

	size := d.usedSize(d.Size())
	if d.name == BulkInsert {
		if plan.Terminals > size.Tables {
			return nil, usage.Mark(spelling.Errorf(
				"bulk_insert needs a table for each of %d terminals, and has %d;"+
					" load more with %v, or use fewer terminals", plan.Terminals, size.Tables, option.Replace))
		}
		size.Tables = plan.Terminals
	}
	m := d.newMix(d.dialect, size, plan)
	m.data = d
	return m, nil
}
