// Package textlayout pads, cuts, wraps and aligns text by the columns that it takes on a terminal, where a Chinese
// character takes two.
package textlayout

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/dbdyno/dbdyno/internal/base/wording"
)

// Unwrapped is the width at which no line is wrapped. Output to a pipe uses it.
const Unwrapped = math.MaxInt

// widths is fixed, so that output does not depend on the locale. Characters of ambiguous width, such as × and …,
// take one column.
var widths = &runewidth.Condition{EastAsianWidth: false, StrictEmojiNeutral: true}

// Width returns the number of columns that a line takes. A control character counts as the space that
// wording.Plain turns it into.
func Width(line string) int {
	return widths.StringWidth(wording.OneLine(line))
}

// PadRight appends spaces until text is width columns wide.
func PadRight(text string, width int) string {
	return text + padding(text, width)
}

// PadLeft prepends spaces until text is width columns wide.
func PadLeft(text string, width int) string {
	return padding(text, width) + text
}

func padding(text string, width int) string {
	return strings.Repeat(" ", max(width-Width(text), 0))
}

// Truncate makes text one plain line of at most width columns. A line that was cut ends with an ellipsis.
func Truncate(text string, width int) string {
	return widths.Truncate(wording.OneLine(text), width, "…")
}

// Wrap breaks text at spaces into lines of at most width columns. The first line begins with head, and the others
// are indented as far. A word is never broken, since it may be a path or a command that the reader will copy.
func Wrap(head, text string, width int) []string {
	indent := strings.Repeat(" ", Width(head))
	var lines []string
	line := head
	used := len(indent)
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
		case used+1+Width(word) > width:
			lines = append(lines, line)
			line = indent
			used = len(indent)
		default:
			line += " "
			used++
		}
		line += word
		used += Width(word)
	}
	return append(lines, line)
}

// Paragraph returns the lines of Wrap, each with its line break.
func Paragraph(head, text string, width int) string {
	return Join(Wrap(head, text, width))
}

// Join ends each line with a line break.
func Join(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	return text.String()
}

// Clip keeps the first width columns of text, and appends an ellipsis if there was more. Unlike Truncate, it leaves
// line breaks and control characters as they are, for output that escapes them itself.
func Clip(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	kept := utf8.RuneCountInString(widths.Truncate(wording.OneLine(text), width, ""))
	return string([]rune(text)[:kept]) + "…"
}
