package testbed

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/yashan"
)

// Jar returns the path of a JDBC driver, by its name in Debian. DBDYNO_TEST_JARS may name another directory for them.
func Jar(t *testing.T, name string) string {
	t.Helper()
	Program(t, "javac")
	directory := cmp.Or(os.Getenv("DBDYNO_TEST_JARS"), "/usr/share/java")
	path := filepath.Join(directory, name+".jar")
	_, err := os.Stat(path)
	Require(t, err)
	return path
}

// bridgedTarget parses a URL, and adds the administrator's account.
func bridgedTarget(t *testing.T, bridge db.Bridge, url string) db.Target {
	t.Helper()
	target, err := bridge.Parse(url)
	must(t, err)
	target.User = User
	target.Password = Password
	return target
}

// Bridged returns the bed of a shared server, reached through the server's JDBC driver.
func Bridged(t *testing.T, product Product) Bed {
	t.Helper()
	protocol, jar := "mariadb", "mariadb-java-client"
	if product.Scheme == db.Postgres {
		protocol, jar = "postgresql", "postgresql"
	}
	bridge := db.Bridge{Jars: []string{Jar(t, jar)}}

	bed := SharedServer(t, product)
	bed.Name += " by JDBC"
	bed.viaJDBC = func(t *testing.T, native db.Target) db.Target {
		t.Helper()
		url := fmt.Sprintf("jdbc:%s://%s/%s?sslmode=disable", protocol, native.Hosts[0], native.Database)
		return bridgedTarget(t, bridge, url)
	}
	return bed
}

// H2 returns a bed on H2 in its Oracle mode, to which dbdyno speaks in YashanDB's dialect.
func H2(t *testing.T) Bed {
	t.Helper()
	bridge := db.Bridge{Jars: []string{Jar(t, "h2")}, Dialect: yashan.Scheme}
	newTarget := func(t *testing.T) db.Target {
		t.Helper()
		url := "jdbc:h2:mem:" + newDatabaseName() + ";MODE=Oracle;DB_CLOSE_DELAY=-1;LOCK_TIMEOUT=20000"
		return bridgedTarget(t, bridge, url)
	}
	return Bed{Name: "h2", Scheme: yashan.Scheme, newTarget: newTarget}
}
