package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/postgres"
	"github.com/dbdyno/dbdyno/internal/result"
)

func newPostgres() *Engine {
	return &Engine{
		Name: string(db.Postgres),
		Dialect: Dialect{
			Controls: db.Controls{Begin: "BEGIN", BeginRead: "BEGIN READ ONLY"},
			// This is the lock that UPDATE takes; FOR UPDATE would also block foreign key checks.
			ForUpdate:     " FOR NO KEY UPDATE",
			ForDelete:     " FOR UPDATE",
			JoinInOrder:   " JOIN ",
			GrantCreate:   "GRANT CREATE ON SCHEMA public TO the_user",
			ConcatFormat:  "%s || %s",
			Clock:         "SELECT extract(epoch FROM clock_timestamp())",
			Isolation:     "SELECT 'level', current_setting('transaction_isolation')",
			Process:       "SELECT pg_backend_pid()",
			LocalSettings: []string{"SET LOCAL statement_timeout = 0", "SET LOCAL lock_timeout = '60s'"},
		},
		Schema: postgresSchema{},
		Server: postgresServer{},
		classes: map[string]Class{
			"40001": Conflict, "40P01": Conflict, "55P03": Conflict,
			"23505": Duplicate, "42P07": AlreadyExists, "25006": Demoted, "28P01": Denied, "42501": Forbidden, "53300": TooManyConnections,
			"42P01": Mismatched, "42703": Mismatched, "42883": Mismatched, "42804": Mismatched,
		},
		newDialer: func(target db.Target, host db.Host) (dialer, error) { return postgres.NewDialer(target, host) },
	}
}

type postgresServer struct{}

func (postgresServer) Setup(session Session) []string {
	level := "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL "
	if session.isTerminal() {
		return []string{level + session.Isolation.SQL()}
	}
	return []string{level + "READ COMMITTED", "SET statement_timeout = 0", "SET lock_timeout = '60s'"}
}

func (postgresServer) Identify(ctx context.Context, conn db.Conn) (*Engine, string, error) {
	version, err := queryText(ctx, conn, "SHOW server_version")
	if err != nil {
		return nil, "", err
	}
	if own, err := openGaussVersion(ctx, conn, version); own != "" || err != nil {
		return newOpenGauss(), own, err
	}
	return newPostgres(), version, nil
}

// Isolation reads what Setup has since changed.
func (postgresServer) Isolation(ctx context.Context, conn db.Conn) (db.Isolation, error) {
	return readIsolation(ctx, conn, "SELECT reset_val FROM pg_settings WHERE name = 'default_transaction_isolation'")
}

func (postgresServer) ReadOnly(ctx context.Context, conn db.Conn) (bool, error) {
	return Exists(ctx, conn, "SELECT 1 WHERE current_setting('transaction_read_only') = 'on'")
}

// Encrypted asks the connection if it can, since behind a pooler the server knows only of the pooler's.
func (postgresServer) Encrypted(ctx context.Context, conn db.Conn) (bool, error) {
	if encrypted, err := connEncrypted(conn); err == nil {
		return encrypted, nil
	}
	return Exists(ctx, conn, "SELECT 1 FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl")
}

func (postgresServer) Limits(ctx context.Context, conn db.Conn) (Limits, error) {
	// Without a privilege the backend_type of others is hidden, but only clients have both a user and a database.
	const clients = "(SELECT count(*) FROM pg_stat_activity WHERE usesysid IS NOT NULL AND datid IS NOT NULL" +
		" AND coalesce(backend_type, 'client backend') = 'client backend'"
	var most, reserved, used, superuser, roleMost, roleUsed, databaseMost, databaseUsed int64
	err := db.QueryInts(ctx, conn, "SELECT current_setting('max_connections'),"+
		" (SELECT sum(setting::int) FROM pg_settings WHERE name IN ('superuser_reserved_connections', 'reserved_connections')), "+
		clients+"), r.rolsuper::int, r.rolconnlimit, "+clients+" AND usesysid = r.oid), d.datconnlimit, "+clients+" AND datid = d.oid)"+
		" FROM pg_roles r, pg_database d WHERE r.rolname = session_user AND d.datname = current_database()",
		&most, &reserved, &used, &superuser, &roleMost, &roleUsed, &databaseMost, &databaseUsed)
	if superuser == 1 {
		return Limits{Connections: []Limit{{"max_connections", most, most - used}}}, err
	}
	return postgresLimits(Limit{"max_connections", most, most - reserved - used}, roleMost, roleUsed, databaseMost, databaseUsed), err
}

