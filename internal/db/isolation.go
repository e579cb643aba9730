package db

import (
	"fmt"
	"strings"
)

// ParseIsolation reads a level as a server names it, as in READ-COMMITTED or read committed.
func ParseIsolation(name string) (Isolation, error) {
	level := Isolation(strings.ReplaceAll(strings.ToLower(name), " ", "-"))
	switch level {
	case "read-uncommitted", ReadCommitted, RepeatableRead, Serializable:
		return level, nil
	default:
		return "", fmt.Errorf("%q is not a level that dbdyno knows", name)
	}
}
