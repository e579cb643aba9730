package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/dbdyno/dbdyno/internal/db"
)

const (
	// copyHeader is the signature, no flags and no extension.
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	// copyTrailer is a row of -1 columns.
	copyTrailer = "\xff\xff"

	// A block and one more row fit within pgconn's messages of 64 kB.
	copyBlock  = 60 << 10
	roomForRow = 4 << 10
)

// Copy streams the rows as a binary COPY.
func (c *conn) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	c.log.Load(ctx, table, "COPY")

	reader, writer := io.Pipe()
	written := make(chan int64)
	go func() {
		count, err := writeRows(writer, table, rows)
		_ = writer.CloseWithError(err)
		written <- count
	}()

	tag, err := c.pg.CopyFrom(ctx, reader, "COPY "+table.Name+" ("+table.ColumnList()+") FROM STDIN BINARY")
	_ = reader.Close()
	count := <-written
	if err != nil {
		return 0, c.translate(err)
	}
	if tag.RowsAffected() != count {
		return 0, fmt.Errorf("the server stored %d of %d rows", tag.RowsAffected(), count)
	}
	return count, nil
}

func writeRows(w io.Writer, table *db.Table, rows db.Rows) (int64, error) {
	var count int64
	block := make([]byte, 0, copyBlock+roomForRow)
	block = append(block, copyHeader...)
	for row := range rows {
		count++
		block = binary.BigEndian.AppendUint16(block, uint16(len(row)))
		for i := range row {
			block = appendField(block, table.Columns[i].Type, &row[i])
		}
		if len(block) >= copyBlock {
			if _, err := w.Write(block); err != nil {
				return count, err
			}
			block = block[:0]
		}
	}
	block = append(block, copyTrailer...)
	_, err := w.Write(block)
	return count, err
}

func appendField(b []byte, columnType db.Type, v *db.Value) []byte {
	b = append(b, 0xff, 0xff, 0xff, 0xff) // the length, which stays -1 for NULL
	if v.Kind == db.KindNull {
		return b
	}
	start := len(b)
	switch columnType {
	case db.Integer:
		b = binary.BigEndian.AppendUint32(b, uint32(v.N))
	case db.BigInt:
		b = binary.BigEndian.AppendUint64(b, uint64(v.N))
	case db.Decimal:
		b = appendNumeric(b, v)
	case db.Timestamp:
		b = appendTimestamp(b, v)
	case db.Char, db.Varchar:
		b = append(b, v.Bytes...)
	}
	binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}
