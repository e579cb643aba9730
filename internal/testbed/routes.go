package testbed

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

// Route makes a bed that is reached through the JDBC bridge or a stand-in.
type Route struct {
	Name string
	Bed  func(*testing.T) Bed
}

// Bridges lists the routes to real servers through their JDBC drivers.
func Bridges() []Route {
	return []Route{
		{Name: "postgres by JDBC", Bed: func(t *testing.T) Bed { return Bridged(t, Postgres15()) }},
		{Name: "mariadb by JDBC", Bed: func(t *testing.T) Bed { return Bridged(t, MariaDB()) }},
	}
}

// StandIns lists the routes to the stand-ins.
func StandIns() []Route {
	manyCursors := oceanbase.Options{Parameters: map[string]string{"open_cursors": "1000"}}
	return []Route{
		{Name: "opengauss stand-in", Bed: func(t *testing.T) Bed { return OpenGauss(t, opengauss.Options{}) }},
		{Name: "oceanbase stand-in", Bed: func(t *testing.T) Bed { return OceanBase(t, manyCursors) }},
		{Name: "yashandb stand-in", Bed: YashanDB},
	}
}

// Everywhere runs a subtest on SQLite, each server, each bridge and each stand-in.
func Everywhere(t *testing.T, test func(*testing.T, Bed)) {
	t.Helper()
	Each(t, test)
	EachRoute(t, Bridges(), test)
	EachRoute(t, StandIns(), test)
}

// EachRoute runs a subtest on each route.
func EachRoute(t *testing.T, routes []Route, test func(*testing.T, Bed)) {
	t.Helper()
	for _, route := range routes {
		t.Run(route.Name, func(t *testing.T) { test(t, route.Bed(t)) })
	}
}

// userServerVariable holds the URL of a server of the user's own.
const userServerVariable = "DBDYNO_TEST_DB"

// OnUserServer runs a test on the server that DBDYNO_TEST_DB names, and reports whether it names one. That server has
// one database, which is not empty, and which the test must leave as it found it.
func OnUserServer(t *testing.T, test func(*testing.T, Bed)) bool {
	t.Helper()
	url := os.Getenv(userServerVariable)
	if strings.TrimSpace(url) == "" {
		return false
	}

	bridge := db.Bridge{
		Jars:    filepath.SplitList(os.Getenv("DBDYNO_TEST_JDBC_JAR")),
		Dialect: db.Scheme(os.Getenv("DBDYNO_TEST_JDBC_DIALECT")),
	}
	target, err := bridge.Parse(url)
	if err != nil {
		t.Fatalf("%s: %v", userServerVariable, err)
	}
	target.Password = cmp.Or(target.Password, db.Secret(os.Getenv("DBDYNO_PASSWORD")))

	test(t, Bed{Name: "named", Scheme: target.Scheme, newTarget: func(*testing.T) db.Target { return target }})
	return true
}
