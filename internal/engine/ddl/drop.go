package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// MaxNamed is how many of the objects that are in the way a message names.
const MaxNamed = 5

// DropEach returns a DROP TABLE for each table, last to first.
func DropEach(tables []*db.Table) []string {
	var statements []string
	for _, table := range slices.Backward(tables) {
		statements = append(statements, "DROP TABLE IF EXISTS "+table.Name)
	}
	return statements
}

// Positions numbers the tables from 1, by name. Tables are dropped from the highest position down.
func Positions(tables []*db.Table) map[string]int {
	positions := make(map[string]int, len(tables))
	for i, table := range tables {
		positions[table.Name] = i + 1
	}
	return positions
}

// CheckReferences fails if a foreign key would still refer to one of the tables when its turn to be dropped comes.
// Each row has the name of a table, and the name of the table that its key refers to.
func CheckReferences(tables []*db.Table, references []db.Row) error {
	positions := Positions(tables)
	var children []string
	for _, row := range references {
		child, parent := row[0], row[1]
		if positions[child] < positions[parent] {
			children = append(children, child)
		}
	}
	if len(children) == 0 {
		return nil
	}
	slices.Sort(children)
	return fmt.Errorf("foreign keys of %s depend on them; drop those first", FirstFew(slices.Compact(children)))
}

// FirstFew lists up to MaxNamed names, and counts the rest.
func FirstFew(names []string) string {
	if len(names) <= MaxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:MaxNamed], ", "), len(names)-MaxNamed)
}

// InTransaction runs statements between begin and COMMIT, and rolls back after a failure.
func InTransaction(ctx context.Context, conn db.Conn, begin string, statements []string) error {
	transaction := slices.Concat([]string{begin}, statements, []string{"COMMIT"})
	if err := db.Exec(ctx, conn, transaction...); err != nil {
		_ = db.Exec(ctx, conn, "ROLLBACK")
		return err
	}
	return nil
}
