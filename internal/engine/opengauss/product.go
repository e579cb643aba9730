// Package opengauss is all that dbdyno knows of openGauss and MogDB.
package opengauss

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product.
type Product struct{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: db.OpenGauss, Title: "openGauss", Brands: []db.Scheme{"mogdb"}, Protocol: db.Postgres}
}
