package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
	"github.com/dbdyno/dbdyno/internal/result"
)

// probe implements engine.Probe and engine.LoginProbe. A query is empty if the server cannot answer it.
type probe struct {
	inspect.LoginTally
	sessionsSQL, totalsSQL, statementsSQL string
}

// probeFacts is what the probe's queries depend on.
type probeFacts struct {
	// version has the major version before the point.
	version              float64
	backendPID           int
	uptime               time.Duration
	databaseOID, userOID string
	// statementsSchema is the schema of pg_stat_statements, or empty without that extension.
	statementsSchema string

	tracksCounts, tracksActivities, seesCheckpointer bool
}

// MonitorSupport implements engine.Inspector.
func (Inspector) MonitorSupport(ctx context.Context, conn db.Conn) (*engine.MonitorSupport, error) {
	facts, err := readProbeFacts(ctx, conn)
	if err != nil {
		return nil, err
	}
	p := &probe{
		sessionsSQL:   facts.sessionsSQL(),
		totalsSQL:     facts.totalsSQL(),
		statementsSQL: facts.findStatementsSQL(ctx, conn),
	}
	support := &engine.MonitorSupport{
		Probe: p,
		Process: engine.Process{
			Names:  []string{"postgres", "postmaster"},
			Uptime: facts.uptime,
			Child:  facts.backendPID,
		},
	}

	if !facts.tracksCounts {
		support.AddGap("buffer hits and transactions are not counted; set track_counts = on")
	}
	if facts.version < 14 && !facts.tracksActivities {
		p.sessionsSQL = ""
		support.AddGap("waits are not measured; set track_activities = on")
	}
	if !facts.seesCheckpointer {
		support.AddGap("a checkpoint may show only when it ends, since the user may not see the checkpointer;" +
			" GRANT pg_read_all_stats to it")
	}
	if p.statementsSQL == "" {
		support.AddGap("statements are not ranked; add pg_stat_statements to shared_preload_libraries, restart," +
			" and CREATE EXTENSION pg_stat_statements")
	}
	return support, nil
}

func readProbeFacts(ctx context.Context, conn db.Conn) (probeFacts, error) {
	const sql = "SELECT current_setting('server_version_num'), pg_backend_pid()," +
		" extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())," +
		" datid, usesysid, current_setting('track_counts')," +
		" (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements')," +
		" (SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'checkpointer')," +
		" current_setting('track_activities')" +
		" FROM pg_stat_activity WHERE pid = pg_backend_pid()"
	rows, err := conn.Query(ctx, sql)
	if err != nil || len(rows) != 1 {
		return probeFacts{}, errors.Join(err, errors.New("pg_stat_activity does not show this session"))
	}
	row := rows[0]
	return probeFacts{
		version:          inspect.Float(row[0]) / 10000,
		backendPID:       int(inspect.Int(row[1])),
		uptime:           time.Duration(inspect.Float(row[2]) * float64(time.Second)),
		databaseOID:      row[3],
		userOID:          row[4],
		tracksCounts:     row[5] == "on",
		statementsSchema: row[6],
		seesCheckpointer: row[7] != "0",
		tracksActivities: row[8] == "on",
	}, nil
}

// sessionsSQL calls the function behind pg_stat_activity, which spares the server a join each time.
func (f probeFacts) sessionsSQL() string {
	isOwn := "datid = " + f.databaseOID + " AND usesysid = " + f.userOID +
		" AND application_name = current_setting('application_name')"
	// Without a privilege the backend_type of others is hidden, but only clients have both a user and a database.
	return "SELECT " + inspect.Tag + " wait_event_type, wait_event, count(*), state = 'active', " + isOwn + "," +
		" pg_get_userbyid(usesysid), (SELECT datname FROM pg_database WHERE oid = datid), application_name" +
		" FROM pg_stat_get_activity(NULL)" +
		" WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid()" +
		" AND coalesce(backend_type, 'client backend') = 'client backend'" +
		" GROUP BY 1, 2, 4, datid, usesysid, application_name"
}

