package db

import (
	"fmt"
)

// Mode says when a Session sends its statements.
type Mode string

// The modes.
const (
	Pipelined Mode = "pipelined" // together, when the transaction needs an answer
	Serial    Mode = "serial"    // each by itself
	// Procedures sends each transaction as one call. The workload's catalog then has other statements.
	Procedures Mode = "procedures"
)

// Session runs one transaction at a time on a connection, without allocating once it is warm.
//
// Do queues a statement, and Wait or Commit makes the queued results readable. After a failure the rest
// of the transaction is skipped, Wait, Commit and Rollback return that failure, and the caller must Abort.
type Session struct {
	conn    Conn
	catalog *Catalog
	serial  bool

	batch    Batch
	calls    []Call // of the whole transaction
	sent     int    // calls[:sent] have been answered
	readable int    // calls[:readable] have been waited for
	wrote    bool
	err      error

	statements int // sent since TakeStatements
}

// NewSession returns a session on a connection that has prepared the catalog.
func NewSession(conn Conn, catalog *Catalog, mode Mode) *Session {
	return &Session{conn: conn, catalog: catalog, serial: mode == Serial}
}

// Begin starts a transaction. The results of the one before become invalid.
func (s *Session) Begin() { s.begin(s.catalog.begin) }

// BeginRead starts a transaction that only reads.
func (s *Session) BeginRead() { s.begin(s.catalog.beginRead) }

func (s *Session) begin(statement *Statement) {
	s.reset()
	if statement != nil {
		s.Do(statement)
	}
}

// reset forgets the last transaction, and keeps its memory for the next.
func (s *Session) reset() {
	s.calls = s.calls[:0]
	s.batch.ReleaseArgs()
	s.batch.cells = s.batch.cells[:0]
	s.batch.text = s.batch.text[:0]
	s.sent = 0
	s.readable = 0
	s.wrote = false
	s.err = nil
}

// NewArgs returns an empty list to which a long list of arguments can be appended, for the very next Do.
func (s *Session) NewArgs() []Value { return s.batch.args.spare() }

// Do queues a statement, or in serial mode runs it.
func (s *Session) Do(statement *Statement, args ...Value) Result {
	s.calls = append(s.calls, Call{Statement: statement, Args: s.batch.args.keep(args), expectedRows: anyRows})
	s.wrote = s.wrote || statement.Role == RoleWrite
	if s.serial {
		s.send()
	}
	return Result{session: s, index: len(s.calls) - 1}
}

// Wait sends what is queued and makes its results readable.
func (s *Session) Wait() error {
	s.send()
	s.verify()
	return s.err
}

// Commit sends what is queued, with COMMIT after it. A statement that matches no row is no error to a
// server, so only writes to rows that the transaction has already found may still be queued.
func (s *Session) Commit() error {
	if s.catalog.Autocommit {
		return s.Wait()
	}
	if s.wrote && s.catalog.CommitAlone {
		s.send()
	}
	s.verify()

	s.Do(s.catalog.commit)
	s.send()
	if s.err != nil {
		return s.err
	}

	// A row that was missed in the batch of the COMMIT is found only after the commit.
	s.verify()
	if s.err != nil && s.wrote {
		s.err = &CommitError{Cause: s.err}
	}
	return s.err
}

// Rollback sends what is queued and then undoes the transaction, as the workload intends.
func (s *Session) Rollback() error {
	s.Do(s.catalog.rollback)
	return s.Wait()
}

// Abort undoes a transaction that has failed, and drops what is queued.
// If this fails too, the connection is of no further use.
func (s *Session) Abort() error {
	s.reset()
	if s.catalog.Autocommit {
		return nil
	}
	return s.Rollback()
}

// Autocommitted reports whether the transaction has sent writes that commit by themselves.
func (s *Session) Autocommitted() bool { return s.wrote && s.catalog.Autocommit }

// Queries counts statements as sysbench does: a write that matched no row is among the others.
type Queries struct{ Read, Write, Other uint16 }

// Queries counts the statements of the transaction that has just completed.
func (s *Session) Queries() Queries {
	var counts Queries
	for i := range s.calls {
		call := &s.calls[i]
		switch {
		case call.Statement.Role == RoleRead:
			counts.Read++
		case call.Statement.Role == RoleWrite && call.Rows > 0:
			counts.Write++
		default:
			counts.Other++
		}
	}
	return counts
}

// TakeRoundTrips returns the number of round trips since it was last called.
func (s *Session) TakeRoundTrips() int {
	n := s.batch.RoundTrips
	s.batch.RoundTrips = 0
	return n
}

// TakeStatements returns the number of statements that were sent since it was last called.
func (s *Session) TakeStatements() int {
	n := s.statements
	s.statements = 0
	return n
}

func (s *Session) send() {
	if s.err != nil || s.sent == len(s.calls) {
		return
	}
	calls := s.calls[s.sent:]
	s.batch.Calls = calls
	s.statements += len(calls)
	done, err := s.conn.Exchange(&s.batch)
	s.batch.ReleaseArgs()
	if err == nil {
		s.sent = len(s.calls)
		return
	}

	failed := calls[min(done, len(calls)-1)].Statement
	s.err = &StatementError{Statement: failed.Name, Cause: err}
	if s.wrote && s.mayHaveCommitted(calls, done, err) {
		s.err = &CommitError{Cause: s.err}
	}
}

// mayHaveCommitted reports whether an exchange that failed after some successful calls may have committed.
func (s *Session) mayHaveCommitted(calls []Call, done int, err error) bool {
	last := len(calls) - 1
	if calls[last].Statement.Routine != nil {
		return IsLost(err) || !s.catalog.calling.ProvesRollback(err, s.rowOfCall())
	}
	endsWithCommit := calls[last].Statement.Role == RoleCommit
	if IsLost(err) {
		return endsWithCommit || s.catalog.Autocommit
	}
	return endsWithCommit && done >= last
}

// verify compares the answered calls with what was expected of them.
func (s *Session) verify() {
	for ; s.err == nil && s.readable < s.sent; s.readable++ {
		call := &s.calls[s.readable]
		if call.expectedRows != anyRows && call.Rows != call.expectedRows {
			cause := fmt.Errorf("found %d rows, not %d", call.Rows, call.expectedRows)
			s.err = &StatementError{Statement: call.Statement.Name, Cause: cause}
		}
	}
}

// Result is the answer to a Do. It is readable from the next successful Wait or Commit until the next
// Begin. Reading it earlier panics in both modes, so that a serial test finds what would break a pipeline.
type Result struct {
	session *Session
	index   int
}

// Expect makes the next Wait or Commit fail unless the statement returned or matched this many rows.
func (r Result) Expect(rows int) Result {
	r.session.calls[r.index].expectedRows = rows
	return r
}

// Rows returns the number of rows that the statement returned or matched.
func (r Result) Rows() int { return r.call().Rows }

// Row returns the cells of one returned row, counted from 0.
func (r Result) Row(i int) []Value {
	call := r.call()
	width := len(call.Statement.Columns)
	cells := r.session.batch.cells[call.firstCell:][:call.Rows*width]
	return cells[i*width : (i+1)*width : len(cells)]
}

func (r Result) call() *Call {
	call := &r.session.calls[r.index]
	if r.index >= r.session.readable {
		panic("db: the result of " + call.Statement.Name + " was read before Wait")
	}
	return call
}
