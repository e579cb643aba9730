package conffile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// lookalike names a character that editors put in place of an ASCII one, and returns that one.
func lookalike(r rune) (name, meant string) {
	switch {
	case r < unicode.MaxASCII:
		return "", ""
	case strings.ContainsRune("‐‑‒–—―−\u0096\u0097", r): // the last two are Windows-1252's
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

var secretKey = regexp.MustCompile(`(?i)^\s*[\w-]*password\s*=$`)

// repair returns a line as it was meant, so that the other checks can go on, and says what was wrong with it.
// It leaves comments and quoted text alone, where any character is allowed.
func repair(line string, syntax Syntax) (text, damage string) {
	var mended strings.Builder
	var quote, previous rune
	for i, r := range strings.TrimSuffix(line, "\x1a") {
		name, meant := lookalike(r)
		startsComment := r == '#' || (r == ';' && syntax != Postgres && strings.TrimSpace(mended.String()) == "")
		switch {
		case quote == 0 && startsComment:
			return mended.String() + line[i:], damage
		case quote == 0 && previous == '=' && i < 100 && secretKey.MatchString(line[:i]): // which may hold any character
			return mended.String() + line[i:], damage
		case quote == 0 && name != "":
			damage = cmp.Or(damage, fmt.Sprintf("the line holds %s (%U)", name, r))
			mended.WriteString(meant)
			continue
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case r == quote && previous != '\\':
			quote = 0
		}
		if mended.WriteRune(r); previous == '\\' {
			r = 0 // an escaped backslash escapes nothing
		}
		previous = r
	}
	return mended.String(), damage
}
