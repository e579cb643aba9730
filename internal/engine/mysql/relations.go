package mysql

import (
	"context"
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
)

// These expressions give a table's name as List does. Two names differ only in case where the server tells them apart.
const (
	tableNameSQL      = "IF(@@lower_case_table_names = 0, table_name, LOWER(table_name))"
	referencedNameSQL = "IF(@@lower_case_table_names = 0, referenced_table_name, LOWER(referenced_table_name))"
)

// whereTableIn is followed by a list of names.
const whereTableIn = " WHERE table_schema = DATABASE() AND table_name IN "

// List implements engine.Schema.
func (Schema) List(ctx context.Context, conn db.Conn) ([]db.Row, error) {
	return conn.Query(ctx, "SELECT "+tableNameSQL+" FROM information_schema.tables WHERE table_schema = DATABASE()")
}

// Comments implements engine.Schema.
func (Schema) Comments(ctx context.Context, conn db.Conn, tables []*db.Table) (map[string]string, error) {
	sql := "SELECT table_name, table_comment FROM information_schema.tables" + whereTableIn + ddl.TableNames(tables)
	return db.QueryPairs(ctx, conn, sql)
}

// HasForeignKeys implements engine.Schema.
func (Schema) HasForeignKeys(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	sql := "SELECT 1 FROM information_schema.key_column_usage WHERE table_schema = DATABASE()" +
		" AND referenced_table_name IS NOT NULL AND table_name IN " + ddl.TableNames(tables)
	return engine.Exists(ctx, conn, sql)
}

// Describe makes no join, since MariaDB would open every table of the server for one.
func (Schema) Describe(ctx context.Context, conn db.Conn, names []string) (map[string]engine.Relation, error) {
	kind := "CASE WHEN table_type = 'SEQUENCE' THEN " + engine.SequenceKind.Literal() +
		" WHEN table_type = 'VIEW' THEN " + engine.ViewKind.Literal() +
		" WHEN table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') THEN " + engine.TableKind.Literal() +
		" ELSE " + engine.OtherKind.Literal() + " END"
	relations, err := inspect.Relations(ctx, conn, names, func(list string) string {
		return "SELECT " + tableNameSQL + ", " + kind + ", NULL, NULL, NULL" +
			" FROM information_schema.tables" + whereTableIn + list
	})
	if err != nil {
		return nil, err
	}

	// With sql_generate_invisible_primary_key, the server adds my_row_id to a table without a key.
	withColumns, err := inspect.Relations(ctx, conn, names, func(list string) string {
		return "SELECT " + tableNameSQL + ", NULL, NULL, LOWER(column_name), data_type" +
			" FROM information_schema.columns" + whereTableIn + list +
			" AND NOT (column_name = 'my_row_id' AND extra LIKE '%INVISIBLE%')" +
			" ORDER BY ordinal_position"
	})
	if err != nil {
		return nil, err
	}
	for name, relation := range relations {
		relation.Columns = withColumns[name].Columns
		relations[name] = relation
	}
	return relations, nil
}

// CascadeTargets looks only in the connection's database, since MariaDB would open every table of the server for the
// others.
func (Schema) CascadeTargets(ctx context.Context, conn db.Conn, tables []*db.Table) ([]string, error) {
	const sql = "SELECT " + tableNameSQL + ", " + referencedNameSQL +
		" FROM information_schema.referential_constraints" +
		" WHERE constraint_schema = DATABASE() AND unique_constraint_schema = DATABASE()" +
		" AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')"
	return inspect.CascadeTargets(ctx, conn, tables, sql)
}

// ReadDefinitions goes by SHOW CREATE TABLE, since that alone is complete on every version of these products.
func (Schema) ReadDefinitions(ctx context.Context, conn db.Conn, tables []*db.Table, into engine.Definitions) error {
	for _, table := range tables {
		rows, err := inspect.QueryInTime(ctx, conn, "SHOW CREATE TABLE "+table.Name)
		if err != nil {
			return err
		}
		for _, row := range rows {
			addCreateTable(into, table.Name, row[1])
		}
	}
	triggers := "SELECT 'trigger', trigger_name, event_object_table, action_timing, event_manipulation" +
		" FROM information_schema.triggers" +
		" WHERE event_object_schema = DATABASE() AND event_object_table IN " + ddl.TableNames(tables)
	return inspect.Definitions(ctx, conn, into, triggers)
}

// The lines of SHOW CREATE TABLE.
var (
	columnLine     = regexp.MustCompile("^[`\"]([^`\"]+)[`\"] (.*)$")
	indexLine      = regexp.MustCompile("^(\\w+ )?KEY (?:[`\"]([^`\"]+)[`\"] )?(.*)$")
	constraintLine = regexp.MustCompile("^CONSTRAINT [`\"]([^`\"]+)[`\"] (.*)$")
	// changingOption finds the next id, which moves with the rows, and the comment, which tells of the load.
	changingOption = regexp.MustCompile(`\b(AUTO_INCREMENT ?= ?\d+|COMMENT ?= ?'(?:[^']|'')*')`)
)

func addCreateTable(into engine.Definitions, table, statement string) {
	_, body, _ := strings.Cut(statement, "\n")
	for line := range strings.Lines(body) {
		line = strings.TrimSuffix(strings.TrimSpace(line), ",")
		addCreateTableLine(into, table, line)
	}
}

func addCreateTableLine(into engine.Definitions, table, line string) {
	if match := columnLine.FindStringSubmatch(line); match != nil {
		into.Add("column", match[1], table, match[2])
		return
	}
	if match := indexLine.FindStringSubmatch(line); match != nil {
		qualifier := match[1]
		name := match[2]
		columns := match[3]
		if name == "" { // as in PRIMARY KEY (id)
			into.Add("index", strings.TrimSpace(qualifier), table, columns)
		} else {
			into.Add("index", name, table, qualifier+columns)
		}
		return
	}
	if match := constraintLine.FindStringSubmatch(line); match != nil {
		into.Add("constraint", match[1], table, match[2])
		return
	}
	options := strings.TrimPrefix(line, ")")
	into.Add("table", "", table, changingOption.ReplaceAllString(options, ""))
}
