package server

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Home is a directory of dbdyno's that holds one part of a server's files, and that part of each snapshot.
// A reflink reaches no further than its own file system, so snapshots stay beside what they copy.
type Home string

// Data is the files that the server uses.
func (h Home) Data() string { return filepath.Join(string(h), "data") }

func (h Home) snapshots() string { return filepath.Join(string(h), "snapshots") }
func (h Home) restoring() string { return filepath.Join(string(h), "restoring") }
func (h Home) replaced() string  { return filepath.Join(string(h), "replaced") }

// Layout is the parts of a server that are not in its own directory.
type Layout struct {
	// Log holds the write-ahead or redo log.
	Log         Home            `json:"log,omitempty"`
	Tablespaces map[string]Home `json:"tablespaces,omitempty"`
}

func (l Layout) names() []string { return slices.Sorted(maps.Keys(l.Tablespaces)) }

func (l Layout) homes() (homes []Home) {
	if l.Log != "" {
		homes = append(homes, l.Log)
	}
	for _, name := range l.names() {
		homes = append(homes, l.Tablespaces[name])
	}
	return homes
}

// homes is all parts, the server's own directory first.
func (s *Server) homes() []Home { return append([]Home{Home(s.Directory)}, s.Layout.homes()...) }

// DataDirectory is the server's data directory.
func (s *Server) DataDirectory() string { return Home(s.Directory).Data() }

var tablespaceName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)

// lay gives the log and each tablespace a home in the directory that the user named.
func (s *Server) lay(logDirectory string, tablespaces map[string]string) error {
	var errs []error
	place := func(flag, directory, name string) Home {
		path, err := resolve(directory)
		switch {
		case err != nil:
		case strings.ContainsAny(path, `'\;`) || strings.ContainsFunc(path, unicode.IsControl):
			err = fmt.Errorf(`the servers take no ' \ ; or control character in such a path: %q`, path)
		case slices.ContainsFunc(s.ownFiles(), func(own string) bool { return kernel.Within(path, own) }):
			err = fmt.Errorf("%s is among the server's own files", path)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", flag, err))
		}
		return Home(filepath.Join(path, s.prefix()+name))
	}
	if logDirectory != "" {
		s.Layout.Log = place("--log-dir", logDirectory, "log")
	}
	s.Layout.Tablespaces = map[string]Home{}
	for name, directory := range tablespaces {
		if !tablespaceName.MatchString(name) {
			errs = append(errs, fmt.Errorf("--tablespace %q: a name is a small letter, and then those, digits and _", name))
		}
		s.Layout.Tablespaces[name] = place("--tablespace "+name, directory, "tablespace-"+name)
	}
	return errors.Join(errs...)
}

// ownFiles is all that dbdyno may have put in the server's directory, but for server.json.
func (s *Server) ownFiles() []string {
	home := Home(s.Directory)
	return []string{home.Data(), home.snapshots(), home.restoring(), home.replaced(), s.File(runDirectory), s.SettingsFile(),
		s.File(PasswordFile), s.File(LogFile), s.File(processFile), s.File(restoreFile), s.File(trialFile), s.File(loanFile),
		s.File(returnFile), s.File(undoFile), s.File(privateRulesFile), s.File(scratch.Marker)}
}

// makeDirectories is MkdirAll that notes what it makes, and lets the server's account pass whatever the umask is.
func (s *Server) makeDirectories(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.IsDir():
		return fmt.Errorf("%s is not a directory", path)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := s.makeDirectories(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	s.Made = append(s.Made, path)
	return os.Chmod(path, 0o755)
}

// claim makes a directory for the server's files, or lets its account into one that is there and is empty, as
// mktemp makes them.
func (s *Server) claim(path string) error {
	if err := s.makeDirectories(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && isEmpty(path) && s.Account.reach(filepath.Dir(path)) == nil && s.Account.reach(path) != nil {
		if err := os.Chmod(path, info.Mode()|0o011); err != nil {
			return err
		}
	}
	return s.Account.reach(path)
}

// isEmpty takes the root of a new file system for empty too.
func isEmpty(directory string) bool {
	entries, err := os.ReadDir(directory)
	return err == nil && (len(entries) == 0 || (len(entries) == 1 && entries[0].Name() == "lost+found"))
}

// checkHomes finds a disk that is not mounted, before a server takes its log for lost.
func (s *Server) checkHomes() error {
	for _, home := range s.homes() {
		if info, err := os.Lstat(home.Data()); err != nil || !info.IsDir() {
			return fmt.Errorf("the server's directory %s is missing, or is a link; is its disk mounted?", home.Data())
		}
	}
	return nil
}
