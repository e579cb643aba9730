// Package wording formats counts, figures and times for people, and makes outside text safe to print.
package wording

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Plain makes text from a server or a file safe to print: nothing in it can move the cursor or change colours.
// It keeps line breaks.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text)
}

// OneLine is like Plain, and also turns line breaks into spaces.
func OneLine(text string) string {
	return strings.ReplaceAll(Plain(text), "\n", " ")
}

// Integer groups the digits of a whole number, as in "2,000".
func Integer[T int | int64](n T) string {
	return humanize.Comma(int64(n))
}

// Count returns a number with its noun, as in "1 terminal" and "2,000 terminals". The plural must end in a plain s.
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Integer(n) + " " + noun
}

// Figure shows a measured value with at least three significant digits, and with every digit before the point.
func Figure(x float64) string {
	switch {
	case x >= 99.95 || x == 0:
		return Integer(int64(math.Round(x)))
	case x >= 9.995:
		return fmt.Sprintf("%.1f", x)
	case x >= 0.9995:
		return fmt.Sprintf("%.2f", x)
	default:
		return fmt.Sprintf("%.3f", x)
	}
}

// Clock shows an elapsed time in whole seconds, as in "1m30s".
func Clock(d time.Duration) string {
	return d.Round(time.Second).String()
}

// ClockSeconds is like Clock, for a number of seconds.
func ClockSeconds(seconds float64) string {
	return Clock(time.Duration(seconds * float64(time.Second)))
}

// Seconds shows a time with at most two decimals, as in "1.66 s".
func Seconds(seconds float64) string {
	return fmt.Sprintf("%g s", math.Round(100*seconds)/100)
}

// Duration shows a number of seconds in the units that suit it, as in "2.5 s" and "1 h 30 min".
func Duration(seconds float64) string {
	if seconds < 120 {
		return Seconds(seconds)
	}

	whole := int64(math.Round(seconds))
	var parts []string
	if hours := whole / 3600; hours > 0 {
		parts = append(parts, fmt.Sprintf("%d h", hours))
	}
	if minutes := whole / 60 % 60; minutes > 0 {
		parts = append(parts, fmt.Sprintf("%d min", minutes))
	}
	if rest := whole % 60; rest > 0 {
		parts = append(parts, fmt.Sprintf("%d s", rest))
	}
	return strings.Join(parts, " ")
}

// Phrases collects the parts of a list that commas separate. The zero value is empty.
type Phrases []string

// Add appends the phrases that are not empty.
func (p *Phrases) Add(phrases ...string) {
	for _, phrase := range phrases {
		if phrase != "" {
			*p = append(*p, phrase)
		}
	}
}

// Addf appends a formatted phrase.
func (p *Phrases) Addf(format string, args ...any) {
	p.Add(fmt.Sprintf(format, args...))
}

// String joins the phrases with commas.
func (p *Phrases) String() string {
	return strings.Join(*p, ", ")
}
