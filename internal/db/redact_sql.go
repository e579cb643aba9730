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

	// valueStart finds an equals sign with any plain name before it, or else the start of a quoted text or a comment.
	valueStart = regexp.MustCompile("(?:`?([\\w.]+)`?\\s*)?(:?=>?\\s*)|['\"`#]|\\$\\w*\\$|/\\*|--")
	// quotedText matches a text whose end all servers agree on. A doubled quote stands for itself.
	quotedText = regexp.MustCompile(`^(?:'(?:[^'\\]|'')*'|"(?:[^"\\]|"")*"|` + "`(?:[^`]|``)*`)")
	// ownComment matches the comments that dbdyno itself writes.
	ownComment = regexp.MustCompile(`^/\* dbdyno[\w .=-]* \*/`)
	// bareValue matches a value without quotes, up to what ends it in a list of assignments.
	bareValue = regexp.MustCompile("^[^\\s,()'\"`#$][^\\s,()'\"`#]*")
	// plainText matches the quoted texts with which dbdyno's own queries name things.
	plainText = regexp.MustCompile(`^.[\w .%/*+|()$-]*.$`)
)

// RedactSQL returns a statement with stars for all that may be a secret:
//   - everything after the word PASSWORD or IDENTIFIED;
//   - the value of each setting or table option, unless RedactSetting would show it;
//   - every other quoted text, except a plain name or pattern in a statement that only reads;
//   - everything from a comment on, or from a quoted text or a secret value whose end is in doubt.
func RedactSQL(sql string) string {
	clause := secretClause.FindStringIndex(sql)
	if clause == nil {
		return redactValues(sql)
	}
	return redactValues(sql[:clause[1]]) + " " + Stars
}

func redactValues(sql string) string {
	onlyReads := readingStatement.MatchString(sql)
	assignsSettings := !onlyReads && !rowStatement.MatchString(sql)

	var shown strings.Builder
	for rest := sql; ; {
		place, found := findValue(rest)
		if !found {
			return shown.String() + rest
		}
		shown.WriteString(rest[:place.start])
		rest = rest[place.start:]

		isSetting := assignsSettings && place.isAssigned
		value, quoted, known := valueAt(rest)
		// A secret without quotes may go on past a bracket or a comma.
		firstWord, _, _ := strings.Cut(rest, " ")
		isOpenSecret := isSetting && !quoted && LooksSecret(place.name, firstWord)
		if !known || isOpenSecret {
			return shown.String() + Stars
		}
		rest = rest[len(value):]

		var hide bool
		switch {
		case isSetting && place.name == "":
			hide = value != ""
		case isSetting:
			text := strings.Trim(value, "'\"`")
			hide = RedactSetting(place.name, text) != text
		case quoted:
			hide = !onlyReads || !plainText.MatchString(value)
		}
		if hide {
			value = Stars
		}
		shown.WriteString(value)
	}
}

// valuePlace is where a value or a comment begins.
type valuePlace struct {
	start int
	// isAssigned is true after an equals sign. name is what stands before the sign, if that is a plain name.
	isAssigned bool
	name       string
}

func findValue(sql string) (place valuePlace, found bool) {
	const nameStart, nameEnd, signStart = 2, 3, 4
	match := valueStart.FindStringSubmatchIndex(sql)
	switch {
	case match == nil:
		return valuePlace{}, false
	case match[signStart] < 0:
		return valuePlace{start: match[0]}, true
	case match[nameStart] < 0:
		return valuePlace{start: match[1], isAssigned: true}, true
	default:
		return valuePlace{start: match[1], isAssigned: true, name: sql[match[nameStart]:match[nameEnd]]}, true
	}
}

// valueAt returns the value with which a text begins, with any quotes. known is false if it cannot tell where the
// value ends.
func valueAt(text string) (value string, quoted, known bool) {
	if text == "" || strings.HasPrefix(text, "(") { // an expression in brackets is searched like the rest
		return "", false, true
	}
	if comment := ownComment.FindString(text); comment != "" {
		return comment, false, true
	}
	if strings.HasPrefix(text, "/*") || strings.HasPrefix(text, "--") {
		return "", false, false
	}
	if value := quotedText.FindString(text); value != "" {
		// The pattern has stopped within a doubled quote if a backslash comes later in the text.
		endsEarly := strings.HasPrefix(text[len(value):], value[:1])
		return value, true, !endsEarly
	}
	value = bareValue.FindString(text)
	return value, false, value != ""
}
