package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/socket"
)

// conn implements db.Conn.
type conn struct {
	driver      driver.Conn
	log         db.Log
	prepared    []statement // nil for one that is sent as text
	interrupted atomic.Bool

	// Reused by every call.
	args  []driver.NamedValue
	cells []driver.Value
}

type statement interface {
	driver.StmtExecContext
	driver.StmtQueryContext
	io.Closer
}

func (c *conn) prepare(sql string) (statement, error) {
	prepared, err := c.driver.Prepare(sql)
	if err != nil {
		return nil, translate(err)
	}
	full, ok := prepared.(statement)
	if !ok {
		return nil, errors.Join(errors.New("the SQLite driver's statements take no context"), prepared.Close())
	}
	return full, nil
}

func (c *conn) Query(ctx context.Context, sql string) ([]db.Row, error) {
	c.log.Query(ctx, sql)
	prepared, err := c.prepare(sql)
	if err != nil {
		return nil, err
	}
	defer func() { _ = prepared.Close() }()

	var rows []db.Row
	err = c.query(ctx, prepared, nil, func(cells []driver.Value) error {
		rows = append(rows, textRow(cells))
		return nil
	})
	return rows, translate(err)
}

func textRow(cells []driver.Value) db.Row {
	row := make(db.Row, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case nil:
		case time.Time:
			row[i] = db.Time(cell).String()
		default:
			row[i] = fmt.Sprint(cell)
		}
	}
	return row
}

func (c *conn) query(ctx context.Context, prepared statement, args []db.Value, onRow func([]driver.Value) error) error {
	rows, err := prepared.QueryContext(ctx, c.bind(args))
	if err != nil {
		return err
	}
	if err := c.readRows(rows, onRow); err != nil {
		_ = rows.Close()
		return err
	}
	return rows.Close()
}

func (c *conn) readRows(rows driver.Rows, onRow func([]driver.Value) error) error {
	c.cells = append(c.cells[:0], make([]driver.Value, len(rows.Columns()))...)
	for {
		err := rows.Next(c.cells)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := onRow(c.cells); err != nil {
			return err
		}
	}
}

func (c *conn) bind(args []db.Value) []driver.NamedValue {
	c.args = c.args[:0]
	for i, arg := range args {
		named := driver.NamedValue{Ordinal: i + 1}
		switch arg.Kind {
		case db.KindNull:
		case db.KindText:
			named.Value = string(arg.Bytes)
		case db.KindTime:
			named.Value = arg.String()
		case db.KindInt, db.KindMoney, db.KindRate:
			named.Value = arg.N
		}
		c.args = append(c.args, named)
	}
	return c.args
}

// appendLiteral writes what bind would bind.
func appendLiteral(b []byte, v *db.Value) []byte {
	switch v.Kind {
	case db.KindNull:
		return append(b, "NULL"...)
	case db.KindText, db.KindTime:
		b = append(b, '\'')
		b = append(b, strings.ReplaceAll(v.String(), "'", "''")...)
		return append(b, '\'')
	default:
		return strconv.AppendInt(b, v.N, 10)
	}
}

func (c *conn) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	c.log.Load(ctx, table, "INSERT")
	insert, err := c.prepare(table.InsertSQL(1))
	if err != nil {
		return 0, err
	}
	defer func() { _ = insert.Close() }()

	// The driver starts a goroutine for each call whose context can end.
	endless := context.WithoutCancel(ctx)
	var count int64
	for row := range rows {
		if _, err := insert.ExecContext(endless, c.bind(row)); err != nil {
			return 0, translate(err)
		}
		if err := ctx.Err(); err != nil {
			return 0, translate(err)
		}
		count++
	}
	return count, nil
}

// Insert is the same as Copy, since SQLite has no faster way.
func (c *conn) Insert(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	return c.Copy(ctx, table, rows)
}

func (c *conn) Prepare(ctx context.Context, catalog *db.Catalog) error {
	c.log.Prepare(ctx, catalog)
	for _, s := range catalog.Statements {
		if s.AsText {
			c.prepared = append(c.prepared, nil)
			continue
		}
		prepared, err := c.prepare(s.SQL)
		if err != nil {
			return &db.StatementError{Statement: s.Name, Cause: err}
		}
		c.prepared = append(c.prepared, prepared)
	}
	return nil
}

func (c *conn) Exchange(batch *db.Batch) (int, error) {
	batch.RoundTrips++
	for i := range batch.Calls {
		if c.interrupted.Load() {
			return i, translate(context.Canceled)
		}
		if err := c.call(batch, &batch.Calls[i]); err != nil {
			return i, translate(err)
		}
	}
	return len(batch.Calls), nil
}

func (c *conn) call(batch *db.Batch, call *db.Call) error {
	if prepared := c.prepared[call.Statement.Index]; prepared != nil {
		return c.run(batch, call, prepared, call.Args)
	}
	sql := call.AppendSQL(nil, appendLiteral)
	prepared, err := c.prepare(string(sql))
	if err != nil {
		return err
	}
	defer func() { _ = prepared.Close() }()
	return c.run(batch, call, prepared, nil)
}

func (c *conn) run(batch *db.Batch, call *db.Call, prepared statement, args []db.Value) error {
	if call.Statement.Role == db.RoleRead {
		return c.query(context.Background(), prepared, args, func(cells []driver.Value) error {
			return addRow(batch, call, cells)
		})
	}

	result, err := prepared.ExecContext(context.Background(), c.bind(args))
	if err != nil {
		// Other engines allow ROLLBACK outside a transaction, as after a BEGIN that failed.
		if call.Statement.Role == db.RoleControl && strings.Contains(err.Error(), "no transaction is active") {
			return nil
		}
		return err
	}
	matched, err := result.RowsAffected()
	call.Rows = int(matched)
	return err
}

func addRow(batch *db.Batch, call *db.Call, cells []driver.Value) error {
	if err := batch.StartRow(call, len(cells)); err != nil {
		return err
	}
	for i, kind := range call.Statement.Columns {
		switch cell := cells[i].(type) {
		case nil:
			batch.Add(db.Value{})
		case int64:
			batch.Add(db.Value{Kind: kind, N: cell})
		case time.Time:
			batch.Add(db.Time(cell))
		case string:
			if err := batch.AddText(kind, []byte(cell)); err != nil {
				return err
			}
		default:
			return fmt.Errorf("column %d holds %v, which is neither an integer nor text", i+1, cell)
		}
	}
	return nil
}

func (c *conn) Dedicate(context.Context) ([]*socket.Stream, error) { return nil, nil }

func (c *conn) Interrupt() { c.interrupted.Store(true) }

func (c *conn) Close() {
	for _, prepared := range c.prepared {
		if prepared != nil {
			_ = prepared.Close()
		}
	}
	c.prepared = nil
	_ = c.driver.Close()
}

// translate turns an error of the driver into a ServerError or a LostError, where it is either.
func translate(err error) error {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		code := strconv.Itoa(refusal.Code())
		return &db.ServerError{Code: code, Message: strings.Replace(refusal.Error(), " ("+code+")", "", 1)}
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return &db.LostError{Cause: err}
	}
	return err
}
