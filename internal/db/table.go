package db

import "strings"

// Type is a column's SQL type. Each engine spells it in its own way.
type Type uint8

// The column types.
const (
	Integer Type = iota
	BigInt
	Decimal // Size digits, Scale of them after the point
	Char    // exactly Size characters
	Varchar // up to Size characters
	Timestamp
)

// Column is a column of a Table.
type Column struct {
	Name        string
	Type        Type
	Size, Scale int
	NotNull     bool
	Default     string // a literal, if there is one
}

// Index is a secondary index.
type Index struct {
	Name    string
	Columns []string
	Unique  bool
}

// ForeignKey is a reference to another table's primary key.
type ForeignKey struct {
	Name    string
	Columns []string
	Parent  *Table
}

// Table describes a table apart from any engine. Its names are plain lower-case identifiers.
type Table struct {
	Name    string
	Columns []Column
	Key     []string
	// LooseKey makes the key an ordinary index, which allows duplicates, and not the primary key.
	LooseKey    bool
	Indexes     []Index
	ForeignKeys []ForeignKey
	// Sequence, if set, says that the server numbers the first column of rows added after the load.
	// It names the sequence on engines that need one.
	Sequence string
	// LastID is the highest number that the load gives the first column.
	LastID int64
	// OwnsSequence makes DROP TABLE remove the sequence too.
	OwnsSequence bool
	// Comment is kept with the table by the server. It has only letters, digits, blanks and the signs . _ = -
	Comment string
	// PartitionBy is the column that hash partitions go by, or empty for a table that stays whole.
	PartitionBy string
}

// ColumnList returns the names of all columns, separated by commas.
func (t *Table) ColumnList() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}

// InsertSQL returns the INSERT of a number of whole rows, with placeholders.
func (t *Table) InsertSQL(rows int) string {
	row := "(" + Repeat("?", ",", len(t.Columns)) + ")"
	return "INSERT INTO " + t.Name + " (" + t.ColumnList() + ") VALUES " + Repeat(row, ",", rows)
}

// Repeat returns n copies of an SQL fragment with a separator between them.
func Repeat(fragment, separator string, n int) string {
	return strings.TrimSuffix(strings.Repeat(fragment+separator, n), separator)
}
