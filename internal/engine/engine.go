// Package engine holds what differs between database products: dialect, DDL, error codes, and the
// questions to ask a server about itself. No workload names a product.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// Engine is one database product.
type Engine struct {
	Name string
	// Embedded is true if the engine runs inside this process, from a file that takes one writer at a time.
	Embedded bool
	// Lockless is true if Schema.TryLock has no lock to take, or none that would outlast a transaction.
	Lockless bool
	Dialect  Dialect
	Schema   Schema
	Server   Server
	// Pipelining is how far batches and prepared statements can be relied on, and Bulk how far Conn.Copy can.
	Pipelining, Bulk Support
	// Levels is the isolation levels that it has, unless it has all.
	Levels []db.Isolation

	classes   map[string]Class  // by error code
	remedies  map[string]string // by error code
	newDialer func(db.Target, db.Host) (dialer, error)
}

// Support says whether a faster way of working is known to be right on an engine.
type Support uint8

// The degrees of trust.
const (
	Proven   Support = iota // by the tests, on a real server
	Unproven                // so it is tried before each use
	Unfit
)

type dialer interface {
	Address() string
	Dial(ctx context.Context) (db.Conn, error)
}

// Dialect is the SQL that a workload cannot write portably.
type Dialect struct {
	Controls db.Controls
	// ForUpdate ends a SELECT whose rows will be updated, and ForDelete one whose rows will be deleted.
	ForUpdate, ForDelete string
	// ByPrimaryKey follows a table's name, and JoinInOrder joins two tables with the first as the outer one.
	// They are for planners that would otherwise guess.
	ByPrimaryKey, JoinInOrder string
	// FromNothing ends a SELECT that reads no table.
	FromNothing string
	// Clock, if there is one, is a query for the seconds since 1970.
	Clock string
	// Isolation, if there is one, is a query for the level of the transaction that it runs in, as the second of two columns.
	Isolation string
	// Process is a query for the id of the server's session, on an engine whose poolers share sessions between clients.
	// LocalSettings are then the timeouts of Server.Setup, for one transaction.
	Process       string
	LocalSettings []string
	// Running finds the sessions whose statement begins with the text for %s, and Cancel ends that of one. They are
	// for a server that works on after its client has gone, and whose connections cannot tell it otherwise.
	Running, Cancel string
	// Fetches is true if FETCH FIRST takes the place of LIMIT.
	Fetches bool
	// LongText is the type for text of any length, if that is not text.
	LongText string
	// ConcatFormat joins the two expressions that it is given.
	ConcatFormat string
	// NewID is the value that makes the server number a row, with %s for the table. If it is empty, the
	// column is left out.
	NewID string
	// GrantCreate shows how a user gets the right to load.
	GrantCreate string
	// ScansForOr is true if the planner is not known to look up keys that are joined by OR.
	ScansForOr bool
	// LockingReads is true if a plain SELECT takes shared locks under serializable isolation.
	LockingReads bool
	// ScaledIntegers is true if decimals are stored as integers, as db.Value holds them.
	ScaledIntegers bool
}

// First ends a SELECT of which only so many rows are wanted.
func (d Dialect) First(rows int) string {
	if d.Fetches {
		return fmt.Sprintf(" FETCH FIRST %d ROWS ONLY", rows)
	}
	return fmt.Sprint(" LIMIT ", rows)
}

// Server sets sessions up and reads a server's state.
type Server interface {
	Setup(session Session) []string
	// Identify returns the engine that the server turns out to be, and its version.
	Identify(ctx context.Context, conn db.Conn) (*Engine, string, error)
	// Isolation is the level that a session has unless it sets one.
	Isolation(ctx context.Context, conn db.Conn) (db.Isolation, error)
	ReadOnly(ctx context.Context, conn db.Conn) (bool, error)
	// Encrypted may fail with ErrUnobserved.
	Encrypted(ctx context.Context, conn db.Conn) (bool, error)
	Limits(ctx context.Context, conn db.Conn) (Limits, error)
	// Grants returns the statements that would give this user the rights to run a catalog on the tables,
	// unless the server checks those when it prepares a statement.
	Grants(ctx context.Context, conn db.Conn, tables []*db.Table, catalog *db.Catalog) ([]db.Row, error)
	// Settings is what a new session has, by name, with any secrets still in it.
	Settings(ctx context.Context, conn db.Conn) (map[string]string, error)
	// Durability judges commits to the tables from the settings that this session has. Without tables it reads only those.
	Durability(ctx context.Context, conn db.Conn, tables []*db.Table) (result.Durability, error)
	// MonitorSupport finds out what the server shows this user of its work.
	MonitorSupport(ctx context.Context, conn db.Conn) (*MonitorSupport, error)
}

