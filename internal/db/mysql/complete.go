package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// SkipPassword is a parameter that keeps a password from being looked for, as the mysql client's option does.
const SkipPassword = "skip-password"

// Complete adds to a target what this machine's variables and files say, so that it means the same on another.
// A target that lacks its user or password takes them from ~/.my.cnf and then MYSQL_PWD, in the mysql client's order.
// The file's settings for TLS then count too, since they say how its password may travel.
func Complete(target db.Target) (db.Target, error) {
	_, skipsPassword := target.Params[SkipPassword]
	if target.User != "" && (target.Password != "" || skipsPassword) {
		return target, nil
	}

	saved, err := readClientOptions()
	if err != nil {
		return target, fmt.Errorf("look for a password: %w", err)
	}
	forAnotherUser := target.User != "" && saved["user"] != "" && saved["user"] != target.User
	if forAnotherUser {
		saved = nil
	}
	target.User = cmp.Or(target.User, saved["user"], loginName())
	target.Password = cmp.Or(target.Password, db.Secret(saved["password"]), db.Secret(os.Getenv("MYSQL_PWD")))

	target.Params, err = withSavedTLS(target.Params, saved)
	if err != nil {
		return target, fmt.Errorf("~/.my.cnf: %w", err)
	}
	return target, nil
}

// clientGroups lists the groups of an option file that the clients of MySQL or MariaDB read.
var clientGroups = []string{"client", "client-server", "client-mariadb"}

// readClientOptions reads ~/.my.cnf, if there is one. The names that it returns have hyphens and lower case.
func readClientOptions() (map[string]string, error) {
	saved := map[string]string{}
	home := os.Getenv("HOME")
	if home == "" {
		return saved, nil
	}
	file, err := conffile.Read(filepath.Join(home, ".my.cnf"), conffile.MySQL)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return saved, nil
	}
	if err != nil {
		return nil, err
	}

	for _, entry := range file.Entries {
		if !slices.Contains(clientGroups, entry.Group) {
			continue
		}
		name := strings.ReplaceAll(strings.ToLower(entry.Key), "_", "-")
		name = strings.TrimPrefix(name, "loose-")
		switch {
		case !entry.Bare:
			saved[name] = entry.Value
		case isForTLS(name):
			saved[name] = "on"
		}
	}
	return saved, nil
}

// withSavedTLS adds an option file's settings for TLS to a URL's parameters. The URL's own parameters win.
func withSavedTLS(params, saved map[string]string) (map[string]string, error) {
	inURL, err := readOptions(params)
	if err != nil {
		return params, nil //nolint:nilerr // the mistake is the URL's, and NewDialer reports it as such
	}
	merged := savedTLSParams(saved, inURL.tls)
	maps.Copy(merged, params)

	fileAddsSome := len(merged) > len(params)
	if err := checkTLSParams(merged); err != nil && fileAddsSome {
		return nil, fmt.Errorf("%w. The file is not read if the user and the password are given in another way", err)
	}
	return merged, nil
}

// savedTLSParams returns an option file's settings for TLS, without any that the URL has under some spelling.
func savedTLSParams(saved map[string]string, inURL tlsOptions) map[string]string {
	params := map[string]string{}
	if mode := savedTLSMode(saved); mode != "" && inURL.mode == 0 {
		params["ssl-mode"] = mode
	}

	givenInURL := map[string]string{
		"ssl-ca":      inURL.ca,
		"ssl-cert":    inURL.cert,
		"ssl-key":     inURL.key,
		"tls-version": inURL.versions,
	}
	for name, value := range saved {
		setsMode := name == "ssl-mode" || name == "ssl" || name == "ssl-verify-server-cert"
		if isForTLS(name) && !setsMode && value != "" && givenInURL[name] == "" {
			params[name] = value
		}
	}
	return params
}

// savedTLSMode returns the ssl-mode that an option file asks for, or the empty string.
func savedTLSMode(saved map[string]string) string {
	verifies, _ := db.ParseSwitch(saved["ssl-verify-server-cert"])
	encrypts, _ := db.ParseSwitch(saved["ssl"])
	switch {
	case saved["ssl-mode"] != "":
		return saved["ssl-mode"]
	case verifies:
		return "verify-identity"
	case encrypts:
		return "required"
	default:
		return ""
	}
}

func checkTLSParams(params map[string]string) error {
	options, err := readOptions(params)
	if err != nil {
		return err
	}
	_, err = options.tls.effectiveMode(false)
	return err
}

// loginName returns the name of this process's user, which is the database's user where none is named.
func loginName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}
