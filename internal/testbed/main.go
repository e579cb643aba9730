package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/testbed/need"
)

// QuickJVM is an environment variable that keeps a JVM from optimising, which in a short test costs more than it gains.
const QuickJVM = "JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

const exhaustiveVariable = "DBDYNO_TEST_EXHAUSTIVE"

// shared holds what the tests of one package have in common.
var shared struct {
	sync.Mutex
	servers map[string]*Server // by the product's name

	directory      string // holds SQLite's files and the jars
	databases      atomic.Int64
	onlyExhaustive []Product
}

// Main runs a package's tests, and then removes the servers that they started. EachServer uses the products that are
// named here only if the tests are Exhaustive.
func Main(m *testing.M, onlyExhaustive ...Product) {
	directory, err := os.MkdirTemp("", "dbdyno-sqlite-")
	if err != nil {
		panic(err)
	}
	name, options, _ := strings.Cut(QuickJVM, "=")
	if err := os.Setenv(name, options); err != nil {
		panic(err)
	}
	shared.directory = directory
	shared.servers = map[string]*Server{}
	shared.onlyExhaustive = onlyExhaustive

	m.Run()

	for _, server := range shared.servers {
		server.Remove()
	}
	_ = os.RemoveAll(directory)
}

func newDatabaseName() string { return fmt.Sprint("db", shared.databases.Add(1)) }

// Exhaustive reports whether the slowest tests run on every server and at every step, which takes too long for CI.
func Exhaustive() bool { return os.Getenv(exhaustiveVariable) != "" }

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

// Require calls Missing if the search for something that the test needs gave an error.
func Require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		Missing(t, "%v", err)
	}
}

// Installed returns the program of a server that the test needs. It skips the test under -short.
func Installed(t *testing.T, product Product) installed.Program {
	t.Helper()
	Slow(t)
	program, err := product.Find(t.Context())
	Require(t, err)
	return program
}

// Program returns the path of another tool that the test needs. It skips the test under -short.
func Program(t *testing.T, name string) string {
	t.Helper()
	return need.Program(t, name)
}

// PublicTempDir returns a temporary directory that the servers' user can enter.
func PublicTempDir(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	must(t, os.Chmod(filepath.Dir(directory), 0o755))
	must(t, os.Chmod(directory, 0o755))
	return directory
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
