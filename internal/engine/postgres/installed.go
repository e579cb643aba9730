package postgres

import (
	"regexp"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
)

var _ installed.Provider = Product{}

// Packaging implements installed.Provider.
func (Product) Packaging() *installed.Packaging { return &programPackaging }

var programPackaging = installed.Packaging{
	Names: []string{"postgres"},
	Directories: []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/lib/postgresql*/bin", "/usr/local/pgsql/bin", "/usr/bin",
	},
	Packages:         "postgresql (Debian, Ubuntu) or postgresql-server (Red Hat, openEuler)",
	VariablePrefixes: []string{"PG"},
	ReadVersion:      readProgramVersion,
	MajorSeriesSince: 10,
	ScratchFile:      string(conffile.Postgres),
}

var programVersionLine = regexp.MustCompile(`\(PostgreSQL\) (\d\S*)`)

func readProgramVersion(output string) (version, brand string) {
	match := programVersionLine.FindStringSubmatch(output)
	if match == nil {
		return "", ""
	}
	return match[1], ""
}
