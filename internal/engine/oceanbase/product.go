// Package oceanbase is all that dbdyno knows of OceanBase in MySQL mode.
package oceanbase

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product.
type Product struct{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: db.OceanBase, Title: "OceanBase", Protocol: db.MySQL}
}
