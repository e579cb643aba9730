package engine

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// oceanBaseProbe reads the views of one tenant, added up over its observers.
type oceanBaseProbe struct {
	oceanBase
	// counted is true if the views can be read.
	counted bool
	// committing is the mean number of sessions in a commit between the last two Totals, and owed the
	// part of one that Sessions has yet to report.
	committing, owed float64
	commitSeconds    float64
	at               time.Time
}

func (s oceanBaseServer) MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error) {
	uptime, err := queryText(ctx, conn, "SHOW GLOBAL STATUS LIKE 'Uptime'")
	if err != nil {
		return nil, err
	}
	probe := &oceanBaseProbe{oceanBase: s.oceanBase, counted: true}
	o := &MonitorSupport{Probe: probe, Process: Process{Names: []string{"observer"}, Uptime: time.Duration(number(uptime)) * time.Second}}
	gap := func(text string) { o.Gaps = append(o.Gaps, text) }
	if s.sys {
		gap("this is OceanBase's sys tenant, which is not meant for load, and its waits are those of all tenants; name another with USER@TENANT")
	}
	if _, err := probe.Totals(ctx, conn); err != nil {
		probe.counted = false
		gap("waits, counters and statements are not read; GRANT SELECT ON oceanbase.* to the user: " + err.Error())
	}
	switch switches, err := OceanBaseParameters(ctx, conn, "SHOW PARAMETERS LIKE 'enable_perf_event'"); {
	case err != nil:
		gap("the parameters are not among the settings: " + err.Error())
	case len(switches) > 0 && strings.EqualFold(switches[0].Value, "false"):
		gap("waits, counters and statements are not timed; as root@sys, run ALTER SYSTEM SET enable_perf_event = true")
	}
	gap("OceanBase may show a session that waits for a row as one that waits for its client; the count of lock waits tells them apart")
	if s.since4(0) {
		if busy, _ := Exists(ctx, conn, "SELECT 1 FROM oceanbase.DBA_OB_MAJOR_COMPACTION WHERE status <> 'IDLE'"); busy {
			gap("a major compaction was unfinished when the run began, and its work is not among the waits; see DBA_OB_MAJOR_COMPACTION")
		}
	}
	return o, nil
}

// Sessions knows its own by the tag, since a proxy has other ids than the observers.
func (p *oceanBaseProbe) Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error) {
	running := result.Wait{Class: result.OnCPU}
	err := db.QueryInts(ctx, conn, "SELECT COUNT(*)"+oceanBaseOwnSessions+" AND db = DATABASE() AND command <> 'Sleep'"+
		" AND COALESCE(info, '') NOT LIKE '%"+ownTag+"%'", &running.Count)
	// 3.x puts a session to sleep while it commits. Its time has to seem running for the timed wait to claim it.
	if !p.since4(0) {
		var whole float64
		whole, p.owed = math.Modf(p.owed + p.committing)
		running.Count += int64(whole)
	}
	return []result.Wait{running}, err
}

var oceanBaseCounters = map[string]result.Counter{
	"block cache hit": result.BufferHits, "block cache miss": result.BufferMisses,
	"clog trans log total size": result.LogBytes, "memstore write lock fail count": result.LockWaits,
}

func (p *oceanBaseProbe) Totals(ctx context.Context, conn db.Conn) (Totals, error) {
	totals := Totals{Counters: map[result.Counter]int64{}, Waits: map[string]result.Wait{}}
	if !p.counted {
		return totals, nil
	}
	const commits, commitTime = "trans commit count", "trans commit time"
	names := "'" + commits + "', '" + commitTime + "'"
	for name := range oceanBaseCounters {
		names += ", '" + name + "'"
	}
	values, err := db.QueryPairs(ctx, conn, "SELECT name, SUM(value) FROM oceanbase.gv$sysstat WHERE name IN ("+names+") GROUP BY name")
	events, eventsErr := conn.Query(ctx, "SELECT event, wait_class, SUM(total_waits), SUM(time_waited_micro) FROM oceanbase.gv$system_event"+
		" WHERE time_waited_micro > 0 GROUP BY event, wait_class")
	if err != nil || eventsErr != nil {
		return totals, errors.Join(err, eventsErr)
	}
	for name, counter := range oceanBaseCounters {
		if text, counted := values[name]; counted {
			totals.Counters[counter] = int64(number(text))
		}
	}
	for _, row := range events {
		if row[1] != "COMMIT" { // which only some versions time, and all count as below
			totals.Waits[row[0]] = result.Wait{Name: row[0], Class: oceanBaseClass(row[0], row[1]), Count: int64(number(row[2])), Seconds: number(row[3]) / 1e6}
		}
	}
	commit := result.Wait{Name: "commit", Class: result.ForLog, Count: int64(number(values[commits])), Seconds: number(values[commitTime]) / 1e6}
	totals.Waits[commit.Name] = commit
	if !p.at.IsZero() {
		p.committing = max(commit.Seconds-p.commitSeconds, 0) / time.Since(p.at).Seconds()
	}
	p.commitSeconds, p.at = commit.Seconds, time.Now()
	return totals, nil
}

// oceanBaseClass takes a wait as idle unless it is known to hold a session up. The totals include those of
// background threads, which sleep on conditions of any class.
func oceanBaseClass(event, class string) result.WaitClass {
	switch {
	case strings.Contains(event, "cond") || strings.Contains(event, "sleep"):
		return result.IdleOrTimer
	case class == "USER_IO" && strings.HasSuffix(event, "write"):
		return result.ForWrite
	case class == "USER_IO":
		return result.ForRead
	case class == "APPLICATION":
		return result.ForLock
	case class == "CONCURRENCY" && hasPrefix(event, "latch:", "spinlock:", "rwlock:"):
		return result.ForLatch
	case class == "CONFIGURATION" || hasPrefix(event, "sync rpc", "das wait", "sync get gts"):
		return result.ForOther
	default:
		return result.IdleOrTimer
	}
}

// Statements is those of the whole tenant, whose plans are cached with their constants taken out.
func (p *oceanBaseProbe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if !p.counted {
		return nil, nil
	}
	view := "oceanbase.GV$OB_PLAN_CACHE_PLAN_STAT"
	if !p.since4(0) {
		view = "oceanbase.gv$plan_cache_plan_stat"
	}
	// The server's own tables begin with __all_.
	return readStatements(ctx, conn, "SELECT sql_id, MIN(SUBSTR(statement, 1, 2000)), SUM(executions), SUM(elapsed_time) / 1e6 FROM "+view+
		" WHERE INSTR(statement, '__all_') + INSTR(statement, 'oceanbase.') + INSTR(statement, 'information_schema.') = 0 GROUP BY sql_id")
}
