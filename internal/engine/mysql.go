package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
	"github.com/dbdyno/dbdyno/internal/result"
)

// showIsolation has both names of the variable, since some versions know only one.
const showIsolation = "SHOW VARIABLES WHERE variable_name IN ('transaction_isolation', 'tx_isolation')"

func newMySQL(mariaDB bool) *Engine {
	name := db.MySQL
	if mariaDB {
		name = db.MariaDB
	}
	return &Engine{
		Name: string(name),
		Dialect: Dialect{
			// Terminals have autocommit off, so they need no BEGIN.
			Controls:  db.Controls{CommitAlone: true},
			ForUpdate: " FOR UPDATE", ForDelete: " FOR UPDATE", ConcatFormat: "CONCAT(%s, %s)", LockingReads: true,
			Clock: "SELECT UNIX_TIMESTAMP(NOW(6))", NewID: "0", GrantCreate: "GRANT ALL ON the_database.* TO the_user",
			Isolation: showIsolation,
			Running:   "SELECT id FROM information_schema.processlist WHERE info LIKE '%s%%'", Cancel: "KILL QUERY %d",
			// InnoDB samples twenty pages for its statistics, and can take ten warehouses for ten thousand.
			// Reading all of a warehouse's stock then looks cheaper than looking up ten items.
			ByPrimaryKey: " FORCE INDEX (PRIMARY)", JoinInOrder: " STRAIGHT_JOIN ",
		},
		Schema: mysqlSchema{mariaDB},
		Server: mysqlServer{mariaDB},
		classes: map[string]Class{
			"1213": Conflict, "1205": Conflict, "1020": Conflict, "3101": Conflict,
			"1062": Duplicate, "1050": AlreadyExists, "1290": Demoted, "1792": Demoted, "1836": Demoted,
			"1045": Denied, "1698": Denied, "1142": Forbidden, "1040": TooManyConnections, "1203": TooManyConnections, "1226": TooManyConnections,
			"1054": Mismatched, "1146": Mismatched, "1176": Mismatched, "1136": Mismatched, "1364": Mismatched, "1665": Mismatched,
		},
		remedies:  map[string]string{"1665": "set binlog_format = ROW on the server, or pass --isolation repeatable-read"},
		newDialer: func(target db.Target, host db.Host) (dialer, error) { return mysql.NewDialer(target, host) },
	}
}

type mysqlServer struct{ mariaDB bool }

func (s mysqlServer) Setup(session Session) []string {
	switch {
	case session.isTerminal():
		return mysqlSetup(session, "completion_type = 0")
	case s.mariaDB:
		return mysqlSetup(session, "completion_type = 0", "lock_wait_timeout = 60", "max_statement_time = 0")
	default:
		return mysqlSetup(session, "completion_type = 0", "lock_wait_timeout = 60", "max_execution_time = 0")
	}
}

// mysqlSetup sets what every product of this protocol needs, and a product's own variables.
func mysqlSetup(session Session, own ...string) []string {
	// A deadlock ends the transaction in mid-batch. With autocommit on, the statements after it would commit.
	autocommit := "autocommit = 1"
	if session.isTerminal() && !session.Autocommit {
		autocommit = "autocommit = 0"
	}
	statements := []string{strings.Join(append([]string{"SET time_zone = '+00:00'", autocommit}, own...), ", ")}
	if session.isTerminal() {
		statements = append(statements, "SET SESSION TRANSACTION ISOLATION LEVEL "+session.Isolation.SQL())
	}
	return statements
}

func (mysqlServer) Identify(ctx context.Context, conn db.Conn) (*Engine, string, error) {
	rows, err := conn.Query(ctx, "SELECT VERSION(), @@version_comment")
	if err != nil || len(rows) != 1 || len(rows[0]) != 2 {
		return nil, "", cmp.Or(err, errors.New("the server does not say"))
	}
	// OceanBase's VERSION() is a variable, which can be set to anything for clients that insist on MySQL.
	if version := OceanBaseVersion(rows[0][1] + " " + rows[0][0]); version != "" {
		return identifyOceanBase(ctx, conn, version)
	}
	return newMySQL(strings.Contains(rows[0][0], "MariaDB")), rows[0][0], nil
}

func (mysqlServer) Isolation(ctx context.Context, conn db.Conn) (db.Isolation, error) {
	return readIsolation(ctx, conn, showIsolation)
}

