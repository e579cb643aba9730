package sysbench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/workload"
)

// data implements workload.Data.
type data struct {
	*Workload
	dialect engine.Dialect
	label   label   // of the first table, if all have the same
	rows    int     // that each table was loaded with, or holds at least
	lastIDs []int64 // of each table
	// scattered is true if a table without a label has ids from all over the range, so that the last tells nothing.
	scattered bool
	// lacking is the samples of the tables in which some ids had no row.
	lacking []tableSample
}

// Open implements workload.Workload.
func (w *Workload) Open(ctx context.Context, database *engine.Database, conn db.Conn, sets int) (workload.Data, error) {
	tables := workload.AllTables(w, workload.Spec{Size: workload.Size{Tables: sets}})
	comments, err := database.Schema.Comments(ctx, conn, tables)
	if err != nil {
		return nil, fmt.Errorf("read the tables' comments: %w", err)
	}
	d := &data{Workload: w, dialect: database.Dialect, rows: math.MaxInt, lastIDs: make([]int64, sets)}
	for i, table := range tables {
		l, err := parseLabel(comments[table.Name])
		if err != nil {
			return nil, fmt.Errorf("%s %w", table.Name, err)
		}
		if i == 0 {
			d.label = l
		} else if l != d.label {
			d.label = label{}
		}
		var firstID int64
		ends := "SELECT COALESCE((SELECT MIN(id) FROM " + table.Name + "), 0), COALESCE((SELECT MAX(id) FROM " + table.Name + "), 0)" + d.dialect.FromNothing
		if err := db.QueryInts(ctx, conn, ends, &firstID, &d.lastIDs[i]); err != nil {
			return nil, fmt.Errorf("read %s: %w", table.Name, err)
		}
		if l.format == 0 {
			l.rows, d.scattered = int(max(d.lastIDs[i], 0)), d.scattered || firstID < 0
		}
		d.rows = min(d.rows, l.rows)
	}
	if d.label.format > 0 && !d.label.autoInc { // whatever was asked, these tables cannot number a row
		w.options.AutoInc = false
	}
	if err := d.checkColumns(ctx, database, conn, tables); err != nil {
		return nil, err
	}
	d.lacking, err = d.sampleTables(ctx, conn)
	return d, err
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
			return usage.Mark(fmt.Errorf("%s is a table of the other workloads%s", table.Name, d.reload()))
		default:
			return usage.Mark(fmt.Errorf("%s lacks the columns c and pad, as the tables of bulk_insert do%s", table.Name, d.reload()))
		}
	}
	return nil
}

func (d *data) reload() string { return "; load with `dbdyno load " + string(d.name) + " --replace`" }

func (d *data) Size() workload.Size { return workload.Size{Tables: len(d.lastIDs), TableSize: d.rows} }

func (d *data) Describe() result.Data {
	description := result.Data{LoadedBy: result.LoadedByOther, Findings: lackingRows(d.lacking)}
	if len(d.lacking) == 0 && !d.scattered {
		description.TableSize = d.rows
	}
	if l := d.label; l.format > 0 {
		description.LoadedBy, description.Seed, description.Layout = result.LoadedByDbdyno, &l.seed, l.layout
		if l.rows > 0 {
			description.Keys = l.keys
		}
	}
	return description
}

// CheckRows implements workload.Data. It refuses keys that have no rows, since looking for those is much faster.
func (d *data) CheckRows() error {
	size, held := d.used(d.Size()), max(d.rows, int(slices.Min(d.lastIDs)))
	comma := func(n int) string { return humanize.Comma(int64(n)) }
	switch {
	case d.name == BulkInsert, d.name == Insert:
	case d.scattered && d.options.TableSize == 0:
		return usage.Mark(errors.New("the tables hold ids from all over the range, as oltp_insert leaves them without --auto-inc;" +
			" say with --table-size how many rows they were loaded with"))
	case size.TableSize == 0 || held == 0:
		empty := tableName(slices.Index(d.lastIDs, slices.Min(d.lastIDs)) + 1)
		return usage.Mark(errors.New(empty + " holds no rows" + d.reload()))
	// Where the last id is all there is to go by, oltp_delete may have taken the last few rows.
	case size.TableSize > held && (d.label.format > 0 || size.TableSize > held+held/100):
		return usage.Mark(fmt.Errorf("the tables hold %s rows but %s were asked for; load more with --replace, or pass --table-size=%d",
			comma(held), comma(size.TableSize), held))
	}
	if shortfall := d.shortfall(d.lacking); shortfall != "" {
		return usage.Mark(errors.New(shortfall + ". A run would be faster for finding nothing" + d.reload()))
	}
	return nil
}

// NewMix implements workload.Data.
func (d *data) NewMix(plan workload.Plan) (workload.Mix, error) {
	if err := d.CheckRows(); err != nil {
		return nil, err
	}
	size := d.used(d.Size())
	if d.name == BulkInsert {
		if plan.Terminals > size.Tables {
			return nil, usage.Mark(fmt.Errorf("bulk_insert needs a table for each of %d terminals, and has %d;"+
				" load more with --replace, or use fewer terminals", plan.Terminals, size.Tables))
		}
		size.Tables = plan.Terminals
	}
	s := d.newScript(d.dialect, size, plan)
	s.data = d
	return s, nil
}

// Prewarm is queries that read each table and its index on k.
func Prewarm(size workload.Size) (queries []string) {
	for set := range size.Sets() {
		table := tableName(set + 1)
		queries = append(queries, "SELECT MAX(pad) FROM "+table, "SELECT COUNT(k) FROM "+table+" WHERE k >= 0")
	}
	return queries
}
