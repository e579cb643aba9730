package testbed

import (
	"context"
	"sync"
	"testing"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
	opengaussengine "github.com/dbdyno/dbdyno/internal/engine/opengauss"
	yashanengine "github.com/dbdyno/dbdyno/internal/engine/yashan"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
	"github.com/dbdyno/dbdyno/internal/testbed/yashan"
)

// untilCleanedUp returns a context that outlasts the test's own, and the cleanups that the test adds later.
func untilCleanedUp(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	t.Cleanup(cancel)
	return ctx
}

// BehindOpenGauss puts a stand-in for openGauss in front of the bed's PostgreSQL until the test ends. It returns the
// stand-in, and an empty database behind it.
func (b Bed) BehindOpenGauss(t *testing.T, options opengauss.Options) (*opengauss.StandIn, db.Target) {
	t.Helper()
	options.Backend = b.NewTarget(t)
	standIn, err := opengauss.Start(untilCleanedUp(t), options)
	must(t, err)
	t.Cleanup(standIn.Close)
	return standIn, standIn.Target(options.Backend)
}

// OpenGauss returns a bed that starts a stand-in for each database.
func OpenGauss(t *testing.T, options opengauss.Options) Bed {
	t.Helper()
	backend := SharedServer(t, Postgres15())
	newTarget := func(t *testing.T) db.Target {
		t.Helper()
		_, target := backend.BehindOpenGauss(t, options)
		return target
	}
	return Bed{Name: "opengauss stand-in", Scheme: opengaussengine.Scheme, newTarget: newTarget}
}

// StartOceanBase puts a stand-in for OceanBase in front of the package's MySQL until the test ends.
func StartOceanBase(t *testing.T, options oceanbase.Options) *oceanbase.Server {
	t.Helper()
	backend, err := SharedServer(t, MySQL()).Server.Target()
	must(t, err)
	options.Backend = backend

	standIn, err := oceanbase.Start(untilCleanedUp(t), options)
	must(t, err)
	return standIn
}

// OceanBase returns a bed on a new stand-in for OceanBase.
func OceanBase(t *testing.T, options oceanbase.Options) Bed {
	t.Helper()
	standIn := StartOceanBase(t, options)
	newTarget := func(*testing.T) db.Target { return standIn.NewDatabase(Password) }
	return Bed{Name: "oceanbase stand-in", Scheme: obinfo.Scheme, newTarget: newTarget}
}

var yashanJar struct {
	sync.Once
	path string
	err  error
}

// YashanJar returns the path of the stand-in for YashanDB's JDBC driver, which it builds on first use.
func YashanJar(t *testing.T) string {
	t.Helper()
	h2 := Jar(t, "h2")
	yashanJar.Do(func() {
		yashanJar.path, yashanJar.err = yashan.Build(context.WithoutCancel(t.Context()), shared.directory, h2)
	})
	must(t, yashanJar.err)
	return yashanJar.path
}

// YashanDB returns a bed on the stand-in for YashanDB.
func YashanDB(t *testing.T) Bed {
	t.Helper()
	bridge := db.Bridge{Jars: []string{YashanJar(t)}}
	newTarget := func(t *testing.T) db.Target {
		t.Helper()
		return bridgedTarget(t, bridge, "yashandb://127.0.0.1/"+newDatabaseName())
	}
	return Bed{Name: "yashandb stand-in", Scheme: yashanengine.Scheme, newTarget: newTarget}
}
