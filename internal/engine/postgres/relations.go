package postgres

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
)

const (
	// inSchema limits pg_class c to the schema that CREATE TABLE uses, and not all of the search path.
	inSchema = "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
	// fromStoredRelations joins each table, c, with the relations that hold its rows, u: its partitions, or itself.
	fromStoredRelations = " FROM pg_class c LEFT JOIN pg_inherits i ON i.inhparent = c.oid" +
		" JOIN pg_class u ON u.oid = coalesce(i.inhrelid, c.oid)"
)

// List implements engine.Schema.
func (Schema) List(ctx context.Context, conn db.Conn) ([]db.Row, error) {
	return conn.Query(ctx, "SELECT relname FROM pg_class c WHERE "+inSchema)
}

// Comments implements engine.Schema.
func (Schema) Comments(ctx context.Context, conn db.Conn, tables []*db.Table) (map[string]string, error) {
	sql := "SELECT relname, obj_description(oid, 'pg_class') FROM pg_class c" +
		" WHERE " + inSchema + " AND relname IN " + ddl.TableNames(tables)
	return db.QueryPairs(ctx, conn, sql)
}

// HasForeignKeys implements engine.Schema.
func (Schema) HasForeignKeys(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	sql := "SELECT 1 FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid" +
		" WHERE k.contype = 'f' AND " + inSchema + " AND c.relname IN " + ddl.TableNames(tables)
	return engine.Exists(ctx, conn, sql)
}

// Describe takes only a table's own columns, and not the columns that it inherits.
func (Schema) Describe(ctx context.Context, conn db.Conn, names []string) (map[string]engine.Relation, error) {
	// A partition has no column of its own. relispartition would say so too, but openGauss lacks it.
	const hasOwnColumn = "EXISTS (SELECT 1 FROM pg_attribute o" +
		" WHERE o.attrelid = c.oid AND o.attnum > 0 AND o.attislocal)"
	const hasParent = "EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = c.oid)"
	kind := "CASE WHEN c.relkind = 'S' THEN " + engine.SequenceKind.Literal() +
		" WHEN c.relkind IN ('v', 'm') THEN " + engine.ViewKind.Literal() +
		" WHEN c.relkind NOT IN ('r', 'p') THEN " + engine.OtherKind.Literal() +
		" WHEN " + hasParent + " AND NOT " + hasOwnColumn + " THEN " + engine.PartitionKind.Literal() +
		" ELSE " + engine.TableKind.Literal() + " END"
	const owner = "CASE WHEN c.relkind = 'S' THEN" +
		" (SELECT t.relname FROM pg_depend d JOIN pg_class t ON t.oid = d.refobjid" +
		" WHERE d.classid = c.tableoid AND d.objid = c.oid AND d.refclassid = c.tableoid" +
		" AND d.deptype IN ('a', 'i') LIMIT 1) END"

	return inspect.Relations(ctx, conn, names, func(list string) string {
		return "SELECT c.relname, " + kind + ", " + owner + ", a.attname, format_type(a.atttypid, NULL)" +
			" FROM pg_class c LEFT JOIN pg_attribute a" +
			" ON a.attrelid = c.oid AND a.attnum > 0 AND a.attislocal AND NOT a.attisdropped" +
			" WHERE " + inSchema + " AND c.relname IN " + list +
			" ORDER BY a.attnum"
	})
}

// CascadeTargets counts the tables that inherit from a table, but not its partitions, which hold its own rows.
func (Schema) CascadeTargets(ctx context.Context, conn db.Conn, tables []*db.Table) ([]string, error) {
	// A partition repeats its table's keys.
	const cascading = "SELECT k.conrelid::regclass::text, c.relname" +
		" FROM pg_constraint k JOIN pg_class c ON c.oid = k.confrelid" +
		" WHERE k.confdeltype IN ('c', 'n', 'd') AND " + inSchema +
		" AND NOT EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = k.conrelid)"
	const inheriting = "SELECT i.inhrelid::regclass::text, c.relname" +
		" FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhparent" +
		" WHERE c.relkind = 'r' AND " + inSchema
	return inspect.CascadeTargets(ctx, conn, tables, cascading+" UNION ALL "+inheriting)
}

// ReadDefinitions reads the options and the indexes of partitions too, since a partition can have its own.
func (Schema) ReadDefinitions(ctx context.Context, conn db.Conn, tables []*db.Table, into engine.Definitions) error {
	tableOIDs := "SELECT c.oid FROM pg_class c WHERE " + inSchema + " AND c.relname IN " + ddl.TableNames(tables)
	partitionOIDs := "SELECT inhrelid FROM pg_inherits WHERE inhparent IN (" + tableOIDs + ")"
	isTable := "c.oid IN (" + tableOIDs + ")"
	isTableOrPartition := "c.oid IN (" + tableOIDs + " UNION ALL " + partitionOIDs + ")"

	options := "SELECT 'table', '', c.relname, CASE c.relpersistence WHEN 'p' THEN 'logged' ELSE 'unlogged' END," +
		" CASE c.relkind WHEN 'p' THEN 'partitioned' END, array_to_string(c.reloptions, ' ')," +
		" (SELECT 'in ' || spcname FROM pg_tablespace WHERE oid = c.reltablespace)" +
		" FROM pg_class c WHERE " + isTableOrPartition
	columns := "SELECT 'column', a.attname, c.relname, format_type(a.atttypid, a.atttypmod)," +
		" CASE WHEN a.attnotnull THEN 'NOT NULL' END," +
		" (SELECT 'DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_attrdef" +
		" WHERE adrelid = c.oid AND adnum = a.attnum)" +
		" FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid" +
		" WHERE a.attnum > 0 AND NOT a.attisdropped AND " + isTable
	indexes := "SELECT 'index', x.relname, c.relname, pg_get_indexdef(i.indexrelid)," +
		" CASE WHEN NOT i.indisvalid THEN 'INVALID' END" +
		" FROM pg_class c JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid" +
		" WHERE " + isTableOrPartition
	constraints := "SELECT 'constraint', k.conname, c.relname, pg_get_constraintdef(k.oid)" +
		" FROM pg_class c JOIN pg_constraint k ON k.conrelid = c.oid" +
		" WHERE k.contype <> 'n' AND " + isTable
	triggers := "SELECT 'trigger', t.tgname, c.relname, 'calls', t.tgfoid::regproc," +
		" CASE t.tgenabled WHEN 'D' THEN 'DISABLED' END" +
		" FROM pg_class c JOIN pg_trigger t ON t.tgrelid = c.oid" +
		" WHERE NOT t.tgisinternal AND " + isTable
	return inspect.Definitions(ctx, conn, into, options, columns, indexes, constraints, triggers)
}
