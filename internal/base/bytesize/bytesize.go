// Package bytesize is amounts of memory and disk. As in every database's settings, a kB is 1,024 bytes.
package bytesize

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// Size is a number of bytes.
type Size int64

// The units.
const (
	KB Size = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

var pattern = regexp.MustCompile(`(?i)^([0-9]+(?:\.[0-9]+)?) ?([kmgt])(?:i?b)?$`)

// Parse reads a size. It insists on a unit, since a bare number is rarely meant as bytes.
func Parse(text string) (Size, error) {
	match := pattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, errors.New("give a size with a unit, as in 512MB or 64GB")
	}
	number, _ := strconv.ParseFloat(match[1], 64) // too many digits give infinity
	unit := KB << (10 * strings.Index("KMGT", strings.ToUpper(match[2])))
	size := number * float64(unit)
	if size >= 1<<60 {
		return 0, errors.New("that is more than any machine has")
	}
	return Size(size), nil
}

// String rounds to a tenth of the largest unit that fits.
func (s Size) String() string {
	amount := float64(s)
	unit := "bytes"
	for _, larger := range []string{"kB", "MB", "GB", "TB"} {
		if amount < 1024 {
			break
		}
		amount /= 1024
		unit = larger
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + unit
}

// Units returns how many of a unit it takes to hold the size.
func (s Size) Units(unit Size) int64 { return int64((s + unit - 1) / unit) }
