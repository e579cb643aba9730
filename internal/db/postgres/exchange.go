package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dbdyno/dbdyno/internal/db"
)

var errOutOfStep = errors.New("the server's answers do not match the statements sent")

// Exchange writes all calls and one Sync. After an error the server skips everything up to the Sync.
// With autocommit each call has its own Sync, since that is what commits it.
// Exchange works below pgconn, which asks for and parses a row description each time.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	syncs := c.buildRequest(batch.Calls)
	batch.RoundTrips++

	// After a slow write of its own, pgconn may still be reading in the background.
	if err := c.pg.SyncConn(context.Background()); err != nil {
		return 0, &db.LostError{Cause: err}
	}
	if _, err := c.pg.Conn().Write(c.request); err != nil {
		return 0, &db.LostError{Cause: err}
	}
	return c.receive(batch, syncs)
}

// buildRequest writes the calls' messages to c.request, and returns the number of Syncs among them.
func (c *conn) buildRequest(calls []db.Call) (syncs int) {
	request := c.request[:0]
	for i := range calls {
		call := &calls[i]
		statement := &c.prepared[call.Statement.Index]
		switch {
		case !call.Statement.AsText:
			request = appendBind(request, statement, call.Args)
		case c.autocommit || (len(calls) == 1 && statement.sequel == nil):
			request = appendQuery(request, c.preamble, &db.Call{Statement: statement.text, Args: call.Args})
			syncs++
			continue
		default:
			request = appendParse(request, &db.Call{Statement: statement.text, Args: call.Args})
			request = append(request, emptyBindMessage...)
		}

		request = append(request, executeMessage...)
		request = append(request, statement.sequel...)
		if c.autocommit || i == len(calls)-1 {
			request = append(request, syncMessage...)
			syncs++
		}
	}
	c.request = request
	return syncs
}

// receive reads up to the answer to the last Sync. It keeps nothing that follows the first failure.
func (c *conn) receive(batch *db.Batch, syncs int) (int, error) {
	var done int
	var firstFailure error
	var skipping bool // from an error to the next Sync, as the server must
	for {
		message, err := c.pg.Frontend().Receive()
		if err != nil {
			return done, &db.LostError{Cause: err}
		}

		switch message := message.(type) {
		case *pgproto3.DataRow:
			if firstFailure == nil {
				err = addRow(batch, done, message.Values)
			}
		case *pgproto3.CommandComplete:
			if skipping {
				err = fmt.Errorf("%w: it went on after the error %q", errOutOfStep, firstFailure.Error())
			} else if firstFailure == nil && !c.isPreamble(message.CommandTag) {
				err = completeCall(batch, done, message.CommandTag)
				done++
			}
		case *pgproto3.ErrorResponse:
			refusal := pgconn.ErrorResponseToPgError(message)
			if isFatal(refusal) {
				return done, &db.LostError{Cause: serverError(refusal)}
			}
			if firstFailure == nil {
				firstFailure = serverError(refusal)
			}
			skipping = true
		case *pgproto3.ReadyForQuery:
			skipping = false
			syncs--
			if syncs > 0 {
				continue
			}
			if firstFailure != nil || done == len(batch.Calls) {
				return done, firstFailure
			}
			err = errOutOfStep
		}

		if err != nil {
			// What follows in the stream was not read, and may have run.
			return done, &db.LostError{Cause: err}
		}
	}
}

// isPreamble reports whether a tag answers a statement that the connection has added for shared sessions.
func (c *conn) isPreamble(tag []byte) bool { return c.sharing != nil && string(tag) == "SET" }

func addRow(batch *db.Batch, index int, cells [][]byte) error {
	if index >= len(batch.Calls) {
		return errOutOfStep
	}
	call := &batch.Calls[index]
	if err := batch.StartRow(call, len(cells)); err != nil {
		return err
	}
	for i, kind := range call.Statement.Columns {
		if err := batch.AddText(kind, cells[i]); err != nil {
			return err
		}
	}
	return nil
}

// completeCall reads the tag with which the server ends a call, as in "UPDATE 1".
func completeCall(batch *db.Batch, index int, tag []byte) error {
	if index >= len(batch.Calls) {
		return errOutOfStep
	}
	call := &batch.Calls[index]
	switch call.Statement.Role {
	case db.RoleWrite:
		lastWord := tag[bytes.LastIndexByte(tag, ' ')+1:]
		count, err := db.Parse(db.KindInt, lastWord)
		call.Rows = int(count.N)
		return err
	case db.RoleCommit:
		// COMMIT of a failed transaction succeeds, with the tag ROLLBACK.
		if string(tag) != "COMMIT" {
			return fmt.Errorf("the server answered COMMIT with %s", tag)
		}
	case db.RoleRead, db.RoleControl:
	}
	return nil
}
