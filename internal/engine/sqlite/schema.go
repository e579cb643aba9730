package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

// schema implements engine.Schema.
type schema struct{}

func (schema) Plan(tables []*db.Table, layout engine.Layout) (engine.Plan, error) {
	var plan engine.Plan
	var indexes engine.Job
	for _, table := range tables {
		plan.Create = append(plan.Create, createTableSQL(table, layout))
		for _, index := range ddl.Indexes(table) {
			indexes = append(indexes, engine.Step{
				SQL: ddl.CreateIndex(table, index),
				Done: "SELECT 1 FROM sqlite_schema" +
					" WHERE name = '" + index.Name + "' AND tbl_name = '" + table.Name + "'",
			})
		}
	}
	plan.Finish = [][]engine.Job{{indexes}}
	return plan, errors.Join(layout.Check(), checkLayout(layout))
}

func checkLayout(layout engine.Layout) error {
	if layout.FillFactor != 0 || layout.Partitions != 0 || len(layout.Tablespaces) > 0 {
		return spelling.Errorf("%v, %v and %v: SQLite has none of them",
			engine.FillFactorFlag, engine.PartitionsFlag, engine.TablespaceFlag)
	}
	return nil
}

func createTableSQL(table *db.Table, layout engine.Layout) string {
	var constraints []string
	if !table.LooseKey {
		constraints = append(constraints, ddl.PrimaryKey(table, layout))
	}
	if layout.ForeignKeys {
		for _, key := range table.ForeignKeys {
			constraints = append(constraints, ddl.ForeignKey(key))
		}
	}
	sql := ddl.CreateTable(table, columnType, constraints...)
	if table.Comment != "" { // SQLite keeps the statement's text
		sql = strings.Replace(sql, "(", "( /* "+table.Comment+" */", 1)
	}

	var options []string
	// A key of one integer is the row id. Any other key holds the rows itself, as in InnoDB.
	if len(table.Key) > 1 {
		options = append(options, "WITHOUT ROWID")
	}
	if layout.TableOptions != "" {
		options = append(options, layout.TableOptions)
	}
	if len(options) > 0 {
		sql += " " + strings.Join(options, ", ")
	}
	return sql
}

func columnType(column db.Column) string {
	if column.Type == db.Decimal || column.Type == db.BigInt {
		return "integer"
	}
	return ddl.StandardType(column)
}

func (schema) HasSequences() bool { return false }

func (schema) DropSQL(tables []*db.Table) []string { return ddl.DropEach(tables) }

func (schema) CheckDrop(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	references, err := conn.Query(ctx, referencesSQL)
	if err != nil {
		return false, err
	}
	return true, ddl.CheckReferences(tables, references)
}

func (s schema) Drop(ctx context.Context, conn db.Conn, tables []*db.Table) error {
	if _, err := s.CheckDrop(ctx, conn, tables); err != nil {
		return err
	}
	return ddl.InTransaction(ctx, conn, "BEGIN IMMEDIATE", ddl.DropEach(tables))
}

// TryLock always succeeds, as SQLite has no named locks. A load's journal still keeps two loaders from storing the
// same rows.
func (schema) TryLock(context.Context, db.Conn, string) (bool, error) { return true, nil }
