package sqlite

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
)

// referencesSQL lists each table that has a foreign key, with the table that the key refers to.
const referencesSQL = `SELECT lower(s.name), lower(k."table")` +
	" FROM sqlite_schema s, pragma_foreign_key_list(s.name) k WHERE s.type = 'table'"

func (schema) List(ctx context.Context, conn db.Conn) ([]db.Row, error) {
	return conn.Query(ctx, "SELECT lower(name) FROM sqlite_schema WHERE type <> 'trigger'")
}

func (schema) Comments(ctx context.Context, conn db.Conn, tables []*db.Table) (map[string]string, error) {
	return db.QueryPairs(ctx, conn, "SELECT name, sql FROM sqlite_schema WHERE name IN "+ddl.TableNames(tables))
}

func (schema) HasForeignKeys(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	sql := "SELECT 1 FROM sqlite_schema s, pragma_foreign_key_list(s.name) WHERE s.name IN " + ddl.TableNames(tables)
	return engine.Exists(ctx, conn, sql)
}

// Describe asks only ordinary tables for their columns, since that fails for a broken view or an unknown module.
func (schema) Describe(ctx context.Context, conn db.Conn, names []string) (map[string]engine.Relation, error) {
	const isTable = "(s.type = 'table' AND s.rootpage > 0)"
	otherKind := "CASE s.type WHEN 'view' THEN " + engine.ViewKind.Literal() +
		" ELSE " + engine.OtherKind.Literal() + " END"

	return inspect.Relations(ctx, conn, names, func(list string) string {
		isNamed := "s.type <> 'trigger' AND lower(s.name) IN " + list
		tables := "SELECT lower(s.name), " + engine.TableKind.Literal() + ", NULL, lower(c.name), c.type" +
			" FROM sqlite_schema s CROSS JOIN pragma_table_xinfo(s.name) c WHERE " + isTable + " AND " + isNamed
		others := "SELECT lower(s.name), " + otherKind + ", NULL, NULL, NULL" +
			" FROM sqlite_schema s WHERE NOT " + isTable + " AND " + isNamed
		return tables + " UNION ALL " + others
	})
}

func (schema) CascadeTargets(ctx context.Context, conn db.Conn, tables []*db.Table) ([]string, error) {
	return inspect.CascadeTargets(ctx, conn, tables, referencesSQL+" AND k.on_delete NOT IN ('RESTRICT', 'NO ACTION')")
}

func (schema) ReadDefinitions(ctx context.Context, conn db.Conn, tables []*db.Table, into engine.Definitions) error {
	names := ddl.TableNames(tables)
	options := "SELECT 'table', '', name, CASE WHEN wr THEN 'WITHOUT ROWID' ELSE 'with rowid' END," +
		" CASE WHEN strict THEN 'STRICT' END" +
		" FROM pragma_table_list WHERE name IN " + names
	columns := `SELECT 'column', c.name, s.name, c.type, CASE WHEN c."notnull" THEN 'NOT NULL' END,` +
		" 'DEFAULT ' || c.dflt_value, CASE WHEN c.pk THEN 'PRIMARY KEY' END" +
		" FROM sqlite_schema s, pragma_table_xinfo(s.name) c WHERE s.name IN " + names
	indexes := "SELECT 'index', name, tbl_name, coalesce(sql, 'of a key')" +
		" FROM sqlite_schema WHERE type = 'index' AND tbl_name IN " + names
	triggers := "SELECT 'trigger', name, tbl_name, 'enabled'" +
		" FROM sqlite_schema WHERE type = 'trigger' AND tbl_name IN " + names
	return inspect.Definitions(ctx, conn, into, options, columns, indexes, triggers)
}
