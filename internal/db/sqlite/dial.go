// Package sqlite runs SQLite inside this process.
//
// SQLite has no exact decimal type, so money and rates are stored as the scaled integers that db.Value
// holds. Times are stored as text.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"modernc.org/sqlite"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Dialer opens one database file.
type Dialer struct {
	path    string
	pragmas []string
}

var (
	pragmaName  = regexp.MustCompile(`^[a-z_]+$`)
	pragmaValue = regexp.MustCompile(`^-?[A-Za-z0-9_]+$`)
)

// NewDialer takes the target's parameters as pragmas. It opens nothing.
func NewDialer(target db.Target) (*Dialer, error) {
	path, err := filepath.Abs(target.Database)
	if err != nil {
		return nil, err
	}
	// Waiting for a lock cannot be interrupted, so the wait is short and the transaction is retried.
	pragmas := []string{"PRAGMA busy_timeout = 1000", "PRAGMA cache_size = -32768", "PRAGMA synchronous = FULL"}
	for _, name := range slices.Sorted(maps.Keys(target.Params)) {
		if !pragmaName.MatchString(name) || !pragmaValue.MatchString(target.Params[name]) {
			return nil, fmt.Errorf("parameter %q: on SQLite, parameters are pragmas, as in ?synchronous=off", name)
		}
		pragmas = append(pragmas, "PRAGMA "+name+" = "+target.Params[name])
	}
	return &Dialer{path: path, pragmas: pragmas}, nil
}

// Address returns the file's path.
func (d *Dialer) Address() string { return d.path }

// Create makes an empty database unless the file exists.
func Create(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Dial opens the file, which must exist.
func (d *Dialer) Dial(ctx context.Context) (db.Conn, error) {
	info, err := os.Stat(d.path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	log := db.NewLog(ctx, d.path)
	location := url.URL{Path: d.path}
	var sqliteDriver sqlite.Driver
	opened, err := sqliteDriver.Open("file:" + location.EscapedPath() + "?mode=rw")
	if err != nil {
		return nil, translate(err)
	}
	c := &conn{driver: opened, log: log}

	pragmas := d.pragmas
	if info.Size() == 0 {
		// The journal mode is stored in the file, so a user's own file keeps its mode. It is set after busy_timeout.
		pragmas = slices.Insert(slices.Clone(pragmas), 1, "PRAGMA journal_mode = WAL")
	}
	if err := db.Exec(ctx, c, pragmas...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}
