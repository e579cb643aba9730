package engine

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Dialect is the SQL that a workload cannot write portably.
type Dialect struct {
	Controls db.Controls
	Calling  db.Calling

	// ForUpdate ends a SELECT whose rows will be updated.
	ForUpdate string
	// ForDelete ends a SELECT whose rows will be deleted.
	ForDelete string
	// ByPrimaryKey follows a table's name, for a planner that would otherwise guess the index.
	ByPrimaryKey string
	// JoinInOrder joins two tables with the first as the outer one, for a planner that would otherwise guess.
	JoinInOrder string
	// FromNothing ends a SELECT that reads no table.
	FromNothing string
	// LongText is the type for text of any length, unless that type is called text.
	LongText string
	// ASCII follows the type of a text that has to be compared with a column of any collation.
	ASCII string
	// ConcatFormat joins the two expressions that it is given.
	ConcatFormat string
	// NewID is the value that makes the server number a row, with %s for the table. If it is empty, the column is
	// left out.
	NewID string
	// GrantCreate shows how a user gets the right to load.
	GrantCreate string

	// Clock is a query for the seconds since 1970. It may be empty.
	Clock string
	// Isolation is a query for the level of the transaction that it runs in, as the second of two columns.
	// It may be empty.
	Isolation string

	Pooling      Pooling
	Cancellation Cancellation

	// UsesFetchFirst is true if FETCH FIRST takes the place of LIMIT.
	UsesFetchFirst bool
	// ScansForOr is true if the planner is not known to look up keys that are joined by OR.
	ScansForOr bool
	// LockingReads is true if a plain SELECT takes shared locks under serializable isolation.
	LockingReads bool
	// ScaledIntegers is true if decimals are stored as integers, as db.Value holds them.
	ScaledIntegers bool
}

// Pooling says how to detect a pooler that shares sessions between clients, and how to work behind one.
// It is zero for an engine without such poolers.
type Pooling struct {
	// SessionID is a query for the id of the server's session.
	SessionID string
	// AnnouncesSessionID is true if the server names the same id at login.
	AnnouncesSessionID bool
	// LocalSettings set the timeouts of Inspector.Setup for one transaction.
	LocalSettings []string
}

// Cancellation ends statements on a server that works on after its client has gone. It is zero if the connections
// can cancel a statement by themselves, or if there is no way to do so.
type Cancellation struct {
	// FindSessions is a query for the ids of the sessions whose statement begins with the text for %s.
	FindSessions string
	// Cancel ends the statement of the session with the id for %d.
	Cancel string
}

// LimitClause returns the clause that limits a SELECT to a number of rows.
func (d Dialect) LimitClause(rows int) string {
	if d.UsesFetchFirst {
		return fmt.Sprintf(" FETCH FIRST %d ROWS ONLY", rows)
	}
	return fmt.Sprintf(" LIMIT %d", rows)
}
