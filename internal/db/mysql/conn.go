package mysql

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
)

// The commands that dbdyno sends.
const (
	comQuery   = 0x03
	comPrepare = 0x16
	comExecute = 0x17
	comClose   = 0x19
)

// closeTimeout bounds the goodbye to a server that does not read.
const closeTimeout = 100 * time.Millisecond

// conn implements db.ConnOpener.
type conn struct {
	wire
	dialer  *Dialer
	log     db.Log
	onClose func()
	login   driver.Conn // owns the stream

	sendsEOF       bool // an older server ends column definitions with an EOF packet
	cachesMetadata bool // MariaDB leaves out the column definitions that it has sent before
	refusesUpload  bool // the server forbids LOAD DATA LOCAL

	prepared []prepared // by the index in the catalog
}

// interruptWhenDone interrupts the connection if ctx ends. The function that it returns ends the watch. If the
// connection was interrupted, that function replaces the error with the reason for the interruption.
func (c *conn) interruptWhenDone(ctx context.Context) (finish func(*error)) {
	stop := context.AfterFunc(ctx, c.Interrupt)
	return func(err *error) {
		if !stop() {
			*err = lost(ctx.Err())
		}
	}
}

// send writes one command at once.
func (c *conn) send(command byte, text string) error {
	c.beginPacket(0)
	c.out = append(c.out, command)
	c.out = append(c.out, text...)
	if c.payloadSize() >= maxPayload {
		c.out = c.out[:0]
		return errors.New("the statement is longer than 16 MB")
	}
	c.endPacket()
	if err := c.flush(); err != nil {
		return lost(err)
	}
	return nil
}

func (c *conn) Query(ctx context.Context, sql string) ([]db.Row, error) {
	c.log.Query(ctx, sql)
	return c.query(ctx, sql)
}

func (c *conn) query(ctx context.Context, sql string) (rows []db.Row, err error) {
	finish := c.interruptWhenDone(ctx)
	defer finish(&err)
	if err := c.send(comQuery, sql); err != nil {
		return nil, err
	}

	var columns []column
	addRow := func(payload []byte) error {
		row, err := parseTextRow(payload, len(columns))
		rows = append(rows, row)
		return err
	}
	for {
		end, err := c.readResponse(&columns, addRow)
		switch {
		case err != nil:
			return nil, err
		case end.upload:
			return nil, lost(errors.New("the server asked for a file"))
		case !end.more:
			return rows, nil
		}
	}
}

func parseTextRow(payload []byte, width int) (db.Row, error) {
	fields := cursor{rest: payload}
	row := make(db.Row, width)
	for i := range row {
		row[i] = string(fields.text())
	}
	if fields.short {
		return nil, errMalformed
	}
	return row, nil
}

// Exchange writes the commands back to back. The server goes on after one has failed, which does no harm as long as
// autocommit is off and no write shares a batch with COMMIT.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	for i := range batch.Calls {
		c.queueCall(&batch.Calls[i])
	}
	batch.ReleaseArgs()
	batch.RoundTrips++
	if err := c.flush(); err != nil {
		return 0, lost(err)
	}

	var firstFailure error
	done := 0
	for i := range batch.Calls {
		call := &batch.Calls[i]
		statement := &c.prepared[call.Statement.Index]
		onRow := func(payload []byte) error { return addRow(batch, call, statement, payload) }
		end, err := c.readResponse(&statement.columns, onRow)
		// The outcome of a CALL follows the results of its procedure.
		for end.more && call.Statement.Routine != nil {
			end, err = c.readResponse(&statement.columns, onRow)
			end.affected = 0
		}
		switch {
		case err != nil && db.IsLost(err):
			return done, err
		case end.more || end.upload:
			return done, lost(errMalformed)
		case firstFailure != nil: // the response is read only to stay in step
		case err != nil:
			firstFailure = err
		default:
			call.Rows += end.affected
			done++
		}
	}
	return done, firstFailure
}

func (c *conn) queueCall(call *db.Call) {
	statement := &c.prepared[call.Statement.Index]
	c.beginPacket(0)
	if statement.asText {
		c.out = append(c.out, comQuery)
		c.out = call.AppendSQL(c.out, AppendLiteral)
	} else {
		c.out = appendExecute(c.out, statement.id, call.Args)
	}
	c.endPacket()
}

func addRow(batch *db.Batch, call *db.Call, statement *prepared, payload []byte) error {
	if err := batch.StartRow(call, len(statement.columns)); err != nil {
		return err
	}
	switch {
	case len(call.Statement.Columns) == 0: // the rows are only counted
		return nil
	case statement.asText:
		return addTextCells(batch, call, payload)
	default:
		return addBinaryCells(batch, call, statement.columns, payload)
	}
}

func addTextCells(batch *db.Batch, call *db.Call, payload []byte) error {
	fields := cursor{rest: payload}
	for _, kind := range call.Statement.Columns {
		if err := batch.AddText(kind, fields.text()); err != nil {
			return err
		}
	}
	if fields.short {
		return errMalformed
	}
	return nil
}

func (c *conn) Dedicate(context.Context) ([]*socket.Stream, error) {
	return []*socket.Stream{socket.StreamOf(c.stream)}, nil
}

// Interrupt sets a deadline in the past, because closing a TLS stream writes to it.
func (c *conn) Interrupt() { _ = c.stream.SetDeadline(time.Unix(1, 0)) }

// Encrypted reports whether the connection uses TLS, for a server that does not tell.
func (c *conn) Encrypted() bool {
	_, encrypted := c.stream.(*tls.Conn)
	return encrypted
}

func (c *conn) Another(ctx context.Context) (db.Conn, error) { return c.dialer.Dial(ctx) }

func (c *conn) OnClose(do func()) { c.onClose = do }

func (c *conn) Close() {
	onClose := c.onClose
	c.onClose = nil

	_ = c.stream.SetWriteDeadline(time.Now().Add(closeTimeout))
	_ = c.login.Close()
	if onClose != nil {
		onClose()
	}
}
