package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The answers to a batch are read where they were received. The way through pgproto3 is four calls deeper, and a
// client that has just woken finds none of that code in its CPU's caches.

// The kinds of message that answer a batch.
const (
	dataRow         = 'D'
	commandComplete = 'C'
	errorResponse   = 'E'
	readyForQuery   = 'Z'

	parseComplete   = '1'
	bindComplete    = '2'
	rowDescription  = 'T'
	emptyQuery      = 'I'
	notice          = 'N'
	parameterStatus = 'S'
	notification    = 'A'
)

var (
	errOutOfStep = errors.New("the server's answers do not match the statements sent")
	errMalformed = errors.New("the server sent a message that dbdyno cannot read")
)

// nextMessage returns a message whose body is valid until the next call.
func (c *conn) nextMessage() (kind byte, body []byte, err error) {
	const headerSize, maxSize = 5, 1 << 30

	header, err := c.inbox.Peek(c.stream, headerSize)
	if err != nil {
		return 0, nil, err
	}
	size := 1 + int(binary.BigEndian.Uint32(header[1:]))
	if size < headerSize || size > maxSize {
		return 0, nil, errMalformed
	}
	message, err := c.inbox.Peek(c.stream, size)
	if err != nil {
		return 0, nil, err
	}
	c.inbox.Skip(size)
	return message[0], message[headerSize:], nil
}

// receive reads up to the answer to the last Sync. It keeps nothing that follows the first failure.
func (c *conn) receive(batch *db.Batch, syncs int) (int, error) {
	var done int
	var firstFailure error
	var skipping bool // from an error to the next Sync, as the server must
	for {
		kind, body, err := c.nextMessage()
		if err != nil {
			return done, &db.LostError{Cause: err}
		}

		switch kind {
		case dataRow:
			if firstFailure == nil {
				err = addRow(batch, done, body)
			}
		case commandComplete:
			tag := bytes.TrimSuffix(body, []byte{0})
			if skipping {
				err = fmt.Errorf("%w: it went on after the error %q", errOutOfStep, firstFailure.Error())
			} else if firstFailure == nil && !c.isPreamble(tag) {
				err = completeCall(batch, done, tag)
				done++
			}
		case errorResponse:
			refusal := parseRefusal(body)
			if db.IsLost(refusal) {
				return done, refusal
			}
			if firstFailure == nil {
				firstFailure = refusal
			}
			skipping = true
		case readyForQuery:
			skipping = false
			syncs--
			if syncs > 0 {
				continue
			}
			if firstFailure != nil || done == len(batch.Calls) {
				return done, firstFailure
			}
			err = errOutOfStep
		case parseComplete, bindComplete, rowDescription, emptyQuery, notice, parameterStatus, notification:
		default:
			err = fmt.Errorf("%w: it sent a message of the kind %q", errOutOfStep, kind)
		}

		if err != nil {
			// What follows in the stream was not read, and may have run.
			return done, &db.LostError{Cause: err}
		}
	}
}

// parseRefusal returns a ServerError, within a LostError if it ends the session.
func parseRefusal(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return &db.LostError{Cause: errMalformed}
	}
	refusal := pgconn.ErrorResponseToPgError(&response)
	if isFatal(refusal) {
		return &db.LostError{Cause: serverError(refusal)}
	}
	return serverError(refusal)
}

// isPreamble reports whether a tag answers a statement that the connection has added for shared sessions.
func (c *conn) isPreamble(tag []byte) bool { return c.sharing != nil && string(tag) == "SET" }

// addRow reads the number of cells, and then each cell's size and text. The size of NULL is -1.
func addRow(batch *db.Batch, index int, row []byte) error {
	const countSize, lengthSize = 2, 4
	if index >= len(batch.Calls) {
		return errOutOfStep
	}
	if len(row) < countSize {
		return errMalformed
	}
	call := &batch.Calls[index]
	if err := batch.StartRow(call, int(binary.BigEndian.Uint16(row))); err != nil {
		return err
	}

	rest := row[countSize:]
	for _, kind := range call.Statement.Columns {
		if len(rest) < lengthSize {
			return errMalformed
		}
		size := int(int32(binary.BigEndian.Uint32(rest)))
		rest = rest[lengthSize:]
		if size > len(rest) {
			return errMalformed
		}

		var text []byte
		if size >= 0 {
			text = rest[:size]
			rest = rest[size:]
		}
		if err := batch.AddText(kind, text); err != nil {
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
