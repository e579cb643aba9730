package mysql

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Field types of the binary protocol.
const (
	typeTiny       = 0x01
	typeShort      = 0x02
	typeLong       = 0x03
	typeNull       = 0x06
	typeTimestamp  = 0x07
	typeLongLong   = 0x08
	typeInt24      = 0x09
	typeDateTime   = 0x0c
	typeVarchar    = 0x0f
	typeNewDecimal = 0xf6 // this and all above it are length-encoded strings
	typeString     = 0xfe
)

// fieldTypes gives the type in which an argument of each kind is sent.
var fieldTypes = [...]byte{
	db.KindNull:  typeNull,
	db.KindInt:   typeLongLong,
	db.KindMoney: typeNewDecimal,
	db.KindRate:  typeNewDecimal,
	db.KindText:  typeString,
	db.KindTime:  typeDateTime,
}

// integerSizes gives the bytes of each type of integer, and 0 for the types between them.
var integerSizes = [...]int{typeTiny: 1, typeShort: 2, typeLong: 4, typeInt24: 4, typeLongLong: 8}

// appendExecute appends the payload of COM_STMT_EXECUTE.
func appendExecute(b []byte, id uint32, args []db.Value) []byte {
	b = append(b, comExecute)
	b = binary.LittleEndian.AppendUint32(b, id)
	b = append(b, 0, 1, 0, 0, 0) // no cursor, one iteration
	if len(args) == 0 {
		return b
	}

	nullBitmap := len(b)
	b = append(b, make([]byte, (len(args)+7)/8)...)
	b = append(b, 1) // the types follow
	for i := range args {
		b = append(b, fieldTypes[args[i].Kind], 0)
	}

	for i := range args {
		arg := &args[i]
		switch arg.Kind {
		case db.KindNull:
			b[nullBitmap+i/8] |= 1 << (i % 8)
		case db.KindInt:
			b = binary.LittleEndian.AppendUint64(b, uint64(arg.N))
		case db.KindMoney, db.KindRate:
			lengthAt := len(b)
			b = append(b, 0)
			b = arg.AppendText(b)
			b[lengthAt] = byte(len(b) - lengthAt - 1)
		case db.KindText:
			b = appendLength(b, len(arg.Bytes))
			b = append(b, arg.Bytes...)
		case db.KindTime:
			b = appendDateTime(b, time.Unix(arg.N, 0).UTC())
		}
	}
	return b
}

func appendDateTime(b []byte, t time.Time) []byte {
	const length = 7
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return append(b, length, byte(year), byte(year>>8), byte(month), byte(day), byte(hour), byte(minute), byte(second))
}

func addBinaryCells(batch *db.Batch, call *db.Call, columns []column, payload []byte) error {
	const firstNullBit = 2 // the bitmap of NULLs starts at its third bit

	fields := cursor{rest: payload[1:]}
	nullBitmap := fields.bytes((firstNullBit + len(columns) + 7) / 8)
	for i := 0; i < len(columns) && !fields.short; i++ {
		bit := firstNullBit + i
		if nullBitmap[bit/8]&(1<<(bit%8)) != 0 {
			batch.Add(db.Value{})
			continue
		}
		cell, err := readBinary(&fields, columns[i], call.Statement.Columns[i])
		if err != nil {
			return err
		}
		batch.Add(cell)
	}
	if fields.short {
		return errMalformed
	}
	return nil
}

func readBinary(fields *cursor, column column, kind db.Kind) (db.Value, error) {
	switch {
	case column.isString():
		return db.Parse(kind, fields.bytes(fields.length()))
	case column.isTime() && kind == db.KindTime:
		return db.Time(parseDateTime(fields.bytes(fields.length()))), nil
	case column.isInteger() && kind != db.KindText && kind != db.KindTime:
		size := integerSizes[column.fieldType]
		n := int64(fields.uint(size))
		if !column.unsigned { // extend the sign
			spareBits := 64 - 8*size
			n = n << spareBits >> spareBits
		}
		return db.Value{Kind: kind, N: n * kind.Unit()}, nil
	default:
		return db.Value{}, fmt.Errorf("a column has the unexpected field type %d", column.fieldType)
	}
}

func (c column) isString() bool { return c.fieldType >= typeNewDecimal || c.fieldType == typeVarchar }

func (c column) isTime() bool { return c.fieldType == typeDateTime || c.fieldType == typeTimestamp }

func (c column) isInteger() bool {
	return int(c.fieldType) < len(integerSizes) && integerSizes[c.fieldType] > 0
}

// parseDateTime relies on a cursor to read as zero the trailing fields that the server leaves out.
func parseDateTime(field []byte) time.Time {
	parts := cursor{rest: field}
	year := int(parts.uint(2))
	month := time.Month(parts.uint(1))
	day := int(parts.uint(1))
	hour := int(parts.uint(1))
	minute := int(parts.uint(1))
	second := int(parts.uint(1))
	return time.Date(year, month, day, hour, minute, second, 0, time.UTC)
}
