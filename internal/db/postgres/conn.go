package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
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
	pg         *pgconn.PgConn
	log        db.Log
	prepared   []prepared // by the index in the catalog
	autocommit bool
	sharing    *sharing // nil unless a pooler lends a session for each transaction
	preamble   string   // goes before each statement, with autocommit on shared sessions
	request    []byte   // reused by Exchange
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

// numberPlaceholders turns each ? into $1, $2 and so on.
func numberPlaceholders(sql string) string {
	parts := strings.Split(sql, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Encrypted reports whether the connection uses TLS, for a server that cannot be asked.
func (c *conn) Encrypted() bool {
	_, encrypted := c.pg.Conn().(*tls.Conn)
	return encrypted
}

func (c *conn) Streams() []*socket.Stream { return []*socket.Stream{socket.StreamOf(c.pg.Conn())} }

// Interrupt closes what is below TLS, because closing a TLS stream writes to it.
func (c *conn) Interrupt() { _ = socket.StreamOf(c.pg.Conn()).Close() }

func (c *conn) Close() {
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
