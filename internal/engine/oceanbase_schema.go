package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

type oceanBaseSchema struct {
	mysqlSchema
	oceanBase
}

// tableGroups begins the name of a group, which keeps the same partition of all its tables on one observer.
// Groups are the whole tenant's, and take only tables with one number of partitions, so that number ends it.
const tableGroups = "dbdyno_hash_"

// Plan makes indexes local, which they are not by default on every version.
func (s oceanBaseSchema) Plan(tables []*db.Table, layout Layout) (Plan, error) {
	var plan Plan
	group := fmt.Sprint(tableGroups, layout.Partitions)
	for _, table := range tables {
		own := layout
		switch {
		case layout.partitions(table) > 0:
			plan.Before = []Step{s.createGroup(group, layout.Partitions)}
			own.TableOptions = strings.TrimSpace("TABLEGROUP = '" + group + "' " + layout.TableOptions)
		// The tables that stay whole are only read, so each observer can have a copy. 4.0 and 4.1 keep none.
		case layout.Partitions > 0 && (s.since4(2) || !s.since4(0)):
			own.TableOptions = strings.TrimSpace("DUPLICATE_SCOPE = 'cluster' " + layout.TableOptions)
		}
		plan.Create = append(plan.Create, s.create(table, own))
	}
	local := ""
	if layout.Partitions > 0 {
		local = " LOCAL"
	}
	plan.Finish = append(mysqlKeys(tables, layout, local), []Job{s.compact()})
	if s.since4(0) { // 3.x gathers them as it compacts
		plan.Finish = append(plan.Finish, finishEach(tables, func(table *db.Table) Job {
			return Job{{SQL: "CALL dbms_stats.gather_table_stats(DATABASE(), '" + table.Name + "', degree => 8)", Optional: "the optimizer has no statistics of the tables"}}
		}))
	}
	return plan, errors.Join(layout.check(), s.check(layout))
}

func (s oceanBaseSchema) createGroup(name string, partitions int) Step {
	form := " SHARDING = 'PARTITION'"
	if !s.since4(2) {
		form = fmt.Sprint(" PARTITION BY HASH PARTITIONS ", partitions)
	}
	// Done lets an administrator make it for a user who may not.
	return Step{SQL: "CREATE TABLEGROUP IF NOT EXISTS " + name + form, Done: "SHOW TABLEGROUPS WHERE tablegroup_name = '" + name + "'"}
}

// compact merges the rows that the load left in memory and in increments, through which every read would go.
func (s oceanBaseSchema) compact() Job {
	const freeze, lacking = "ALTER SYSTEM MAJOR FREEZE", "the tables are not compacted, which slows reads; run `dbdyno tenant compact` as root@sys"
	if !s.since4(0) { // where it takes the sys tenant
		return Job{{SQL: freeze, Optional: lacking}}
	}
	// A freeze is ignored while another is under way, and shows in the view only after a while. Waiting
	// for one that is stuck would never end.
	const view, unseen = " FROM oceanbase.DBA_OB_MAJOR_COMPACTION", "the load cannot wait for the compaction"
	const until = "SELECT CASE WHEN 'YES' IN (is_error, is_suspended) THEN 'the compaction has failed or is suspended; see DBA_OB_MAJOR_COMPACTION' END" +
		view + " WHERE 'YES' IN (is_error, is_suspended) OR (status = 'IDLE' AND last_scn >= frozen_scn"
	return Job{
		{SQL: "SELECT status" + view, Until: until + ")", Optional: unseen},
		{SQL: "SELECT last_scn INTO @dbdyno_compacted" + view, Optional: unseen},
		{SQL: freeze, Until: until + " AND last_scn > COALESCE(@dbdyno_compacted, 0))", Optional: lacking},
	}
}

func (s oceanBaseSchema) check(layout Layout) error {
	var errs []error
	if s.sys {
		errs = append(errs, errors.New("this is OceanBase's sys tenant, whose little memory the whole cluster depends on; "+
			"name another with USER@TENANT, or make one with `dbdyno tenant create`"))
	}
	if layout.FillFactor != 0 {
		errs = append(errs, errors.New("--fill-factor: OceanBase updates no row in place; the nearest is --table-options PCTFREE=N"))
	}
	if len(layout.Tablespaces) > 0 {
		errs = append(errs, errors.New("--tablespace: OceanBase places the tables by itself, and has tablespaces only to encrypt them"))
	}
	return errors.Join(errs...)
}

