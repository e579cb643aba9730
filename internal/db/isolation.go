package db

import (
	"fmt"
	"regexp"
	"strings"
)

// Isolation is a transaction isolation level.
type Isolation string

// The isolation levels.
const (
	// ReadUncommitted may be a server's default. A user cannot choose it.
	ReadUncommitted Isolation = "read-uncommitted"
	ReadCommitted   Isolation = "read-committed"
	RepeatableRead  Isolation = "repeatable-read"
	Serializable    Isolation = "serializable"
	// ServerDefault stands for the level that a session has unless it sets one.
	ServerDefault Isolation = "server-default"
)

// SQL returns the level as a statement names it.
func (i Isolation) SQL() string { return strings.ToUpper(strings.ReplaceAll(string(i), "-", " ")) }

// ParseIsolation reads a level as a server names it, as in READ-COMMITTED or read committed.
func ParseIsolation(name string) (Isolation, error) {
	level := Isolation(strings.ReplaceAll(strings.ToLower(name), " ", "-"))
	switch level {
	case ReadUncommitted, ReadCommitted, RepeatableRead, Serializable:
		return level, nil
	default:
		return "", fmt.Errorf("%q is not a level that dbdyno knows", name)
	}
}

var isolationSetting = regexp.MustCompile(`(?i)(transaction|tx)[_-]isolation\s*=`)

// SetsIsolation reports whether the URL gives the sessions an isolation level. In PostgreSQL's protocol the variable
// PGOPTIONS counts too.
func (t Target) SetsIsolation(getenv func(string) string) bool {
	options, given := t.Params["options"]
	if !given && t.Scheme.Protocol() == Postgres && !t.Bridged() {
		options = getenv("PGOPTIONS")
	}
	settings := []string{options}
	for name := range t.Params {
		settings = append(settings, name+"=")
	}
	return isolationSetting.MatchString(strings.Join(settings, " "))
}