func (mysqlServer) ReadOnly(ctx context.Context, conn db.Conn) (bool, error) {
	value, err := queryText(ctx, conn, "SELECT @@global.read_only")
	return err == nil && value != "0" && value != "OFF", err
}

func (mysqlServer) Encrypted(ctx context.Context, conn db.Conn) (bool, error) {
	cipher, err := queryText(ctx, conn, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")
	return cipher != "", err
}

func (mysqlServer) Limits(ctx context.Context, conn db.Conn) (Limits, error) {
	var most, userMost, userUsed, statements int64
	err := db.QueryInts(ctx, conn, "SELECT @@max_connections, @@max_user_connections, @@max_prepared_stmt_count, COUNT(*)"+
		" FROM information_schema.processlist WHERE user = SUBSTRING_INDEX(CURRENT_USER(), '@', 1)", &most, &userMost, &statements, &userUsed)
	if err != nil {
		return Limits{}, err
	}
	status, err := db.QueryPairs(ctx, conn, "SHOW GLOBAL STATUS WHERE variable_name IN ('Threads_connected', 'Prepared_stmt_count')")
	if err != nil {
		return Limits{}, err
	}
	// A server without these counters counts as idle, and connecting then tells the rest.
	used, _ := strconv.ParseInt(status["Threads_connected"], 10, 64)
	prepared, _ := strconv.ParseInt(status["Prepared_stmt_count"], 10, 64)
	limits := Limits{
		Connections:        []Limit{{"max_connections", most, most - used}},
		PreparedStatements: []Limit{{"max_prepared_stmt_count", statements, statements - prepared}},
	}
	if userMost > 0 {
		limits.Connections = append(limits.Connections, Limit{"max_user_connections", userMost, userMost - userUsed})
	}
	return limits, nil
}

func (mysqlServer) Grants(context.Context, db.Conn, []*db.Table, *db.Catalog) ([]db.Row, error) {
	return nil, nil
}

func (mysqlServer) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	return db.QueryPairs(ctx, conn, "SHOW GLOBAL VARIABLES")
}

func (mysqlServer) Durability(ctx context.Context, conn db.Conn, tables []*db.Table) (result.Durability, error) {
	settings, err := db.QueryPairs(ctx, conn, "SHOW VARIABLES WHERE variable_name IN ('innodb_flush_log_at_trx_commit',"+
		" 'innodb_doublewrite', 'innodb_flush_method', 'log_bin', 'sql_log_bin', 'sync_binlog', 'debug_no_sync')")
	if err != nil {
		return result.Durability{}, err
	}
	redo, err := queryText(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Innodb_redo_log_enabled'")
	if err != nil {
		return result.Durability{}, err
	}
	if redo != "" {
		settings["Innodb_redo_log_enabled"] = redo
	}
	others, err := queryTables(ctx, conn, tables, "SELECT DISTINCT engine FROM information_schema.tables WHERE table_schema = DATABASE()"+
		" AND engine <> 'InnoDB' AND table_name IN "+nameList(tables))
	if err != nil {
		return result.Durability{}, err
	}
	judge := durabilityJudge{settings: settings}
	judge.lossIf("innodb_flush_log_at_trx_commit", "0", "2")
	judge.lossIf("Innodb_redo_log_enabled", "off")
	judge.lossIf("innodb_flush_method", "nosync", "littlesync")
	judge.lossIf("debug_no_sync", "on")
	// Recovery rolls back what the binary log lacks, so the log has to be flushed too.
	if judge.is("log_bin", "on") && !judge.is("sql_log_bin", "off") && !judge.is("sync_binlog", "1") {
		judge.losses = append(judge.losses, "sync_binlog = "+settings["sync_binlog"]+" with the binary log on")
	}
	judge.doubtIf("innodb_doublewrite", "off", "detect_only")
	for _, row := range others {
		if slices.Contains([]string{"MyISAM", "MEMORY", "Aria"}, row[0]) {
			judge.losses = append(judge.losses, "tables of the engine "+row[0]+", which has no transactions")
		} else {
			judge.doubts = append(judge.doubts, "tables of the engine "+row[0]+", whose settings dbdyno does not know")
		}
	}
	return judge.verdict("innodb_flush_log_at_trx_commit"), nil
}