// Drop also removes dbdyno's table groups that are empty.
func (s oceanBaseSchema) Drop(ctx context.Context, conn db.Conn, tables []*db.Table) error {
	err := s.mysqlSchema.Drop(ctx, conn, tables)
	if err != nil || !slices.ContainsFunc(tables, func(table *db.Table) bool { return table.PartitionBy != "" }) {
		return err
	}
	// The server refuses a group that has a table, and a user without the right. Neither is a failure.
	rows, _ := conn.Query(ctx, "SHOW TABLEGROUPS")
	tried := map[string]bool{}
	for _, row := range rows {
		if count, own := strings.CutPrefix(row[0], tableGroups); own && strings.Trim(count, "0123456789") == "" && !tried[count] {
			tried[count] = true
			_ = db.Exec(ctx, conn, "DROP TABLEGROUP IF EXISTS "+row[0])
		}
	}
	return nil
}

// TryLock locks a row, since GET_LOCK came only with 4.3.1. That takes a second connection, as DDL would end
// the transaction. The row's table goes with the connection, or after a kill with the next one.
func (s oceanBaseSchema) TryLock(ctx context.Context, conn db.Conn, name string) (bool, error) {
	own, ok := conn.(db.ConnOpener)
	if !ok {
		return false, errors.New("this connection cannot lock the tables of OceanBase")
	}
	holder, err := own.Another(ctx)
	if err != nil {
		return false, fmt.Errorf("connect to lock the tables: %w", err)
	}
	table := name + "_lock"
	if err := s.checkLockTable(ctx, holder, table); err != nil {
		holder.Close()
		return false, err
	}
	if err = lockRow(ctx, holder, table); err == nil {
		own.OnClose(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			_ = db.Exec(ctx, holder, "DROP TABLE IF EXISTS "+table)
			holder.Close()
		})
		return true, nil
	}
	holder.Close()
	const justDropped = "1146"
	switch class := s.engine().Classify(err); {
	case class == Forbidden: // nor can this user load, and the load says why
		return true, nil
	case class == Conflict || db.RefusedWith(err, justDropped):
		return false, nil
	default:
		return false, fmt.Errorf("lock the tables: %w", err)
	}
}

// checkLockTable keeps the lock from writing to a table of the user's that has its name, and from dropping that.
func (s oceanBaseSchema) checkLockTable(ctx context.Context, conn db.Conn, table string) error {
	relations, err := s.Describe(ctx, conn, []string{table})
	if err != nil {
		return fmt.Errorf("lock the tables: %w", err)
	}
	relation, exists := relations[table]
	// It shows no column if the holder before has dropped it just now.
	isLock := len(relation.Columns) == 0 || slices.Equal(relation.Columns, []RelationColumn{{Name: "id", Type: "int"}})
	if exists && (relation.Kind != TableKind || !isLock) {
		return fmt.Errorf("dbdyno needs the name %s for its lock,"+
			" and a %s that it did not make has it; rename that", table, relation.Kind)
	}
	return nil
}

func lockRow(ctx context.Context, conn db.Conn, table string) error {
	err := db.Exec(ctx, conn, append(oceanBaseServer{}.Setup(Session{}), "CREATE TABLE IF NOT EXISTS "+table+" (id integer PRIMARY KEY)")...)
	if err != nil {
		return err
	}
	row := "SELECT id FROM " + table + " WHERE id = 1"
	found, err := Exists(ctx, conn, row)
	if err == nil && !found {
		err = db.Exec(ctx, conn, "INSERT IGNORE INTO "+table+" VALUES (1)")
	}
	if err == nil {
		err = db.Exec(ctx, conn, "BEGIN")
	}
	if err == nil {
		found, err = Exists(ctx, conn, row+" FOR UPDATE NOWAIT")
	}
	if err == nil && !found { // another has just made the table anew
		return db.ErrConflict
	}
	return err
}
