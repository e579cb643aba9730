// Package ddl writes the standard SQL that the engines' schemas share.
package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// CreateTable returns CREATE TABLE up to its closing bracket.
func CreateTable(table *db.Table, typeOf func(db.Column) string, constraints ...string) string {
	var lines []string
	for _, column := range table.Columns {
		line := column.Name + " " + typeOf(column)
		if column.Default != "" {
			line += " DEFAULT " + column.Default
		}
		if column.NotNull {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	lines = append(lines, constraints...)
	return "CREATE TABLE " + table.Name + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
}

// StandardType returns a column's type as the SQL standard spells it.
func StandardType(column db.Column) string {
	switch column.Type {
	case db.Integer:
		return "integer"
	case db.BigInt:
		return "bigint"
	case db.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", column.Size, column.Scale)
	case db.Char:
		return fmt.Sprintf("char(%d)", column.Size)
	case db.Varchar:
		return fmt.Sprintf("varchar(%d)", column.Size)
	default:
		return "timestamp"
	}
}

// PrimaryKey returns a table's PRIMARY KEY clause. On a partitioned table the key has to hold the partitioning column.
func PrimaryKey(table *db.Table, layout engine.Layout) string {
	key := table.Key
	if layout.PartitionsOf(table) > 0 && !slices.Contains(key, table.PartitionBy) {
		key = append(slices.Clone(key), table.PartitionBy)
	}
	return "PRIMARY KEY " + List(key)
}

// HashPartitions returns the clause that divides a table into a number of partitions, with a leading blank.
// It is empty for a table that stays whole.
func HashPartitions(table *db.Table, layout engine.Layout) string {
	partitions := layout.PartitionsOf(table)
	if partitions <= 0 {
		return ""
	}
	return fmt.Sprintf(" PARTITION BY HASH (%s) PARTITIONS %d", table.PartitionBy, partitions)
}

// Indexes returns a table's indexes, with a loose key as one of them.
func Indexes(table *db.Table) []db.Index {
	if !table.LooseKey {
		return table.Indexes
	}
	key := db.Index{Name: table.Name + "_xid", Columns: table.Key}
	return append([]db.Index{key}, table.Indexes...)
}

// CreateIndex returns CREATE INDEX up to the end of its columns.
func CreateIndex(table *db.Table, index db.Index) string {
	verb := "CREATE INDEX "
	if index.Unique {
		verb = "CREATE UNIQUE INDEX "
	}
	return verb + index.Name + " ON " + table.Name + " " + List(index.Columns)
}

// ForeignKey returns the constraint of a foreign key.
func ForeignKey(key db.ForeignKey) string {
	return "CONSTRAINT " + key.Name + " FOREIGN KEY " + List(key.Columns) +
		" REFERENCES " + key.Parent.Name + " " + List(key.Parent.Key)
}

// AddForeignKeys returns a step for each foreign key of the tables. hasConstraint returns a step's Done.
func AddForeignKeys(tables []*db.Table, hasConstraint func(table *db.Table, name string) string) engine.Job {
	var job engine.Job
	for _, table := range tables {
		for _, key := range table.ForeignKeys {
			job = append(job, engine.Step{
				SQL:  "ALTER TABLE " + table.Name + " ADD " + ForeignKey(key),
				Done: hasConstraint(table, key.Name),
			})
		}
	}
	return job
}

// CommentOn returns the statement that gives a table its comment.
func CommentOn(table *db.Table) string {
	return "COMMENT ON TABLE " + table.Name + " IS '" + table.Comment + "'"
}

// JobPerTable returns one stage with a job for each table. Later tables are the larger, so they start first.
func JobPerTable(tables []*db.Table, jobOf func(*db.Table) engine.Job) []engine.Job {
	var stage []engine.Job
	for _, table := range slices.Backward(tables) {
		stage = append(stage, jobOf(table))
	}
	return stage
}

// List puts names in brackets, with commas between them.
func List(names []string) string { return "(" + strings.Join(names, ", ") + ")" }

// Strings returns plain names as a list of strings for IN.
func Strings(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "'" + name + "'"
	}
	return List(quoted)
}

// TableNames returns the tables' names as a list of strings for IN.
func TableNames(tables []*db.Table) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	return Strings(names)
}

// Quote makes an identifier of any text, with an engine's quotation mark.
func Quote(name, mark string) string {
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}
