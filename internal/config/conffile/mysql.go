package conffile

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
)

var (
	mysqlGroup     = regexp.MustCompile(`^\[([^\]]*)\]`)
	mysqlDirective = regexp.MustCompile(`^!\s*(include|includedir)\s+(.+)$`)
	mysqlKey       = regexp.MustCompile(`^[\w.-]+$`)
	mysqlEscapes   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b")
)

func (r *reader) mysql(at Place, text string) {
	entry := Entry{Place: at, Group: r.group}
	switch group, directive := mysqlGroup.FindStringSubmatch(text), mysqlDirective.FindStringSubmatch(text); {
	case text[0] == '#' || text[0] == ';':
	case group != nil:
		r.group = strings.ToLower(strings.TrimSpace(group[1]))
	case text[0] == '[':
		r.refuse(entry, "the name of the group is not closed with ]")
	case directive != nil:
		if entry.Key, entry.Value = "!"+directive[1], directive[2]; directive[1] == "include" {
			r.include(entry, entry.target(), finding.Warning) // which the server skips without a word
		} else {
			r.includeDirectory(entry, ".cnf")
		}
	default:
		r.mysqlOption(entry, text)
	}
}

func (r *reader) mysqlOption(entry Entry, text string) {
	key, value, hasValue := strings.Cut(withoutComment(text), "=")
	if key, value = strings.TrimSpace(key), strings.TrimSpace(value); !mysqlKey.MatchString(key) {
		r.refuse(entry, "this is not an option: write name = value, or begin a comment with #")
		return
	}
	if n := len(value); n > 1 && (value[0] == '"' || value[0] == '\'') && value[n-1] == value[0] {
		value = value[1 : n-1]
	}
	entry.Key, entry.Value, entry.Bare = strings.TrimLeft(key, "-"), mysqlEscapes.Replace(value), !hasValue
	switch {
	case entry.Key == "":
		r.refuse(entry, "this is not an option: begin a comment with #")
		return
	case entry.Key != key:
		r.refuse(entry, "in a file, %s is written without the hyphens before it", entry.Key)
	case strings.HasSuffix(key, "-") || strings.HasSuffix(key, "_"):
		r.Findings.Addf(entry, TopicPasted, finding.Error, "the name %s is cut short", key)
		return
	case r.group == "":
		r.refuse(entry, "%s comes before any group; put [mysqld] above it", key)
		r.group, entry.Group = "mysqld", "mysqld"
	}
	r.Entries = append(r.Entries, entry)
}

// withoutComment cuts a line at the first # that is not between quotes.
func withoutComment(text string) string {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote == 0 && c == '#':
			return text[:i]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return text
}

func quoteMySQL(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(value) + `"`
}
