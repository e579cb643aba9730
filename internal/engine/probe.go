package engine

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Probe reads what a server is doing. It changes nothing there.
type Probe interface {
	// Sessions returns what this user's other sessions in this database do at the moment, with how many of them
	// as Count. It leaves out those that wait for their client.
	Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error)
	Totals(ctx context.Context, conn db.Conn) (Totals, error)
	// Statements returns the totals of this database's statements by an id, or nothing if the server keeps none.
	Statements(ctx context.Context, conn db.Conn, form db.Form) (map[string]result.Statement, error)
}

// ErrUnseen is the answer of Probe.Sessions for a server that does not show what its sessions do. A gap has said so.
var ErrUnseen = errors.New("the server does not track its sessions")

// Totals is what a server has counted since some time in the past.
type Totals struct {
	Counters map[result.Counter]int64
	// Waits is those that the server times, by name. Sessions shows them as running.
	Waits         map[string]result.Wait
	Checkpointing bool // now
}

// MonitorSupport is how a server can be watched.
type MonitorSupport struct {
	Probe
	Process Process
	// Gaps says what it does not show, and how to turn that on.
	Gaps []string
}

// Process is what tells a server's main process from others on its machine.
type Process struct {
	Names  []string
	Uptime time.Duration
	// Child is the id that one of its children has in the server's own eyes, if it has any.
	Child int
}

// ownTag marks the probe's queries where a server keeps comments.
const ownTag = "/* dbdyno monitor */"

// ordinary matches the statements whose constants a server takes out. Others may hold a password.
var ordinary = regexp.MustCompile(`(?i)^\s*(SELECT|INSERT|UPDATE|DELETE|WITH|BEGIN|START|COMMIT|ROLLBACK)\b`)

// readStatements runs a query for the id, text, calls and seconds of each statement.
func readStatements(ctx context.Context, conn db.Conn, sql string) (map[string]result.Statement, error) {
	rows, err := conn.Query(ctx, sql)
	statements := map[string]result.Statement{}
	for _, row := range rows {
		if ordinary.MatchString(row[1]) {
			statements[row[0]] = result.Statement{Text: row[1], Calls: int64(number(row[2])), Seconds: number(row[3])}
		}
	}
	return statements, err
}
