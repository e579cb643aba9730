package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// credentials takes what the target lacks from ~/.my.cnf and then MYSQL_PWD, in the mysql client's order.
func credentials(target db.Target) (user, password string, err error) {
	if target.User != "" && target.Password != "" {
		return target.User, string(target.Password), nil
	}
	var saved map[string]string
	if home, err := os.UserHomeDir(); err == nil {
		text, err := os.ReadFile(filepath.Join(home, ".my.cnf"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return "", "", fmt.Errorf("look for a password: %w", err)
		}
		saved = clientOptions(string(text))
	}
	user = cmp.Or(target.User, saved["user"])
	if saved["user"] != "" && saved["user"] != user {
		saved = nil // that password is another account's
	}
	return user, cmp.Or(string(target.Password), saved["password"], os.Getenv("MYSQL_PWD")), nil
}

// clientOptions reads the [client] group of an option file.
func clientOptions(text string) map[string]string {
	options := map[string]string{}
	inClient := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		if group, ok := strings.CutPrefix(line, "["); ok {
			group, _, _ = strings.Cut(group, "]")
			inClient = strings.EqualFold(strings.TrimSpace(group), "client")
		} else if key, value, ok := strings.Cut(line, "="); ok && inClient {
			options[strings.ToLower(strings.TrimSpace(key))] = optionValue(strings.TrimSpace(value))
		}
	}
	return options
}

var optionEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b")

// optionValue removes a comment and quotes. A # starts a comment except between quotes.
func optionValue(value string) string {
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		for i := 1; i < len(value); i++ {
			switch value[i] {
			case '\\':
				i++
			case value[0]:
				return optionEscapes.Replace(value[1:i])
			}
		}
	}
	value, _, _ = strings.Cut(value, "#")
	return optionEscapes.Replace(strings.TrimSpace(value))
}
