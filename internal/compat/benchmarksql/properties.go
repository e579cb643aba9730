package benchmarksql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/compat"
	"github.com/dbdyno/dbdyno/internal/result"
)

// entry is a key and its value, as they were written.
type entry struct {
	finding.Place
	key, value string
	bare       bool // the line has nothing but the key
	commented  bool // a comment followed the value
	trimmed    bool // blanks followed it, which Java keeps
}

// character is one of a logical line. One that was escaped has no meaning to the syntax.
type character struct {
	rune
	escaped bool
}

func (c character) is(chars string) bool { return !c.escaped && strings.ContainsRune(chars, c.rune) }
func (c character) isBlank() bool        { return !c.escaped && textfile.IsBlank(c.rune) }

// parseProperties reads Java's properties syntax, which no library reads with line numbers. Beyond that,
// it takes // for a comment, as BenchmarkSQL's own samples do, and ends a value at a blank before # or //.
func parseProperties(file string, lines []textfile.Line, remarks *compat.Remarks) []entry {
	var entries []entry
	for len(lines) > 0 {
		if isCommentOrEmpty(lines[0].Text) {
			lines = lines[1:]
			continue
		}
		logical := logicalLine{entry: entry{Place: finding.Place{File: file, Line: lines[0].Number}}, remarks: remarks}
		for goesOn := true; goesOn && len(lines) > 0; lines = lines[1:] {
			goesOn = logical.add(lines[0])
		}
		if e := logical.split(); e.key != "" || e.value != "" {
			entries = append(entries, e)
		}
	}
	return entries
}

func isCommentOrEmpty(line string) bool {
	text := textfile.Trim(line)
	return text == "" || text == `\` || text[0] == '#' || text[0] == '!' || strings.HasPrefix(text, "//")
}

// logicalLine is a line together with those that continue it.
type logicalLine struct {
	entry
	characters []character
	remarks    *compat.Remarks
	carried    string // the part of a \u escape that the line before ended in
}

// brokenEscape matches a \u escape that a line's end has cut in two.
var brokenEscape = regexp.MustCompile(`^\\u[[:xdigit:]]{0,3}\\$`)

// add appends a line, and reports whether the next continues it.
func (l *logicalLine) add(line textfile.Line) bool {
	rest := []rune(l.carried + strings.TrimLeftFunc(line.Text, textfile.IsBlank))
	l.carried = ""
	l.checkSwallowed(line.Number, string(rest))
	for len(rest) > 0 {
		switch {
		case l.startsComment(rest):
			l.commented = true
			return false
		case rest[0] != '\\':
			l.characters = append(l.characters, character{rune: rest[0]})
			rest = rest[1:]
		case len(rest) == 1:
			return true
		case len(rest) <= len(`\u000\`) && brokenEscape.MatchString(string(rest)):
			l.carried = string(rest[:len(rest)-1])
			return true
		default:
			meant, length := unescape(rest)
			if length == 0 {
				l.remarks.Errorf(finding.Place{File: l.File, Line: line.Number},
					`\u is not followed by four hexadecimal digits; write a backslash itself as \\`)
				return false
			}
			l.characters = append(l.characters, character{rune: meant, escaped: true})
			rest = rest[length:]
		}
	}
	return false
}

// unescape reads the escape that a text begins with. The length is 0 for a wrong \u escape.
func unescape(text []rune) (meant rune, length int) {
	switch text[1] {
	case 't':
		return '\t', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 'f':
		return '\f', 2
	case 'u':
		const whole = len(`\u0000`)
		if len(text) < whole {
			return 0, 0
		}
		unit, err := strconv.ParseUint(string(text[2:whole]), 16, 16)
		if err != nil {
			return 0, 0
		}
		return rune(unit), whole
	default:
		return text[1], 2
	}
}

// startsComment leaves to Java's reading a value that is one word and begins with # or //, as a password may.
func (l *logicalLine) startsComment(rest []rune) bool {
	marked := rest[0] == '#' || (rest[0] == '/' && len(rest) > 1 && rest[1] == '/')
	if !marked || len(l.characters) == 0 || !l.characters[len(l.characters)-1].isBlank() {
		return false
	}
	soFar := l.split()
	if soFar.value != "" || !strings.EqualFold(soFar.key, string(keyPassword)) {
		return true
	}
	word := textfile.Trim(string(rest))
	if strings.ContainsFunc(word, textfile.IsBlank) || strings.Trim(word, "#/") == "" {
		return true
	}
	l.remarks.Notef(l.Place,
		"the password is read as beginning with %c, as in Java; if that is a comment, put a blank after it", rest[0])
	return false
}

var assignment = regexp.MustCompile(`^(\w+)\s*=`)

// checkSwallowed finds a line that a stray backslash, as at the end of a Windows path, makes part of the one before.
func (l *logicalLine) checkSwallowed(number int, text string) {
	match := assignment.FindStringSubmatch(text)
	if match == nil || len(l.characters) == 0 || l.characters[len(l.characters)-1].is("?&") {
		return
	}
	k, known := lookUp(match[1])
	severity := finding.Warning
	if k == keyPassword { // which would be printed as part of another value
		severity = finding.Error
	}
	if known {
		l.remarks.Addf(l.Place, result.TopicOptions, severity,
			`a backslash makes line %d part of this value, so it does not set %s; write a backslash itself as \\`,
			number, k)
	}
}

// split parts key from value at the first blank, = or : that is not escaped.
func (l *logicalLine) split() entry {
	skipBlanks := func(rest []character) []character {
		for len(rest) > 0 && rest[0].isBlank() {
			rest = rest[1:]
		}
		return rest
	}
	e, all := l.entry, l.characters
	end := slices.IndexFunc(all, func(c character) bool { return c.isBlank() || c.is("=:") })
	if end < 0 {
		end = len(all)
	}
	value := skipBlanks(all[end:])
	e.bare = len(value) == 0
	if !e.bare && value[0].is("=:") {
		value = skipBlanks(value[1:])
	}
	for len(value) > 0 && value[len(value)-1].isBlank() {
		value = value[:len(value)-1]
		e.trimmed = !e.commented
	}
	e.key = joinCharacters(all[:end])
	e.value = joinCharacters(value)
	return e
}

// joinCharacters makes a string, with one character for the two halves that two \u escapes gave.
func joinCharacters(characters []character) string {
	var text strings.Builder
	for i := 0; i < len(characters); i++ {
		r := characters[i].rune
		if i+1 < len(characters) {
			if whole := utf16.DecodeRune(r, characters[i+1].rune); whole != unicode.ReplacementChar {
				r = whole
				i++
			}
		}
		text.WriteRune(r)
	}
	return text.String()
}
