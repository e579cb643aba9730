// Package postgres holds all that dbdyno knows of PostgreSQL. The engines that derive from PostgreSQL build on it.
package postgres

import (
	"github.com/dbdyno/dbdyno/internal/db"
)

// Scheme is PostgreSQL's name in URLs and results.
const Scheme = db.Postgres

// Product implements db.Product.
type Product struct{}

var (
	_ db.Tunable      = Product{}
	_ db.JDBCProvider = Product{}
)

const defaultPort = 5432

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{
		Scheme:    Scheme,
		Title:     "PostgreSQL",
		Spellings: []db.Scheme{"postgresql"},
		Protocol:  db.Postgres,
		Port:      defaultPort,
	}
}

// Tunables implements db.Tunable.
func (Product) Tunables() db.Tunables {
	return db.Tunables{
		CacheSize:        "shared_buffers",
		LogSize:          "max_wal_size",
		CheckpointSpread: "checkpoint_timeout and checkpoint_completion_target",
	}
}

// JDBCDriver implements db.JDBCProvider.
func (Product) JDBCDriver() db.JDBCDriver {
	return db.JDBCDriver{Subprotocols: []string{"postgresql"}, TakesBareDatabase: true}
}