// postgresLimits leaves out those that are negative, which means none.
func postgresLimits(server Limit, roleMost, roleUsed, databaseMost, databaseUsed int64) Limits {
	limits := []Limit{
		server,
		{"the role's CONNECTION LIMIT", roleMost, roleMost - roleUsed},
		{"the database's CONNECTION LIMIT", databaseMost, databaseMost - databaseUsed},
	}
	return Limits{Connections: slices.DeleteFunc(limits, func(limit Limit) bool { return limit.Value < 0 })}
}

// tableUse finds the tables that a statement names, and the word before each.
var tableUse = regexp.MustCompile(`(DELETE FROM|INSERT INTO|UPDATE|FROM|JOIN|,) (\w+)`)

func (postgresServer) Grants(ctx context.Context, conn db.Conn, tables []*db.Table, catalog *db.Catalog) ([]db.Row, error) {
	var queries []string
	need := func(test, right, kind, name string) {
		queries = append(queries, fmt.Sprintf("SELECT 'GRANT %s ON %s%s TO ' || quote_ident(current_user)"+
			" WHERE NOT has_%s_privilege((SELECT oid FROM pg_class WHERE relname = '%[3]s' AND pg_table_is_visible(oid)), '%[1]s')", right, kind, name, test))
	}
	byName := map[string]*db.Table{}
	for _, table := range tables {
		byName[table.Name] = table
	}
	for _, statement := range catalog.Statements {
		for _, use := range tableUse.FindAllStringSubmatch(statement.SQL, -1) {
			table := byName[use[2]]
			switch right, _, _ := strings.Cut(use[1], " "); {
			case table == nil:
			case right == "DELETE":
				need("table", right, "", table.Name)
			case right == "INSERT" || right == "UPDATE":
				need("any_column", right, "", table.Name)
				if right == "INSERT" && table.Sequence != "" && !strings.Contains(statement.SQL, "("+table.Columns[0].Name+",") {
					need("sequence", "USAGE", "SEQUENCE ", table.Sequence)
				}
			default:
				need("any_column", "SELECT", "", table.Name)
			}
		}
	}
	slices.Sort(queries)
	var grants []db.Row
	for some := range slices.Chunk(slices.Compact(queries), 200) { // a longer UNION may be too deep for the server's stack
		rows, err := conn.Query(ctx, strings.Join(some, " UNION ALL "))
		if err != nil {
			return nil, err
		}
		grants = append(grants, rows...)
	}
	return grants, nil
}

// Settings leaves out what Setup has changed.
func (postgresServer) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	return db.QueryPairs(ctx, conn, "SELECT name, CASE WHEN name = 'transaction_isolation' THEN"+
		" (SELECT reset_val FROM pg_settings WHERE name = 'default_transaction_isolation')"+
		" WHEN source <> 'session' THEN current_setting(name) WHEN reset_val = '0' THEN '0' ELSE reset_val || coalesce(unit, '') END FROM pg_settings")
}

func (postgresServer) Durability(ctx context.Context, conn db.Conn, tables []*db.Table) (result.Durability, error) {
	judge, err := postgresCommits(ctx, conn, tables, "'full_page_writes'")
	if err != nil {
		return result.Durability{}, err
	}
	judge.doubtIf("full_page_writes", "off")
	return judge.verdict("fsync", "synchronous_commit"), nil
}

// postgresCommits judges all but torn pages, for which it reads the given list of settings.
func postgresCommits(ctx context.Context, conn db.Conn, tables []*db.Table, more string) (*durabilityJudge, error) {
	settings, err := db.QueryPairs(ctx, conn, "SELECT name, setting FROM pg_settings"+
		" WHERE name IN ('fsync', 'synchronous_commit', 'wal_sync_method', "+more+")")
	if err != nil {
		return nil, err
	}
	unlogged, err := queryTables(ctx, conn, tables, "SELECT u.relname FROM pg_class c LEFT JOIN pg_inherits i ON i.inhparent = c.oid"+
		" JOIN pg_class u ON u.oid = coalesce(i.inhrelid, c.oid)"+
		" WHERE u.relpersistence <> 'p' AND "+inSchema+" AND c.relname IN "+nameList(tables)+" ORDER BY 1")
	judge := &durabilityJudge{settings: settings}
	judge.lossIf("fsync", "off")
	judge.lossIf("synchronous_commit", "off")
	if len(unlogged) > 0 {
		judge.losses = append(judge.losses, "unlogged tables: "+joinRows(unlogged))
	}
	return judge, err
}
