// Package testbed starts real database servers for tests and benchmarks: on loopback, in a temporary
// directory, and as an unprivileged user.
package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Product is a server that tests run against.
type Product struct {
	Name   string
	Scheme db.Scheme

	program     string
	version     string // matches what --version prints
	variable    string // names a directory that holds the program
	directories []string
}

// Products lists the servers.
func Products() []Product { return []Product{Postgres15(), Postgres18(), MariaDB(), MySQL()} }

// Postgres15 is PostgreSQL 15.
func Postgres15() Product { return postgres("15") }

// Postgres18 is PostgreSQL 18.
func Postgres18() Product { return postgres("18") }

func postgres(major string) Product {
	return Product{"postgres" + major, db.Postgres, "postgres", `\) ` + major + `\.`, "DBDYNO_TEST_POSTGRES" + major,
		[]string{"/usr/lib/postgresql/" + major + "/bin", "/usr/pgsql-" + major + "/bin"}}
}

// MariaDB is any version of it.
func MariaDB() Product {
	return Product{"mariadb", db.MariaDB, "mariadbd", "MariaDB", "DBDYNO_TEST_MARIADB", []string{"/usr/sbin", "/usr/libexec"}}
}

// MySQL is MySQL 8.4.
func MySQL() Product {
	return Product{"mysql84", db.MySQL, "mysqld", `Ver 8\.4\.`, "DBDYNO_TEST_MYSQL84", []string{"/usr/sbin", "/usr/libexec"}}
}

// Find returns the path of the server's program, in the right version.
func (p Product) Find(ctx context.Context) (string, error) {
	directories := slices.Concat(p.directories, filepath.SplitList(os.Getenv("PATH")))
	if given := os.Getenv(p.variable); given != "" {
		directories = []string{given}
	}
	for _, directory := range directories {
		path := filepath.Join(directory, p.program)
		if version, err := exec.CommandContext(ctx, path, "--version").Output(); err == nil && regexp.MustCompile(p.version).Match(version) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed; set %s to the directory that holds its %s", p.Name, p.variable, p.program)
}
