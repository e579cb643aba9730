package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// rightsPerQuery bounds a UNION, since a longer one may be too deep for the server's stack.
const rightsPerQuery = 200

// tableUse finds the tables that a statement names, and the words before each.
var tableUse = regexp.MustCompile(`(DELETE FROM|INSERT INTO|UPDATE|FROM|JOIN|,) (\w+)`)

// neededRight is a privilege that a statement needs on a table or a sequence.
type neededRight struct {
	privilege string
	// scope completes the name of the function that tests it, as in has_table_privilege.
	scope    string
	relation string
}

// grantIfMissing returns a query that returns the GRANT for the right, unless the user has the right.
func (r neededRight) grantIfMissing() string {
	object := r.relation
	if r.scope == "sequence" {
		object = "SEQUENCE " + object
	}
	oid := "(SELECT oid FROM pg_class WHERE relname = '" + r.relation + "' AND pg_table_is_visible(oid))"
	return fmt.Sprintf("SELECT 'GRANT %s ON %s TO ' || quote_ident(current_user) WHERE NOT has_%s_privilege(%s, '%s')",
		r.privilege, object, r.scope, oid, r.privilege)
}

// Grants implements engine.Inspector.
func (Inspector) Grants(ctx context.Context, conn db.Conn, tables []*db.Table, catalog *db.Catalog) ([]db.Row, error) {
	byName := map[string]*db.Table{}
	for _, table := range tables {
		byName[table.Name] = table
	}
	var queries []string
	for _, statement := range catalog.Statements {
		for _, right := range neededRights(workOf(statement), byName) {
			queries = append(queries, right.grantIfMissing())
		}
	}
	slices.Sort(queries)
	queries = slices.Compact(queries)

	var grants []db.Row
	for some := range slices.Chunk(queries, rightsPerQuery) {
		rows, err := conn.Query(ctx, strings.Join(some, " UNION ALL "))
		if err != nil {
			return nil, err
		}
		grants = append(grants, rows...)
	}
	return grants, nil
}

// workOf returns the SQL that a statement runs, with single spaces between its words.
func workOf(statement *db.Statement) string {
	if statement.Routine == nil {
		return statement.SQL
	}
	return strings.Join(strings.Fields(statement.Routine.Definition), " ")
}

// neededRights returns the rights that a statement needs on the tables.
func neededRights(sql string, tables map[string]*db.Table) []neededRight {
	var rights []neededRight
	for _, use := range tableUse.FindAllStringSubmatch(sql, -1) {
		table, ok := tables[use[2]]
		if !ok {
			continue
		}
		verb, _, _ := strings.Cut(use[1], " ")
		switch verb {
		case "DELETE":
			rights = append(rights, neededRight{privilege: verb, scope: "table", relation: table.Name})
		case "INSERT", "UPDATE":
			rights = append(rights, neededRight{privilege: verb, scope: "any_column", relation: table.Name})
		default:
			rights = append(rights, neededRight{privilege: "SELECT", scope: "any_column", relation: table.Name})
		}
		if verb == "INSERT" && leavesIDToSequence(sql, table) {
			rights = append(rights, neededRight{privilege: "USAGE", scope: "sequence", relation: table.Sequence})
		}
	}
	return rights
}

func leavesIDToSequence(insert string, table *db.Table) bool {
	return table.Sequence != "" && !strings.Contains(insert, "("+table.Columns[0].Name+",")
}
