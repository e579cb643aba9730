package jdbc

import (
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Dialect is what the bridge has to know of a server's SQL.
type Dialect struct {
	// Code chooses what an error is known by.
	Code          func(number int, state, message string) string
	AppendLiteral func([]byte, *db.Value) []byte
}

// CodeByState is a Dialect.Code for a server whose errors are known by their SQLSTATE.
func CodeByState(_ int, state, _ string) string { return state }

// CodeByNumber is a Dialect.Code for a server that numbers its errors. An error of the driver's own has no number,
// and is known by its SQLSTATE.
func CodeByNumber(number int, state, _ string) string {
	if number <= 0 {
		return state
	}
	return strconv.Itoa(number)
}

// AppendLiteral writes a value as the SQL standard does.
func AppendLiteral(b []byte, v *db.Value) []byte {
	switch v.Kind {
	case db.KindNull:
		return append(b, "NULL"...)
	case db.KindTime:
		b = append(b, "TIMESTAMP '"...)
		b = v.AppendText(b)
		return append(b, '\'')
	case db.KindText:
		b = append(b, '\'')
		for _, c := range v.Bytes {
			if c == '\'' {
				b = append(b, '\'')
			}
			b = append(b, c)
		}
		return append(b, '\'')
	default:
		return v.AppendText(b)
	}
}
