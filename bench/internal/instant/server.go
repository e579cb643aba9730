// Package instant is a server that answers dbdyno's transactions at once, in PostgreSQL's protocol.
//
// It stands in front of a real PostgreSQL that holds the tables. What dbdyno asks around a run goes to that server.
// Prepared statements, which are all that terminals send, get answers that were recorded or made up.
package instant

import (
	"context"
	"fmt"
	"sync/atomic"
)

// Server serves all its connections in one thread.
type Server struct {
	upstream   *upstream
	statements map[string]*statement // by SQL
	// descriptions holds the real server's answer to each request to prepare a statement.
	descriptions map[string][]byte
	transactions atomic.Int64
}

// New connects to the real server, whose URL has the password.
func New(ctx context.Context, url string) (*Server, error) {
	upstream, err := connectUpstream(ctx, url)
	if err != nil {
		return nil, fmt.Errorf("connect to the real server: %w", err)
	}
	return &Server{upstream: upstream, statements: map[string]*statement{}, descriptions: map[string][]byte{}}, nil
}

// Close ends the session on the real server.
func (s *Server) Close() error { return s.upstream.conn.Close() }

// Transactions returns how many transactions of prepared statements have ended. Any goroutine may call it.
func (s *Server) Transactions() int64 { return s.transactions.Load() }

// statementOf returns the statement with this SQL, which all connections share.
func (s *Server) statementOf(sql string) *statement {
	if s.statements[sql] == nil {
		s.statements[sql] = newStatement(sql)
	}
	return s.statements[sql]
}