// ErrUnobserved means that neither the server nor the driver can tell dbdyno what it asked.
var ErrUnobserved = errors.New("it cannot be observed")

// Session says what a connection is for. The zero Session is for loading, checking and asking the server.
type Session struct {
	// Isolation is set for a terminal, which keeps the server's own timeouts.
	Isolation db.Isolation
	// Writes makes Connect pass over read-only hosts.
	Writes bool
	// Autocommit is for a terminal whose catalog has it.
	Autocommit bool
}

func (s Session) isTerminal() bool { return s.Isolation != "" }

// readIsolation runs a query for a level's name, as in READ-COMMITTED or read committed.
func readIsolation(ctx context.Context, conn db.Conn, sql string) (db.Isolation, error) {
	name, err := queryText(ctx, conn, sql)
	if err != nil {
		return "", err
	}
	return parseIsolation(name)
}

func parseIsolation(name string) (db.Isolation, error) {
	level := db.Isolation(strings.ReplaceAll(strings.ToLower(name), " ", "-"))
	if !slices.Contains([]db.Isolation{"read-uncommitted", db.ReadCommitted, db.RepeatableRead, db.Serializable}, level) {
		return "", fmt.Errorf("%q is not a level that dbdyno knows", name)
	}
	return level, nil
}

// Limit is a server's setting that bounds a run.
type Limit struct {
	Setting string
	Value   int64
	Free    int64 // what is left of it, with the asking connection in use
}

// Limits is the settings that bound a run. Each list may be empty.
type Limits struct {
	Connections        []Limit
	PreparedStatements []Limit
	// StatementsEach bounds those that one connection has prepared.
	StatementsEach []Limit
}

// Class is what an error means for the work that met it.
type Class uint8

// The classes of errors.
const (
	Other              Class = iota
	Conflict                 // deadlock, serialization failure or lock timeout: try the transaction again
	Transient                // the server cannot do it just now: likewise, but as the answer to COMMIT it proves nothing
	TimedOut                 // the server gave up, and may have done it
	Exhausted                // the server has no memory to spare
	Duplicate                // a unique key was violated
	AlreadyExists            // an object of that name exists
	Demoted                  // the server has become read-only: connect again
	Denied                   // wrong user or password
	Forbidden                // the user lacks a right
	TooManyConnections       // no connection is free
	Mismatched               // the statement does not fit the tables or the server's settings, however often it is tried
)

// IsTransient is true of the errors that may not come again.
func (c Class) IsTransient() bool {
	return slices.Contains([]Class{Conflict, Transient, TimedOut, Exhausted, Demoted}, c)
}

// Classify finds the class of an error.
func (e *Engine) Classify(err error) Class {
	if refusal, ok := errors.AsType[*db.ServerError](err); ok {
		return cmp.Or(e.classes[refusal.Code], standardClasses[refusal.State])
	}
	if errors.Is(err, db.ErrConflict) {
		return Conflict
	}
	return Other
}

// ForScheme is the engine that a URL's scheme stands for, until the server has said what it is.
func ForScheme(scheme db.Scheme) (*Engine, error) { return Assume(scheme, "") }

// Assume is ForScheme for a version, which is numbers with points between them. An empty one is the newest.
func Assume(scheme db.Scheme, version string) (*Engine, error) {
	switch scheme {
	case db.SQLite:
		return newSQLite(), nil
	case db.Postgres:
		return newPostgres(), nil
	case db.MySQL:
		return newMySQL(false), nil
	case db.MariaDB:
		return newMySQL(true), nil
	case db.OpenGauss:
		return newOpenGauss(), nil
	case db.OceanBase:
		return newOceanBase(version), nil
	case db.YashanDB:
		return newYashanDB(), nil
	default:
		return nil, fmt.Errorf("dbdyno has no engine %s", scheme)
	}
}
