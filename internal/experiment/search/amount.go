package search

import (
	"math"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
)

// maxAmount keeps an amount within an int64.
const maxAmount = 1e18

// amount is a count or a size in bytes.
type amount struct {
	number float64
	isSize bool
	// isRelative is true if the amount follows from the machine or the load.
	isRelative bool
}

func countAmount(count int) amount { return amount{number: float64(count)} }

func sizeAmount(size bytesize.Size) amount { return amount{number: float64(size), isSize: true} }

// parseAmount reads a number, or a size with a unit.
func parseAmount(text string) (amount, bool) {
	if size, err := bytesize.Parse(text); err == nil {
		return sizeAmount(size), true
	}
	number, err := strconv.ParseFloat(text, 64)
	return amount{number: number}, err == nil && math.Abs(number) < maxAmount
}

// SameValue reports whether two texts spell the same word or the same amount.
func SameValue(a, b string) bool {
	first, firstIsAmount := parseAmount(a)
	second, secondIsAmount := parseAmount(b)
	return strings.EqualFold(a, b) || (firstIsAmount && secondIsAmount && first == second)
}

// isWrittenFraction reports whether the amount is a count that was written with a fraction.
func (a amount) isWrittenFraction() bool {
	return !a.isRelative && !a.isSize && a.number != math.Trunc(a.number)
}

// whole rounds a count to an integer, and a size to kilobytes, or if it is relative to five binary digits.
func (a amount) whole(round func(float64) float64) int64 {
	grain := 1.0
	if a.isSize {
		grain = float64(bytesize.KB)
	}
	if a.isSize && a.isRelative {
		grain = powerOfTwoAtMost(max(a.number/16, grain))
	}
	return int64(round(min(a.number, maxAmount)/grain) * grain)
}

func powerOfTwoAtMost(x float64) float64 { return math.Ldexp(1, math.Ilogb(x)) }
