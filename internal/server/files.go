package server

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
)

// resolve makes a path absolute and free of links, as far as it exists.
func resolve(path string) (string, error) {
	if path == "" {
		return "", errors.New("the name of a directory is empty")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved, nil
	}
	parent, err := resolve(filepath.Dir(absolute))
	return filepath.Join(parent, filepath.Base(absolute)), err
}

func statOf(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat
}

// inodeOf returns 0 for a file that is missing.
func inodeOf(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return statOf(info).Ino
}

// deviceOf returns 0 for a file that is missing.
func deviceOf(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return uint64(statOf(info).Dev) //nolint:unconvert // it is narrower on other systems
}

// allocatedBytes returns the space that a file takes on its disk.
func allocatedBytes(info fs.FileInfo) int64 { return statOf(info).Blocks * 512 }

// ModTime returns when a file was last written, or the zero time if it is missing.
func ModTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// entryExists is also true of a link that leads nowhere.
func entryExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isEmpty takes the root of a new file system for empty too.
func isEmpty(directory string) bool {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return false
	}
	return len(entries) == 0 || (len(entries) == 1 && entries[0].Name() == "lost+found")
}

func removeIfExists(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// removeAll tries every path, even after a failure.
func removeAll(paths ...string) error {
	var errs []error
	for _, path := range paths {
		errs = append(errs, os.RemoveAll(path))
	}
	return errors.Join(errs...)
}

// removeDurably removes a file and flushes its directory.
func removeDurably(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(path))
}

// makeOpenDirectory makes a directory that the server's account can pass through, whatever the umask is.
// A directory that exists is left as it is.
func makeOpenDirectory(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

// ReadDataFile returns the path and the text of a file in the data directory. The text of a missing file is empty.
func (s *Server) ReadDataFile(name string) (path, text string) {
	path = filepath.Join(s.DataDirectory(), name)
	content, _ := os.ReadFile(path)
	return path, string(content)
}

// WriteReadOnly writes a file that the server can read and cannot change.
func (s *Server) WriteReadOnly(path, text string) error {
	if !s.Account.isOther() {
		return durable.Write(path, []byte(text), 0o600)
	}
	if err := durable.Write(path, []byte(text), 0o640); err != nil {
		return err
	}
	return os.Chown(path, -1, s.Account.GID)
}

// SecretFile returns the file that carries a password to the server, since no command line may hold one.
func (s *Server) SecretFile() string { return filepath.Join(s.File(RunDirectory), "first-start") }

// WriteSecret writes SecretFile, which is removed once the server has started.
func (s *Server) WriteSecret(text string) error {
	return s.Account.Do(func() error { return os.WriteFile(s.SecretFile(), []byte(text), 0o600) })
}
