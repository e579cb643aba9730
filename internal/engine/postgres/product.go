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
	_ db.Tunable            = Product{}
	_ db.MainSettingsLister = Product{}
	_ db.JDBCProvider       = Product{}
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

// MainSettings implements db.MainSettingsLister.
func (Product) MainSettings() []string {
	return []string{
		"shared_buffers", "huge_pages", "max_connections", "max_wal_size", "checkpoint_timeout",
		"wal_buffers", "wal_level", "wal_compression", "wal_sync_method",
	}
}

// JDBCDriver implements db.JDBCProvider.
func (Product) JDBCDriver() db.JDBCDriver {
	return db.JDBCDriver{Subprotocols: []string{"postgresql"}, TakesBareDatabase: true}
}
