package lint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
)

// path is the absolute one of the file.
func (s *subject) path() string {
	absolute, _ := filepath.Abs(s.Paths[0]) // without a working directory, the place tells nothing
	return absolute
}

// isFragment reports whether the server reads other settings too, which lint does not see.
func (s *subject) isFragment() bool {
	return s.options.Layered || strings.HasSuffix(filepath.Dir(s.path()), ".d") || filepath.Base(s.path()) == "postgresql.auto.conf"
}

// beside finds a file in the directory of the linted one, or for one in a directory such as conf.d, above that.
func (s *subject) beside(name string) (path string, found bool) {
	directory := filepath.Dir(s.path())
	if strings.HasSuffix(directory, ".d") {
		directory = filepath.Dir(directory)
	}
	path = filepath.Join(directory, name)
	_, err := os.Stat(path)
	return path, err == nil
}

// inUse reports whether the file is where a server of this machine reads it, and so is no copy of another machine's.
func (s *subject) inUse() bool {
	_, inData := s.beside("PG_VERSION")
	_, managed := s.beside("server.json")
	return inData || managed || strings.HasPrefix(s.path(), "/etc/")
}

var debianDirectory = regexp.MustCompile(`/postgresql/(\d+)/`)

// postgresBeside finds the version of the PostgreSQL that a file belongs to, in a data directory or in Debian's layout.
func (s *subject) postgresBeside() installed.Version {
	path, _ := s.beside("PG_VERSION")
	text, _ := os.ReadFile(path)
	if match := debianDirectory.FindStringSubmatch(s.path()); match != nil && len(text) == 0 {
		text = []byte(match[1])
	}
	version, _ := installed.ParseVersion(string(text))
	return version
}

// checkStorage judges what only matters if a server reads the file where and as it is stored.
func (s *subject) checkStorage() {
	inUse := s.inUse()
	for _, path := range s.Marked {
		severity := finding.Warning
		if inUse && (s.Syntax == conffile.Postgres || s.Syntax == conffile.MySQL) {
			severity = finding.Error
		}
		s.Findings.Addf(conffile.Entry{Place: conffile.Place{File: path, Line: 1}}, conffile.TopicSyntax, severity,
			"the file has a byte-order mark or is in UTF-16, which %s does not read; save it as plain UTF-8", s.Engine.Title())
	}
	if inUse {
		return
	}
	for i, found := range s.Findings {
		missing, absolute := s.Missing[found.Place]
		elsewhere := s.machine.Root == "" || slices.ContainsFunc([]string{"/etc/", "/var/lib/"}, func(system string) bool {
			return strings.HasPrefix(missing, system)
		})
		if absolute && elsewhere && found.ID == conffile.TopicInclude && found.Severity == finding.Error {
			s.Findings[i].Severity = finding.Warning
			s.Findings[i].Message += "; the server's machine must have it"
		}
	}
}
