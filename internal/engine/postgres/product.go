// Package postgres is all that dbdyno knows of PostgreSQL.
package postgres

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product.
type Product struct{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{
		Scheme: db.Postgres, Title: "PostgreSQL", Spellings: []db.Scheme{"postgresql"}, Protocol: db.Postgres,
	}
}
