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

	mysqlEscaper   = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
	mysqlUnescaper = strings.NewReplacer(
		`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b")
)

func (p *parser) parseMySQL(at finding.Place, text string) {
	if match := mysqlGroup.FindStringSubmatch(text); match != nil {
		p.group = strings.ToLower(strings.TrimSpace(match[1]))
		return
	}

	entry := Entry{Place: at, Group: p.group}
	if text[0] == '[' {
		p.refuse(entry, "the name of the group is not closed with ]")
		return
	}

	match := mysqlDirective.FindStringSubmatch(text)
	if match == nil {
		p.parseMySQLOption(entry, text)
		return
	}
	entry.Key = "!" + match[1]
	entry.Value = match[2]
	if entry.Key == "!include" {
		p.include(entry, includedPath(entry), finding.Warning) // the server skips a missing file without a word
	} else {
		p.includeDirectory(entry, ".cnf")
	}
}

func (p *parser) parseMySQLOption(entry Entry, text string) {
	key, value, hasValue := strings.Cut(cutComment(text), "=")
	key = strings.TrimSpace(key)
	if !mysqlKey.MatchString(key) {
		p.refuse(entry, "this is not an option: write name = value, or begin a comment with #")
		return
	}
	entry.Key = strings.TrimLeft(key, "-")
	entry.Value = unquoteMySQL(strings.TrimSpace(value))
	entry.Bare = !hasValue

	switch {
	case entry.Key == "":
		p.refuse(entry, "this is not an option: begin a comment with #")
		return
	case entry.Key != key:
		p.refuse(entry, "in a file, %s is written without the hyphens before it", entry.Key)
	case strings.HasSuffix(key, "-") || strings.HasSuffix(key, "_"):
		p.report(entry, TopicPasted, finding.Error, "the name %s is cut short", key)
		return
	case p.group == "":
		p.refuse(entry, "%s comes before any group; put [%s] above it", key, ServerGroup)
		p.group = ServerGroup
		entry.Group = ServerGroup
	}
	p.Entries = append(p.Entries, entry)
}

func unquoteMySQL(value string) string {
	last := len(value) - 1
	isQuoted := last > 0 && (value[0] == '"' || value[0] == '\'') && value[last] == value[0]
	if isQuoted {
		value = value[1:last]
	}
	return mysqlUnescaper.Replace(value)
}

func quoteMySQL(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return `"` + mysqlEscaper.Replace(value) + `"`
}
