// Package sqlite is all that dbdyno knows of SQLite.
package sqlite

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product.
type Product struct{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: db.SQLite, Title: "SQLite", Protocol: db.SQLite, Embedded: true}
}
