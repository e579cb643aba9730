package postgres

import (
	"context"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// insertBytes is about the length of one INSERT.
const insertBytes = 256 << 10

// Insert writes the rows into the text of multi-row INSERTs, which asks the least of a server.
func (c *conn) Insert(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	c.log.Load(ctx, table, "INSERT")

	var sql []byte
	var count, pending int64
	for row := range rows {
		if pending == 0 {
			sql = append(sql[:0], table.InsertSQL(0)...)
		} else {
			sql = append(sql, ',')
		}
		sql = appendTuple(sql, row)
		count++
		pending++

		if len(sql) >= insertBytes {
			if err := c.storeRows(ctx, sql, pending); err != nil {
				return 0, err
			}
			pending = 0
		}
	}
	if pending == 0 {
		return count, nil
	}
	return count, c.storeRows(ctx, sql, pending)
}

func appendTuple(sql []byte, row []db.Value) []byte {
	sql = append(sql, '(')
	for i := range row {
		if i > 0 {
			sql = append(sql, ',')
		}
		sql = AppendLiteral(sql, &row[i])
	}
	return append(sql, ')')
}

// storeRows runs an INSERT, and fails unless the server stores all its rows.
func (c *conn) storeRows(ctx context.Context, sql []byte, rows int64) error {
	tag, err := c.pg.ExecParams(ctx, string(sql), nil, nil, nil, nil).Close()
	if err != nil {
		return c.translate(err)
	}
	if tag.RowsAffected() != rows {
		return fmt.Errorf("the server stored %d of %d rows", tag.RowsAffected(), rows)
	}
	return nil
}
