package yashan

import (
	"context"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

func (s schema) DropSQL(tables []*db.Table) []string {
	return s.dropStatements(tables, func(string) bool { return true })
}

// dropStatements passes the recycle bin by, where a load would keep its space. DROP SEQUENCE has no IF EXISTS.
func (s schema) dropStatements(tables []*db.Table, exists func(sequence string) bool) []string {
	var statements []string
	for _, table := range slices.Backward(tables) {
		statements = append(statements, s.adapt("DROP TABLE IF EXISTS "+table.Name+" PURGE"))
		if table.Sequence != "" && exists(table.Sequence) {
			statements = append(statements, "DROP SEQUENCE "+table.Sequence)
		}
	}
	return statements
}

func (s schema) CheckDrop(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	ownSchema := "USER"
	if s.onH2 {
		ownSchema = "SCHEMA()"
	}
	child := "CASE WHEN c.owner = " + ownSchema + " THEN c.table_name ELSE c.owner || '.' || c.table_name END"
	references, err := conn.Query(ctx, s.adapt("SELECT "+child+", p.table_name"+fromReferences))
	if err != nil {
		return false, err
	}
	for _, row := range references {
		for i, name := range row {
			row[i] = asWrittenInSQL(name)
		}
	}
	atomic := len(tables) == 1 && tables[0].Sequence == ""
	return atomic, ddl.CheckReferences(tables, references)
}

// asWrittenInSQL returns a name of the catalog as a statement would have it. A name that is not in upper case was made
// in quotes, and is not one of the workload's tables.
func asWrittenInSQL(name string) string {
	if name == strings.ToUpper(name) {
		return strings.ToLower(name)
	}
	return ddl.Quote(name, `"`)
}

// Drop looks for references first, because DDL is not undone if a later statement fails.
func (s schema) Drop(ctx context.Context, conn db.Conn, tables []*db.Table) error {
	if _, err := s.CheckDrop(ctx, conn, tables); err != nil {
		return err
	}
	rows, err := s.List(ctx, conn)
	if err != nil {
		return err
	}
	existing := map[string]bool{}
	for _, row := range rows {
		existing[row[0]] = true
	}
	statements := s.dropStatements(tables, func(sequence string) bool { return existing[sequence] })
	return db.Exec(ctx, conn, statements...)
}
