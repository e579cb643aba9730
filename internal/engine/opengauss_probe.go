package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// openGaussProbe reads nothing in the schema dbe_perf, which is closed even to a system administrator. Its wait_events
// would not do anyway: it mixes the sessions' waits with those of the server's own threads.
type openGaussProbe struct {
	sessions, totals, statements string
	counters                     []result.Counter // the columns of totals
}

func (openGaussServer) MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error) {
	settings, err := db.QueryPairs(ctx, conn, "SELECT name, setting FROM pg_settings WHERE name IN ('track_activities', 'track_counts',"+
		" 'enable_thread_pool', 'enable_incremental_checkpoint', 'enable_resource_track', 'instr_unique_sql_count')")
	if err != nil {
		return nil, err
	}
	uptime, err := queryText(ctx, conn, "SELECT extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())")
	if err != nil {
		return nil, err
	}
	p := &openGaussProbe{}
	o := &MonitorSupport{Probe: p, Process: Process{Names: []string{"gaussdb", "mogdb"}, Uptime: time.Duration(number(uptime) * float64(time.Second))}}
	o.Gaps = slices.Concat(p.findSessions(ctx, conn, settings), p.findCounters(ctx, conn, settings), p.findStatements(ctx, conn, settings))
	return o, nil
}

func (p *openGaussProbe) findSessions(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	if settings["track_activities"] != "on" {
		return []string{"waits are not shown; set track_activities = on"}
	}
	// A session that a pool's thread has put aside shows no wait, so its state has to tell.
	const query = "SELECT " + ownTag + " w.wait_status, w.wait_event, count(*) FROM pg_thread_wait_status w JOIN pg_stat_activity a ON a.sessionid = w.sessionid" +
		" WHERE a.datname = current_database() AND a.usename = current_user AND a.client_port IS NOT NULL AND a.state = 'active'" +
		" AND a.sessionid <> pg_current_sessid() GROUP BY 1, 2"
	if err := db.Exec(ctx, conn, query); err != nil {
		return []string{fmt.Sprintf("waits are not shown: %v", err)}
	}
	p.sessions, gaps = query, []string{"of the commits that wait for the log, the server shows the first as running"}
	if settings["enable_thread_pool"] == "on" {
		gaps = append(gaps, "a session that waits for a thread of the pool counts as between statements; if that share is large, raise the threads in thread_pool_attr")
	}
	return gaps
}

// findCounters keeps those that this user may read on this server.
func (p *openGaussProbe) findCounters(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	var columns, sources []string
	add := func(what, list, from string, counters ...result.Counter) {
		query := "SELECT " + list + from
		if rows, err := conn.Query(ctx, query); err != nil {
			gaps = append(gaps, fmt.Sprintf("%s are not counted: %v", what, err))
		} else if len(rows) == 1 {
			name := fmt.Sprint("s", len(sources))
			columns, sources, p.counters = append(columns, name+".*"), append(sources, "("+query+") "+name), append(p.counters, counters...)
		}
	}
	if settings["track_counts"] == "on" {
		add("buffer hits", "blks_hit, blks_read, deadlocks", " FROM pg_stat_database WHERE datname = current_database()", result.BufferHits, result.BufferMisses, result.Deadlocks)
		// The server's own threads commit all the time in the other databases.
		add("transactions", "xact_commit + xact_rollback AS ended",
			" FROM pg_stat_database WHERE datname = current_database() AND datname <> 'postgres'", result.Transactions)
	} else {
		gaps = append(gaps, "buffer hits are not counted; set track_counts = on")
	}
	add("the log's bytes", "pg_xlog_location_diff(pg_current_xlog_insert_location(), '0/0') AS logged", " WHERE NOT pg_is_in_recovery()", result.LogBytes)
	if settings["enable_incremental_checkpoint"] == "on" { // pages are then written all the time, and a checkpoint is no event
		add("written pages", "pgwr_actual_flush_total_num", " FROM local_pagewriter_stat()", result.PagesWritten)
	} else {
		add("checkpoints", "checkpoints_timed + checkpoints_req AS begun, checkpoints_req, buffers_checkpoint", " FROM pg_stat_bgwriter",
			result.Checkpoints, result.ForcedCheckpoints, result.PagesWritten)
	}
	p.totals = "SELECT " + ownTag + " " + strings.Join(columns, ", ") + " FROM " + strings.Join(sources, ", ")
	return gaps
}

