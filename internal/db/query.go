package db

import (
	"context"
	"fmt"
	"strconv"
)

// Exec runs statements whose rows are of no interest, and stops at the first error.
func Exec(ctx context.Context, conn Conn, statements ...string) error {
	for _, sql := range statements {
		if _, err := conn.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// QueryText returns the last value of a query's first row, which suits SHOW too. It is empty if there is no row.
func QueryText(ctx context.Context, conn Conn, sql string) (string, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	first := rows[0]
	return first[len(first)-1], nil
}

// QueryInts runs a query that returns one row of integers.
func QueryInts(ctx context.Context, conn Conn, sql string, into ...*int64) error {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return err
	}
	if len(rows) != 1 || len(rows[0]) != len(into) {
		return fmt.Errorf("expected one row of %d numbers from %q", len(into), sql)
	}
	for i, text := range rows[0] {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("expected a number from %q, got %q", sql, text)
		}
		*into[i] = number
	}
	return nil
}

// QueryPairs runs a query that returns names and values.
func QueryPairs(ctx context.Context, conn Conn, sql string) (map[string]string, error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	pairs := make(map[string]string, len(rows))
	for _, row := range rows {
		if len(row) != 2 {
			return nil, fmt.Errorf("expected names and values from %q", sql)
		}
		pairs[row[0]] = row[1]
	}
	return pairs, nil
}
