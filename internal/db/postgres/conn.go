package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dbdyno/dbdyno/internal/db"
)

type conn struct {
	pg         *pgconn.PgConn
	prepared   []prepared
	autocommit bool

	// Reused by Exchange.
	bind    pgproto3.Bind
	encoded []byte
}

type prepared struct {
	name  string
	types []uint32 // of the parameters, as the server inferred them
}

func (c *conn) Query(ctx context.Context, sql string) ([]db.Row, error) {
	// The extended protocol takes one statement only, whatever the text holds.
	result := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return nil, c.translate(result.Err)
	}
	rows := make([]db.Row, len(result.Rows))
	for i, cells := range result.Rows {
		for _, cell := range cells {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, nil
}

func (c *conn) Prepare(ctx context.Context, catalog *db.Catalog) error {
	c.autocommit = catalog.Autocommit
	for _, statement := range catalog.Statements {
		if statement.AsText {
			c.prepared = append(c.prepared, prepared{})
			continue
		}
		name := "s" + strconv.Itoa(statement.Index)
		description, err := c.pg.Prepare(ctx, name, numberPlaceholders(statement.SQL), nil)
		if err != nil {
			return &db.StatementError{Statement: statement.Name, Cause: c.translate(err)}
		}
		c.prepared = append(c.prepared, prepared{name, description.ParamOIDs})
	}
	return nil
}

func numberPlaceholders(sql string) string {
	parts := strings.Split(sql, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Exchange writes all calls and one Sync. After an error the server skips everything up to the Sync.
// With autocommit each call has its own, since that is what commits it.
// It works on pgconn's Frontend, since the layer above asks for and parses a row description each time.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	frontend, syncs := c.pg.Frontend(), 0
	for i := range batch.Calls {
		call := &batch.Calls[i]
		switch {
		case !call.Statement.AsText:
			c.setBind(call)
			frontend.SendBind(&c.bind)
		case c.autocommit || len(batch.Calls) == 1:
			frontend.SendQuery(&pgproto3.Query{String: c.text(call)}) // which includes a Sync
			syncs++
			continue
		default:
			frontend.SendParse(&pgproto3.Parse{Query: c.text(call)})
			frontend.SendBind(&pgproto3.Bind{})
		}
		frontend.SendExecute(&pgproto3.Execute{})
		if c.autocommit || i == len(batch.Calls)-1 {
			frontend.SendSync(&pgproto3.Sync{})
			syncs++
		}
	}
	batch.RoundTrips++
	if err := frontend.Flush(); err != nil {
		return 0, &db.LostError{Cause: err}
	}
	return c.receive(batch, syncs)
}

func (c *conn) text(call *db.Call) string {
	c.encoded = call.AppendSQL(c.encoded[:0], appendLiteral)
	return string(c.encoded)
}

func (c *conn) setBind(call *db.Call) {
	statement := &c.prepared[call.Statement.Index]
	bind := &c.bind
	bind.PreparedStatement = statement.name
	bind.Parameters, bind.ParameterFormatCodes = bind.Parameters[:0], bind.ParameterFormatCodes[:0]
	if c.encoded == nil {
		c.encoded = make([]byte, 0, 256) // never nil, which would send empty text as NULL
	}
	encoded := c.encoded[:0]
	for i, arg := range call.Args {
		var format int16
		var parameter []byte
		if arg.Kind != db.KindNull {
			start := len(encoded)
			encoded, format = appendParameter(encoded, statement.types[i], arg)
			parameter = encoded[start:]
		}
		bind.Parameters = append(bind.Parameters, parameter)
		bind.ParameterFormatCodes = append(bind.ParameterFormatCodes, format)
	}
	c.encoded = encoded
}

// receive reads up to the answer to the last Sync. It keeps nothing that follows the first failure.
func (c *conn) receive(batch *db.Batch, syncs int) (int, error) {
	var done int
	var failure error
	for {
		message, err := c.pg.Frontend().Receive()
		if err != nil {
			return done, &db.LostError{Cause: err}
		}
		switch message := message.(type) {
		case *pgproto3.DataRow:
			if failure == nil {
				err = addRow(batch, done, message.Values)
			}
		case *pgproto3.CommandComplete:
			if failure == nil {
				err = complete(batch, done, message.CommandTag)
				done++
			}
		case *pgproto3.ErrorResponse:
			refusal := pgconn.ErrorResponseToPgError(message)
			if isFatal(refusal) {
				return done, &db.LostError{Cause: serverError(refusal)}
			}
			failure = cmp.Or(failure, serverError(refusal))
		case *pgproto3.ReadyForQuery:
			if syncs--; syncs > 0 {
				continue
			}
			if failure != nil || done == len(batch.Calls) {
				return done, failure
			}
			err = errOutOfStep
		}
		if err != nil {
			// What follows in the stream was not read, and may have run.
			return done, &db.LostError{Cause: err}
		}
	}
}

var errOutOfStep = errors.New("the server's answers do not match the statements sent")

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

func complete(batch *db.Batch, index int, tag []byte) error {
	if index >= len(batch.Calls) {
		return errOutOfStep
	}
	call := &batch.Calls[index]
	switch call.Statement.Role {
	case db.RoleWrite:
		count, err := db.Parse(db.KindInt, tag[bytes.LastIndexByte(tag, ' ')+1:])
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

func (c *conn) Interrupt() { _ = c.pg.Conn().Close() }

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	if c.pg.IsClosed() {
		// A context ended a statement: give pgconn the time to have the server cancel it.
		select {
		case <-c.pg.CleanupDone():
		case <-ctx.Done():
		}
	}
	_ = c.pg.Close(ctx)
}

func (c *conn) translate(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case !refused:
		return &db.LostError{Cause: err}
	case isFatal(refusal) || c.pg.IsClosed():
		return &db.LostError{Cause: serverError(refusal)}
	default:
		return serverError(refusal)
	}
}

func isFatal(refusal *pgconn.PgError) bool {
	return refusal.SeverityUnlocalized == "FATAL" || refusal.SeverityUnlocalized == "PANIC"
}

func serverError(refusal *pgconn.PgError) error {
	message := refusal.Message
	// The detail of this one names the objects in the way.
	const dependentObjects = "2BP01"
	if refusal.Code == dependentObjects && refusal.Detail != "" {
		message += ": " + strings.ReplaceAll(refusal.Detail, "\n", "; ")
	}
	return &db.ServerError{Code: refusal.Code, Message: message}
}
