package postgres

import (
	"bytes"
	"encoding/binary"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Type ids from pg_type, and the protocol's format codes. pgtype has codecs for these types, but they
// take boxed values and big integers.
const (
	typeInt8      = 20
	typeInt4      = 23
	typeTimestamp = 1114
	typeNumeric   = 1700

	formatText   = 0
	formatBinary = 1
)

// appendParameter encodes in binary where the server's type is the expected one. Anything else goes as
// text, for the server to convert or refuse.
func appendParameter(b []byte, serverType uint32, v *db.Value) ([]byte, byte) {
	switch {
	case v.Kind == db.KindInt && serverType == typeInt4 && v.N == int64(int32(v.N)):
		return binary.BigEndian.AppendUint32(b, uint32(v.N)), formatBinary
	case v.Kind == db.KindInt && serverType == typeInt8:
		return binary.BigEndian.AppendUint64(b, uint64(v.N)), formatBinary
	case v.Kind == db.KindTime && serverType == typeTimestamp:
		return appendTimestamp(b, v), formatBinary
	case v.Kind.Scale() > 0 && serverType == typeNumeric:
		return appendNumeric(b, v), formatBinary
	default:
		return v.AppendText(b), formatText
	}
}

// AppendLiteral writes a value as SQL that means the same with and without standard_conforming_strings.
func AppendLiteral(b []byte, v *db.Value) []byte {
	switch {
	case v.Kind == db.KindNull:
		return append(b, "NULL"...)
	case v.Kind != db.KindText && v.Kind != db.KindTime:
		return v.AppendText(b)
	case !bytes.ContainsAny(v.Bytes, "'\\\x00"):
		b = append(b, '\'')
		b = v.AppendText(b)
		return append(b, '\'')
	default:
		return appendEscapeString(b, v.Bytes)
	}
}

func appendEscapeString(b, text []byte) []byte {
	b = append(b, "E'"...)
	for _, c := range text {
		switch c {
		case '\'', '\\':
			b = append(b, c, c)
		case 0:
			b = append(b, `\000`...) // for the server to refuse; as it is, it would end the statement
		default:
			b = append(b, c)
		}
	}
	return append(b, '\'')
}

// appendTimestamp encodes microseconds since 2000.
func appendTimestamp(b []byte, v *db.Value) []byte {
	const unixTimeOf2000 = 946684800
	return binary.BigEndian.AppendUint64(b, uint64((v.N-unixTimeOf2000)*1e6))
}

// appendNumeric encodes a header and digits to base 10,000: the digits of the whole part, then one for the
// fraction. The server strips zero digits itself.
func appendNumeric(b []byte, v *db.Value) []byte {
	const base, negative = 10000, 0x4000
	magnitude := uint64(v.N)
	var sign uint16
	if v.N < 0 {
		magnitude = -magnitude
		sign = negative
	}

	unit := uint64(v.Kind.Unit())
	var digits [6]uint16
	first := len(digits) - 1
	digits[first] = uint16(magnitude % unit * (base / unit))
	for whole := magnitude / unit; whole > 0; whole /= base {
		first--
		digits[first] = uint16(whole % base)
	}

	count := len(digits) - first
	weight := count - 2 // the power of the first digit
	b = binary.BigEndian.AppendUint16(b, uint16(count))
	b = binary.BigEndian.AppendUint16(b, uint16(weight))
	b = binary.BigEndian.AppendUint16(b, sign)
	b = binary.BigEndian.AppendUint16(b, uint16(v.Kind.Scale()))
	for _, digit := range digits[first:] {
		b = binary.BigEndian.AppendUint16(b, digit)
	}
	return b
}
