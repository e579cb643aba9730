package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

type postgresProbe struct {
	loginTally
	sessions, totals, statements string
}

// postgresCounters are the first columns of the query for totals.
var postgresCounters = []result.Counter{result.BufferHits, result.BufferMisses, result.Deadlocks, result.LogBytes, result.LogFlushes,
	result.Checkpoints, result.ForcedCheckpoints, result.PagesWritten, result.Transactions}

func (postgresServer) MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error) {
	rows, err := conn.Query(ctx, "SELECT current_setting('server_version_num'), pg_backend_pid(), extract(epoch FROM clock_timestamp() - pg_postmaster_start_time()),"+
		" datid, usesysid, current_setting('track_counts'), (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_stat_statements'),"+
		" (SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'checkpointer'), current_setting('track_activities')"+
		" FROM pg_stat_activity WHERE pid = pg_backend_pid()")
	if err != nil || len(rows) != 1 {
		return nil, errors.Join(err, errors.New("pg_stat_activity does not show this session"))
	}
	row := rows[0]
	version, database, user, schema := number(row[0])/10000, row[3], row[4], row[6]
	flushes, checkpoints := "NULL", "checkpoints_timed + checkpoints_req, checkpoints_req, buffers_checkpoint FROM pg_stat_bgwriter"
	switch {
	case version >= 18:
		flushes = "(SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal')"
	case version >= 14:
		flushes = "(SELECT wal_sync FROM pg_stat_wal)"
	}
	if version >= 17 {
		checkpoints = "num_timed + num_requested, num_requested, buffers_written FROM pg_stat_checkpointer"
	}
	// The functions behind the views spare the server a join each time.
	probe := &postgresProbe{
		// Without a privilege the backend_type of others is hidden, but only clients have both a user and a database.
		sessions: "SELECT " + ownTag + " wait_event_type, wait_event, count(*), state = 'active'," +
			" datid = " + database + " AND usesysid = " + user + " AND application_name = current_setting('application_name')," +
			" pg_get_userbyid(usesysid), (SELECT datname FROM pg_database WHERE oid = datid), application_name" +
			" FROM pg_stat_get_activity(NULL) WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_backend_pid()" +
			" AND coalesce(backend_type, 'client backend') = 'client backend' GROUP BY 1, 2, 4, datid, usesysid, application_name",
		totals: "SELECT " + ownTag + " pg_stat_get_db_blocks_hit(d), pg_stat_get_db_blocks_fetched(d) - pg_stat_get_db_blocks_hit(d), pg_stat_get_db_deadlocks(d)," +
			" CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - '0/0' END, " + flushes + ", c.*," +
			" (SELECT sum(pg_stat_get_db_xact_commit(oid) + pg_stat_get_db_xact_rollback(oid)) FROM pg_database" +
			" WHERE current_setting('track_counts') = 'on')," +
			" EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE backend_type = 'checkpointer' AND wait_event IS DISTINCT FROM 'CheckpointerMain')" +
			" FROM CAST(" + database + " AS oid) d, (SELECT " + checkpoints + ") c",
	}
	o := &MonitorSupport{Probe: probe, Process: Process{[]string{"postgres", "postmaster"}, time.Duration(number(row[2]) * float64(time.Second)), int(number(row[1]))}}
	if row[5] != "on" {
		o.Gaps = append(o.Gaps, "buffer hits and transactions are not counted; set track_counts = on")
	}
	if version < 14 && row[8] != "on" {
		probe.sessions = ""
		o.Gaps = append(o.Gaps, "waits are not measured; set track_activities = on")
	}
	if row[7] == "0" {
		o.Gaps = append(o.Gaps, "a checkpoint may show only when it ends, since the user may not see the checkpointer; GRANT pg_read_all_stats to it")
	}
	for _, column := range []string{"total_exec_time", "total_time"} { // the latter before version 1.8 of the extension
		probe.statements = "SELECT " + ownTag + " queryid, min(query), sum(calls), sum(" + column + ") / 1000 FROM " + schema + ".pg_stat_statements WHERE dbid = " + database +
			" AND userid = " + user + " AND strpos(query, '" + ownTag + "') = 0 GROUP BY 1"
		if schema != "" && db.Exec(ctx, conn, probe.statements) == nil {
			return o, nil
		}
	}
	probe.statements = ""
	o.Gaps = append(o.Gaps, "statements are not ranked; add pg_stat_statements to shared_preload_libraries, restart, and CREATE EXTENSION pg_stat_statements")
	return o, nil
}

func (p *postgresProbe) Sessions(ctx context.Context, conn db.Conn) (waits []result.Wait, err error) {
	const kind, event, count, active, own, user, database, application = 0, 1, 2, 3, 4, 5, 6, 7
	if p.sessions == "" {
		return nil, ErrUnseen
	}
	rows, err := conn.Query(ctx, p.sessions)
	p.reset()
	for _, row := range rows {
		wait := result.Wait{Name: row[kind] + ":" + row[event], Class: postgresClass(row[kind], row[event]), Count: int64(number(row[count]))}
		login := result.Login{User: row[user], Database: row[database], Application: row[application]}
		p.add(login, row[own] == "t", row[active] == "t", wait.Count)
		if row[own] == "t" && wait.Class != result.ForClient {
			waits = append(waits, wait)
		}
	}
	return waits, err
}

// postgresClass ignores the case of an event, which version 17 changed.
func postgresClass(kind, event string) result.WaitClass {
	event = strings.ToLower(event)
	begins := func(prefixes ...string) bool { return hasPrefix(event, prefixes...) }
	switch {
	case kind == "":
		return result.OnCPU
	case kind == "Client":
		return result.ForClient
	case event == "spindelay":
		return result.ForLatch
	case event == "commitdelay" || event == "syncrep" || (kind == "IO" && begins("wal")) || (kind == "LWLock" && begins("walwrite")):
		return result.ForLog
	case kind == "Activity" || kind == "Timeout":
		return result.IdleOrTimer
	case begins("datafileread", "datafileprefetch", "bufferio", "buffer_io", "aioio"):
		return result.ForRead
	case kind == "IO" && begins("datafile"):
		return result.ForWrite
	case kind == "LWLock" || kind == "BufferPin" || kind == "Buffer" || event == "extend" || begins("procarraygroup", "xactgroup", "cloggroup"):
		return result.ForLatch
	case kind == "Lock":
		return result.ForLock
	default:
		return result.ForOther
	}
}

func (p *postgresProbe) Totals(ctx context.Context, conn db.Conn) (Totals, error) {
	totals := Totals{Counters: map[result.Counter]int64{}}
	rows, err := conn.Query(ctx, p.totals)
	for _, row := range rows {
		for i, counter := range postgresCounters {
			if row[i] != "" {
				totals.Counters[counter] = int64(number(row[i]))
			}
		}
		totals.Checkpointing = row[len(postgresCounters)] == "t"
	}
	return totals, err
}

func (p *postgresProbe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if p.statements == "" {
		return nil, nil
	}
	return readStatements(ctx, conn, p.statements)
}
