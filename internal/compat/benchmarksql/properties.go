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
	compat.Place
	key, value string
	bare       bool // the line has nothing but the key
	commented  bool // a comment followed the value
	trimmed    bool // blanks followed it, which Java keeps
	latin1     bool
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
func parseProperties(file string, lines []textfile.Line, remarks *compat.Remarks) (entries []entry) {
	for len(lines) > 0 {
		text := textfile.Trim(lines[0].Text)
		if text == "" || text == `\` || text[0] == '#' || text[0] == '!' || strings.HasPrefix(text, "//") {
			lines = lines[1:]
			continue
		}
		l := logicalLine{entry: entry{Place: compat.Place{File: file, Line: lines[0].Number}}, remarks: remarks}
		for goesOn := true; goesOn && len(lines) > 0; lines = lines[1:] {
			goesOn = l.add(lines[0])
		}
		if e := l.split(); e.key != "" || e.value != "" {
			entries = append(entries, e)
		}
	}
	return entries
}

// logicalLine is a line together with those that continue it.
type logicalLine struct {
	entry
	characters []character
	remarks    *compat.Remarks
	carried    string // the part of a \u escape that the line before ended in
}

var escapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f'}

var brokenEscape = regexp.MustCompile(`^\\u[[:xdigit:]]{0,3}\\$`)

// add appends a line, and reports whether the next continues it.
func (l *logicalLine) add(line textfile.Line) bool {
	text := []rune(l.carried + strings.TrimLeftFunc(line.Text, textfile.IsBlank))
	l.carried = ""
	l.checkSwallowed(line.Number, string(text))
	for i := 0; i < len(text); i++ {
		c := character{rune: text[i]}
		switch {
		case l.startsComment(text[i:]):
			l.commented = true
			return false
		case c.rune != '\\':
		case i == len(text)-1:
			return true
		case len(text)-i <= len(`\u000\`) && brokenEscape.MatchString(string(text[i:])):
			l.carried = string(text[i : len(text)-1])
			return true
		case text[i+1] == 'u':
			digits := string(text[i+2 : min(i+6, len(text))])
			unit, err := strconv.ParseUint(digits, 16, 16)
			if err != nil || len(digits) < 4 {
				l.remarks.Errorf(compat.Place{File: l.File, Line: line.Number}, `\u is not followed by four hexadecimal digits; write a backslash itself as \\`)
				return false
			}
			c, i = character{rune(unit), true}, i+5
		default:
			if c, i = (character{text[i+1], true}), i+1; escapes[c.rune] != 0 {
				c.rune = escapes[c.rune]
			}
		}
		l.latin1 = l.latin1 || (line.Latin1 && !c.escaped && c.rune > 0xa0)
		l.characters = append(l.characters, c)
	}
	return false
}

// startsComment leaves to Java's reading a value that is one word and begins with # or //, as a password may.
func (l *logicalLine) startsComment(rest []rune) bool {
	marked := rest[0] == '#' || (rest[0] == '/' && len(rest) > 1 && rest[1] == '/')
	if !marked || len(l.characters) == 0 || !l.characters[len(l.characters)-1].isBlank() {
		return false
	}
	sofar := l.split()
	if sofar.value != "" || !strings.EqualFold(sofar.key, string(keyPassword)) {
		return true
	}
	word := textfile.Trim(string(rest))
	if strings.ContainsFunc(word, textfile.IsBlank) || strings.Trim(word, "#/") == "" {
		return true
	}
	l.remarks.Notef(l.Place, "the password is read as beginning with %c, as in Java; if that is a comment, put a blank after it", rest[0])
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
		l.remarks.Addf(l.Place, result.TopicOptions, severity, `a backslash makes line %d part of this value, so it does not set %s; write a backslash itself as \\`, number, k)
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
	if e.bare = len(value) == 0; !e.bare && value[0].is("=:") {
		value = skipBlanks(value[1:])
	}
	for len(value) > 0 && value[len(value)-1].isBlank() {
		value, e.trimmed = value[:len(value)-1], !e.commented
	}
	e.key, e.value = spell(all[:end]), spell(value)
	return e
}

// spell joins the halves of a character that two \u escapes gave.
func spell(characters []character) string {
	var text strings.Builder
	for i := 0; i < len(characters); i++ {
		r := characters[i].rune
		if i+1 < len(characters) {
			if whole := utf16.DecodeRune(r, characters[i+1].rune); whole != unicode.ReplacementChar {
				r, i = whole, i+1
			}
		}
		text.WriteRune(r)
	}
	return text.String()
}
