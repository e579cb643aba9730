// Package testbed gives tests and benchmarks real database servers: temporary ones of package server, with TLS
// and a known password.
package testbed

import (
	"context"
	"fmt"
	"os"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Product is a server that tests run against.
type Product struct {
	Name   string
	Scheme db.Scheme

	series   installed.Version // zero for any
	variable string            // names a directory that holds the program
}

// Products lists the servers.
func Products() []Product { return []Product{Postgres15(), Postgres18(), MariaDB(), MySQL()} }

// Postgres15 is PostgreSQL 15.
func Postgres15() Product { return postgres(15) }

// Postgres18 is PostgreSQL 18.
func Postgres18() Product { return postgres(18) }

func postgres(major int) Product {
	return Product{fmt.Sprint("postgres", major), db.Postgres, installed.Version{Major: major}, fmt.Sprint("DBDYNO_TEST_POSTGRES", major)}
}

// MariaDB is any version of it.
func MariaDB() Product {
	return Product{"mariadb", db.MariaDB, installed.Version{}, "DBDYNO_TEST_MARIADB"}
}

// MySQL is MySQL 8.4.
func MySQL() Product {
	return Product{"mysql84", db.MySQL, installed.Version{Major: 8, Minor: 4}, "DBDYNO_TEST_MYSQL84"}
}

// Find returns the server's program, in the right version.
func (p Product) Find(ctx context.Context) (installed.Program, error) {
	program, err := installed.Find(ctx, p.Scheme, os.Getenv(p.variable), p.series)
	if err != nil {
		err = fmt.Errorf("%w, which for the tests is %s", err, p.variable)
	}
	return program, err
}
