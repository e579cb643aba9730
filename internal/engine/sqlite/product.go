// Package sqlite holds all that dbdyno knows of SQLite.
package sqlite

import (
	"github.com/dbdyno/dbdyno/internal/db"
)

// Scheme is SQLite's name in URLs and results.
const Scheme = db.SQLite

// Product implements db.Product.
type Product struct{}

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
