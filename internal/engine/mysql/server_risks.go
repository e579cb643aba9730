package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/server"
)

// TieToOthers implements server.Replicator.
func (serverDriver) TieToOthers(s *server.Server) string {
	values := s.ValuesIn(s.SettingsFile())
	switch {
	case values.IsOn("wsrep_on"):
		return "is a node of a cluster (wsrep_on)"
	case values["group_replication_group_name"] != "":
		return "is a node of a cluster (group_replication_group_name)"
	default:
		return ""
	}
}

// MemoryTables implements server.MemoryTableLister.
func (serverDriver) MemoryTables(ctx context.Context, conn db.Conn, lock bool) ([]string, error) {
	tables, err := conn.Query(ctx, "SELECT table_schema, table_name FROM information_schema.tables"+
		" WHERE engine = 'MEMORY' AND table_type = 'BASE TABLE' ORDER BY 1, 2")
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	if lock {
		var locks []string
		for _, table := range tables {
			locks = append(locks, backquotedPath(table)+" READ")
		}
		if err := db.Exec(ctx, conn, "LOCK TABLES "+strings.Join(locks, ", ")); err != nil {
			return nil, err
		}
	}

	var withRows []string
	for _, table := range tables {
		hasRows, err := engine.Exists(ctx, conn, "SELECT 1 FROM "+backquotedPath(table)+" LIMIT 1")
		if err != nil {
			return nil, err
		}
		if hasRows {
			withRows = append(withRows, strings.Join(table, "."))
		}
	}
	return withRows, nil
}

// backquotedPath quotes each of some names, and joins them with dots.
func backquotedPath(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, "`"+strings.ReplaceAll(name, "`", "``")+"`")
	}
	return strings.Join(quoted, ".")
}

// persistOnlyQuery selects the variables for which SET PERSIST_ONLY has stored a value that the server does not have
// yet. It leaves out a variable that SET GLOBAL overrides, since dbdyno carries that value over a restart.
const persistOnlyQuery = "SELECT variable_name FROM performance_schema.persisted_variables p" +
	" JOIN performance_schema.global_variables g USING (variable_name)" +
	" JOIN performance_schema.variables_info USING (variable_name)" +
	" WHERE variable_source <> 'DYNAMIC' AND p.variable_value <> g.variable_value ORDER BY 1"

// UnloadedSettings implements server.Driver.
func (d serverDriver) UnloadedSettings(
	ctx context.Context, s *server.Server, conn db.Conn, files []string,
) ([]string, error) {
	started := server.ModTime(serverPIDFile(s))
	unloaded := server.FilesChangedSince(files, started)
	persistedFile, _ := d.PersistedSettings(s)
	if !server.ModTime(persistedFile).After(started) {
		return unloaded, nil
	}

	rows, err := conn.Query(ctx, persistOnlyQuery)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		unloaded = append(unloaded, row[0]+" (SET PERSIST_ONLY)")
	}
	return unloaded, nil
}

// ReadCrashRisks implements server.Driver.
func (serverDriver) ReadCrashRisks(
	ctx context.Context, _ *server.Server, conn db.Conn, risks *server.CrashRisks,
) error {
	survivesCrash := func(storageEngine string) bool { return storageEngine == "InnoDB" }
	return ReadServerCrashRisks(ctx, conn, risks, survivesCrash)
}

const tablesAtRiskQuery = "SELECT table_schema, table_name, engine FROM information_schema.tables" +
	" WHERE table_type NOT IN ('VIEW', 'SYSTEM VIEW')" +
	" AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema'%s)" +
	" ORDER BY 1, 2"

// ReadServerCrashRisks implements server.Driver.ReadCrashRisks for a product that speaks MySQL's protocol. It leaves
// out the tables in MySQL's system databases and in any further ones.
func ReadServerCrashRisks(
	ctx context.Context, conn db.Conn, risks *server.CrashRisks,
	survivesCrash func(storageEngine string) bool, systemDatabases ...string,
) (err error) {
	risks.TornPages, err = safeguardTurnedOff(ctx, conn, "SHOW VARIABLES LIKE 'innodb_doublewrite'")
	if err != nil {
		return err
	}
	risks.NoRecovery, err = safeguardTurnedOff(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'")
	if err != nil {
		return err
	}

	var further strings.Builder
	for _, name := range systemDatabases {
		fmt.Fprintf(&further, ", '%s'", name)
	}
	rows, err := conn.Query(ctx, fmt.Sprintf(tablesAtRiskQuery, further.String()))
	if err != nil {
		return err
	}
	for _, row := range rows {
		table := server.Table{Database: row[0], Name: row[1]}
		if storageEngine := row[2]; !survivesCrash(storageEngine) {
			table.Fragility = storageEngine
		}
		risks.AddTable(table)
	}
	return nil
}

// safeguardTurnedOff runs a SHOW statement for one variable. It returns "NAME = VALUE" if the variable is off, and
// otherwise nothing.
func safeguardTurnedOff(ctx context.Context, conn db.Conn, show string) (string, error) {
	rows, err := conn.Query(ctx, show)
	if err != nil || len(rows) != 1 {
		return "", err
	}
	if value := strings.ToUpper(rows[0][1]); value != "OFF" && value != "DETECT_ONLY" {
		return "", nil
	}
	return strings.Join(rows[0], " = "), nil
}
