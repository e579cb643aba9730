package jdbc

import (
	"context"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// A request to load has requestRows rows, unless they are long.
const (
	requestRows  = 2000
	requestBytes = 512 << 10
)

// columnKinds gives the kind of each type of column, which a NULL has to name.
var columnKinds = [...]db.Kind{
	db.Integer:   db.KindInt,
	db.BigInt:    db.KindInt,
	db.Decimal:   db.KindMoney,
	db.Char:      db.KindText,
	db.Varchar:   db.KindText,
	db.Timestamp: db.KindTime,
}

// Copy stores the rows in JDBC batches.
func (c *conn) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	c.log.Load(ctx, table, "JDBC batch")
	return c.load(ctx, table, rows, true)
}

// Insert stores the rows one by one.
func (c *conn) Insert(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	c.log.Load(ctx, table, "INSERT")
	return c.load(ctx, table, rows, false)
}

func (c *conn) load(ctx context.Context, table *db.Table, rows db.Rows, batched bool) (int64, error) {
	var count int64
	pending := 0
	for row := range rows {
		if pending == 0 {
			c.out.reset()
			c.out.addCommand(commandLoad)
			c.out.addString(table.InsertSQL(1))
			c.out.addBool(batched)
			c.out.addInt(len(row))
		}
		for i := range row {
			c.out.addValue(&row[i], columnKinds[table.Columns[i].Type])
		}
		count++
		pending++

		if pending == requestRows || len(c.out) >= requestBytes {
			if err := c.storeRows(ctx, pending); err != nil {
				return 0, err
			}
			pending = 0
		}
	}
	if pending == 0 {
		return count, nil
	}
	return count, c.storeRows(ctx, pending)
}

// storeRows sends the request, and fails unless the server stores all its rows.
func (c *conn) storeRows(ctx context.Context, rows int) error {
	if err := c.askOne(ctx); err != nil {
		return err
	}
	stored := c.in.int()
	if stored != rows {
		return fmt.Errorf("the server stored %d of %d rows", stored, rows)
	}
	return nil
}
