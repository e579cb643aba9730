package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

// namesPerQuery keeps a list of names within what every server takes after IN.
const namesPerQuery = 500

// Relations runs a query for some of the names at a time, which it gives to query as a list for IN. Each row has a
// relation's name, kind and owner, and then the name and the type of one of its columns, if it has any.
func Relations(
	ctx context.Context, conn db.Conn, names []string, query func(list string) string,
) (map[string]engine.Relation, error) {
	const name, kind, owner, column, columnType = 0, 1, 2, 3, 4

	relations := map[string]engine.Relation{}
	for part := range slices.Chunk(names, namesPerQuery) {
		rows, err := conn.Query(ctx, query(ddl.Strings(part)))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			relation := relations[row[name]]
			relation.Kind = engine.RelationKind(row[kind])
			relation.Owner = row[owner]
			if row[column] != "" {
				found := engine.RelationColumn{Name: row[column], Type: row[columnType]}
				relation.Columns = append(relation.Columns, found)
			}
			relations[row[name]] = relation
		}
	}
	return relations, nil
}

// CascadeTargets returns the other tables that changes to one of the tables reach. Each row of the query has the name
// of a table, and the name of the table whose changes reach it.
func CascadeTargets(ctx context.Context, conn db.Conn, tables []*db.Table, sql string) ([]string, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	positions := ddl.Positions(tables)
	var reached []string
	for _, row := range rows {
		child, parent := row[0], row[1]
		if positions[child] == 0 && positions[parent] > 0 {
			reached = append(reached, child)
		}
	}
	slices.Sort(reached)
	return slices.Compact(reached), nil
}

// Definitions runs queries whose rows have a kind, a name, a table, and then the words of a definition.
func Definitions(ctx context.Context, conn db.Conn, into engine.Definitions, queries ...string) error {
	const kind, name, table, firstWord = 0, 1, 2, 3

	for _, sql := range queries {
		rows, err := QueryInTime(ctx, conn, sql)
		if err != nil {
			return err
		}
		for _, row := range rows {
			into.Add(row[kind], row[name], row[table], strings.Join(row[firstWord:], " "))
		}
	}
	return nil
}

// QueryInTime runs a query that the server has to answer within engine.AnswerTimeout.
func QueryInTime(ctx context.Context, conn db.Conn, sql string) ([]db.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, engine.AnswerTimeout)
	defer cancel()
	return conn.Query(ctx, sql)
}
