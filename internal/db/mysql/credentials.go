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

	"github.com/dbdyno/dbdyno/internal/base/flagtype"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/db"
)

// SkipPassword is a parameter that keeps a password from being looked for, as the mysql client's option does.
const SkipPassword = "skip-password"

// Complete adds to a target what this machine's variables and files say, so that it means the same on another.
// A target that lacks its user or password takes them from ~/.my.cnf and then MYSQL_PWD, in the mysql client's order.
// The file's settings for TLS then count too, since they say how its password may travel.
func Complete(target db.Target) (db.Target, error) {
	_, skip := target.Params[SkipPassword]
	if target.User != "" && (target.Password != "" || skip) {
		return target, nil
	}
	saved, err := readClientOptions()
	if err != nil {
		return target, fmt.Errorf("look for a password: %w", err)
	}
	if target.User != "" && saved["user"] != "" && saved["user"] != target.User {
		saved = nil // those are another account's
	}
	target.User = cmp.Or(target.User, saved["user"], loginName())
	target.Password = cmp.Or(target.Password, db.Secret(saved["password"]), db.Secret(os.Getenv("MYSQL_PWD")))
	if target.Params, err = withSavedTLS(target.Params, saved); err != nil {
		return target, fmt.Errorf("~/.my.cnf: %w", err)
	}
	return target, nil
}

// clientGroups is the groups of an option file that the clients of MySQL or MariaDB read.
var clientGroups = []string{"client", "client-server", "client-mariadb"}

// readClientOptions reads ~/.my.cnf, if there is one. Names have hyphens and lower case.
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
		name := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(entry.Key), "_", "-"), "loose-")
		switch {
		case !slices.Contains(clientGroups, entry.Group):
		case !entry.Bare:
			saved[name] = entry.Value
		case isForTLS(name):
			saved[name] = "on"
		}
	}
	return saved, nil
}

// withSavedTLS adds the settings for TLS of an option file to a URL's parameters, which win.
func withSavedTLS(params, saved map[string]string) (map[string]string, error) {
	given, err := readOptions(params)
	if err != nil {
		return params, nil //nolint:nilerr // the mistake is the URL's, and NewDialer reports it as such
	}
	added := map[string]string{}
	isOn := func(name string) bool {
		on, _ := flagtype.ParseSwitch(saved[name])
		return bool(on)
	}
	switch {
	case given.tls.mode != 0:
	case saved["ssl-mode"] != "":
		added["ssl-mode"] = saved["ssl-mode"]
	case isOn("ssl-verify-server-cert"):
		added["ssl-mode"] = "verify-identity"
	case isOn("ssl"):
		added["ssl-mode"] = "required"
	}
	inURL := map[string]string{"ssl-ca": given.tls.ca, "ssl-cert": given.tls.cert, "ssl-key": given.tls.key,
		"tls-version": given.tls.versions}
	for name, value := range saved {
		own, known := inURL[name]
		isMode := name == "ssl-mode" || name == "ssl" || name == "ssl-verify-server-cert"
		if isForTLS(name) && !isMode && value != "" && (!known || own == "") {
			added[name] = value
		}
	}
	maps.DeleteFunc(added, func(name, _ string) bool { _, overridden := params[name]; return overridden })
	maps.Copy(added, params)
	merged, err := readOptions(added)
	if err == nil {
		_, err = merged.tls.effectiveMode(false)
	}
	if err != nil && len(added) > len(params) {
		return nil, fmt.Errorf("%w. The file is not read if the user and the password are given in another way", err)
	}
	return added, nil
}

// loginName is the user where none is named.
func loginName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}