// totalsColumns lists the first columns of totalsSQL. The last column says whether a checkpoint is under way.
var totalsColumns = []result.Counter{
	result.BufferHits, result.BufferMisses, result.Deadlocks, result.LogBytes, result.LogFlushes,
	result.Checkpoints, result.ForcedCheckpoints, result.PagesWritten, result.Transactions,
}

// totalsSQL calls the functions behind the views, which spares the server a join each time.
func (f probeFacts) totalsSQL() string {
	logFlushes := "NULL"
	switch {
	case f.version >= 18:
		logFlushes = "(SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal')"
	case f.version >= 14:
		logFlushes = "(SELECT wal_sync FROM pg_stat_wal)"
	}
	checkpoints := "SELECT checkpoints_timed + checkpoints_req, checkpoints_req, buffers_checkpoint" +
		" FROM pg_stat_bgwriter"
	if f.version >= 17 {
		checkpoints = "SELECT num_timed + num_requested, num_requested, buffers_written FROM pg_stat_checkpointer"
	}

	return "SELECT " + inspect.Tag + " pg_stat_get_db_blocks_hit(d)," +
		" pg_stat_get_db_blocks_fetched(d) - pg_stat_get_db_blocks_hit(d)," +
		" pg_stat_get_db_deadlocks(d)," +
		" CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - '0/0' END," +
		" " + logFlushes + ", c.*," +
		" (SELECT sum(pg_stat_get_db_xact_commit(oid) + pg_stat_get_db_xact_rollback(oid)) FROM pg_database" +
		" WHERE current_setting('track_counts') = 'on')," +
		" EXISTS (SELECT FROM pg_stat_get_activity(NULL)" +
		" WHERE backend_type = 'checkpointer' AND wait_event IS DISTINCT FROM 'CheckpointerMain')" +
		" FROM CAST(" + f.databaseOID + " AS oid) d, (" + checkpoints + ") c"
}

// findStatementsSQL returns the query on pg_stat_statements that the server answers, or the empty string.
func (f probeFacts) findStatementsSQL(ctx context.Context, conn db.Conn) string {
	if f.statementsSchema == "" {
		return ""
	}
	// The column was total_time before version 1.8 of the extension.
	for _, column := range []string{"total_exec_time", "total_time"} {
		sql := "SELECT " + inspect.Tag + " queryid, min(query), sum(calls), sum(" + column + ") / 1000" +
			" FROM " + f.statementsSchema + ".pg_stat_statements" +
			" WHERE dbid = " + f.databaseOID + " AND userid = " + f.userOID +
			" AND strpos(query, '" + inspect.Tag + "') = 0" +
			" GROUP BY 1"
		if err := db.Exec(ctx, conn, sql); err == nil {
			return sql
		}
	}
	return ""
}

func (p *probe) Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error) {
	const eventType, event, count, active, own, user, database, application = 0, 1, 2, 3, 4, 5, 6, 7
	if p.sessionsSQL == "" {
		return nil, engine.ErrSessionsUntracked
	}
	rows, err := conn.Query(ctx, p.sessionsSQL)

	p.ResetLogins()
	var waits []result.Wait
	for _, row := range rows {
		wait := result.Wait{
			Name:  row[eventType] + ":" + row[event],
			Class: WaitClass(row[eventType], row[event]),
			Count: inspect.Int(row[count]),
		}
		login := result.Login{User: row[user], Database: row[database], Application: row[application]}
		isOwn := row[own] == "t"
		p.AddLogins(login, isOwn, row[active] == "t", wait.Count)
		if isOwn && wait.Class != result.ForClient {
			waits = append(waits, wait)
		}
	}
	return waits, err
}

func (p *probe) Totals(ctx context.Context, conn db.Conn) (engine.Totals, error) {
	totals := engine.Totals{Counters: map[result.Counter]int64{}}
	rows, err := conn.Query(ctx, p.totalsSQL)
	for _, row := range rows {
		for i, counter := range totalsColumns {
			if row[i] != "" {
				totals.Counters[counter] = inspect.Int(row[i])
			}
		}
		totals.Checkpointing = row[len(totalsColumns)] == "t"
	}
	return totals, err
}

func (p *probe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if p.statementsSQL == "" {
		return nil, nil
	}
	return inspect.Statements(ctx, conn, p.statementsSQL)
}
