package textfile

import (
	"cmp"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// lookalikes names the characters that web pages, word processors and input methods put in place of ASCII ones.
var lookalikes = map[rune]string{
	'\u00a0': "a no-break space",
	'\u202f': "a narrow no-break space",
	'\u3000': "a full-width space",
	'\u200b': "a zero-width space",
	'\ufeff': "a byte-order mark",
	'\u00ad': "a soft hyphen",
	'“':      "a curly quote",
	'”':      "a curly quote",
	'‘':      "a curly quote",
	'’':      "a curly quote",
	'„':      "a curly quote",
	'–':      "an en dash",
	'—':      "an em dash",
	'−':      "a minus sign",
	'‐':      "a Unicode hyphen",
	'‑':      "a Unicode hyphen",
}

// Describe names a character that is invisible or passes for an ASCII one, and says what to do about it.
// It returns "" for any other character.
func Describe(r rune) string {
	const fullWidthOffset = '！' - '!'
	name := lookalikes[r]
	advice := "type the plain character in its place"
	switch {
	case r < utf8.RuneSelf:
		return ""
	case unicode.IsSpace(r):
		name = cmp.Or(name, "an unusual space")
		advice = "type a plain space in its place"
	case IsBlank(r):
		name = cmp.Or(name, "an invisible character")
		advice = "delete it"
	case r >= '！' && r <= '～':
		name = fmt.Sprintf("a full-width %c", r-fullWidthOffset)
	case name == "":
		return ""
	}
	return fmt.Sprintf("%s (%U); %s", name, r, advice)
}

// DescribeAt calls Describe for the character at an offset in bytes.
func DescribeAt(text string, offset int) string {
	if offset < 0 || offset >= len(text) {
		return ""
	}
	r, _ := utf8.DecodeRuneInString(text[offset:])
	return Describe(r)
}
