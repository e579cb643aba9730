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
	postgresBare   = regexp.MustCompile(`^(?:[\pL_][\pL\w.:/-]*|[-+]?(?:\d+|0x[0-9a-fA-F]+)[a-zA-Z]*|[-+]?\d*\.\d*(?:[Ee][-+]?\d+)?)$`)
	postgresDotted = regexp.MustCompile(`^[\pL_][\pL\w]*\.[\pL_][\pL\w]*$`) // a token of its own, which is no value
	postgresEscape = regexp.MustCompile(`''|\\[0-7]{1,3}|\\.`)
)

func (r *reader) postgres(at Place, text string) {
	if text[0] == '#' {
		return
	}
	match := postgresLine.FindStringSubmatch(text)
	if match == nil {
		r.refuse(Entry{Place: at}, "this is not a setting: write name = value, or begin a comment with #")
		return
	}
	entry := Entry{Place: at, Key: match[1]}
	value, _, _ := strings.Cut(match[3], "#")
	value = strings.TrimSpace(value)
	switch quoted := postgresQuoted.FindStringSubmatch(match[3]); {
	case quoted != nil:
		if rest := strings.TrimSpace(match[3][len(quoted[0]):]); rest != "" && rest[0] != '#' {
			r.refuse(entry, "there is text after the value of %s; a comment begins with #, and no line ends with a semicolon", entry.Key)
		}
		entry.Value = postgresEscape.ReplaceAllStringFunc(quoted[1], unescapePostgres)
	case postgresBare.MatchString(value) && !postgresDotted.MatchString(value):
		entry.Value = value
	case value == "":
		r.refuse(entry, "%s has no value", entry.Key)
		return
	case value[0] == '\'':
		r.refuse(entry, "the quote around the value of %s is not closed", entry.Key)
		return
	case !strings.Contains(match[2], "="):
		r.refuse(entry, "this is not a setting: write name = value, or begin a comment with #")
		return
	default:
		r.refuse(entry, "the value of %s must be one word or number, or else be in single quotes", entry.Key)
		return
	}
	switch strings.ToLower(entry.Key) {
	case "include":
		r.include(entry, entry.target(), finding.Error)
	case "include_if_exists":
		r.include(entry, entry.target(), finding.Note)
	case "include_dir":
		r.includeDirectory(entry, ".conf")
	default:
		r.Entries = append(r.Entries, entry)
	}
}

func unescapePostgres(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
		return string([]byte{byte(code)})
	}
	if i := strings.Index("bfnrt", escape[1:]); i >= 0 {
		return "\b\f\n\r\t"[i : i+1]
	}
	return escape[1:]
}

func quotePostgres(value string) string {
	if postgresBare.MatchString(value) && plainWord.MatchString(value) && !postgresDotted.MatchString(value) {
		return value
	}
	return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(value) + "'"
}
