package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Layout holds the user's choices for how tables are stored.
type Layout struct {
	ForeignKeys bool `json:"foreign_keys,omitempty"`
	FillFactor  int  `json:"fill_factor,omitempty"`
	Partitions  int  `json:"partitions,omitempty"`
	// Tablespaces maps a table's name, or AllTables, to a tablespace.
	Tablespaces map[string]string `json:"tablespaces,omitempty"`
	// TableOptions is SQL that ends each CREATE TABLE.
	TableOptions string `json:"table_options,omitempty"`

	// A workload applies the next three to its own tables: a key that is not primary, no other indexes, and no
	// numbering by the server.
	LooseKey   bool `json:"loose_key,omitempty"`
	NoIndexes  bool `json:"no_indexes,omitempty"`
	NoSequence bool `json:"no_sequence,omitempty"`
}

// AllTables is the key in Layout.Tablespaces for the tables that have no entry of their own.
const AllTables = "*"

// The options that make a Layout, as errors name them.
var (
	ForeignKeysFlag  = spelling.Flag{Name: "foreign-keys"}
	FillFactorFlag   = spelling.Flag{Name: "fill-factor"}
	PartitionsFlag   = spelling.Flag{Name: "partitions"}
	TablespaceFlag   = spelling.Flag{Name: "tablespace"}
	TableOptionsFlag = spelling.Flag{Name: "table-options"}
)

// Flags returns the layout as the command line gives it.
func (l Layout) Flags() string {
	var flags []string
	if l.ForeignKeys {
		flags = append(flags, ForeignKeysFlag.String())
	}
	if l.FillFactor != 0 {
		flags = append(flags, fmt.Sprintf("%v %d", FillFactorFlag, l.FillFactor))
	}
	if l.Partitions != 0 {
		flags = append(flags, fmt.Sprintf("%v %d", PartitionsFlag, l.Partitions))
	}
	for _, table := range slices.Sorted(maps.Keys(l.Tablespaces)) {
		flags = append(flags, fmt.Sprintf("%v %q", TablespaceFlag, table+"="+l.Tablespaces[table]))
	}
	if l.TableOptions != "" {
		flags = append(flags, fmt.Sprintf("%v %q", TableOptionsFlag, l.TableOptions))
	}
	if l.LooseKey {
		flags = append(flags, "--secondary")
	}
	if l.NoIndexes {
		flags = append(flags, "--create-secondary=off")
	}
	if l.NoSequence {
		flags = append(flags, "--auto-inc=off")
	}
	return strings.Join(flags, " ")
}

// For returns the layout without the tablespaces of other tables.
func (l Layout) For(table *db.Table) Layout {
	name := l.TablespaceOf(table)
	l.Tablespaces = nil
	if name != "" {
		l.Tablespaces = map[string]string{AllTables: name}
	}
	return l
}

// TablespaceOf returns a table's tablespace, or the empty string for the server's default.
func (l Layout) TablespaceOf(table *db.Table) string {
	if name, ok := l.Tablespaces[table.Name]; ok {
		return name
	}
	return l.Tablespaces[AllTables]
}

// PartitionsOf returns the number of a table's partitions, or 0 if the table stays whole.
func (l Layout) PartitionsOf(table *db.Table) int {
	if table.PartitionBy == "" {
		return 0
	}
	return l.Partitions
}

// Check refuses a layout that no engine would take.
func (l Layout) Check() error {
	if strings.ContainsAny(l.TableOptions, ";\x00") {
		return spelling.Errorf("%v is part of a CREATE TABLE statement, so it cannot hold a semicolon",
			TableOptionsFlag)
	}
	return nil
}
