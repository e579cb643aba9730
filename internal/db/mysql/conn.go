package mysql

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The commands that dbdyno sends.
const (
	comQuery   = 0x03
	comPrepare = 0x16
	comExecute = 0x17
	comClose   = 0x19
)

// Conn is what the connections of this package can do beyond others.
type Conn interface {
	db.ConnOpener
	// Encrypted is for a server that does not tell.
	Encrypted() bool
}

type conn struct {
	wire
	dialer         *Dialer
	onClose        func()
	login          driver.Conn // owns the stream
	sendsEOF       bool        // an older server ends column definitions with an EOF packet
	cachesMetadata bool        // MariaDB leaves out the column definitions that it has sent before
	refusesUpload  bool
	prepared       []prepared
}

type prepared struct {
	id      uint32
	columns []column
	asText  bool // it is not prepared after all
}

// watch interrupts the connection if ctx ends. The function that it returns ends the watch, and replaces
// the error that the interruption caused by the reason for it.
func (c *conn) watch(ctx context.Context) func(*error) {
	stop := context.AfterFunc(ctx, c.Interrupt)
	return func(err *error) {
		if !stop() {
			*err = lost(ctx.Err())
		}
	}
}

func (c *conn) send(command byte, text string) error {
	c.begin(0)
	c.out = append(append(c.out, command), text...)
	if c.payloadSize() >= maxPayload {
		c.out = c.out[:0]
		return errors.New("the statement is longer than 16 MB")
	}
	c.end()
	if err := c.flush(); err != nil {
		return lost(err)
	}
	return nil
}

func (c *conn) Query(ctx context.Context, sql string) (rows []db.Row, err error) {
	defer c.watch(ctx)(&err)
	if err := c.send(comQuery, sql); err != nil {
		return nil, err
	}
	var columns []column
	for end := (outcome{more: true}); end.more; {
		end, err = c.response(&columns, func(payload []byte) error {
			fields, row := cursor{rest: payload}, make(db.Row, len(columns))
			for i := range row {
				row[i] = string(fields.text())
			}
			if rows = append(rows, row); fields.short {
				return errMalformed
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if end.upload {
			return nil, lost(errors.New("the server asked for a file"))
		}
	}
	return rows, nil
}

func (c *conn) Prepare(ctx context.Context, catalog *db.Catalog) (err error) {
	defer c.watch(ctx)(&err)
	for _, statement := range catalog.Statements {
		p := prepared{asText: true}
		if !statement.AsText {
			if p, err = c.prepare(statement.SQL); db.RefusedWith(err, tooManyCursors) && c.releaseControls(catalog) {
				p, err = c.prepare(statement.SQL)
			}
			if err != nil {
				return &db.StatementError{Statement: statement.Name, Cause: err}
			}
		}
		c.prepared = append(c.prepared, p)
	}
	return nil
}

const (
	cannotBePrepared = "1295" // as MySQL says of BEGIN
	tooManyCursors   = "5930" // OceanBase's limit for a session
)

// releaseControls makes room by sending COMMIT and its like as text, which gain nothing from being prepared.
func (c *conn) releaseControls(catalog *db.Catalog) (released bool) {
	for i, p := range c.prepared {
		if role := catalog.Statements[i].Role; !p.asText && (role == db.RoleControl || role == db.RoleCommit) {
			c.release(p)
			c.prepared[i], released = prepared{asText: true}, true
		}
	}
	return released
}

// release gets no answer. If the connection is lost, the next command finds that out.
func (c *conn) release(p prepared) {
	_ = c.send(comClose, string(binary.LittleEndian.AppendUint32(nil, p.id)))
}

func (c *conn) prepare(sql string) (prepared, error) {
	if err := c.send(comPrepare, sql); err != nil {
		return prepared{}, err
	}
	payload, err := c.packet()
	switch {
	case db.RefusedWith(err, cannotBePrepared):
		return prepared{asText: true}, nil
	case db.RefusedWith(err, tooManyCursors):
		return prepared{}, fmt.Errorf("%w; run ALTER SYSTEM SET open_cursors = 10000 as the tenant's root, or pass --statements text", err)
	case err != nil:
		return prepared{}, err
	}
	fields := cursor{rest: payload[1:]}
	id, columnCount, parameterCount := fields.uint(4), int(fields.uint(2)), int(fields.uint(2))
	if fields.short || parameterCount != strings.Count(sql, "?") {
		return prepared{}, lost(errMalformed)
	}
	if _, err := c.readColumns(nil, parameterCount); err != nil {
		return prepared{}, err
	}
	columns, err := c.readColumns(nil, columnCount)
	return prepared{id: uint32(id), columns: columns}, err
}

// Exchange writes the commands back to back. The server goes on after one has
// failed, which does no harm as long as autocommit is off and no write shares a batch with COMMIT.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	calls := batch.Calls
	for i := range calls {
		c.begin(0)
		if statement := &c.prepared[calls[i].Statement.Index]; statement.asText {
			c.out = calls[i].AppendSQL(append(c.out, comQuery), AppendLiteral)
		} else {
			c.out = appendExecute(c.out, statement.id, calls[i].Args)
		}
		c.end()
	}
	batch.RoundTrips++
	if err := c.ask(); err != nil {
		return 0, lost(err)
	}
	var failure error
	done := 0
	for i := range calls {
		call := &calls[i]
		statement := &c.prepared[call.Statement.Index]
		end, err := c.response(&statement.columns, func(payload []byte) error {
			switch err := batch.StartRow(call, len(statement.columns)); {
			case err != nil || len(call.Statement.Columns) == 0:
				return err
			case statement.asText:
				return addTextCells(batch, call, payload)
			default:
				return addBinaryCells(batch, call, statement.columns, payload)
			}
		})
		switch {
		case err != nil && db.IsLost(err):
			return done, err
		case end.more || end.upload:
			return done, lost(errMalformed)
		case failure != nil:
		case err != nil:
			failure = err
		default:
			call.Rows += end.affected
			done++
		}
	}
	return done, failure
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

// Interrupt uses a deadline, because closing a TLS stream writes to it.
func (c *conn) Interrupt() { _ = c.stream.SetDeadline(time.Unix(1, 0)) }

func (c *conn) Encrypted() bool {
	_, encrypted := c.stream.(*tls.Conn)
	return encrypted
}

func (c *conn) Another(ctx context.Context) (db.Conn, error) { return c.dialer.Dial(ctx) }

func (c *conn) OnClose(do func()) { c.onClose = do }

func (c *conn) Close() {
	if do := c.onClose; do != nil {
		c.onClose = nil
		defer do()
	}
	_ = c.stream.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	_ = c.login.Close()
}
