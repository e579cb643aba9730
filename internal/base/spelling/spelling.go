// Package spelling is how messages name options and commands, and the hints for names that were misspelt.
package spelling

import (
	"fmt"
	"regexp"
	"strings"
)

// Words returns a list of named strings as plain ones.
func Words[T ~string](list []T) []string {
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = string(word)
	}
	return words
}

var leadingName = regexp.MustCompile(`(?i)^(?:[\w.-]*?password(?:-file)?|[\w.-]*)`)

// Name returns as much of the start of a text as can be an option's name, and cannot be a password.
func Name(text string) string { return leadingName.FindString(text) }

// dashNames has the characters that word processors and web pages make of hyphens.
var dashNames = map[rune]string{
	'–': "an en dash",
	'—': "an em dash",
	'−': "a minus sign",
	'‐': "a Unicode hyphen",
	'‑': "a Unicode hyphen",
	'－': "a full-width hyphen",
}

// PastedDash refuses a text that begins with such a character. Its error quotes no value, which may be a password.
func PastedDash(text string) error {
	for dash, name := range dashNames {
		if strings.HasPrefix(strings.TrimLeft(text, "-"), string(dash)) {
			before, after, _ := strings.Cut(text, string(dash))
			shown := before + string(dash) + Name(after)
			return fmt.Errorf("%q begins with %s (%U), as pasted from a page; type -- in its place", shown, name, dash)
		}
	}
	return nil
}
