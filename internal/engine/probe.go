package engine

import (
	"context"
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Probe reads what a server is doing. It changes nothing there.
type Probe interface {
	// Sessions returns what this user's other sessions in this database do at the moment, with the number of sessions
	// as Count. It leaves out the sessions that wait for their client. It may fail with ErrSessionsUntracked.
	Sessions(ctx context.Context, conn db.Conn) ([]result.Wait, error)
	// Totals returns what the server has counted so far.
	Totals(ctx context.Context, conn db.Conn) (Totals, error)
	// Statements returns the totals of this database's statements by an id, or nothing if the server keeps none.
	Statements(ctx context.Context, conn db.Conn, form db.Form) (map[string]result.Statement, error)
}

// ErrSessionsUntracked means that a server does not show what its sessions do. A gap of MonitorSupport has then said
// so.
var ErrSessionsUntracked = errors.New("the server does not track its sessions")

// Totals is what a server has counted since some time in the past.
type Totals struct {
	Counters map[result.Counter]int64
	// Waits holds the waits that the server times, by name. Probe.Sessions shows them as running.
	Waits map[string]result.Wait
	// Checkpointing is true if a checkpoint is under way now.
	Checkpointing bool
}

// MonitorSupport says how a server can be watched.
type MonitorSupport struct {
	Probe
	Process Process
	// Gaps says what the server does not show, and how to turn that on.
	Gaps []string
	// ConfigGaps holds the gaps that turning on the server's instruments does not close. They are not in Gaps.
	ConfigGaps []string
}

// AddGap adds a sentence to Gaps.
func (m *MonitorSupport) AddGap(gap string) { m.Gaps = append(m.Gaps, gap) }

// Process tells a server's main process from the other processes on its machine.
type Process struct {
	Names  []string
	Uptime time.Duration
	// Child is the id by which the server knows one of its child processes, if it has any.
	Child int
}

// LoginProbe is a Probe that also shows who is connected.
type LoginProbe interface {
	// Logins returns the logins that the last call of Sessions saw, without the asking session.
	Logins() []Logins
}

// Logins counts the clients' sessions of one login at one moment.
type Logins struct {
	result.Login
	// Own is true if the asking session has the same login.
	Own      bool
	Sessions int64
	// Busy counts the sessions that are running a statement.
	Busy int64
}
