package yashan

import (
	"context"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
)

// h2Catalog stands in for the views that H2 lacks, and leaves out a word that H2 does not know.
var h2Catalog = strings.NewReplacer(
	" PURGE", "",

	"user_objects", "(SELECT table_name object_name, DECODE(table_type, 'VIEW', 'VIEW', 'TABLE') object_type"+
		" FROM information_schema.tables WHERE table_schema = SCHEMA()"+
		" UNION ALL SELECT sequence_name, 'SEQUENCE'"+
		" FROM information_schema.sequences WHERE sequence_schema = SCHEMA())",

	"user_tab_columns", "(SELECT table_name, column_name, data_type"+
		" FROM information_schema.columns WHERE table_schema = SCHEMA())",

	"user_tab_comments", "(SELECT table_name, remarks comments"+
		" FROM information_schema.tables WHERE table_schema = SCHEMA())",

	"user_indexes", "(SELECT table_name, index_name"+
		" FROM information_schema.indexes WHERE table_schema = SCHEMA())",

	"user_constraints", "(SELECT table_name, constraint_name,"+
		" DECODE(constraint_type, 'FOREIGN KEY', 'R', 'P') constraint_type"+
		" FROM information_schema.table_constraints WHERE table_schema = SCHEMA())",

	"all_constraints", "(SELECT t.table_schema owner, t.table_name, t.constraint_name,"+
		" r.unique_constraint_name r_constraint_name, DECODE(r.unique_constraint_schema, SCHEMA(), USER) r_owner"+
		" FROM information_schema.table_constraints t JOIN information_schema.referential_constraints r"+
		" ON r.constraint_schema = t.constraint_schema AND r.constraint_name = t.constraint_name)",
)

// adapt rewrites a statement for H2, if that is the server.
func (s schema) adapt(sql string) string {
	if s.onH2 {
		return h2Catalog.Replace(sql)
	}
	return sql
}

// fromReferences joins each foreign key, c, with the key of the user's that it refers to, p.
const fromReferences = " FROM all_constraints c, user_constraints p" +
	" WHERE c.r_owner = USER AND c.r_constraint_name = p.constraint_name"

// upperTableNames returns the tables' names as the catalog has them, in a list for IN.
func upperTableNames(tables []*db.Table) string { return strings.ToUpper(ddl.TableNames(tables)) }

// List leaves out the names that were made in quotes, which no plain name reaches.
func (s schema) List(ctx context.Context, conn db.Conn) ([]db.Row, error) {
	const sql = "SELECT LOWER(object_name) FROM user_objects" +
		" WHERE object_type IN ('TABLE', 'VIEW', 'SEQUENCE') AND object_name = UPPER(object_name)"
	return conn.Query(ctx, s.adapt(sql))
}

func (s schema) Comments(ctx context.Context, conn db.Conn, tables []*db.Table) (map[string]string, error) {
	sql := "SELECT LOWER(table_name), comments FROM user_tab_comments WHERE table_name IN " + upperTableNames(tables)
	return db.QueryPairs(ctx, conn, s.adapt(sql))
}

func (s schema) HasForeignKeys(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	sql := "SELECT 1 FROM user_constraints WHERE constraint_type = 'R' AND table_name IN " + upperTableNames(tables)
	return engine.Exists(ctx, conn, s.adapt(sql))
}

// Describe gives a sequence to the table that it is named after, since YashanDB ties no sequence to a table.
func (s schema) Describe(ctx context.Context, conn db.Conn, names []string) (map[string]engine.Relation, error) {
	kind := "CASE o.object_type WHEN 'TABLE' THEN " + engine.TableKind.Literal() +
		" WHEN 'VIEW' THEN " + engine.ViewKind.Literal() +
		" ELSE " + engine.SequenceKind.Literal() + " END"
	relations, err := inspect.Relations(ctx, conn, names, func(list string) string {
		return s.adapt("SELECT LOWER(o.object_name), " + kind + ", NULL, LOWER(c.column_name), c.data_type" +
			" FROM user_objects o LEFT JOIN user_tab_columns c ON c.table_name = o.object_name" +
			" WHERE o.object_type IN ('TABLE', 'VIEW', 'SEQUENCE') AND o.object_name IN " + strings.ToUpper(list))
	})
	if err != nil {
		return nil, err
	}

	for name, relation := range relations {
		table := strings.TrimSuffix(name, "_id_seq")
		if relation.Kind == engine.SequenceKind && relations[table].Kind == engine.TableKind {
			relation.Owner = table
			relations[name] = relation
		}
	}
	return relations, nil
}

// CascadeTargets counts every foreign key, whatever it does on a DELETE.
func (s schema) CascadeTargets(ctx context.Context, conn db.Conn, tables []*db.Table) ([]string, error) {
	const sql = "SELECT LOWER(c.table_name), LOWER(p.table_name)" + fromReferences
	return inspect.CascadeTargets(ctx, conn, tables, s.adapt(sql))
}

// ReadDefinitions keeps to the columns of the catalog that a load relies on too. It leaves the constraints out, since
// the server makes up some of their names anew with each load, as H2 does for the indexes of keys.
func (s schema) ReadDefinitions(ctx context.Context, conn db.Conn, tables []*db.Table, into engine.Definitions) error {
	whereNamed := " WHERE table_name IN " + upperTableNames(tables)
	columns := "SELECT 'column', LOWER(column_name), LOWER(table_name), data_type FROM user_tab_columns" + whereNamed
	indexes := "SELECT 'index', LOWER(index_name), LOWER(table_name), 'present' FROM user_indexes" + whereNamed +
		" AND index_name NOT LIKE 'PRIMARY_KEY%' AND index_name NOT LIKE '%_INDEX_%'"
	return inspect.Definitions(ctx, conn, into, s.adapt(columns), s.adapt(indexes))
}
