// Package yashan holds all that dbdyno knows of YashanDB.
package yashan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Scheme is YashanDB's name in URLs and results.
const Scheme db.Scheme = "yashandb"

// Product implements db.Product.
type Product struct{}

var (
	_ db.Tunable  = Product{}
	_ db.JDBCOnly = Product{}
)

const defaultPort = 1688

// Identity implements db.Product.
func (Product) Identity() db.Identity {
	return db.Identity{Scheme: Scheme, Title: "YashanDB", Protocol: Scheme, Port: defaultPort}
}

// Tunables implements db.Tunable.
func (Product) Tunables() db.Tunables {
	return db.Tunables{CacheSize: "DATA_BUFFER_SIZE", CheckpointSpread: "CHECKPOINT_TIMEOUT and CHECKPOINT_INTERVAL"}
}

// JDBCDriver implements db.JDBCProvider.
func (Product) JDBCDriver() db.JDBCDriver {
	return db.JDBCDriver{
		Subprotocols: []string{"yasdb"},
		Class:        "com.yashandb.jdbc.Driver",
		Jar:          "yashandb-jdbc-VERSION.jar",
	}
}

// DriverURL implements db.JDBCOnly. The driver needs a database's name, which means nothing. Among several hosts, it
// looks for the primary.
func (Product) DriverURL(target db.Target) string {
	var hosts []string
	for _, host := range target.Hosts {
		hosts = append(hosts, host.String())
	}
	url := "jdbc:yasdb://" + strings.Join(hosts, ",") + "/" + cmp.Or(target.Database, "yashandb")

	var params []string
	for _, name := range slices.Sorted(maps.Keys(target.Params)) {
		params = append(params, name+"="+target.Params[name])
	}
	if len(params) > 0 {
		url += "?" + strings.Join(params, "&")
	}
	return url
}
