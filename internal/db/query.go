package db

import (
	"context"
)

// QueryText returns the last value of a query's first row, which suits SHOW too. It is empty if there is no row.
func QueryText(ctx context.Context, conn Conn, sql string) (string, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	first := rows[0]
	return first[len(first)-1], nil
}

// IgnoreRefusal returns nil if the server has refused a statement and kept the connection, and otherwise the error.
func IgnoreRefusal(err error) error {
	if RefusedWith(err) && !IsLost(err) {
		return nil
	}
	return err
}
