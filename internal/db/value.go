package db

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value. Decimals are scaled integers, so no sum is ever rounded.
const (
	KindNull  Kind = iota
	KindInt        // N is the number
	KindMoney      // N is in hundredths
	KindRate       // N is in ten-thousandths
	KindText       // Bytes is the text
	KindTime       // N is in seconds since 1970, UTC
)

// Scale returns the number of decimal places of the kind.
func (k Kind) Scale() int {
	switch k {
	case KindMoney:
		return 2
	case KindRate:
		return 4
	default:
		return 0
	}
}

// Unit returns what N holds for the number one.
func (k Kind) Unit() int64 {
	switch k {
	case KindMoney:
		return 100
	case KindRate:
		return 10000
	default:
		return 1
	}
}

// Value is an argument of a statement or a cell of a row. The zero Value is NULL.
type Value struct {
	Kind  Kind
	N     int64
	Bytes []byte
}

// Int returns an integer.
func Int[T int | int64](n T) Value { return Value{Kind: KindInt, N: int64(n)} }

// Money returns an amount given in cents.
func Money[T int | int64](cents T) Value { return Value{Kind: KindMoney, N: int64(cents)} }

// Rate returns a fraction given in ten-thousandths.
func Rate(n int) Value { return Value{Kind: KindRate, N: int64(n)} }

// Text returns a string. It refers to b, which must stay unchanged until the value has been sent.
func Text(b []byte) Value { return Value{Kind: KindText, Bytes: b} }

// Time returns t cut to the second, which every engine stores alike.
func Time(t time.Time) Value { return Value{Kind: KindTime, N: t.Unix()} }

// AppendText appends the value as SQL prints it, without quotes. NULL appends nothing.
func (v Value) AppendText(b []byte) []byte {
	switch v.Kind {
	case KindInt:
		return strconv.AppendInt(b, v.N, 10)
	case KindMoney, KindRate:
		return appendDecimal(b, v.N, uint64(v.Kind.Unit()))
	case KindText:
		return append(b, v.Bytes...)
	case KindTime:
		return appendTime(b, v.N)
	default:
		return b
	}
}

// String returns the value as SQL prints it.
func (v Value) String() string {
	if v.Kind == KindNull {
		return "NULL"
	}
	return string(v.AppendText(nil))
}

func appendDecimal(b []byte, n int64, unit uint64) []byte {
	magnitude := uint64(n)
	if n < 0 {
		b = append(b, '-')
		magnitude = -magnitude
	}
	b = strconv.AppendUint(b, magnitude/unit, 10)

	// Adding the unit keeps the fraction's leading zeros; its own 1 then becomes the point.
	point := len(b)
	b = strconv.AppendUint(b, magnitude%unit+unit, 10)
	b[point] = '.'
	return b
}

// appendTime is Time.AppendFormat for one layout, at a fifth of its cost: a load formats millions.
func appendTime(b []byte, unix int64) []byte {
	t := time.Unix(unix, 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()

	b = appendTwoDigits(b, year/100%100)
	b = appendTwoDigits(b, year%100)
	b = append(b, '-')
	b = appendTwoDigits(b, int(month))
	b = append(b, '-')
	b = appendTwoDigits(b, day)
	b = append(b, ' ')
	b = appendTwoDigits(b, hour)
	b = append(b, ':')
	b = appendTwoDigits(b, minute)
	b = append(b, ':')
	return appendTwoDigits(b, second)
}

func appendTwoDigits(b []byte, n int) []byte { return append(b, byte('0'+n/10), byte('0'+n%10)) }

// Parse reads a value of the given kind from the text that a server sent. A text value refers to text.
func Parse(kind Kind, text []byte) (Value, error) {
	switch kind {
	case KindText:
		return Text(text), nil
	case KindTime:
		t, ok := parseTime(text)
		if !ok {
			return Value{}, fmt.Errorf("%q is not a time", text)
		}
		return Time(t), nil
	default:
		n, ok := parseScaled(text, kind.Scale())
		if !ok {
			return Value{}, fmt.Errorf("%q is not a number with at most %d decimal places", text, kind.Scale())
		}
		return Value{Kind: kind, N: n}, nil
	}
}

// parseTime goes by way of RFC 3339, the one layout that package time reads quickly.
func parseTime(text []byte) (t time.Time, ok bool) {
	const space = len(time.DateOnly)
	if len(text) <= space || text[space] != ' ' {
		return t, false
	}
	stamp := make([]byte, 0, 32)
	stamp = append(stamp, text...)
	stamp = append(stamp, 'Z')
	stamp[space] = 'T'
	err := t.UnmarshalText(stamp)
	return t, err == nil
}

// parseScaled returns text × 10^scale, unless that is not a whole number that fits.
func parseScaled(text []byte, scale int) (int64, bool) {
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		sign = -1
		text = text[1:]
	}

	var n int64
	var afterPoint, anyDigit bool
	for _, c := range text {
		switch {
		case c == '.' && !afterPoint:
			afterPoint = true
		case c < '0' || c > '9':
			return 0, false
		case afterPoint && scale == 0:
			if c != '0' {
				return 0, false
			}
		default:
			digit := int64(c - '0')
			if n > (math.MaxInt64-digit)/10 {
				return 0, false
			}
			n = n*10 + digit
			anyDigit = true
			if afterPoint {
				scale--
			}
		}
	}

	for ; scale > 0; scale-- {
		if n > math.MaxInt64/10 {
			return 0, false
		}
		n *= 10
	}
	return sign * n, anyDigit
}
