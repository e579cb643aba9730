// Package db is what a workload sees of a database: statements, values, and a
// Session that sends them one by one or in batches. The packages below it speak
// one protocol each.
package db

import (
	"context"
	"fmt"
	"iter"
	"strconv"
)

// Conn is one connection. Only Interrupt may be called while another method runs.
// After a LostError, or once a context has ended a call, only Close is of use.
type Conn interface {
	// Query runs one statement and returns its rows, if it has any.
	Query(ctx context.Context, sql string) ([]Row, error)
	// Copy adds rows to a table by the fastest way that the server allows, and returns their number.
	Copy(ctx context.Context, table *Table, rows Rows) (int64, error)
	// Insert is Copy by ordinary INSERTs.
	Insert(ctx context.Context, table *Table, rows Rows) (int64, error)
	// Prepare readies every statement of the catalog for Exchange. It is called once.
	Prepare(ctx context.Context, catalog *Catalog) error
	// Exchange sends the batch's calls and stores their answers in it. It returns how many succeeded
	// before the first that failed. The calls after that do not run, unless the catalog's Controls say
	// CommitAlone or Autocommit.
	Exchange(batch *Batch) (int, error)
	// Interrupt makes the running Exchange, and every later one, fail with a LostError.
	Interrupt()
	// Close ends the connection without waiting for the server.
	Close()
}

// Rows yields the rows to load. A row and its text are valid until the next is asked for.
type Rows = iter.Seq[[]Value]

// Row is a row of a Query as text. NULL is the empty string.
type Row []string

// Exec runs statements whose rows are of no interest, and stops at the first error.
func Exec(ctx context.Context, conn Conn, statements ...string) error {
	for _, sql := range statements {
		if _, err := conn.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// QueryInts runs a query that returns one row of integers.
func QueryInts(ctx context.Context, conn Conn, sql string, into ...*int64) error {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return err
	}
	if len(rows) != 1 || len(rows[0]) != len(into) {
		return fmt.Errorf("expected one row of %d numbers from %q", len(into), sql)
	}
	for i, text := range rows[0] {
		if *into[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return fmt.Errorf("expected a number from %q, got %q", sql, text)
		}
	}
	return nil
}

// QueryPairs runs a query that returns names and values.
func QueryPairs(ctx context.Context, conn Conn, sql string) (map[string]string, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	pairs := make(map[string]string, len(rows))
	for _, row := range rows {
		if len(row) != 2 {
			return nil, fmt.Errorf("expected names and values from %q", sql)
		}
		pairs[row[0]] = row[1]
	}
	return pairs, nil
}

// ConnOpener is a connection that can keep a second one open for as long as itself.
type ConnOpener interface {
	Conn
	// Another opens a further connection in the same way.
	Another(ctx context.Context) (Conn, error)
	// OnClose sets a function for Close to call.
	OnClose(func())
}

// Poolable is a connection that can work behind a pooler which lends it a session for one transaction at a time.
type Poolable interface {
	Conn
	// AnnouncedProcess is the id of the process that the other end named at login. A pooler makes one up.
	AnnouncedProcess() string
	// KeepsPreparedStatements reports whether the pooler prepares a client's statements in whichever session it lends.
	KeepsPreparedStatements(ctx context.Context) (bool, error)
	// ShareSessions makes every transaction name its isolation level. Those of Query also run the settings, which must
	// last for the transaction alone. The statements of a catalog with Autocommit must then be text.
	ShareSessions(isolation Isolation, settings []string)
}
