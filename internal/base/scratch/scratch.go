// Package scratch makes temporary directories that a later command can remove if this one is killed.
//
// Each has a marker file, which holds the directory's own path and which its maker keeps locked. So a directory is
// abandoned only if it is this user's, was neither copied nor moved, and its maker has ended.
package scratch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// Prefix begins the name of every temporary directory.
const Prefix = "dbdyno-"

// Marker is the name of the marker file.
const Marker = ".dbdyno-temporary"

// Make makes a directory in parent, or without one in TMPDIR. Its name is Prefix, kind and a random number.
// The caller must call remove.
func Make(parent, kind string) (directory string, remove func(), err error) {
	directory, err = os.MkdirTemp(cmp.Or(parent, os.TempDir()), Prefix+kind)
	if err != nil {
		return "", nil, err
	}
	release, err := Mark(directory)
	if err != nil {
		_ = os.RemoveAll(directory)
		return "", nil, err
	}
	return directory, func() {
		_ = os.RemoveAll(directory)
		release()
	}, nil
}

// Mark declares a directory temporary, and in use until it is released or this process ends.
func Mark(directory string) (release func(), err error) {
	path, err := realPath(directory)
	if err != nil {
		return nil, err
	}
	marker := filepath.Join(path, Marker)
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		return nil, err
	}
	// No other command tries the lock of a marker that is still empty.
	release, err = durable.Lock(marker)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(marker, []byte(path), 0o600); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func realPath(directory string) (string, error) {
	path, err := filepath.Abs(directory)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Abandoned calls do for each abandoned directory in parent, while no other command can take that.
func Abandoned(parent string, do func(directory string)) {
	parent, err := realPath(parent)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(parent) // what cannot be listed cannot be tidied
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), Prefix) {
			continue
		}
		directory := filepath.Join(parent, entry.Name())
		if release, err := take(directory); err == nil {
			do(directory)
			release()
		}
	}
}

// Keep makes an abandoned directory an ordinary one. It does nothing to any other.
func Keep(directory string) {
	if release, err := take(directory); err == nil {
		_ = os.Remove(filepath.Join(directory, Marker))
		release()
	}
}

var errNotTemporary = errors.New("not a temporary directory of this user's")

// take locks the marker of an abandoned directory.
func take(directory string) (release func(), err error) {
	marker := filepath.Join(directory, Marker)
	if !isOwn(directory, os.ModeDir) || !isOwn(marker, 0) {
		return nil, errNotTemporary
	}
	if path, _ := os.ReadFile(marker); string(path) != directory {
		return nil, errNotTemporary
	}
	return durable.Lock(marker)
}

// isOwn reports whether a file is this user's, and of a type.
func isOwn(path string, kind os.FileMode) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != kind {
		return false
	}
	status, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(status.Uid) == os.Geteuid()
}
