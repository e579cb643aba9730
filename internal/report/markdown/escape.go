package markdown

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/wording"
)

var (
	// token matches a word, a backtick or a vertical bar.
	token = regexp.MustCompile("[^ `|]+|[`|]")
	// harmless matches a word that is never markup in the middle of a line.
	harmless = regexp.MustCompile(`^([\pL\pN,.;%()/'"=+?-]|[\pL\pN]+(_[\pL\pN]+)+)+:?$`)
	// lineOpener matches a word that would begin a list, a rule or a tracker's command at the start of a line.
	lineOpener = regexp.MustCompile(`^([-+=/]|\d+[.)]$)`)
)

// escape returns one line that shows as the given text. A word that might be markup becomes code, since a backslash
// does not keep trackers from making links and mentions.
func escape(text string) string {
	line := strings.Join(strings.Fields(wording.Plain(text)), " ")
	atStart := true
	return token.ReplaceAllStringFunc(line, func(word string) string {
		escaped := escapeToken(word, atStart)
		atStart = false
		return escaped
	})
}

func escapeToken(word string, atStart bool) string {
	switch word {
	case "`":
		return "&#96;"
	case "|":
		return "&#124;"
	}

	opensLine := atStart && lineOpener.MatchString(word)
	isLink := strings.Contains(strings.ToLower(word), "www.")
	if harmless.MatchString(word) && !opensLine && !isLink {
		return word
	}
	code := strings.TrimRight(word, ",.;")
	punctuation := word[len(code):]
	return "`" + code + "`" + punctuation
}
