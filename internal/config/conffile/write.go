package conffile

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	plainWord = regexp.MustCompile(`^[\w.+-]+$`)
	plainKey  = regexp.MustCompile(`^[A-Za-z_]([\w.-]*\w)?$`)
)

// IsKey reports whether a text can be the name of a server's setting. An include directive cannot.
func IsKey(text string) bool {
	return plainKey.MatchString(text) && !strings.HasPrefix(strings.ToLower(text), "include")
}

// Line writes an entry as a line of a postgresql.conf or a my.cnf, with a comment beside it.
// The line reads back as the same entry.
func (s Syntax) Line(entry Entry, comment string) string {
	line := entry.Key
	switch {
	case s == Postgres:
		line += " = " + quotePostgres(entry.Value)
	case !entry.Bare:
		line += " = " + quoteMySQL(entry.Value)
	}
	if comment == "" {
		return line
	}
	return fmt.Sprintf("%-41s # %s", line, strings.Join(strings.Fields(comment), " "))
}
