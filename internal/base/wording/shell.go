package wording

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellCommand joins words into one line that a shell reads back as the same words.
func ShellCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string {
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	switch {
	case needsNoQuotes.MatchString(word):
		return word
	case strings.ContainsFunc(word, isUnprintable):
		return quoteWithEscapes(word)
	default:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
}

// quoteWithEscapes uses the $'…' form, in which any byte can be written in octal.
func quoteWithEscapes(word string) string {
	var quoted strings.Builder
	quoted.WriteString("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	quoted.WriteString("'")
	return quoted.String()
}