func (p *openGaussProbe) findStatements(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	// The server keeps them by user, and not by database.
	const query = "SELECT " + ownTag + " unique_sql_id, min(query), sum(n_calls), sum(total_elapse_time) * 0.000001 FROM get_instr_unique_sql()" +
		" WHERE user_name = current_user AND strpos(query, '" + ownTag + "') = 0 GROUP BY 1"
	room := number(settings["instr_unique_sql_count"])
	switch {
	case settings["enable_resource_track"] != "on" || room == 0:
		return []string{"statements are not ranked; set enable_resource_track = on and instr_unique_sql_count = 10000"}
	case db.Exec(ctx, conn, query) != nil:
		return []string{"statements are not ranked; give the user the right to read them, with ALTER USER the_user MONADMIN"}
	case room < 1000:
		gaps = []string{fmt.Sprintf("the ranking may lack statements, since the server keeps only %.0f; set instr_unique_sql_count = 10000", room)}
	}
	p.statements = query
	return gaps
}

func (p *openGaussProbe) Sessions(ctx context.Context, conn db.Conn) (waits []result.Wait, err error) {
	if p.sessions == "" {
		return nil, ErrUnseen
	}
	rows, err := conn.Query(ctx, p.sessions)
	for _, row := range rows {
		status, _, _ := strings.Cut(row[0], ":") // a transaction's id may follow
		wait := result.Wait{Name: status, Class: openGaussClass(status, row[1]), Count: int64(number(row[2]))}
		if row[1] != status && row[1] != "" {
			wait.Name += ":" + row[1]
		}
		if wait.Class != result.ForClient {
			waits = append(waits, wait)
		}
	}
	return waits, err
}

func openGaussClass(status, event string) result.WaitClass {
	switch status {
	case "wait cmd", "flush data":
		return result.ForClient
	case "wait wal sync":
		return result.ForLog
	case "wait transaction sync": // for another's commit to become visible
		return result.ForLatch
	case "wait reserve td", "wait available td":
		return result.ForLock
	case "acquire lock":
		return postgresClass("Lock", event)
	case "acquire lwlock":
		if hasPrefix(event, "WALFlushWait", "WALBufferInitWait", "WALInitSegment") {
			return result.ForLog
		}
		return postgresClass("LWLock", event)
	case "wait io":
		if hasPrefix(event, "DoubleWrite", "DWSingleFlush") {
			return result.ForWrite
		}
		if hasPrefix(event, "BufHashTableSearch", "StrategyGetBuffer", "WALBufferAccess") { // these are in memory
			return result.OnCPU
		}
		return postgresClass("IO", event)
	}
	// The executor names some of its work.
	if hasPrefix(status, "none", "Sort", "Material", "Hash", "NestLoop", "prune") && !strings.HasSuffix(status, "write file") {
		return result.OnCPU
	}
	return result.ForOther
}

func (p *openGaussProbe) Totals(ctx context.Context, conn db.Conn) (Totals, error) {
	totals := Totals{Counters: map[result.Counter]int64{}}
	if len(p.counters) == 0 {
		return totals, nil
	}
	rows, err := conn.Query(ctx, p.totals)
	for _, row := range rows {
		for i, counter := range p.counters {
			totals.Counters[counter] = int64(number(row[i]))
		}
	}
	return totals, err
}

func (p *openGaussProbe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if p.statements == "" {
		return nil, nil
	}
	return readStatements(ctx, conn, p.statements)
}
