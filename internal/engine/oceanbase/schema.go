package oceanbase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
)

// schema implements engine.Schema.
type schema struct {
	mysql.Schema
	deployment
}

// tableGroupPrefix begins the name of a table group, which keeps the same partition of all its tables on one observer.
// Groups are the whole tenant's, and take only tables with one number of partitions, so that number ends the name.
const tableGroupPrefix = "dbdyno_hash_"

// Plan makes indexes local, which they are not by default on every version.
func (s schema) Plan(tables []*db.Table, layout engine.Layout) (engine.Plan, error) {
	var plan engine.Plan
	group := fmt.Sprintf("%s%d", tableGroupPrefix, layout.Partitions)
	for _, table := range tables {
		tableLayout := layout
		switch {
		case layout.PartitionsOf(table) > 0:
			plan.Before = []engine.Step{s.createTableGroup(group, layout.Partitions)}
			tableLayout = withTableOption(layout, "TABLEGROUP = '"+group+"'")
		case layout.Partitions > 0 && s.duplicatesTables():
			// The tables that stay whole are only read, so each observer can have a copy.
			tableLayout = withTableOption(layout, "DUPLICATE_SCOPE = 'cluster'")
		}
		plan.Create = append(plan.Create, s.CreateTable(table, tableLayout))
	}

	indexOption := ""
	if layout.Partitions > 0 {
		indexOption = " LOCAL"
	}
	plan.Finish = mysql.KeyStages(tables, layout, indexOption)
	plan.Finish = append(plan.Finish, []engine.Job{s.compact()})
	if s.isFrom4(0) { // 3.x gathers statistics as it compacts
		plan.Finish = append(plan.Finish, ddl.JobPerTable(tables, gatherStatistics))
	}
	return plan, errors.Join(layout.Check(), s.checkLayout(layout))
}

// duplicatesTables is false for 4.0 and 4.1, which keep no copies of a table.
func (s schema) duplicatesTables() bool { return s.isFrom4(2) || !s.isFrom4(0) }

// withTableOption puts an option before the user's own.
func withTableOption(layout engine.Layout, option string) engine.Layout {
	layout.TableOptions = strings.TrimSpace(option + " " + layout.TableOptions)
	return layout
}

func (s schema) createTableGroup(name string, partitions int) engine.Step {
	sharding := " SHARDING = 'PARTITION'"
	if !s.isFrom4(2) {
		sharding = fmt.Sprintf(" PARTITION BY HASH PARTITIONS %d", partitions)
	}
	return engine.Step{
		SQL: "CREATE TABLEGROUP IF NOT EXISTS " + name + sharding,
		// Done lets an administrator make the group for a user who may not.
		Done: "SHOW TABLEGROUPS WHERE tablegroup_name = '" + name + "'",
	}
}

func gatherStatistics(table *db.Table) engine.Job {
	return engine.Job{{
		SQL:      "CALL dbms_stats.gather_table_stats(DATABASE(), '" + table.Name + "', degree => 8)",
		Optional: "the optimizer has no statistics of the tables",
	}}
}

// compact merges the rows that the load left in memory and in increments, through which every read would go.
func (s schema) compact() engine.Job {
	const freeze = "ALTER SYSTEM MAJOR FREEZE"
	const notCompacted = "the tables are not compacted, which slows reads; run `dbdyno tenant compact` as root@sys"
	if !s.isFrom4(0) { // on 3.x only the sys tenant may freeze
		return engine.Job{{SQL: freeze, Optional: notCompacted}}
	}

	// A freeze is ignored while another is under way, and shows in the view only after a while.
	const cannotWait = "the load cannot wait for the compaction"
	const idle = "status = 'IDLE' AND last_scn >= frozen_scn"
	return engine.Job{
		{
			SQL:      "SELECT status" + fromCompactions,
			Until:    untilCompaction(idle),
			Optional: cannotWait,
		},
		{
			SQL:      "SELECT last_scn INTO @dbdyno_compacted" + fromCompactions,
			Optional: cannotWait,
		},
		{
			SQL:      freeze,
			Until:    untilCompaction(idle + " AND last_scn > COALESCE(@dbdyno_compacted, 0)"),
			Optional: notCompacted,
		},
	}
}

const fromCompactions = " FROM oceanbase.DBA_OB_MAJOR_COMPACTION"

// untilCompaction returns a query for Step.Until. It also returns a row if the compaction is stuck, since waiting
// for the condition would then never end.
func untilCompaction(condition string) string {
	const stuck = "'YES' IN (is_error, is_suspended)"
	return "SELECT CASE WHEN " + stuck +
		" THEN 'the compaction has failed or is suspended; see DBA_OB_MAJOR_COMPACTION' END" +
		fromCompactions + " WHERE " + stuck + " OR (" + condition + ")"
}

func (s schema) checkLayout(layout engine.Layout) error {
	var errs []error
	if s.sysTenant {
		errs = append(errs, errors.New("this is OceanBase's sys tenant, whose little memory the whole cluster"+
			" depends on; name another with USER@TENANT, or make one with `dbdyno tenant create`"))
	}
	if layout.FillFactor != 0 {
		errs = append(errs, spelling.Errorf("%v: OceanBase updates no row in place; the nearest is %v PCTFREE=N",
			engine.FillFactorFlag, engine.TableOptionsFlag))
	}
	if len(layout.Tablespaces) > 0 {
		errs = append(errs, spelling.Errorf(
			"%v: OceanBase places the tables by itself, and has tablespaces only to encrypt them",
			engine.TablespaceFlag))
	}
	return errors.Join(errs...)
}

// Drop also removes dbdyno's table groups that are empty.
func (s schema) Drop(ctx context.Context, conn db.Conn, tables []*db.Table) error {
	if err := s.Schema.Drop(ctx, conn, tables); err != nil {
		return err
	}
	if slices.ContainsFunc(tables, func(table *db.Table) bool { return table.PartitionBy != "" }) {
		dropEmptyTableGroups(ctx, conn)
	}
	return nil
}

// dropEmptyTableGroups tries to drop each of dbdyno's groups. The server refuses a group that has a table, and a user
// without the right. Neither is a failure.
func dropEmptyTableGroups(ctx context.Context, conn db.Conn) {
	rows, _ := conn.Query(ctx, "SHOW TABLEGROUPS")
	tried := map[string]bool{}
	for _, row := range rows {
		group := row[0]
		partitions, hasPrefix := strings.CutPrefix(group, tableGroupPrefix)
		isOwn := hasPrefix && strings.Trim(partitions, "0123456789") == ""
		if !isOwn || tried[group] {
			continue
		}
		tried[group] = true
		_ = db.Exec(ctx, conn, "DROP TABLEGROUP IF EXISTS "+group)
	}
}
