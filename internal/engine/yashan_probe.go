package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// yashanProbe takes all waits from the server's own timers, so of the sessions it only counts those at work.
type yashanProbe struct{ ranks bool }

const yashanStatements = "SELECT sql_id, MIN(sql_text), SUM(executions), SUM(elapsed_time) / 1000000 FROM v$sqlarea" +
	" WHERE parsing_schema_name = USER AND executions > 1 AND UPPER(sql_text) NOT LIKE '%V$%' GROUP BY sql_id"

func (yashanServer) MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error) {
	const form = ", 'YYYY-MM-DD HH24:MI:SS')"
	rows, err := conn.Query(ctx, "SELECT TO_CHAR(startup_time"+form+", TO_CHAR(SYSDATE"+form+" FROM v$instance")
	if err != nil {
		return nil, withYashanGrant(err)
	}
	if len(rows) != 1 {
		return nil, errors.New("V$INSTANCE does not describe the server")
	}
	started, _ := time.Parse(time.DateTime, rows[0][0])
	now, _ := time.Parse(time.DateTime, rows[0][1])
	err = db.Exec(ctx, conn, yashanStatements)
	o := &MonitorSupport{Probe: yashanProbe{ranks: err == nil}, Process: Process{Names: []string{"yasdb"}, Uptime: now.Sub(started)}}
	if err != nil {
		o.Gaps = append(o.Gaps, "statements are not ranked: "+withYashanGrant(err).Error())
	}
	return o, unlessRefused(err)
}

func (yashanProbe) Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error) {
	var active int64
	err := db.QueryInts(ctx, conn, "SELECT COUNT(*) FROM v$session WHERE type = 'USER' AND status = 'ACTIVE' AND username = USER AND sid <> USERENV('SID')", &active)
	return []result.Wait{{Class: result.OnCPU, Count: active}}, err
}

func (yashanProbe) Totals(ctx context.Context, conn db.Conn) (Totals, error) {
	totals := Totals{Counters: map[result.Counter]int64{}, Waits: map[string]result.Wait{}}
	stats, err := db.QueryPairs(ctx, conn, `SELECT name, "VALUE" FROM v$sysstat WHERE name IN ('BUFFER GETS', 'BUFFER CR GETS', 'DISK READS', 'REDO SIZE',`+
		" 'REDO WRITES', 'XACT WAITS', 'CHECKPOINTS STARTED', 'CHECKPOINTS COMPLETED', 'DBWR CHECKPOINT BUFFER WRITES')")
	if err != nil {
		return totals, err
	}
	for name, counter := range map[string]result.Counter{"BUFFER GETS": result.BufferHits, "DISK READS": result.BufferMisses, "REDO SIZE": result.LogBytes,
		"REDO WRITES": result.LogFlushes, "XACT WAITS": result.LockWaits, "CHECKPOINTS COMPLETED": result.Checkpoints, "DBWR CHECKPOINT BUFFER WRITES": result.PagesWritten} {
		if text, counted := stats[name]; counted {
			totals.Counters[counter] = int64(number(text))
		}
	}
	if _, counted := stats["BUFFER GETS"]; counted {
		totals.Counters[result.BufferHits] += int64(number(stats["BUFFER CR GETS"]) - number(stats["DISK READS"]))
	}
	totals.Checkpointing = number(stats["CHECKPOINTS STARTED"]) > number(stats["CHECKPOINTS COMPLETED"])
	// The columns that end in _fg leave out the background threads.
	rows, err := conn.Query(ctx, "SELECT event, wait_class, total_waits_fg, time_waited_micro_fg FROM v$system_event WHERE total_waits_fg > 0")
	for _, row := range rows {
		if class := yashanClass(row[0], row[1]); class != result.ForClient {
			totals.Waits[row[0]] = result.Wait{Name: row[0], Class: class, Count: int64(number(row[2])), Seconds: number(row[3]) / 1e6}
		}
	}
	return totals, err
}

// yashanClass goes by the event first, since the vendor does not say which class each is in.
func yashanClass(event, class string) result.WaitClass {
	event, class = strings.ToLower(event), strings.ToLower(class)
	switch {
	case strings.HasSuffix(event, " from client"):
		return result.ForClient
	case class == "idle":
		return result.IdleOrTimer
	// A wait for a checkpoint is one for pages to be written, because the log is too small.
	case hasPrefix(event, "checkpoint", "free buffer", "db file parallel write"):
		return result.ForWrite
	case hasPrefix(event, "log ", "redo ") || class == "commit":
		return result.ForLog
	case strings.HasSuffix(event, " xact wait") || strings.HasSuffix(event, " lock wait") || class == "application":
		return result.ForLock
	case strings.HasSuffix(event, " read") || hasPrefix(event, "read by"):
		return result.ForRead
	case hasPrefix(event, "buffer busy", "xslot", "index ") || class == "concurrency":
		return result.ForLatch
	default:
		return result.ForOther
	}
}

func (p yashanProbe) Statements(ctx context.Context, conn db.Conn, _ db.Form) (map[string]result.Statement, error) {
	if !p.ranks {
		return nil, nil
	}
	return readStatements(ctx, conn, yashanStatements)
}
