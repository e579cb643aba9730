package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Definitions holds what shapes some tables, under keys such as "index k_1 of sbtest1": their columns, indexes,
// constraints, triggers and options. It holds nothing that changes when rows do, or when the tables are loaded again.
type Definitions map[string]string

// Add appends words to the definition of an object of a table. The table itself has an empty name.
func (d Definitions) Add(kind, name, table, words string) {
	key := kind + " " + name + " of " + table
	if name == "" {
		key = kind + " " + table
	}
	d[key] = strings.Join(strings.Fields(d[key]+" "+words), " ")
}

// Definitions reads the definitions of tables that exist.
func (d *Database) Definitions(ctx context.Context, conn db.Conn, tables []*db.Table) (Definitions, error) {
	definitions := Definitions{}
	if len(tables) == 0 {
		return definitions, nil
	}
	if err := d.Schema.ReadDefinitions(ctx, conn, tables, definitions); err != nil {
		return nil, fmt.Errorf("read the tables' definitions: %w", err)
	}
	return definitions, nil
}
