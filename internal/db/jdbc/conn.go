package jdbc

import (
	"context"
	"errors"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// conn implements db.ConnOpener. It leaves transactions to JDBC's own calls, which every driver has, whereas not
// every server has BEGIN.
type conn struct {
	*channel
	dialer  *Dialer
	dialect Dialect
	about   About
	log     db.Log
	onClose func()

	out request
	in  answer

	// statementNumbers gives the JVM's number for each statement of the catalog.
	statementNumbers []int
	transactional    bool // autocommit is off for good
	begun            bool // autocommit is off until COMMIT or ROLLBACK
}

// Driver names the JDBC driver and its Java.
func (c *conn) Driver() string { return c.about.Driver + " on Java " + c.about.Java }

func (c *conn) Another(ctx context.Context) (db.Conn, error) { return c.dialer.Dial(ctx) }

func (c *conn) OnClose(do func()) { c.onClose = do }

func (c *conn) Close() {
	c.channel.Close()
	if onClose := c.onClose; onClose != nil {
		c.onClose = nil
		onClose()
	}
}

// roundTrip sends the request and receives the answer. The caller then reads a status for each command.
func (c *conn) roundTrip() error {
	c.out.setLength(0)
	if _, err := c.requests.Write(c.out); err != nil {
		return &db.LostError{Cause: c.explain(err)}
	}
	if err := c.in.receive(c.answers); err != nil {
		return &db.LostError{Cause: c.explain(err)}
	}
	return nil
}

// ask is roundTrip for a call that a context may end.
func (c *conn) ask(ctx context.Context) error {
	stop := context.AfterFunc(ctx, c.Interrupt)
	err := c.roundTrip()
	if !stop() {
		return &db.LostError{Cause: ctx.Err()}
	}
	return err
}

// askOne sends one command and reads its status. The caller then reads what the command returns.
func (c *conn) askOne(ctx context.Context) error {
	if err := c.ask(ctx); err != nil {
		return err
	}
	return c.readStatus()
}

// askAll sends commands that return nothing, and reads all their statuses.
func (c *conn) askAll(ctx context.Context) error {
	if err := c.ask(ctx); err != nil {
		return err
	}
	for len(c.in.rest) > 0 {
		if err := c.readStatus(); err != nil {
			return err
		}
	}
	return nil
}

// readStatus returns the error of the next command in the answer, if it has failed.
func (c *conn) readStatus() error {
	status := c.in.byte()
	if err := c.checkAnswer(); err != nil {
		return err
	}
	if status == statusDone {
		return nil
	}

	number := int(int32(c.in.int()))
	state := c.in.string()
	message := strings.Join(strings.Fields(c.in.string()), " ")
	refusal := &db.ServerError{Code: c.dialect.Code(number, state, message), State: state, Message: message}
	switch {
	case status == statusRefused:
		return refusal
	case refusal.Code == "":
		return &db.LostError{Cause: errors.New(message)}
	default:
		return &db.LostError{Cause: refusal}
	}
}

// checkAnswer fails if more has been read than the answer holds.
func (c *conn) checkAnswer() error {
	if c.in.short {
		return &db.LostError{Cause: errMalformed}
	}
	return nil
}

// SetIsolation begins the standard's statement for the level of a session. The bridge turns it into JDBC's call.
const SetIsolation = "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL "

// isolationLevels maps JDBC's numbers to levels.
var isolationLevels = map[byte]db.Isolation{
	1: db.ReadUncommitted,
	2: db.ReadCommitted,
	4: db.RepeatableRead,
	8: db.Serializable,
}

func (c *conn) Query(ctx context.Context, sql string) ([]db.Row, error) {
	c.log.Query(ctx, sql)
	c.out.reset()
	switch {
	case sql == "BEGIN":
		c.begun = !c.transactional
		c.out.addAutocommit(false)
		return nil, c.askAll(ctx)
	case sql == "COMMIT":
		return nil, c.endTransaction(ctx, commandCommit)
	case sql == "ROLLBACK":
		return nil, c.endTransaction(ctx, commandRollback)
	case strings.HasPrefix(sql, SetIsolation):
		return nil, c.setIsolation(ctx, strings.TrimPrefix(sql, SetIsolation))
	default:
		return c.queryRows(ctx, sql)
	}
}

func (c *conn) setIsolation(ctx context.Context, levelSQL string) error {
	for number, level := range isolationLevels {
		if level.SQL() == levelSQL {
			c.out.addCommand(commandIsolation)
			c.out.addByte(number)
		}
	}
	return c.askAll(ctx)
}

// endTransaction leaves autocommit off if it fails, since turning that on commits. A ROLLBACK is then still to come.
func (c *conn) endTransaction(ctx context.Context, commitOrRollback command) error {
	if c.begun || c.transactional {
		c.out.addCommand(commitOrRollback)
	}
	if c.begun {
		c.out.addAutocommit(true)
	}
	if err := c.askAll(ctx); err != nil {
		return err
	}
	c.begun = false
	return nil
}

func (c *conn) queryRows(ctx context.Context, sql string) ([]db.Row, error) {
	c.out.addCommand(commandQuery)
	c.out.addString(sql)
	if err := c.askOne(ctx); err != nil {
		return nil, err
	}

	var rows []db.Row
	width := c.in.int()
	for c.in.byte() != 0 { // a row follows
		row := make(db.Row, width)
		for i := range row {
			row[i] = c.in.string()
		}
		rows = append(rows, row)
	}
	return rows, c.checkAnswer()
}

func (c *conn) Prepare(ctx context.Context, catalog *db.Catalog) error {
	c.log.Prepare(ctx, catalog)
	c.out.reset()
	var sent []*db.Statement
	for _, statement := range catalog.Statements {
		c.statementNumbers = append(c.statementNumbers, len(sent))
		if statement.AsText || statement.IsControl() {
			continue
		}
		c.out.addCommand(commandPrepare)
		c.out.addString(statement.SQL)
		c.out.addBool(statement.Role == db.RoleRead)
		sent = append(sent, statement)
	}
	c.transactional = !catalog.Autocommit
	c.out.addAutocommit(catalog.Autocommit)

	if err := c.ask(ctx); err != nil {
		return err
	}
	for _, statement := range sent {
		if err := c.readStatus(); err != nil {
			return &db.StatementError{Statement: statement.Name, Cause: err}
		}
	}
	return c.readStatus()
}
