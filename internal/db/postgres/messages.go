package postgres

import (
	"encoding/binary"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The messages of a batch are written straight into the request. pgproto3 copies every parameter twice, and
// allocates for each message.

// The messages that never change.
const (
	// executeMessage executes the unnamed portal for all its rows.
	executeMessage = "E\x00\x00\x00\x09\x00\x00\x00\x00\x00"
	// emptyBindMessage binds the unnamed statement without parameters.
	emptyBindMessage = "B\x00\x00\x00\x0c\x00\x00\x00\x00\x00\x00\x00\x00"
	syncMessage      = "S\x00\x00\x00\x04"
	terminateMessage = "X\x00\x00\x00\x04"
)

// beginMessage starts a message, and says where its length belongs.
func beginMessage(b []byte, kind byte) (_ []byte, lengthAt int) {
	return append(b, kind, 0, 0, 0, 0), len(b) + 1
}

func endMessage(b []byte, lengthAt int) []byte {
	binary.BigEndian.PutUint32(b[lengthAt:], uint32(len(b)-lengthAt))
	return b
}

// appendQuery sends a call as text, which includes a Sync.
func appendQuery(b []byte, preamble string, call *db.Call) []byte {
	b, lengthAt := beginMessage(b, 'Q')
	b = append(b, preamble...)
	b = call.AppendSQL(b, AppendLiteral)
	b = append(b, 0)
	return endMessage(b, lengthAt)
}

// appendParse makes a call's text the unnamed statement.
func appendParse(b []byte, call *db.Call) []byte {
	b, lengthAt := beginMessage(b, 'P')
	b = append(b, 0) // the statement's name
	b = call.AppendSQL(b, AppendLiteral)
	b = append(b, 0, 0, 0) // the end of the text, and no parameters
	return endMessage(b, lengthAt)
}

// unnamedStatementMessages returns the messages that run a statement without arguments.
func unnamedStatementMessages(sql string) []byte {
	b, lengthAt := beginMessage(nil, 'P')
	b = append(b, 0) // the statement's name
	b = append(b, sql...)
	b = append(b, 0, 0, 0) // the end of the text, and no parameters
	b = endMessage(b, lengthAt)
	return append(b, emptyBindMessage+executeMessage...)
}

// appendBind binds the unnamed portal, and asks for rows as text.
func appendBind(b []byte, statement *prepared, args []db.Value) []byte {
	b, lengthAt := beginMessage(b, 'B')
	b = append(b, 0) // the portal's name
	b = append(b, statement.name...)
	b = append(b, 0)

	b = binary.BigEndian.AppendUint16(b, uint16(len(args)))
	formatsAt := len(b)
	b = append(b, make([]byte, 2*len(args))...)

	b = binary.BigEndian.AppendUint16(b, uint16(len(args)))
	for i := range args {
		b = append(b, 0xff, 0xff, 0xff, 0xff) // the length, which stays -1 for NULL
		if args[i].Kind == db.KindNull {
			continue
		}
		start := len(b)
		var format byte
		b, format = appendParameter(b, statement.types[i], &args[i])
		b[formatsAt+2*i+1] = format
		binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	}

	b = append(b, 0, 0) // no formats for the columns, so all are text
	return endMessage(b, lengthAt)
}
