package opengauss

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
	"github.com/dbdyno/dbdyno/internal/result"
)

// probe implements engine.Probe. A query is empty if the server cannot answer it.
//
// The probe reads nothing in the schema dbe_perf, which is closed even to a system administrator. Its view
// wait_events would not do anyway: it mixes the sessions' waits with the waits of the server's own threads.
type probe struct {
	sessionsSQL, totalsSQL, statementsSQL string
	// totalsColumns lists the columns of totalsSQL.
	totalsColumns []result.Counter
}

func (inspector) MonitorSupport(ctx context.Context, conn db.Conn) (*engine.MonitorSupport, error) {
	const settingsSQL = "SELECT name, setting FROM pg_settings WHERE name IN ('track_activities', 'track_counts'," +
		" 'enable_thread_pool', 'enable_incremental_checkpoint', 'enable_resource_track', 'instr_unique_sql_count')"
	settings, err := db.QueryPairs(ctx, conn, settingsSQL)
	if err != nil {
		return nil, err
	}
	uptime, err := db.QueryText(ctx, conn, "SELECT extract(epoch FROM clock_timestamp() - pg_postmaster_start_time())")
	if err != nil {
		return nil, err
	}

	p := &probe{}
	sessionGaps := p.findSessions(ctx, conn, settings)
	counterGaps := p.findCounters(ctx, conn, settings)
	statementGaps := p.findStatements(ctx, conn, settings)
	return &engine.MonitorSupport{
		Probe: p,
		Process: engine.Process{
			Names:  []string{"gaussdb", "mogdb"},
			Uptime: time.Duration(inspect.Float(uptime) * float64(time.Second)),
		},
		Gaps: slices.Concat(sessionGaps, counterGaps, statementGaps),
	}, nil
}

// findSessions sets sessionsSQL if the server answers it.
func (p *probe) findSessions(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	if settings["track_activities"] != "on" {
		return []string{"waits are not shown; set track_activities = on"}
	}
	// A session that a pool's thread has put aside shows no wait, so its state has to tell.
	const sql = "SELECT " + inspect.Tag + " w.wait_status, w.wait_event, count(*)" +
		" FROM pg_thread_wait_status w JOIN pg_stat_activity a ON a.sessionid = w.sessionid" +
		" WHERE a.datname = current_database() AND a.usename = current_user AND a.client_port IS NOT NULL" +
		" AND a.state = 'active' AND a.sessionid <> pg_current_sessid()" +
		" GROUP BY 1, 2"
	if err := db.Exec(ctx, conn, sql); err != nil {
		return []string{fmt.Sprintf("waits are not shown: %v", err)}
	}
	p.sessionsSQL = sql

	gaps = []string{"of the commits that wait for the log, the server shows the first as running"}
	if settings["enable_thread_pool"] == "on" {
		gaps = append(gaps, "a session that waits for a thread of the pool counts as between statements;"+
			" if that share is large, raise the threads in thread_pool_attr")
	}
	return gaps
}

// counterSource is a query for one row of counters.
type counterSource struct {
	// subject names the counters in a message.
	subject string
	sql     string
	columns []result.Counter
}

var (
	bufferSource = counterSource{
		subject: "buffer hits",
		sql:     "SELECT blks_hit, blks_read, deadlocks FROM pg_stat_database WHERE datname = current_database()",
		columns: []result.Counter{result.BufferHits, result.BufferMisses, result.Deadlocks},
	}
	// The server's own threads commit all the time in the other databases.
	transactionSource = counterSource{
		subject: "transactions",
		sql: "SELECT xact_commit + xact_rollback AS ended FROM pg_stat_database" +
			" WHERE datname = current_database() AND datname <> 'postgres'",
		columns: []result.Counter{result.Transactions},
	}
	logSource = counterSource{
		subject: "the log's bytes",
		sql: "SELECT pg_xlog_location_diff(pg_current_xlog_insert_location(), '0/0') AS logged" +
			" WHERE NOT pg_is_in_recovery()",
		columns: []result.Counter{result.LogBytes},
	}
	pageWriterSource = counterSource{
		subject: "written pages",
		sql:     "SELECT pgwr_actual_flush_total_num FROM local_pagewriter_stat()",
		columns: []result.Counter{result.PagesWritten},
	}
	checkpointSource = counterSource{
		subject: "checkpoints",
		sql: "SELECT checkpoints_timed + checkpoints_req AS begun, checkpoints_req, buffers_checkpoint" +
			" FROM pg_stat_bgwriter",
		columns: []result.Counter{result.Checkpoints, result.ForcedCheckpoints, result.PagesWritten},
	}
)

