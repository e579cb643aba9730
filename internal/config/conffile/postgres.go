package conffile

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

// The tokens are those of PostgreSQL's guc-file.l.
var (
	postgresLine   = regexp.MustCompile(`^([\pL_][\pL\w.$-]*)(\s*=\s*|\s+|$)(.*)$`)
	postgresQuoted = regexp.MustCompile(`^'((?:[^'\\]|\\.|'')*)'`)
	postgresBare   = regexp.MustCompile(`^(?:[\pL_][\pL\w.:/-]*|` + // a word
		`[-+]?(?:\d+|0x[0-9a-fA-F]+)[a-zA-Z]*|` + // an integer with its unit
		`[-+]?\d*\.\d*(?:[Ee][-+]?\d+)?)$`) // a real
	// postgresDotted matches a qualified name, which is a token of its own and no value.
	postgresDotted = regexp.MustCompile(`^[\pL_][\pL\w]*\.[\pL_][\pL\w]*$`)
	postgresEscape = regexp.MustCompile(`''|\\[0-7]{1,3}|\\.`)
)

var postgresEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)

func (p *parser) parsePostgres(at finding.Place, text string) {
	match := postgresLine.FindStringSubmatch(text)
	if match == nil {
		p.refuse(Entry{Place: at}, notASetting)
		return
	}
	key := match[1]
	separator := match[2]
	rest := match[3]

	entry := Entry{Place: at, Key: key}
	value, ok := p.postgresValue(entry, separator, rest)
	if !ok {
		return
	}
	entry.Value = value

	switch strings.ToLower(key) {
	case "include":
		p.include(entry, includedPath(entry), finding.Error)
	case "include_if_exists":
		p.include(entry, includedPath(entry), finding.Note)
	case "include_dir":
		p.includeDirectory(entry, ".conf")
	default:
		p.Entries = append(p.Entries, entry)
	}
}

// postgresValue reads the rest of a line after its key and separator, and reports what is wrong with it.
func (p *parser) postgresValue(entry Entry, separator, rest string) (value string, ok bool) {
	if quoted := postgresQuoted.FindStringSubmatch(rest); quoted != nil {
		trailing := strings.TrimSpace(rest[len(quoted[0]):])
		if trailing != "" && trailing[0] != '#' {
			p.refuse(entry, "there is text after the value of %s; "+
				"a comment begins with #, and no line ends with a semicolon", entry.Key)
		}
		return postgresEscape.ReplaceAllStringFunc(quoted[1], unescapePostgres), true
	}

	value, _, _ = strings.Cut(rest, "#")
	value = strings.TrimSpace(value)
	switch {
	case isBarePostgresValue(value):
		return value, true
	case value == "":
		p.refuse(entry, "%s has no value", entry.Key)
	case value[0] == '\'':
		p.refuse(entry, "the quote around the value of %s is not closed", entry.Key)
	case !strings.Contains(separator, "="):
		p.refuse(entry, notASetting)
	default:
		p.refuse(entry, "the value of %s must be one word or number, or else be in single quotes", entry.Key)
	}
	return "", false
}

func isBarePostgresValue(value string) bool {
	return postgresBare.MatchString(value) && !postgresDotted.MatchString(value)
}

// unescapePostgres returns the character that a doubled quote or a backslash's sequence stands for.
func unescapePostgres(escape string) string {
	sequence := escape[1:]
	if code, err := strconv.ParseUint(sequence, 8, 16); err == nil {
		return string([]byte{byte(code)})
	}
	switch sequence {
	case "b":
		return "\b"
	case "f":
		return "\f"
	case "n":
		return "\n"
	case "r":
		return "\r"
	case "t":
		return "\t"
	default:
		return sequence
	}
}

func quotePostgres(value string) string {
	if isBarePostgresValue(value) && plainWord.MatchString(value) {
		return value
	}
	return "'" + postgresEscaper.Replace(value) + "'"
}
