package mysql

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The codes with which a server refuses to prepare a statement that it would run as text.
const (
	cannotBePrepared = "1295" // as MySQL says of BEGIN
	tooManyCursors   = "5930" // OceanBase's limit for a session
)

// prepared is a statement as the server knows it.
type prepared struct {
	id      uint32
	columns []column
	asText  bool // it is not prepared after all
}

func (c *conn) Prepare(ctx context.Context, catalog *db.Catalog) (err error) {
	c.log.Prepare(ctx, catalog)
	finish := c.interruptWhenDone(ctx)
	defer finish(&err)

	for _, statement := range catalog.Statements {
		if statement.AsText {
			c.prepared = append(c.prepared, prepared{asText: true})
			continue
		}
		onServer, err := c.prepareMakingRoom(statement.SQL, catalog)
		if err != nil {
			return &db.StatementError{Statement: statement.Name, Cause: err}
		}
		c.prepared = append(c.prepared, onServer)
	}
	return nil
}

// prepareMakingRoom prepares a statement. If the session has too many, it releases some and tries once more.
func (c *conn) prepareMakingRoom(sql string, catalog *db.Catalog) (prepared, error) {
	statement, err := c.prepare(sql)
	if !db.RefusedWith(err, tooManyCursors) {
		return statement, err
	}
	released := c.releaseControls(catalog)
	if released == 0 {
		return statement, err
	}
	return c.prepare(sql)
}

// releaseControls sends COMMIT and its like as text from now on, since they gain nothing from being prepared.
// It returns how many statements it has released.
func (c *conn) releaseControls(catalog *db.Catalog) int {
	released := 0
	for i, statement := range c.prepared {
		if statement.asText || !catalog.Statements[i].IsControl() {
			continue
		}
		c.release(statement)
		c.prepared[i] = prepared{asText: true}
		released++
	}
	return released
}

// release gets no answer. If the connection is lost, the next command finds that out.
func (c *conn) release(statement prepared) {
	id := binary.LittleEndian.AppendUint32(nil, statement.id)
	_ = c.send(comClose, string(id))
}

func (c *conn) prepare(sql string) (prepared, error) {
	if err := c.send(comPrepare, sql); err != nil {
		return prepared{}, err
	}
	payload, err := c.readPacket()
	switch {
	case db.RefusedWith(err, cannotBePrepared):
		return prepared{asText: true}, nil
	case db.RefusedWith(err, tooManyCursors):
		return prepared{}, spelling.Errorf(
			"%w; run ALTER SYSTEM SET open_cursors = 10000 as the tenant's root, or pass %v",
			err, spelling.Flag{Name: "statements", Value: string(db.AsText)})
	case err != nil:
		return prepared{}, err
	}

	fields := cursor{rest: payload[1:]}
	id := uint32(fields.uint(4))
	columnCount := int(fields.uint(2))
	parameterCount := int(fields.uint(2))
	if fields.short || parameterCount != strings.Count(sql, "?") {
		return prepared{}, lost(errMalformed)
	}

	if _, err := c.readColumns(nil, parameterCount); err != nil {
		return prepared{}, err
	}
	columns, err := c.readColumns(nil, columnCount)
	return prepared{id: id, columns: columns}, err
}
