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

var fieldTypes = [...]byte{
	db.KindNull: typeNull, db.KindInt: typeLongLong, db.KindMoney: typeNewDecimal,
	db.KindRate: typeNewDecimal, db.KindText: typeString, db.KindTime: typeDateTime,
}

// appendExecute appends the payload of COM_STMT_EXECUTE.
func appendExecute(b []byte, id uint32, args []db.Value) []byte {
	b = binary.LittleEndian.AppendUint32(append(b, comExecute), id)
	b = append(b, 0, 1, 0, 0, 0) // no cursor, one iteration
	if len(args) == 0 {
		return b
	}
	nulls := len(b)
	b = append(b, make([]byte, (len(args)+7)/8)...)
	b = append(b, 1) // the types follow
	for i := range args {
		b = append(b, fieldTypes[args[i].Kind], 0)
	}
	for i := range args {
		switch arg := &args[i]; arg.Kind {
		case db.KindNull:
			b[nulls+i/8] |= 1 << (i % 8)
		case db.KindInt:
			b = binary.LittleEndian.AppendUint64(b, uint64(arg.N))
		case db.KindMoney, db.KindRate:
			length := len(b)
			b = arg.AppendText(append(b, 0))
			b[length] = byte(len(b) - length - 1)
		case db.KindText:
			b = append(appendLength(b, len(arg.Bytes)), arg.Bytes...)
		case db.KindTime:
			t := time.Unix(arg.N, 0).UTC()
			year, month, day := t.Date()
			hour, minute, second := t.Clock()
			b = append(b, 7, byte(year), byte(year>>8), byte(month), byte(day), byte(hour), byte(minute), byte(second))
		}
	}
	return b
}

func addBinaryCells(batch *db.Batch, call *db.Call, columns []column, payload []byte) error {
	// The bitmap of NULLs starts at its third bit.
	fields := cursor{rest: payload[1:]}
	nulls := fields.bytes((len(columns) + 2 + 7) / 8)
	for i := 0; i < len(columns) && !fields.short; i++ {
		var cell db.Value
		if nulls[(i+2)/8]&(1<<((i+2)%8)) == 0 {
			var err error
			if cell, err = readBinary(&fields, columns[i], call.Statement.Columns[i]); err != nil {
				return err
			}
		}
		batch.Add(cell)
	}
	if fields.short {
		return errMalformed
	}
	return nil
}

var integerSizes = [...]int{typeTiny: 1, typeShort: 2, typeLong: 4, typeInt24: 4, typeLongLong: 8}

func readBinary(fields *cursor, column column, kind db.Kind) (db.Value, error) {
	switch t := column.fieldType; {
	case t >= typeNewDecimal || t == typeVarchar:
		return db.Parse(kind, fields.bytes(fields.length()))
	case (t == typeDateTime || t == typeTimestamp) && kind == db.KindTime:
		// Trailing fields that are zero are left out, and a cursor reads them as zero.
		parts := cursor{rest: fields.bytes(fields.length())}
		year, month, day := int(parts.uint(2)), time.Month(parts.uint(1)), int(parts.uint(1))
		return db.Time(time.Date(year, month, day, int(parts.uint(1)), int(parts.uint(1)), int(parts.uint(1)), 0, time.UTC)), nil
	case int(t) < len(integerSizes) && integerSizes[t] > 0 && kind != db.KindText && kind != db.KindTime:
		n := int64(fields.uint(integerSizes[t]))
		if spare := 64 - 8*integerSizes[t]; !column.unsigned {
			n = n << spare >> spare
		}
		return db.Value{Kind: kind, N: n * kind.Unit()}, nil
	default:
		return db.Value{}, fmt.Errorf("a column has the unexpected field type %d", t)
	}
}
