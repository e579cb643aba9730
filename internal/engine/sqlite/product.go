// Package sqlite holds all that dbdyno knows of SQLite.
package sqlite

import (
	"github.com/dbdyno/dbdyno/internal/db"
)

// Scheme is SQLite's name in URLs and results.
const Scheme = db.SQLite

// Product implements db.Product.
type Product struct{}

var _ db.MainSettingsLister = Product{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{
		Scheme:        Scheme,
		Title:         "SQLite",
		Protocol:      db.SQLite,
		Embedded:      true,
		OnlyIsolation: db.Serializable,
	}
}

// MainSettings implements db.MainSettingsLister.
func (Product) MainSettings() []string {
	return []string{"cache_size", "page_size"}
}
