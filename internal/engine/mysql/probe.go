package mysql

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
	"github.com/dbdyno/dbdyno/internal/result"
)

// probe implements engine.Probe and engine.LoginProbe.
type probe struct {
	inspect.LoginTally
	// sessionID, user and database describe the probe's own session.
	sessionID, user, database string

	// threadPool is true if a few threads serve all sessions.
	threadPool bool
	// instrumented is true if performance_schema can be read, and timesLatches if it times latches.
	instrumented, timesLatches bool
	// samplesRowLocks is true for MariaDB from 10.6. That server rounds each wait for a row down to whole
	// milliseconds, so the probe counts the waiting sessions in place of reading their time.
	samplesRowLocks bool

	// commits is the number of COMMIT statements so far.
	commits string
	// autocommit is true while commits stands still, so that each write is its own transaction.
	autocommit bool
	// statementAges holds the whole seconds for which each statement had run at the last look.
	statementAges []float64
	// lockSeconds is the time that rows have been waited for.
	lockSeconds float64
	// endedLockSeconds is the part of lockSeconds that belongs to waits which have ended.
	endedLockSeconds float64
}

// roundsLockTimes matches the versions of MariaDB from 10.6.
var roundsLockTimes = regexp.MustCompile(`^(10\.([6-9]|\d\d)|1[1-9]|[2-9]\d)\..*MariaDB`)

// The parts of the advice on performance_schema.
const (
	nothingTimed      = "latches, data reads and statements are not timed; "
	latchInstrument   = "performance-schema-instrument = 'wait/synch/%=ON'"
	statementConsumer = "performance-schema-consumer-events-statements-current = ON"
)

// MonitorSupport implements engine.Inspector.
func (Inspector) MonitorSupport(ctx context.Context, conn db.Conn) (*engine.MonitorSupport, error) {
	const sql = "SELECT CONNECTION_ID(), SUBSTRING_INDEX(USER(), '@', 1), DATABASE()," +
		" @@performance_schema, @@version, @@thread_handling"
	const id, user, database, performanceSchema, version, threadHandling = 0, 1, 2, 3, 4, 5
	rows, sessionErr := conn.Query(ctx, sql)
	uptime, uptimeErr := Uptime(ctx, conn)
	if sessionErr != nil || uptimeErr != nil || len(rows) != 1 {
		return nil, errors.Join(sessionErr, uptimeErr, errors.New("the server does not describe this session"))
	}

	row := rows[0]
	p := &probe{
		sessionID:       row[id],
		user:            row[user],
		database:        row[database],
		samplesRowLocks: roundsLockTimes.MatchString(row[version]),
		threadPool:      row[threadHandling] == "pool-of-threads" || row[threadHandling] == "loaded-dynamically",
	}
	support := &engine.MonitorSupport{
		Probe:   p,
		Process: engine.Process{Names: []string{"mysqld", "mariadbd", "mysqld-debug"}, Uptime: uptime},
	}

	// A session that waits for a thread of the pool, or has left one to wait for its commit, shows as asleep.
	// The probe has to wait for a thread too, so it sees only the moments at which one is free.
	if p.threadPool {
		support.ConfigGaps = []string{"waits are not measured, since a thread pool hides them;" +
			" to see them, set thread_handling = one-thread-per-connection"}
	}
	if row[performanceSchema] == "0" {
		support.AddGap(nothingTimed + "set performance_schema = ON, " + latchInstrument + " and " + statementConsumer +
			", and restart")
		return support, nil
	}
	p.findInstruments(ctx, conn, support)
	return support, nil
}

// Uptime returns how long the server has been running.
func Uptime(ctx context.Context, conn db.Conn) (time.Duration, error) {
	seconds, err := db.QueryText(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Uptime'")
	return time.Duration(inspect.Int(seconds)) * time.Second, err
}

// findInstruments finds out what performance_schema times, and adds a gap for the rest.
func (p *probe) findInstruments(ctx context.Context, conn db.Conn, support *engine.MonitorSupport) {
	const latchesSQL = "SELECT 1 FROM performance_schema.setup_instruments" +
		" WHERE name LIKE 'wait/synch/%/innodb/%' AND enabled = 'YES' AND timed = 'YES' LIMIT 1"
	timesLatches, err := engine.Exists(ctx, conn, latchesSQL)
	p.instrumented = err == nil
	p.timesLatches = timesLatches
	switch {
	case !p.instrumented:
		support.AddGap(nothingTimed + "GRANT SELECT ON performance_schema.* to the user")
	case !p.timesLatches:
		support.AddGap("latches are not timed; set " + latchInstrument + ", and restart")
	}

	const consumerOffSQL = "SELECT 1 FROM performance_schema.setup_consumers" +
		" WHERE name = 'events_statements_current' AND enabled = 'NO'"
	consumerOff, _ := engine.Exists(ctx, conn, consumerOffSQL)
	if consumerOff {
		support.AddGap("prepared statements are not timed; set " + statementConsumer + ", and restart")
	}
}

// Statements has to ask for prepared statements apart, and finds them only while their sessions last.
func (p *probe) Statements(ctx context.Context, conn db.Conn, form db.Form) (map[string]result.Statement, error) {
	const digestsSQL = "SELECT digest, digest_text, count_star, sum_timer_wait / 1e12" +
		" FROM performance_schema.events_statements_summary_by_digest" +
		" WHERE schema_name = DATABASE() AND digest_text NOT LIKE '%performance_schema%'"
	const controlsSQL = digestsSQL + " AND TRIM(digest_text) IN ('BEGIN', 'COMMIT', 'ROLLBACK')"
	const preparedSQL = "SELECT sql_text, sql_text, SUM(count_execute), SUM(sum_timer_execute) / 1e12" +
		" FROM performance_schema.prepared_statements_instances" +
		" JOIN performance_schema.threads ON thread_id = owner_thread_id" +
		" WHERE processlist_db = DATABASE() AND processlist_user = SUBSTRING_INDEX(USER(), '@', 1)" +
		" GROUP BY sql_text"

	if !p.instrumented {
		return nil, nil
	}
	if form == db.AsText {
		return inspect.Statements(ctx, conn, digestsSQL)
	}

	statements, err := inspect.Statements(ctx, conn, preparedSQL)
	if err != nil {
		return statements, err
	}
	if _, commitIsPrepared := statements["COMMIT"]; commitIsPrepared {
		return statements, nil
	}
	controls, err := inspect.Statements(ctx, conn, controlsSQL)
	maps.Copy(statements, controls)
	return statements, err
}
