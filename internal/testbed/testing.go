package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// shared is what the tests of one package have in common.
var shared struct {
	sync.Mutex
	servers   map[string]*Server
	directory string // for SQLite and jars
	names     atomic.Int64
	spared    []Product
}

// QuickJVM is a variable that keeps a JVM from optimising, which in a short test costs more than it gains.
const QuickJVM = "JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

// Main runs a package's tests, and then removes the servers that they started.
// Unless the tests are Exhaustive, EachServer leaves the spared products out.
func Main(m *testing.M, spared ...Product) {
	var err error
	if shared.directory, err = os.MkdirTemp("", "dbdyno-sqlite-"); err != nil {
		panic(err)
	}
	shared.servers, shared.spared = map[string]*Server{}, spared
	name, options, _ := strings.Cut(QuickJVM, "=")
	if err := os.Setenv(name, options); err != nil {
		panic(err)
	}
	m.Run()
	for _, server := range shared.servers {
		server.Remove()
	}
	_ = os.RemoveAll(shared.directory)
}

// Bed is a place for databases. Server is nil unless they are on a real one of the tests' own.
type Bed struct {
	Name   string
	Scheme db.Scheme
	Server *Server

	newTarget func(*testing.T) db.Target
}

// Indirect reports whether a bridge or a stand-in is in between.
func (b Bed) Indirect() bool { return b.newTarget != nil }

// SQLite is the bed that needs no server.
func SQLite() Bed { return Bed{Name: "sqlite", Scheme: db.SQLite} }

// Need returns the package's server of a product, which it starts if need be.
func Need(t *testing.T, product Product) Bed {
	t.Helper()
	Slow(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.servers[product.Name] == nil {
		Installed(t, product)
		// Commits are written but not flushed: they survive a restart, and tests do not wait for the disk.
		settings := []string{"innodb_buffer_pool_size=1G", "innodb_flush_log_at_trx_commit=2", "skip-log-bin",
			"local_infile=ON", "innodb_doublewrite=OFF", "performance_schema=OFF", "loose-innodb_redo_log_capacity=1G"}
		if product.Scheme == db.Postgres {
			settings = []string{"shared_buffers=256MB", "fsync=off", "full_page_writes=off"}
		}
		server, err := Start(t.Context(), product, settings...)
		if err != nil {
			t.Fatal(err)
		}
		shared.servers[product.Name] = server
	}
	return Bed{Name: product.Name, Scheme: product.Scheme, Server: shared.servers[product.Name]}
}

// Missing ends a test that lacks a server, a program or a privilege. See [need.Missing].
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	need.Missing(t, format, args...)
}

// Slow skips the test under -short. See [need.Slow].
func Slow(t testing.TB) {
	t.Helper()
	need.Slow(t)
}

// Require calls Missing if looking for something that the test needs gave an error.
func Require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		Missing(t, "%v", err)
	}
}

// Installed returns the program of a server that a test needs.
func Installed(t *testing.T, product Product) installed.Program {
	t.Helper()
	Slow(t)
	program, err := product.Find(t.Context())
	Require(t, err)
	return program
}

// Program returns the path of another tool that a test needs.
func Program(t *testing.T, name string) string {
	t.Helper()
	return need.Program(t, name)
}

// OpenDirectory is a test's temporary directory that the servers' user can enter.
func OpenDirectory(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(directory), 0o755), os.Chmod(directory, 0o755)); err != nil {
		t.Fatal(err)
	}
	return directory
}

// EachServer runs a subtest on each server.
func EachServer(t *testing.T, test func(*testing.T, Bed)) {
	t.Helper()
	for _, product := range Products() {
		if Exhaustive() || !slices.Contains(shared.spared, product) {
			t.Run(product.Name, func(t *testing.T) { test(t, Need(t, product)) })
		}
	}
}

// Exhaustive reports whether the slowest tests are to run on every server and at every step, which is too long for CI.
func Exhaustive() bool { return os.Getenv(exhaustiveVariable) != "" }

// NeedExhaustive skips the test unless the tests are Exhaustive. It is the one skip that .ci/run allows.
func NeedExhaustive(t testing.TB) {
	t.Helper()
	if !Exhaustive() {
		t.Skip("this test runs only with " + exhaustiveVariable + "=1")
	}
}

const exhaustiveVariable = "DBDYNO_TEST_EXHAUSTIVE"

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

func newName() string { return fmt.Sprint("db", shared.names.Add(1)) }

// NewTarget is NewDatabase, without asking the server what it is.
func (b Bed) NewTarget(t *testing.T) db.Target {
	t.Helper()
	switch {
	case b.newTarget != nil:
		return b.newTarget(t)
	case b.Server == nil:
		return db.Target{Scheme: db.SQLite, Database: filepath.Join(shared.directory, newName()+".db"), Params: map[string]string{"synchronous": "off"}}
	}
	target, err := b.Server.NewDatabase(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return target
}

// Open opens a database.
func Open(t *testing.T, target db.Target) *engine.Database {
	t.Helper()
	database, err := engine.Create(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	return database
}

// Connect returns a connection that is closed when the test ends.
func Connect(t *testing.T, database *engine.Database, session engine.Session) db.Conn {
	t.Helper()
	conn, err := database.Connect(t.Context(), session)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// Query runs statements that must succeed. It returns the rows of the last, a line each, with cells
// separated by bars. It also works while a test is being cleaned up.
func Query(t *testing.T, conn db.Conn, statements ...string) string {
	t.Helper()
	var rows []db.Row
	for _, sql := range statements {
		var err error
		if rows, err = conn.Query(context.WithoutCancel(t.Context()), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "|")
	}
	return strings.Join(lines, "\n")
}

// KillOthers ends all other connections to the database that conn is connected to.
func (b Bed) KillOthers(t *testing.T, conn db.Conn) {
	t.Helper()
	if b.Scheme == db.Postgres {
		Query(t, conn, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
		return
	}
	for id := range strings.FieldsSeq(Query(t, conn, "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()")) {
		_ = db.Exec(t.Context(), conn, "KILL "+id) // it may have ended by itself
	}
}

// Site is a new database, with a connection to look at it.
type Site struct {
	*engine.Database
	T    *testing.T
	Conn db.Conn
}

// NewSite returns a site whose connection is closed when the test ends.
func (b Bed) NewSite(t *testing.T) Site {
	t.Helper()
	database := b.NewDatabase(t)
	return Site{database, t, Connect(t, database, engine.Session{})}
}

// Query is the package's Query, on the site's connection.
func (s Site) Query(statements ...string) string {
	s.T.Helper()
	return Query(s.T, s.Conn, statements...)
}
