// Package opengauss holds all that dbdyno knows of openGauss and MogDB.
package opengauss

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
)

// Scheme is openGauss's name in URLs and results.
const Scheme db.Scheme = "opengauss"

// Product implements db.Product.
type Product struct{}

var (
	_ db.Tunable      = Product{}
	_ db.JDBCProvider = Product{}
)

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{
		Scheme:       Scheme,
		Title:        "openGauss",
		Brands:       []db.Scheme{"mogdb"},
		Protocol:     db.Postgres,
		Port:         postgres.Product{}.Identity().Port,
		ExtendsLogin: true,
	}
}

// Tunables implements db.Tunable.
func (Product) Tunables() db.Tunables {
	tunables := postgres.Product{}.Tunables()
	tunables.LogSize = "checkpoint_segments"
	return tunables
}

// JDBCDriver implements db.JDBCProvider.
func (Product) JDBCDriver() db.JDBCDriver {
	return db.JDBCDriver{Subprotocols: []string{"opengauss", "mogdb"}}
}
