package mysql

import (
	"regexp"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
)

var _ installed.Provider = Product{}

// Packaging implements installed.Provider.
func (p Product) Packaging() *installed.Packaging {
	if p.MariaDB {
		return mariaDBPackaging
	}
	return mysqlPackaging
}

var mysqlPackaging = withSharedPackaging(installed.Packaging{
	Names:       []string{"mysqld"},
	Directories: []string{"/opt/mysql*/bin"},
	Packages:    "mysql-server (Ubuntu, Red Hat, openEuler, conda-forge) or Oracle's mysql-community-server",
	ReadVersion: Product{}.readProgramVersion,
})

var mariaDBPackaging = withSharedPackaging(installed.Packaging{
	Names:       []string{"mariadbd", "mysqld"},
	Directories: []string{"/usr/local/mariadb*/bin", "/opt/mariadb*/bin"},
	Packages:    "mariadb-server",
	ReadVersion: Product{MariaDB: true}.readProgramVersion,
})

// withSharedPackaging adds what MySQL and MariaDB have in common.
func withSharedPackaging(own installed.Packaging) *installed.Packaging {
	own.TakesAnyName = true
	own.Directories = append([]string{"/usr/sbin", "/usr/libexec", "/usr/local/mysql*/bin"}, own.Directories...)
	own.VariablePrefixes = []string{"MYSQL", "MARIADB"}
	own.AskArguments = []string{"--no-defaults"}
	own.ScratchFile = string(conffile.MySQL)
	own.ScratchArguments = func(directory, file string) []string {
		return []string{"--defaults-file=" + file, "--datadir=" + directory, "--secure-file-priv=" + directory}
	}
	return &own
}

var programVersionLine = regexp.MustCompile(` Ver (\d\S*)`)

func (p Product) readProgramVersion(output string) (version, brand string) {
	match := programVersionLine.FindStringSubmatch(output)
	if match == nil || strings.Contains(output, "MariaDB") != p.MariaDB {
		return "", ""
	}
	return match[1], ""
}
