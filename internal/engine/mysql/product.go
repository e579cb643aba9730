// Package mysql holds all that dbdyno knows of MySQL and MariaDB. The engines that speak MySQL's protocol build on it.
package mysql

import (
	"github.com/dbdyno/dbdyno/internal/db"
)

// The names of the two products in URLs and results.
const (
	Scheme                  = db.MySQL
	MariaDBScheme db.Scheme = "mariadb"
)

// Product implements db.Product, for MySQL or for MariaDB.
type Product struct{ MariaDB bool }

var (
	_ db.Tunable            = Product{}
	_ db.MainSettingsLister = Product{}
	_ db.JDBCProvider       = Product{}
)

const defaultPort = 3306

// Identity implements db.Product.
func (p Product) Identity() db.Identity {
	if p.MariaDB {
		return db.Identity{Scheme: MariaDBScheme, Title: "MariaDB", Protocol: db.MySQL, Port: defaultPort}
	}
	return db.Identity{Scheme: Scheme, Title: "MySQL", Protocol: db.MySQL, Port: defaultPort}
}

// Tunables implements db.Tunable.
func (p Product) Tunables() db.Tunables {
	tunables := db.Tunables{CacheSize: "innodb_buffer_pool_size", LogSize: "innodb_redo_log_capacity"}
	if p.MariaDB {
		tunables.LogSize = "innodb_log_file_size"
	}
	return tunables
}

// MainSettings implements db.MainSettingsLister.
func (Product) MainSettings() []string {
	return []string{
		"max_connections", "innodb_buffer_pool_size", "innodb_redo_log_capacity", "innodb_log_file_size",
		"innodb_flush_method", "innodb_io_capacity", "innodb_adaptive_hash_index", "large_pages", "performance_schema",
	}
}

// JDBCDriver implements db.JDBCProvider.
func (p Product) JDBCDriver() db.JDBCDriver {
	if !p.MariaDB {
		return db.JDBCDriver{
			Subprotocols: []string{"mysql"},
			ConnectorJ:   db.ConnectorJ{PrefersTLS: true, PrepareSwitches: []string{"useCursorFetch"}},
		}
	}
	return db.JDBCDriver{
		Subprotocols:  []string{"mariadb"},
		AlsoReads:     Scheme,
		Marks:         []string{"org.mariadb.", "mariadb-java-client"},
		IgnoresCase:   true,
		LiteralValues: true,
		ConnectorJ: db.ConnectorJ{
			TextSwitch:         "rewriteBatchedStatements", // which this driver can do only with text
			IsolationParameter: "transactionIsolation",
		},
	}
}
