package oceanbase

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
	"github.com/dbdyno/dbdyno/internal/result"
)

// probe implements engine.Probe. It reads the views of one tenant, added up over its observers.
type probe struct {
	release
	// readsViews is true if the user may read the views.
	readsViews bool

	// committing is the mean number of sessions in a commit between the last two calls of Totals.
	committing float64
	// unreported is the fraction of a committing session that Sessions has yet to report.
	unreported float64
	// commitSeconds is the time in commits at the last call of Totals, which was at totalsRead.
	commitSeconds float64
	totalsRead    time.Time
}

func (i inspector) MonitorSupport(ctx context.Context, conn db.Conn) (*engine.MonitorSupport, error) {
	uptime, err := mysql.Uptime(ctx, conn)
	if err != nil {
		return nil, err
	}
	p := &probe{release: i.release, readsViews: true}
	support := &engine.MonitorSupport{Probe: p, Process: engine.Process{Names: []string{"observer"}, Uptime: uptime}}

	if i.sysTenant {
		support.AddGap("this is OceanBase's sys tenant, which is not meant for load," +
			" and its waits are those of all tenants; name another with USER@TENANT")
	}
	if _, err := p.Totals(ctx, conn); err != nil {
		p.readsViews = false
		support.AddGap("waits, counters and statements are not read; GRANT SELECT ON oceanbase.* to the user: " +
			err.Error())
	}

	perfEvents, err := obinfo.Parameters(ctx, conn, "SHOW PARAMETERS LIKE 'enable_perf_event'")
	switch {
	case err != nil:
		support.AddGap("the parameters are not among the settings: " + err.Error())
	case len(perfEvents) > 0 && strings.EqualFold(perfEvents[0].Value, "false"):
		support.AddGap("waits, counters and statements are not timed;" +
			" as root@sys, run ALTER SYSTEM SET enable_perf_event = true")
	}

	support.AddGap("OceanBase may show a session that waits for a row as one that waits for its client;" +
		" the count of lock waits tells them apart")
	if i.isCompacting(ctx, conn) {
		support.AddGap("a major compaction was unfinished when the run began, and its work is not among the waits;" +
			" see DBA_OB_MAJOR_COMPACTION")
	}
	return support, nil
}

// isCompacting reports whether the server shows an unfinished major compaction.
func (i inspector) isCompacting(ctx context.Context, conn db.Conn) bool {
	if !i.isFrom4(0) {
		return false
	}
	compacting, _ := engine.Exists(ctx, conn, "SELECT 1 FROM oceanbase.DBA_OB_MAJOR_COMPACTION WHERE status <> 'IDLE'")
	return compacting
}

// Sessions knows its own session by the tag, since a proxy has other ids than the observers.
func (p *probe) Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error) {
	const sql = countOwnSessions + " AND db = DATABASE() AND command <> 'Sleep'" +
		" AND COALESCE(info, '') NOT LIKE '%" + inspect.Tag + "%'"
	running := result.Wait{Class: result.OnCPU}
	err := db.QueryInts(ctx, conn, sql, &running.Count)

	// 3.x puts a session to sleep while it commits. Its time has to seem running for the timed wait to claim it.
	if !p.isFrom4(0) {
		whole, fraction := math.Modf(p.unreported + p.committing)
		running.Count += int64(whole)
		p.unreported = fraction
	}
	return []result.Wait{running}, err
}

// statisticCounters maps a row of gv$sysstat to its counter.
var statisticCounters = map[string]result.Counter{
	"block cache hit":                result.BufferHits,
	"block cache miss":               result.BufferMisses,
	"clog trans log total size":      result.LogBytes,
	"memstore write lock fail count": result.LockWaits,
}

const microsecondsPerSecond = 1e6

func (p *probe) Totals(ctx context.Context, conn db.Conn) (engine.Totals, error) {
	const commitCount, commitTime = "trans commit count", "trans commit time"
	const eventsSQL = "SELECT event, wait_class, SUM(total_waits), SUM(time_waited_micro)" +
		" FROM oceanbase.gv$system_event WHERE time_waited_micro > 0 GROUP BY event, wait_class"

	totals := inspect.NewTotals()
	if !p.readsViews {
		return totals, nil
	}
	names := slices.AppendSeq([]string{commitCount, commitTime}, maps.Keys(statisticCounters))
	statisticsSQL := "SELECT name, SUM(value) FROM oceanbase.gv$sysstat WHERE name IN " + ddl.Strings(names) +
		" GROUP BY name"
	// Both views are read, so that an error names all that the user may not read.
	statistics, statisticsErr := db.QueryPairs(ctx, conn, statisticsSQL)
	events, eventsErr := conn.Query(ctx, eventsSQL)
	if err := errors.Join(statisticsErr, eventsErr); err != nil {
		return totals, err
	}

	inspect.CopyCounters(totals, statistics, statisticCounters)
	for _, row := range events {
		event, class := row[0], row[1]
		if class == "COMMIT" { // only some versions time these events, but all have the statistics of commits
			continue
		}
		totals.Waits[event] = result.Wait{
			Name:    event,
			Class:   waitClass(event, class),
			Count:   inspect.Int(row[2]),
			Seconds: inspect.Float(row[3]) / microsecondsPerSecond,
		}
	}
	commit := result.Wait{
		Name:    "commit",
		Class:   result.ForLog,
		Count:   inspect.Int(statistics[commitCount]),
		Seconds: inspect.Float(statistics[commitTime]) / microsecondsPerSecond,
	}
	totals.Waits[commit.Name] = commit
	p.trackCommits(commit.Seconds)
	return totals, nil
}

// trackCommits updates committing from the total time in commits.
func (p *probe) trackCommits(seconds float64) {
	if !p.totalsRead.IsZero() {
		p.committing = max(seconds-p.commitSeconds, 0) / time.Since(p.totalsRead).Seconds()
	}
	p.commitSeconds = seconds
	p.totalsRead = time.Now()
}

// waitClass takes a wait as idle unless it is known to hold a session up. The totals include the waits of background
// threads, which sleep on conditions of any class.
func waitClass(event, class string) result.WaitClass {
	switch {
	case strings.Contains(event, "cond"), strings.Contains(event, "sleep"):
		return result.IdleOrTimer
	case class == "USER_IO" && strings.HasSuffix(event, "write"):
		return result.ForWrite
	case class == "USER_IO":
		return result.ForRead
	case class == "APPLICATION":
		return result.ForLock
	case class == "CONCURRENCY" && inspect.HasPrefix(event, "latch:", "spinlock:", "rwlock:"):
		return result.ForLatch
	case class == "CONFIGURATION", inspect.HasPrefix(event, "sync rpc", "das wait", "sync get gts"):
		return result.ForOther
	default:
		return result.IdleOrTimer
	}
}

// Statements returns the statements of the whole tenant, whose plans are cached with their constants taken out.
func (p *probe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if !p.readsViews {
		return nil, nil
	}
	view := "oceanbase.GV$OB_PLAN_CACHE_PLAN_STAT"
	if !p.isFrom4(0) {
		view = "oceanbase.gv$plan_cache_plan_stat"
	}
	// The server's own tables begin with __all_.
	sql := "SELECT sql_id, MIN(SUBSTR(statement, 1, 2000)), SUM(executions), SUM(elapsed_time) / 1e6" +
		" FROM " + view +
		" WHERE INSTR(statement, '__all_') + INSTR(statement, 'oceanbase.')" +
		" + INSTR(statement, 'information_schema.') = 0" +
		" GROUP BY sql_id"
	return inspect.Statements(ctx, conn, sql)
}
