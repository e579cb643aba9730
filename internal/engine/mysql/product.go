// Package mysql is all that dbdyno knows of MySQL and MariaDB.
package mysql

import "github.com/dbdyno/dbdyno/internal/db"

// Product implements db.Product, for MySQL or for MariaDB.
type Product struct{ MariaDB bool }

// Identity implements db.Product.
func (p Product) Identity() db.Identity {
	if p.MariaDB {
		return db.Identity{Scheme: db.MariaDB, Title: "MariaDB", Protocol: db.MySQL}
	}
	return db.Identity{Scheme: db.MySQL, Title: "MySQL", Protocol: db.MySQL}
}
