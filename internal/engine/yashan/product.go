// Package yashan is all that dbdyno knows of YashanDB.
package yashan

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product.
type Product struct{}

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: db.YashanDB, Title: "YashanDB", Protocol: db.YashanDB}
}
