package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

// relationsPerDrop bounds the tables and partitions that one transaction drops. Each takes up to twenty locks, for its
// indexes, types and constraints, and a stock server has room for some thousands in all.
const relationsPerDrop = 50

// DropSQL implements engine.Schema.
func (Schema) DropSQL(tables []*db.Table) []string {
	var plan dropPlan
	for _, table := range slices.Backward(tables) {
		plan.addTable(table)
	}
	return plan.pendingStatements()
}

// CheckDrop implements engine.Schema.
func (Schema) CheckDrop(ctx context.Context, conn db.Conn, tables []*db.Table) (bool, error) {
	transactions, err := planDrop(ctx, conn, tables)
	return len(transactions) <= 1, err
}

// Drop implements engine.Schema.
func (Schema) Drop(ctx context.Context, conn db.Conn, tables []*db.Table) error {
	transactions, err := planDrop(ctx, conn, tables)
	if err != nil {
		return err
	}
	for _, statements := range transactions {
		if err := ddl.InTransaction(ctx, conn, "BEGIN", statements); err != nil {
			return err
		}
	}
	return nil
}

// dropPlan divides a drop into transactions.
type dropPlan struct {
	// qualifier is the schema's quoted name and a point, or empty.
	qualifier    string
	transactions [][]string
	// tables and sequences are pending: the next transaction drops them.
	tables, sequences []string
}

func (p *dropPlan) addTable(table *db.Table) {
	p.tables = append(p.tables, table.Name)
	if table.Sequence != "" {
		p.sequences = append(p.sequences, table.Sequence)
	}
}

func (p *dropPlan) pendingStatements() []string {
	statements := []string{"DROP TABLE IF EXISTS " + p.qualifier + strings.Join(p.tables, ", "+p.qualifier)}
	for _, sequence := range p.sequences {
		statements = append(statements, "DROP SEQUENCE IF EXISTS "+p.qualifier+sequence)
	}
	return statements
}

// flush makes a transaction of what is pending.
func (p *dropPlan) flush() {
	if len(p.tables) == 0 {
		return
	}
	p.transactions = append(p.transactions, p.pendingStatements())
	p.tables = nil
	p.sequences = nil
}

func (p *dropPlan) flushIfFull() {
	if len(p.tables) >= relationsPerDrop {
		p.flush()
	}
}

// dropConstraint adds a transaction that only drops one constraint.
func (p *dropPlan) dropConstraint(table *db.Table, quotedName string) {
	p.flush()
	sql := "ALTER TABLE " + p.qualifier + table.Name + " DROP CONSTRAINT " + quotedName
	p.transactions = append(p.transactions, []string{sql})
}

// planDrop returns the statements of each transaction. They name the schema, so that they never reach a table
// further along the search path.
func planDrop(ctx context.Context, conn db.Conn, tables []*db.Table) ([][]string, error) {
	schema, err := db.QueryText(ctx, conn, "SELECT current_schema()")
	if err != nil {
		return nil, err
	}
	if schema == "" || len(tables) == 0 {
		return nil, nil
	}
	partitions, err := readPartitions(ctx, conn, tables)
	if err != nil {
		return nil, err
	}
	keys, err := checkDependants(ctx, conn, tables, partitions)
	if err != nil {
		return nil, err
	}

	plan := dropPlan{qualifier: ddl.Quote(schema, `"`) + "."}
	for _, table := range slices.Backward(tables) {
		for _, partition := range partitions[table.Name] {
			plan.flushIfFull()
			plan.tables = append(plan.tables, partition)
		}
		// A foreign key has a constraint and two triggers for each partition that it refers to.
		for _, key := range keys[table.Name] {
			if len(partitions[key.parent]) > relationsPerDrop {
				plan.dropConstraint(table, key.quotedName)
			}
		}
		plan.flushIfFull()
		plan.addTable(table)
	}
	plan.flush()
	return plan.transactions, nil
}

// partitionSuffix follows its table's name in the name of a partition that a load made.
var partitionSuffix = regexp.MustCompile(`^_p\d+$`)

// readPartitions returns the partitions of each table. DROP TABLE takes along any partition that a user has attached,
// so readPartitions fails if it finds one that no load made.
func readPartitions(ctx context.Context, conn db.Conn, tables []*db.Table) (map[string][]string, error) {
	const sql = "SELECT c.relname, child.relname, child.oid::regclass::text," +
		" c.relkind = 'p' AND child.relkind = 'r' AND child.relnamespace = c.relnamespace" +
		" FROM pg_class c JOIN pg_inherits i ON i.inhparent = c.oid JOIN pg_class child ON child.oid = i.inhrelid" +
		" WHERE c.relkind IN ('r', 'p') AND " + inSchema +
		" ORDER BY child.oid"
	const parent, child, qualifiedChild, isPlainPartition = 0, 1, 2, 3
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}

	positions := ddl.Positions(tables)
	partitions := map[string][]string{}
	var strangers []string
	for _, row := range rows {
		if positions[row[parent]] == 0 {
			continue
		}
		suffix, isNamedAfterParent := strings.CutPrefix(row[child], row[parent])
		if isTrueText(row[isPlainPartition]) && isNamedAfterParent && partitionSuffix.MatchString(suffix) {
			partitions[row[parent]] = append(partitions[row[parent]], row[child])
		} else {
			strangers = append(strangers, row[qualifiedChild]+" (of "+row[parent]+")")
		}
	}
	if len(strangers) > 0 {
		return nil, fmt.Errorf("they have partitions or child tables that dbdyno did not make: %s;"+
			" detach or drop those first", ddl.FirstFew(strangers))
	}
	return partitions, nil
}

