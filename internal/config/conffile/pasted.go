package conffile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// lookalike names a character that editors put in place of an ASCII one, and returns the ASCII one.
// The name is empty for any other character.
func lookalike(r rune) (name, meant string) {
	// The control characters in the lists are what Windows-1252's dashes and quotes become when taken for Latin-1.
	switch {
	case r < unicode.MaxASCII:
		return "", ""
	case strings.ContainsRune("‐‑‒–—―−\u0096\u0097", r):
		return "a typographic dash", "-"
	case strings.ContainsRune("‘’‚′\u0091\u0092", r):
		return "a curly quote", "'"
	case strings.ContainsRune("“”„″\u0093\u0094", r):
		return "a curly quote", `"`
	case r >= '！' && r <= '～':
		return "a full-width character", string(r - '！' + '!')
	case unicode.IsSpace(r):
		return "a special blank", " "
	case textfile.IsBlank(r):
		return "an invisible character", ""
	default:
		return "", ""
	}
}

var passwordKey = regexp.MustCompile(`(?i)^\s*[\w-]*password\s*=$`)

// endsWithPasswordKey reports whether the start of a line is followed by a password, which may hold any character.
func endsWithPasswordKey(start string) bool {
	const maxKeyLength = 100
	return len(start) < maxKeyLength && strings.HasSuffix(start, "=") && passwordKey.MatchString(start)
}

// repairPastedText returns a line as it was meant, so that the other checks can go on, and says what was wrong
// with it. It leaves comments, passwords and quoted text alone, where any character is allowed.
func repairPastedText(line string, syntax Syntax) (text, damage string) {
	var repaired strings.Builder
	var quote rune
	escaped := false
	for i, r := range strings.TrimSuffix(line, "\x1a") {
		if quote == 0 {
			semicolonComment := r == ';' && syntax != Postgres && strings.TrimSpace(repaired.String()) == ""
			if r == '#' || semicolonComment || endsWithPasswordKey(line[:i]) {
				return repaired.String() + line[i:], damage
			}
			if name, meant := lookalike(r); name != "" {
				damage = cmp.Or(damage, fmt.Sprintf("the line holds %s (%U)", name, r))
				repaired.WriteString(meant)
				continue
			}
		}

		switch {
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case r == quote && !escaped:
			quote = 0
		}
		escaped = r == '\\' && !escaped

		_, size := utf8.DecodeRuneInString(line[i:])
		repaired.WriteString(line[i : i+size]) // a byte that is not UTF-8 stays as it is
	}
	return repaired.String(), damage
}
