package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
)

// closeTimeout bounds the goodbye to a server that does not answer.
const closeTimeout = 100 * time.Millisecond

// conn implements db.Poolable.
type conn struct {
	pg         *pgconn.PgConn // nil once the connection is dedicated
	dialer     *Dialer
	log        db.Log
	prepared   []prepared // by the index in the catalog
	autocommit bool
	sharing    *sharing // nil unless a pooler lends a session for each transaction
	preamble   string   // goes before each statement, with autocommit on shared sessions

	// Exchange uses these, and goes around pg.
	stream  net.Conn
	request []byte
	inbox   socket.Inbox
}

// takeFromDriver makes sure that pg reads nothing more. After a slow write it may still do so in the background.
func (c *conn) takeFromDriver(ctx context.Context) error {
	if err := c.pg.SyncConn(ctx); err != nil {
		return &db.LostError{Cause: err}
	}
	return nil
}

// prepared is a statement of the catalog as this connection sends it.
type prepared struct {
	name  string
	types []uint32 // of the parameters, as the server inferred them
	// text is what is sent for a statement that is not prepared after all.
	text *db.Statement
	// sequel holds the messages that follow the statement's own. With them a BEGIN on shared sessions enters a schema.
	sequel []byte
}

func (c *conn) Query(ctx context.Context, sql string) ([]db.Row, error) {
	c.log.Query(ctx, sql)

	// The extended protocol takes one statement only, whatever the text holds.
	var result *pgconn.Result
	if c.needsOwnTransaction(sql) {
		result = c.queryInOwnTransaction(ctx, sql)
	} else {
		result = c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	}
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
	c.log.Prepare(ctx, catalog)
	c.autocommit = catalog.Autocommit
	if c.autocommit && c.sharing != nil {
		c.preamble = c.sharing.autocommitPreamble()
	}
	if !c.entersSchema() || catalog.PreparedCount() == 0 {
		return c.prepareEach(ctx, catalog)
	}

	// The server looks the tables up, which it can do only in a transaction that has entered their schema.
	if err := db.Exec(ctx, c, "BEGIN"); err != nil {
		return err
	}
	err := c.prepareEach(ctx, catalog)
	if db.IsLost(err) {
		return err
	}
	return cmp.Or(err, db.Exec(ctx, c, "ROLLBACK"))
}

func (c *conn) prepareEach(ctx context.Context, catalog *db.Catalog) error {
	for _, statement := range catalog.Statements {
		ready, err := c.prepare(ctx, c.withLevel(statement))
		if err != nil {
			return &db.StatementError{Statement: statement.Name, Cause: c.translate(err)}
		}
		if c.entersSchema() && isBegin(statement) {
			ready.sequel = unnamedStatementMessages(c.sharing.enterSchema)
		}
		c.prepared = append(c.prepared, ready)
	}
	c.prepared = c.dialer.share(c.prepared)
	return nil
}

func (c *conn) prepare(ctx context.Context, statement *db.Statement) (prepared, error) {
	if statement.AsText {
		return prepared{text: statement}, nil
	}
	name := "s" + strconv.Itoa(statement.Index)
	description, err := c.pg.Prepare(ctx, name, numberPlaceholders(statement.SQL), nil)
	if err != nil {
		return prepared{}, err
	}
	return prepared{name: name, types: description.ParamOIDs}, nil
}

// share returns the statements of an earlier connection if they are the same, so that thousands need only one copy.
func (d *Dialer) share(statements []prepared) []prepared {
	if known := d.lastPrepared.Load(); known != nil && reflect.DeepEqual(*known, statements) {
		return *known
	}
	d.lastPrepared.Store(&statements)
	return statements
}

// numberPlaceholders turns each ? into $1, $2 and so on.
func numberPlaceholders(sql string) string {
	numbered := make([]byte, 0, 2*len(sql))
	count := int64(0)
	for _, c := range []byte(sql) {
		if c != '?' {
			numbered = append(numbered, c)
			continue
		}
		count++
		numbered = strconv.AppendInt(append(numbered, '$'), count, 10)
	}
	return string(numbered)
}

// Encrypted reports whether the connection uses TLS, for a server that cannot be asked.
func (c *conn) Encrypted() bool {
	_, encrypted := c.stream.(*tls.Conn)
	return encrypted
}

// Dedicate lets go of pgconn, which has a third of a terminal's memory.
func (c *conn) Dedicate(ctx context.Context) ([]*socket.Stream, error) {
	if err := c.takeFromDriver(ctx); err != nil {
		return nil, err
	}
	if _, err := c.pg.Hijack(); err != nil {
		return nil, &db.LostError{Cause: err}
	}
	c.pg = nil
	return []*socket.Stream{socket.StreamOf(c.stream)}, nil
}

// Interrupt closes what is below TLS, because closing a TLS stream writes to it.
func (c *conn) Interrupt() { _ = socket.StreamOf(c.stream).Close() }

func (c *conn) Close() {
	if c.pg == nil {
		_ = c.stream.SetWriteDeadline(time.Now().Add(closeTimeout))
		_, _ = c.stream.Write([]byte(terminateMessage))
		_ = c.stream.Close()
		return
	}

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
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

// translate turns an error of pgconn into a ServerError or a LostError.
func (c *conn) translate(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case !refused:
		return &db.LostError{Cause: err}
	case isFatal(refusal), c.pg.IsClosed():
		return &db.LostError{Cause: serverError(refusal)}
	default:
		return serverError(refusal)
	}
}

func isFatal(refusal *pgconn.PgError) bool {
	severity := cmp.Or(refusal.SeverityUnlocalized, refusal.Severity) // openGauss sends only the latter
	return severity == "FATAL" || severity == "PANIC"
}

func serverError(refusal *pgconn.PgError) error {
	// The detail of this error names the objects in the way.
	const dependentObjects = "2BP01"

	message := refusal.Message
	if refusal.Code == dependentObjects && refusal.Detail != "" {
		message += ": " + strings.ReplaceAll(refusal.Detail, "\n", "; ")
	}
	return &db.ServerError{Code: refusal.Code, Message: message}
}