// findCounters makes totalsSQL of the sources that this user may read on this server.
func (p *probe) findCounters(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	var sources []counterSource
	if settings["track_counts"] == "on" {
		sources = append(sources, bufferSource, transactionSource)
	} else {
		gaps = append(gaps, "buffer hits are not counted; set track_counts = on")
	}
	// With incremental checkpoints, pages are written all the time, and a checkpoint is no event.
	if settings["enable_incremental_checkpoint"] == "on" {
		sources = append(sources, logSource, pageWriterSource)
	} else {
		sources = append(sources, logSource, checkpointSource)
	}

	var columns, subqueries []string
	for _, source := range sources {
		rows, err := conn.Query(ctx, source.sql)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("%s are not counted: %v", source.subject, err))
			continue
		}
		if len(rows) != 1 {
			continue
		}
		alias := fmt.Sprintf("s%d", len(subqueries))
		columns = append(columns, alias+".*")
		subqueries = append(subqueries, "("+source.sql+") "+alias)
		p.totalsColumns = append(p.totalsColumns, source.columns...)
	}
	p.totalsSQL = "SELECT " + inspect.Tag + " " + strings.Join(columns, ", ") +
		" FROM " + strings.Join(subqueries, ", ")
	return gaps
}

// findStatements sets statementsSQL if the server answers it.
func (p *probe) findStatements(ctx context.Context, conn db.Conn, settings map[string]string) (gaps []string) {
	const enoughStatements = 1000
	// The server keeps statements by user, and not by database.
	const sql = "SELECT " + inspect.Tag + " unique_sql_id, min(query), sum(n_calls)," +
		" sum(total_elapse_time) * 0.000001" +
		" FROM get_instr_unique_sql()" +
		" WHERE user_name = current_user AND strpos(query, '" + inspect.Tag + "') = 0" +
		" GROUP BY 1"

	capacity := inspect.Float(settings["instr_unique_sql_count"])
	if settings["enable_resource_track"] != "on" || capacity == 0 {
		return []string{"statements are not ranked; set enable_resource_track = on and instr_unique_sql_count = 10000"}
	}
	if err := db.Exec(ctx, conn, sql); err != nil {
		return []string{"statements are not ranked;" +
			" give the user the right to read them, with ALTER USER the_user MONADMIN"}
	}
	p.statementsSQL = sql

	if capacity < enoughStatements {
		return []string{fmt.Sprintf("the ranking may lack statements, since the server keeps only %.0f;"+
			" set instr_unique_sql_count = 10000", capacity)}
	}
	return nil
}

func (p *probe) Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error) {
	if p.sessionsSQL == "" {
		return nil, engine.ErrSessionsUntracked
	}
	rows, err := conn.Query(ctx, p.sessionsSQL)

	var waits []result.Wait
	for _, row := range rows {
		status, _, _ := strings.Cut(row[0], ":") // a transaction's id may follow
		event := row[1]
		wait := result.Wait{Name: status, Class: waitClass(status, event), Count: inspect.Int(row[2])}
		if event != status && event != "" {
			wait.Name += ":" + event
		}
		if wait.Class != result.ForClient {
			waits = append(waits, wait)
		}
	}
	return waits, err
}

func (p *probe) Totals(ctx context.Context, conn db.Conn) (engine.Totals, error) {
	totals := engine.Totals{Counters: map[result.Counter]int64{}}
	if len(p.totalsColumns) == 0 {
		return totals, nil
	}
	rows, err := conn.Query(ctx, p.totalsSQL)
	for _, row := range rows {
		for i, counter := range p.totalsColumns {
			totals.Counters[counter] = inspect.Int(row[i])
		}
	}
	return totals, err
}

func (p *probe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if p.statementsSQL == "" {
		return nil, nil
	}
	return inspect.Statements(ctx, conn, p.statementsSQL)
}
