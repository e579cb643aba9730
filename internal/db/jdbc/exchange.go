package jdbc

import (
	"github.com/dbdyno/dbdyno/internal/db"
)

// Exchange takes the whole batch across at once. The driver then makes a round trip to the server for each call.
func (c *conn) Exchange(batch *db.Batch) (int, error) {
	c.out.reset()
	for i := range batch.Calls {
		c.addCall(&batch.Calls[i])
	}
	if c.out.isEmpty() {
		return len(batch.Calls), nil
	}
	if err := c.roundTrip(); err != nil {
		return 0, err
	}

	for i := range batch.Calls {
		call := &batch.Calls[i]
		if isBegin(call.Statement) {
			continue
		}
		batch.RoundTrips++
		if err := c.readCall(batch, call); err != nil {
			return i, err
		}
	}
	return len(batch.Calls), nil
}

// isBegin reports whether a statement is left out, since a driver begins a transaction by itself.
func isBegin(statement *db.Statement) bool {
	return statement.Role == db.RoleControl && statement.SQL != "ROLLBACK"
}

func (c *conn) addCall(call *db.Call) {
	statement := call.Statement
	switch {
	case isBegin(statement):
	case statement.Role == db.RoleCommit:
		c.out.addCommand(commandCommit)
	case statement.Role == db.RoleControl:
		c.out.addCommand(commandRollback)
	case statement.AsText:
		c.out.addCommand(commandText)
		lengthAt := len(c.out)
		c.out.addInt(0)
		c.out = call.AppendSQL(c.out, c.dialect.AppendLiteral)
		c.out.setLength(lengthAt)
		c.out.addKinds(statement.Columns)
	default:
		c.out.addCommand(commandExecute)
		c.out.addInt(c.statementNumbers[statement.Index])
		c.out.addInt(len(call.Args))
		for i := range call.Args {
			c.out.addValue(&call.Args[i], db.KindNull)
		}
		c.out.addKinds(statement.Columns)
	}
}

// readCall reads a call's status, and its count and rows if it has any.
func (c *conn) readCall(batch *db.Batch, call *db.Call) error {
	if err := c.readStatus(); err != nil {
		return err
	}
	if call.Statement.IsControl() {
		return nil
	}

	count := c.in.int()
	width := len(call.Statement.Columns)
	if width == 0 {
		call.Rows = count
	}
	for call.Rows < count && !c.in.short {
		if err := batch.StartRow(call, width); err != nil {
			return err
		}
		for range width {
			batch.Add(c.in.value())
		}
	}
	return c.checkAnswer()
}
