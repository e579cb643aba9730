package engine

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

type mysqlProbe struct {
	loginTally
	id, user, database string
	// pooled is true if a few threads serve all sessions.
	pooled bool
	// instrumented is true if performance_schema can be read, and latches if it times those.
	instrumented, latches bool
	// looksAtLocks is true for MariaDB from 10.6, which rounds each wait for a row down to whole milliseconds.
	looksAtLocks bool
	// commits is the COMMIT statements so far. While that stands still, each write is its own transaction.
	commits    string
	autocommit bool
	// ages is the whole seconds for which each statement had run at the last look.
	ages []float64
	// lockSeconds is the time that rows have been waited for, and endedSeconds the part of the waits that have ended.
	lockSeconds, endedSeconds float64
}

var roundsLockTimes = regexp.MustCompile(`^(10\.([6-9]|\d\d)|1[1-9]|[2-9]\d)\..*MariaDB`)

const rowLocks = "InnoDB row lock"

func (mysqlServer) MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error) {
	rows, err := conn.Query(ctx, "SELECT CONNECTION_ID(), SUBSTRING_INDEX(USER(), '@', 1), DATABASE(), @@performance_schema, @@version,"+
		" @@thread_handling")
	uptime, uptimeErr := queryText(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Uptime'")
	if err = errors.Join(err, uptimeErr); err != nil || len(rows) != 1 {
		return nil, errors.Join(err, errors.New("the server does not describe this session"))
	}
	probe := &mysqlProbe{id: rows[0][0], user: rows[0][1], database: rows[0][2], looksAtLocks: roundsLockTimes.MatchString(rows[0][4])}
	o := &MonitorSupport{Probe: probe, Process: Process{Names: []string{"mysqld", "mariadbd", "mysqld-debug"}, Uptime: time.Duration(number(uptime)) * time.Second}}
	// A session that waits for a thread of the pool, or has left one to wait for its commit, shows as asleep. And the look itself
	// has to wait for a thread, so it sees the moments at which one is free.
	probe.pooled = rows[0][5] == "pool-of-threads" || rows[0][5] == "loaded-dynamically"
	if probe.pooled {
		o.Gaps = append(o.Gaps, "waits are not measured, since a thread pool hides them;"+
			" to see them, set thread_handling = one-thread-per-connection")
	}
	const missing, latches = "latches, data reads and statements are not timed; ", "performance-schema-instrument = 'wait/synch/%=ON'"
	const prepared = "performance-schema-consumer-events-statements-current = ON"
	if rows[0][3] == "0" {
		o.Gaps = append(o.Gaps, missing+"set performance_schema = ON, "+latches+" and "+prepared+", and restart")
		return o, nil
	}
	probe.latches, err = Exists(ctx, conn, "SELECT 1 FROM performance_schema.setup_instruments WHERE name LIKE 'wait/synch/%/innodb/%' AND enabled = 'YES' AND timed = 'YES' LIMIT 1")
	if probe.instrumented = err == nil; err != nil {
		o.Gaps = append(o.Gaps, missing+"GRANT SELECT ON performance_schema.* to the user")
	} else if !probe.latches {
		o.Gaps = append(o.Gaps, "latches are not timed; set "+latches+", and restart")
	}
	if off, _ := Exists(ctx, conn, "SELECT 1 FROM performance_schema.setup_consumers WHERE name = 'events_statements_current' AND enabled = 'NO'"); off {
		o.Gaps = append(o.Gaps, "prepared statements are not timed; set "+prepared+", and restart")
	}
	return o, nil
}

// Sessions uses SHOW, since the table of the same name is copied to a temporary one each time.
func (p *mysqlProbe) Sessions(ctx context.Context, conn db.Conn) (waits []result.Wait, err error) {
	const id, user, database, command, age, state, statement = 0, 1, 3, 4, 5, 6, 7
	var queued float64
	if p.looksAtLocks {
		status, err := db.QueryPairs(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")
		if queued = number(status["Innodb_row_lock_current_waits"]); err != nil {
			return nil, err
		}
	}
	rows, err := conn.Query(ctx, "SHOW PROCESSLIST")
	p.reset()
	p.ages = p.ages[:0]
	for _, row := range rows {
		if len(row) <= statement || row[id] == p.id {
			continue
		}
		own, asleep := row[user] == p.user && row[database] == p.database, row[command] == "Sleep"
		if isClient := asleep || slices.Contains(clientCommands, row[command]); isClient && row[user] != "system user" {
			p.add(result.Login{User: row[user], Database: row[database]}, own, !asleep, 1)
		}
		if !own || asleep {
			continue
		}
		wait := result.Wait{Class: result.OnCPU, Count: 1}
		switch doing := strings.ToLower(row[state]); {
		case doing == "commit" || doing == "waiting for handler commit" || strings.Contains(doing, "semi-sync") || (row[statement] == "COMMIT" && doing == "starting"):
			wait.Name, wait.Class = "commit", result.ForLog
		// From 10.6 MariaDB waits for its log only when it is about to answer.
		case p.looksAtLocks && doing == "updating status" && p.commitsWith(row[statement]):
			wait.Name, wait.Class = "commit", result.ForLog
		case strings.HasPrefix(doing, "waiting for") && strings.HasSuffix(doing, " lock"):
			wait.Name, wait.Class = doing, result.ForLock
		case queued > 0:
			wait.Name, wait.Class, queued = rowLocks, result.ForLock, queued-1
		default:
			p.ages = append(p.ages, number(row[age]))
		}
		waits = append(waits, wait)
	}
	if p.pooled && err == nil {
		return nil, ErrUnseen
	}
	return waits, err
}

// clientCommands is those of a client's statement. Replication and the server's own threads have others.
var clientCommands = []string{"Query", "Execute", "Prepare", "Fetch", "Bulk_execute"}

func (p *mysqlProbe) commitsWith(statement string) bool {
	return statement == "COMMIT" || (p.autocommit && hasPrefix(statement, "UPDATE", "INSERT", "DELETE"))
}

var mysqlCounters = map[string]result.Counter{
	"Innodb_buffer_pool_read_requests": result.BufferHits, "Innodb_buffer_pool_reads": result.BufferMisses, "Innodb_os_log_written": result.LogBytes,
	"Innodb_os_log_fsyncs": result.LogFlushes, "Innodb_buffer_pool_pages_flushed": result.PagesWritten,
	"Innodb_row_lock_waits": result.LockWaits, "Innodb_deadlocks": result.Deadlocks, "Questions": result.Statements,
}

func (p *mysqlProbe) Totals(ctx context.Context, conn db.Conn) (Totals, error) {
	names := "'Com_commit', 'Innodb_row_lock_time', 'Innodb_checkpoint_age', 'Innodb_checkpoint_max_age', 'Innodb_redo_log_logical_size', 'Innodb_redo_log_capacity_resized'"
	names += ", 'Innodb_row_lock_current_waits'"
	for name := range mysqlCounters {
		names += ", '" + name + "'"
	}
	status, err := db.QueryPairs(ctx, conn, "SHOW GLOBAL STATUS WHERE variable_name IN ("+names+")")
	if err != nil {
		return Totals{}, err
	}
	p.autocommit, p.commits = p.commits == status["Com_commit"], status["Com_commit"]
	totals := Totals{Counters: map[result.Counter]int64{}, Waits: map[string]result.Wait{}}
	for name, counter := range mysqlCounters {
		if text, counted := status[name]; counted {
			totals.Counters[counter] = int64(number(text))
		}
	}
	totals.Counters[result.BufferHits] -= totals.Counters[result.BufferMisses]
	// MariaDB forces pages out at 7/8 of its greatest age, and MySQL at about 3/4 of its capacity.
	totals.Checkpointing = number(status["Innodb_checkpoint_age"]) > 0.8*number(status["Innodb_checkpoint_max_age"]) ||
		number(status["Innodb_redo_log_logical_size"]) > 0.7*number(status["Innodb_redo_log_capacity_resized"])
	if p.pooled { // the timed waits alone would pass for all of the sessions' time
		return totals, nil
	}
	if !p.looksAtLocks {
		p.timeRowLocks(number(status["Innodb_row_lock_time"])/1000, int(number(status["Innodb_row_lock_current_waits"])))
		totals.Waits[rowLocks] = result.Wait{
			Name: rowLocks, Class: result.ForLock, Seconds: p.lockSeconds, Count: totals.Counters[result.LockWaits],
		}
	}
	if !p.instrumented {
		return totals, nil
	}
	// Writes are left out, since background threads make them. The timers count picoseconds.
	sql := "SELECT 'InnoDB data file read', count_read, sum_timer_read FROM performance_schema.file_summary_by_event_name" +
		" WHERE event_name = 'wait/io/file/innodb/innodb_data_file'"
	if p.latches {
		// The latches of the log's writer are waited for in a commit, which is counted as that.
		sql += " UNION ALL SELECT event_name, count_star, sum_timer_wait FROM performance_schema.events_waits_summary_global_by_event_name" +
			" WHERE event_name LIKE 'wait/synch/%' AND sum_timer_wait > 0 AND event_name NOT REGEXP '/log_(flush|write)|MYSQL_BIN_LOG'"
	}
	rows, err := conn.Query(ctx, sql)
	for _, row := range rows {
		totals.Waits[row[0]] = result.Wait{Name: row[0], Class: mysqlClass(row[0]), Seconds: number(row[2]) / 1e12, Count: int64(number(row[1]))}
	}
	return totals, err
}

// timeRowLocks is given the time of the waits that have ended, and the number of those that go on. The server times a wait
// only when it ends, so one that outlasted the window would show as running. The oldest statements are taken for those that wait.
func (p *mysqlProbe) timeRowLocks(ended float64, waiting int) {
	slices.Sort(p.ages)
	seconds := ended
	for _, age := range p.ages[len(p.ages)-min(max(waiting, 0), len(p.ages)):] {
		seconds += age
	}
	if ended >= p.endedSeconds { // or else the server has restarted
		seconds = max(seconds, p.lockSeconds)
	}
	p.endedSeconds, p.lockSeconds = ended, seconds
}

// mysqlClass takes a wait for a condition as idle. Background threads and timers sleep on those, and where a
// session does, it is in a commit or waits for a lock, which is counted as that.
func mysqlClass(event string) result.WaitClass {
	switch {
	case strings.HasPrefix(event, "wait/synch/cond/"):
		return result.IdleOrTimer
	case strings.HasPrefix(event, "wait/synch/"):
		return result.ForLatch
	default:
		return result.ForRead
	}
}

// Statements has to ask for prepared ones apart, and finds them only while their sessions last.
func (p *mysqlProbe) Statements(ctx context.Context, conn db.Conn, form db.Form) (map[string]result.Statement, error) {
	if !p.instrumented {
		return nil, nil
	}
	digests := "SELECT digest, digest_text, count_star, sum_timer_wait / 1e12 FROM performance_schema.events_statements_summary_by_digest" +
		" WHERE schema_name = DATABASE() AND digest_text NOT LIKE '%performance_schema%'"
	if form == db.AsText {
		return readStatements(ctx, conn, digests)
	}
	statements, err := readStatements(ctx, conn, "SELECT sql_text, sql_text, SUM(count_execute), SUM(sum_timer_execute) / 1e12"+
		" FROM performance_schema.prepared_statements_instances JOIN performance_schema.threads ON thread_id = owner_thread_id"+
		" WHERE processlist_db = DATABASE() AND processlist_user = SUBSTRING_INDEX(USER(), '@', 1) GROUP BY sql_text")
	if _, prepared := statements["COMMIT"]; err != nil || prepared {
		return statements, err
	}
	controls, err := readStatements(ctx, conn, digests+" AND TRIM(digest_text) IN ('BEGIN', 'COMMIT', 'ROLLBACK')")
	maps.Copy(statements, controls)
	return statements, err
}
