package db

import (
	"regexp"
	"strings"
)

var (
	// secretClause finds the word after which a statement may have a password in any form.
	secretClause = regexp.MustCompile(`(?i)\b(PASSWORD|IDENTIFIED|set_config)\b`)
	// readingStatement matches a statement that only reads, perhaps after a comment.
	readingStatement = regexp.MustCompile(`(?is)^\s*(/\*.*?\*/\s*)?(SELECT|SHOW)\b`)
	// rowStatement matches a statement in which = compares or assigns columns, and not settings.
	rowStatement = regexp.MustCompile(`(?i)^\s*(INSERT|UPDATE|DELETE)\b`)
	// sqlToken finds a name with its equals sign, or else the start of a quoted text.
	sqlToken = regexp.MustCompile("`?([\\w.]+)`?\\s*:?=\\s*|['\"]|\\$\\w*\\$")
	// unquotedValue matches a value up to what ends it in a list of assignments.
	unquotedValue = regexp.MustCompile(`^[^\s,()'"$]+`)
	// catalogText matches the strings with which dbdyno's own queries name things.
	catalogText = regexp.MustCompile(`^['"][\w .%/*+|()$-]*['"]$`)
)

// RedactSQL returns a statement with stars for all that may be a secret:
//   - everything after the word PASSWORD or IDENTIFIED;
//   - the value of each setting or table option, unless RedactSetting would show it;
//   - every other quoted text, except a plain name or pattern in a statement that only reads.
func RedactSQL(sql string) string {
	if clause := secretClause.FindStringIndex(sql); clause != nil {
		return redactValues(sql[:clause[1]]) + " " + Stars
	}
	return redactValues(sql)
}

func redactValues(sql string) string {
	onlyReads := readingStatement.MatchString(sql)
	assignsSettings := !onlyReads && !rowStatement.MatchString(sql)

	var shown strings.Builder
	for {
		token := sqlToken.FindStringSubmatchIndex(sql)
		if token == nil {
			return shown.String() + sql
		}
		name, valueStart := "", token[0]
		if token[2] >= 0 {
			name = sql[token[2]:token[3]]
			valueStart = token[1]
		}
		shown.WriteString(sql[:valueStart])
		value, quoted := sqlValueAt(sql[valueStart:])
		sql = sql[valueStart+len(value):]

		var hide bool
		switch {
		case assignsSettings && name != "":
			bare := strings.Trim(value, `'"`)
			hide = RedactSetting(name, bare) != bare
		case quoted:
			hide = !onlyReads || !catalogText.MatchString(value)
		}
		if hide {
			value = Stars
		}
		shown.WriteString(value)
	}
}

// sqlValueAt returns the value with which a text begins, with its quotes. Where servers might disagree on the end of
// a quoted text, it takes all the rest.
func sqlValueAt(text string) (value string, quoted bool) {
	if !strings.HasPrefix(text, "'") && !strings.HasPrefix(text, `"`) {
		if strings.HasPrefix(text, "$") {
			return text, true
		}
		return unquotedValue.FindString(text), false
	}

	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			return text, true
		case text[i] != quote:
		case i+1 < len(text) && text[i+1] == quote: // a doubled quote stands for itself
			i++
		default:
			return text[:i+1], true
		}
	}
	return text, true
}
