package testbed

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// Bed is where a test creates databases: a server, a stand-in for one, or a directory for SQLite.
type Bed struct {
	Name   string
	Scheme db.Scheme
	// Server is nil unless the databases are on a real server that the tests started.
	Server *Server

	// newTarget, if set, makes a database behind a stand-in or in H2.
	newTarget func(*testing.T) db.Target
	// viaJDBC, if set, returns the way to one of Server's databases through the JDBC bridge.
	viaJDBC func(*testing.T, db.Target) db.Target
}

// Indirect reports whether the databases are reached through the bridge or a stand-in.
func (b Bed) Indirect() bool { return b.newTarget != nil || b.viaJDBC != nil }

// Bridged reports whether the databases are reached through the bridge.
func (b Bed) Bridged() bool { return b.viaJDBC != nil }

// SQLite returns the bed that needs no server.
func SQLite() Bed { return Bed{Name: "sqlite", Scheme: db.SQLite} }

// SharedServer returns the bed of a server that all tests of the package share, and starts the server on first use.
func SharedServer(t *testing.T, product Product) Bed {
	t.Helper()
	Slow(t)
	shared.Lock()
	defer shared.Unlock()

	if shared.servers[product.Name] == nil {
		Installed(t, product)
		server, err := Start(t.Context(), product, sharedSettings(product)...)
		must(t, err)
		shared.servers[product.Name] = server
	}
	return shared.servers[product.Name].Bed()
}

// sharedSettings make a server write commits without flushing them. They survive a restart, and the tests do not wait
// for the disk.
func sharedSettings(product Product) []string {
	if product.Scheme.Protocol() == db.Postgres {
		return []string{"shared_buffers=256MB", "fsync=off", "full_page_writes=off"}
	}
	return []string{
		"innodb_buffer_pool_size=1G",
		"innodb_flush_log_at_trx_commit=2",
		"innodb_doublewrite=OFF",
		"loose-innodb_redo_log_capacity=1G",
		"skip-log-bin",
		"local_infile=ON",
		"performance_schema=OFF",
	}
}

// OwnServer returns the bed of a new server for this test alone, with settings of the form name=value.
func OwnServer(t *testing.T, product Product, settings ...string) Bed {
	t.Helper()
	Installed(t, product)
	server, err := Start(t.Context(), product, settings...)
	must(t, err)
	t.Cleanup(server.Remove)
	return server.Bed()
}

// EachServer runs a subtest on each server.
func EachServer(t *testing.T, test func(*testing.T, Bed)) {
	t.Helper()
	for _, product := range Products() {
		if Exhaustive() || !slices.Contains(shared.onlyExhaustive, product) {
			t.Run(product.Name, func(t *testing.T) { test(t, SharedServer(t, product)) })
		}
	}
}

// Each runs a subtest on SQLite and on each server.
func Each(t *testing.T, test func(*testing.T, Bed)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite()) })
	EachServer(t, test)
}

// NewDatabase returns an empty database, which lasts until the package's tests end.
func (b Bed) NewDatabase(t *testing.T) *engine.Database {
	t.Helper()
	return Open(t, b.NewTarget(t))
}

// NewTarget returns the address of an empty database, without asking the server what product it is.
func (b Bed) NewTarget(t *testing.T) db.Target {
	t.Helper()
	if b.newTarget != nil {
		return b.newTarget(t)
	}
	return b.reach(t, b.newNativeTarget(t))
}

func (b Bed) newNativeTarget(t *testing.T) db.Target {
	t.Helper()
	if b.Server == nil {
		return db.Target{
			Scheme:   db.SQLite,
			Database: filepath.Join(shared.directory, newDatabaseName()+".db"),
			Params:   map[string]string{"synchronous": "off"},
		}
	}
	target, err := b.Server.NewDatabase(t.Context())
	must(t, err)
	return target
}

// reach returns the bed's way to a database of its server.
func (b Bed) reach(t *testing.T, native db.Target) db.Target {
	t.Helper()
	if b.viaJDBC != nil {
		return b.viaJDBC(t, native)
	}
	return native
}
