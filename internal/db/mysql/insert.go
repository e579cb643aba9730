package mysql

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
)

// An INSERT has insertRows rows, unless they are so long that they near a small max_allowed_packet.
const (
	insertRows  = 400
	insertBytes = 512 << 10
)

// inserter stores rows with multi-row INSERTs. A full one is a prepared statement, which the server need not parse.
type inserter struct {
	conn  *conn
	table *db.Table
	// fullInsert is nil until it is first needed.
	fullInsert *prepared
	// cells holds the pending rows, and text the copies of their text.
	cells []db.Value
	text  []byte
}

func (c *conn) Insert(ctx context.Context, table *db.Table, rows db.Rows) (count int64, err error) {
	c.log.Load(ctx, table, "INSERT")
	finish := c.interruptWhenDone(ctx)
	defer finish(&err)
	in := &inserter{conn: c, table: table}
	defer in.release()

	for row := range rows {
		in.add(row)
		count++
		if in.pendingRows() < insertRows && len(in.text) < insertBytes {
			continue
		}
		if err := in.store(ctx); err != nil {
			return 0, err
		}
	}
	if in.pendingRows() == 0 {
		return count, nil
	}
	return count, in.store(ctx)
}

func (in *inserter) add(row []db.Value) {
	for _, cell := range row {
		start := len(in.text)
		in.text = append(in.text, cell.Bytes...)
		cell.Bytes = in.text[start:]
		in.cells = append(in.cells, cell)
	}
}

func (in *inserter) pendingRows() int { return len(in.cells) / len(in.table.Columns) }

// store sends the pending rows.
func (in *inserter) store(ctx context.Context) error {
	rows := in.pendingRows()
	isFull := rows == insertRows
	if isFull && in.fullInsert == nil {
		if err := in.prepareFullInsert(); err != nil {
			return err
		}
	}

	c := in.conn
	c.beginPacket(0)
	if isFull && !in.fullInsert.asText {
		c.out = appendExecute(c.out, in.fullInsert.id, in.cells)
	} else {
		call := db.Call{Statement: &db.Statement{SQL: in.table.InsertSQL(rows)}, Args: in.cells}
		c.out = append(c.out, comQuery)
		c.out = call.AppendSQL(c.out, AppendLiteral)
	}
	c.endPacket()

	in.cells = in.cells[:0]
	in.text = in.text[:0]
	return c.confirmStored(ctx, int64(rows))
}

func (in *inserter) prepareFullInsert() error {
	statement, err := in.conn.prepare(in.table.InsertSQL(insertRows))
	if db.IsLost(err) {
		return err
	}
	// A server may have no room for a prepared statement. Any other refusal comes again for the text.
	statement.asText = statement.asText || err != nil
	in.fullInsert = &statement
	return nil
}

func (in *inserter) release() {
	if in.fullInsert != nil && !in.fullInsert.asText {
		in.conn.release(*in.fullInsert)
	}
}
