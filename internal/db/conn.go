// Package db is what a workload sees of a database: statements, values, and a Session that sends them one by one or
// in batches. It also reads database URLs, and hides their secrets. The packages below it speak one protocol each.
//
// The package names only wire protocols. What it needs to know of a product, it asks that product's Product.
package db

import (
	"context"
	"iter"

	"github.com/dbdyno/dbdyno/internal/db/socket"
)

// Conn is one connection. Only Interrupt may be called while another method runs.
// After a LostError, or once a context has ended a call, only Close is of use.
type Conn interface {
	// Query runs one statement and returns its rows, if it has any.
	Query(ctx context.Context, sql string) ([]Row, error)
	// Copy adds rows to a table by the fastest way that the server allows, and returns their number.
	Copy(ctx context.Context, table *Table, rows Rows) (int64, error)
	// Insert adds rows to a table by ordinary INSERTs, and returns their number.
	Insert(ctx context.Context, table *Table, rows Rows) (int64, error)
	// Prepare readies every statement of the catalog for Exchange. It is called once.
	Prepare(ctx context.Context, catalog *Catalog) error
	// Exchange sends the batch's calls and stores their answers in it. It returns how many succeeded
	// before the first that failed. The calls after that do not run, unless the catalog's Controls say
	// CommitAlone or Autocommit.
	Exchange(batch *Batch) (int, error)
	// Dedicate gives a prepared connection over to Exchange, Interrupt and Close, and frees what only the other methods
	// need. It returns the sockets or pipes on which Exchange waits, of which an embedded database has none.
	Dedicate(ctx context.Context) ([]*socket.Stream, error)
	// Interrupt makes the running Exchange, and every later one, fail with a LostError.
	Interrupt()
	// Close ends the connection without waiting for the server.
	Close()
}

// Rows yields the rows to load. A row and its text are valid until the next is asked for.
type Rows = iter.Seq[[]Value]

// Row is a row of a Query as text. NULL is the empty string.
type Row []string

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
	// AnnouncedProcess returns the id of the process that the other end named at login. A pooler makes one up.
	AnnouncedProcess() string
	// KeepsPreparedStatements reports whether the pooler prepares a client's statements in whichever session it lends.
	KeepsPreparedStatements(ctx context.Context) (bool, error)
	// ShareSessions makes every transaction name its isolation level, and its schema unless that is empty. The
	// transactions of Query also run the settings, which must last for the transaction alone. The statements of a
	// catalog with Autocommit must then be text.
	ShareSessions(isolation Isolation, schema string, settings []string)
}
