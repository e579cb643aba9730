package server

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// CrashRisks is what a crash of a running server would touch, beside the workloads' own tables.
type CrashRisks struct {
	// Tables is those of others, in any database. Fragile is those of them that recovery empties or does not repair.
	Tables, Fragile []string
	// Clients is the connections of others.
	Clients int64
	// TornPages is the setting by which a write that is cut short may ruin a page, and NoRecovery the one by which the
	// server would never start again.
	TornPages, NoRecovery string

	expendable TableFilter
}

var workloadTable = regexp.MustCompile(`^(bmsql\d*_(warehouse|district|item|customer|history|oorder|new_order|stock|order_line|config)|sbtest\d+|dbdyno_load_\w+)$`)

func isWorkloadTable(table string, fragile bool) bool {
	return workloadTable.MatchString(table) && (!fragile || !strings.HasPrefix(table, "sbtest"))
}

// add takes a table's database, schema and name, and why it is fragile if it is.
func (k *CrashRisks) add(database, schema, table, fragile string) {
	if database == Database && (schema == "" || schema == "public") && k.expendable(table, fragile != "") {
		return
	}
	name := strings.Join(slices.DeleteFunc([]string{database, schema, table}, func(part string) bool { return part == "" }), ".")
	if k.Tables = append(k.Tables, name); fragile != "" {
		k.Fragile = append(k.Fragile, name+" ("+fragile+")")
	}
}

// FindCrashRisks asks the server. The caller should have no other connection to it.
func (s *Server) FindCrashRisks(ctx context.Context, expendable TableFilter) (k CrashRisks, err error) {
	k.expendable = expendable
	ctx, cancel := context.WithTimeout(ctx, 4*engine.AnswerTimeout)
	defer cancel()
	conn, err := s.Connect(ctx)
	if err != nil {
		return k, err
	}
	defer conn.Close()
	clients, err := s.otherClients(ctx, conn)
	if err != nil {
		return k, err
	}
	k.Clients = int64(len(clients))
	if s.Engine.Protocol() == db.Postgres {
		err = s.postgresStakes(ctx, conn, &k)
	} else {
		err = s.mysqlStakes(ctx, conn, &k)
	}
	return k, err
}

func (s *Server) postgresStakes(ctx context.Context, conn db.Conn, k *CrashRisks) error {
	if off, err := engine.Exists(ctx, conn, "SELECT 1 WHERE current_setting('full_page_writes') = 'off'"); err != nil {
		return err
	} else if off {
		k.TornPages = "full_page_writes = off"
	}
	databases, err := conn.Query(ctx, "SELECT datname FROM pg_database WHERE datallowconn ORDER BY 1")
	if err != nil {
		return err
	}
	target, err := s.Target()
	if err != nil {
		return err
	}
	for _, database := range databases {
		target.Database = database[0]
		inside, err := dial(ctx, target)
		if err != nil {
			return fmt.Errorf("database %s: %w", target.Database, err)
		}
		// Ids below 16384 are the system's own. A partition goes by its parent's name.
		tables, err := inside.Query(ctx, "SELECT DISTINCT n.nspname, coalesce(p.relname, c.relname), CASE c.relpersistence WHEN 'u' THEN 'unlogged' ELSE '' END"+
			" FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_inherits i ON i.inhrelid = c.oid LEFT JOIN pg_class p ON p.oid = i.inhparent"+
			" WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't' AND c.oid >= 16384 ORDER BY 1, 2")
		if inside.Close(); err != nil {
			return fmt.Errorf("database %s: %w", target.Database, err)
		}
		for _, row := range tables {
			k.add(target.Database, row[0], row[1], row[2])
		}
	}
	return nil
}

func (s *Server) mysqlStakes(ctx context.Context, conn db.Conn, k *CrashRisks) error {
	for _, q := range []struct {
		sql  string
		into *string
	}{{"SHOW VARIABLES LIKE 'innodb_doublewrite'", &k.TornPages}, {"SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'", &k.NoRecovery}} {
		rows, err := conn.Query(ctx, q.sql)
		if err != nil {
			return err
		}
		if len(rows) == 1 && slices.Contains([]string{"OFF", "DETECT_ONLY"}, strings.ToUpper(rows[0][1])) {
			*q.into = strings.Join(rows[0], " = ")
		}
	}
	tables, err := conn.Query(ctx, "SELECT table_schema, table_name, engine FROM information_schema.tables WHERE table_type NOT IN ('VIEW', 'SYSTEM VIEW')"+
		" AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'oceanbase') ORDER BY 1, 2")
	for _, row := range tables {
		if row[2] == "InnoDB" || s.Engine == db.OceanBase {
			row[2] = ""
		}
		k.add(row[0], "", row[1], row[2])
	}
	return err
}
