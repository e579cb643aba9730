package mysql

import (
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// AppendLiteral writes a value as SQL.
func AppendLiteral(b []byte, v *db.Value) []byte {
	switch v.Kind {
	case db.KindNull:
		return append(b, "NULL"...)
	case db.KindText:
		return appendQuoted(b, v.Bytes)
	case db.KindTime:
		b = append(b, '\'')
		b = v.AppendText(b)
		return append(b, '\'')
	default:
		return v.AppendText(b)
	}
}

// appendQuoted appends a string literal that means the same with and without NO_BACKSLASH_ESCAPES.
func appendQuoted(b, text []byte) []byte {
	if needsEscapes(text) {
		return fmt.Appendf(b, "_utf8mb4 X'%x'", text)
	}
	b = append(b, '\'')
	b = append(b, text...)
	return append(b, '\'')
}

// specialBytes has a 1 for each byte that a literal or a line of LOAD DATA cannot hold as it is.
var specialBytes = [256]byte{0: 1, '\t': 1, '\n': 1, '\r': 1, '\'': 1, '\\': 1}

// needsEscapes has no branch in its loop, since a load passes all its text through it.
func needsEscapes(text []byte) bool {
	var found byte
	for _, c := range text {
		found |= specialBytes[c]
	}
	return found != 0
}
