package tpcc

import (
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// digest stands for an order's row and all its lines. A number alone does not identify an order, since it is given out
// again after a rollback or a loss. A digest is the sum of the hashes of the rows, and holds only within one process.
type digest uint64

var digestSeed = maphash.MakeSeed()

// digestedRow is the columns of a row that go into a digest.
// For an order they are 0, o_c_id, o_ol_cnt, o_all_local and 0.
// For a line they are ol_number, ol_i_id, ol_supply_w_id, ol_quantity and ol_amount in cents.
type digestedRow [5]int64

// The positions of a line's columns in a digestedRow.
const (
	digestedNumber   = 0
	digestedQuantity = 3
	digestedAmount   = 4
)

func (r digestedRow) digest() digest { return digest(maphash.Comparable(digestSeed, r)) }

func (r digestedRow) inputDigest() digest {
	r[digestedAmount] = 0
	return r.digest()
}

// digest returns the digest of the rows that the order writes.
func (o *newOrder) digest() digest { return o.digestBy(digestedRow.digest) }

// inputDigest leaves out the amounts, which a terminal learns only from the answer of a procedure.
func (o *newOrder) inputDigest() digest { return o.digestBy(digestedRow.inputDigest) }

func (o *newOrder) digestBy(digestOf func(digestedRow) digest) digest {
	var sum digest
	allLocal := true
	for i, line := range o.lines {
		allLocal = allLocal && line.supplier == o.warehouse
		if line.item != unusedItem {
			row := digestedRow{int64(i + 1), int64(line.item), int64(line.supplier), int64(line.quantity), line.amount}
			sum += digestOf(row)
		}
	}
	orderRow := digestedRow{0, int64(o.customer), int64(len(o.lines)), int64(oneIf(allLocal)), 0}
	return sum + digestOf(orderRow)
}

// storedOrder is what the database holds under an order's number.
type storedOrder struct {
	content, input digest
	quantity       int64 // of all its lines
}

// digestQueries each return an order's number and a digestedRow.
var digestQueries = []string{
	"SELECT o_id, 0, o_c_id, o_ol_cnt, o_all_local, 0 FROM bmsql_oorder" +
		" WHERE o_w_id = %d AND o_d_id = %d AND o_id BETWEEN %d AND %d",
	"SELECT ol_o_id, ol_number, ol_i_id, ol_supply_w_id, ol_quantity, ol_amount FROM bmsql_order_line" +
		" WHERE ol_w_id = %d AND ol_d_id = %d AND ol_o_id BETWEEN %d AND %d",
}

// readOrders reads a district's orders with numbers from first to last, and also lines that have no order.
func readOrders(
	ctx context.Context, conn db.Conn, dialect engine.Dialect, key districtKey, first, last uint32,
) (map[uint32]storedOrder, error) {
	orders := map[uint32]storedOrder{}
	for _, query := range digestQueries {
		rows, err := conn.Query(ctx, inSet(key.set, fmt.Sprintf(query, key.warehouse, key.district, first, last)))
		if err != nil {
			return nil, fmt.Errorf("read the orders of %s: %w", key, err)
		}

		for _, row := range rows {
			id, err := strconv.ParseUint(row[0], 10, 32)
			if err != nil {
				return nil, fmt.Errorf("read the orders of %s: %w", key, err)
			}
			values := parseDigestedRow(row[1:], dialect)
			order := orders[uint32(id)]
			order.content += values.digest()
			order.input += values.inputDigest()
			if values[digestedNumber] != 0 {
				order.quantity += values[digestedQuantity]
			}
			orders[uint32(id)] = order
		}
	}
	return orders, nil
}

func parseDigestedRow(cells db.Row, dialect engine.Dialect) digestedRow {
	var values digestedRow
	for i, cell := range cells {
		number, err := strconv.ParseFloat(cell, 64)
		switch {
		case err != nil: // It is NULL, which no terminal writes.
			number = -1
		case i == digestedAmount && !dialect.ScaledIntegers:
			number *= 100
		}
		values[i] = int64(math.Round(number))
	}
	return values
}