// isTrueText reads a boolean as the server writes it, or as a JDBC driver does.
func isTrueText(text string) bool { return text == "t" || text == "true" }

// storedForeignKey is a foreign key from one of the tables to another.
type storedForeignKey struct{ quotedName, parent string }

// dependantsSQL lists what keeps a relation of the schema from being dropped: all that depends on the relation, on its
// row type or on the array of that type. The holder is the relation in the schema that a dependant is a part of.
const dependantsSQL = "SELECT c.relname, d.classid, d.objid," +
	" (SELECT h.relname FROM pg_depend part JOIN pg_class h ON h.oid = part.refobjid" +
	" WHERE part.classid = d.classid AND part.objid = d.objid AND part.refclassid = c.tableoid" +
	" AND part.deptype IN ('a', 'i') AND h.relnamespace = c.relnamespace AND h.relkind IN ('r', 'p')" +
	" LIMIT 1) AS holder," +
	" (SELECT quote_ident(k.conname) FROM pg_constraint k" +
	" WHERE k.tableoid = d.classid AND k.oid = d.objid AND k.contype = 'f')" +
	" FROM pg_class c JOIN pg_depend d ON d.refclassid = c.tableoid AND d.refobjid = c.oid" +
	" WHERE d.deptype = 'n' AND c.relkind IN ('r', 'p', 'S') AND " + inSchema +
	" UNION SELECT c.relname, d.classid, d.objid, NULL, NULL" +
	" FROM pg_class c JOIN pg_type t ON t.oid = c.reltype JOIN pg_type u ON u.oid IN (t.oid, t.typarray)" +
	" JOIN pg_depend d ON d.refclassid = u.tableoid AND d.refobjid = u.oid" +
	" WHERE d.deptype = 'n' AND " + inSchema

// checkDependants fails if anything would still depend on a table when its turn comes. Otherwise it returns the
// foreign keys among the tables, by the table that has them.
func checkDependants(
	ctx context.Context, conn db.Conn, tables []*db.Table, partitions map[string][]string,
) (map[string][]storedForeignKey, error) {
	const neededColumn, classColumn, objectColumn, holderColumn, keyColumn = 0, 1, 2, 3, 4
	rows, err := conn.Query(ctx, dependantsSQL)
	if err != nil {
		return nil, err
	}

	tablePositions := ddl.Positions(tables)
	positions := positionsWithParts(tables, partitions)
	keys := map[string][]storedForeignKey{}
	var describeCalls []string
	for _, row := range rows {
		needed := row[neededColumn]
		holder := row[holderColumn]
		if positions[needed] == 0 {
			continue
		}
		switch {
		case positions[holder] < positions[needed]: // the dependant is someone else's, or would be dropped too late
			describeCalls = append(describeCalls, "pg_describe_object("+row[classColumn]+", "+row[objectColumn]+", 0)")
		case row[keyColumn] != "" && tablePositions[holder] > 0 && tablePositions[needed] > 0:
			keys[holder] = append(keys[holder], storedForeignKey{quotedName: row[keyColumn], parent: needed})
		}
	}
	if len(describeCalls) > 0 {
		return nil, dependantsError(ctx, conn, describeCalls)
	}
	return keys, nil
}

// positionsWithParts is ddl.Positions, with each partition and sequence at the position of its table.
func positionsWithParts(tables []*db.Table, partitions map[string][]string) map[string]int {
	positions := ddl.Positions(tables)
	for i, table := range tables {
		for _, partition := range partitions[table.Name] {
			positions[partition] = i + 1
		}
		if table.Sequence != "" {
			positions[table.Sequence] = i + 1
		}
	}
	return positions
}

// dependantsError names the first few dependants, given a call of pg_describe_object for each.
func dependantsError(ctx context.Context, conn db.Conn, describeCalls []string) error {
	slices.Sort(describeCalls)
	describeCalls = slices.Compact(describeCalls)
	named := describeCalls[:min(len(describeCalls), ddl.MaxNamed)]
	rows, err := conn.Query(ctx, "SELECT "+strings.Join(named, " UNION ALL SELECT "))
	if err != nil {
		return err
	}

	descriptions := make([]string, len(describeCalls)) // the rest are only counted
	for i, row := range rows {
		descriptions[i] = strings.TrimPrefix(row[0], "rule _RETURN on ")
	}
	return fmt.Errorf("other objects depend on them: %s; drop those first", ddl.FirstFew(descriptions))
}
