package db

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
)

// Log writes what one connection does to the debug log. Each Conn has one, and calls it for everything but Exchange,
// which is the measured loop. The log gets no rows, no arguments, and no SQL that has not been through RedactSQL.
type Log struct {
	// connection numbers the connections of this process from 1.
	connection int64
}

var lastConnection atomic.Int64

// NewLog logs an attempt to connect, and returns the log of that connection.
func NewLog(ctx context.Context, address string) Log {
	log := Log{connection: lastConnection.Add(1)}
	slog.DebugContext(ctx, "connect", "connection", log.connection, "address", address)
	return log
}

func isLogging(ctx context.Context) bool { return slog.Default().Enabled(ctx, slog.LevelDebug) }

// Query logs a statement of Conn.Query.
func (l Log) Query(ctx context.Context, sql string) {
	if isLogging(ctx) {
		slog.DebugContext(ctx, "send statement", "connection", l.connection, "sql", sqlForLog(sql))
	}
}

// Prepare logs the statements of a catalog.
func (l Log) Prepare(ctx context.Context, catalog *Catalog) {
	if !isLogging(ctx) {
		return
	}
	for _, statement := range catalog.Statements {
		form := Prepared
		if statement.AsText {
			form = AsText
		}
		slog.DebugContext(ctx, "ready statement",
			"connection", l.connection, "name", statement.Name, "form", string(form), "sql", sqlForLog(statement.SQL))
	}
}

// Load logs that rows are about to be added to a table by a method, such as COPY.
func (l Log) Load(ctx context.Context, table *Table, method string) {
	slog.DebugContext(ctx, "load rows", "connection", l.connection, "table", table.Name, "method", method)
}

// sqlForLog returns a statement on one line, without its secrets.
func sqlForLog(sql string) string { return strings.Join(strings.Fields(RedactSQL(sql)), " ") }
