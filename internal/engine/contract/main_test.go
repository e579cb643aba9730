package contract

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// bedTest is a test that runs on one way to one server.
type bedTest = func(*testing.T, testbed.Bed)

// eachBed runs a test on the named server if there is one, and otherwise on every bed.
func eachBed(t *testing.T, test bedTest) {
	t.Helper()
	named := testbed.OnUserServer(t, test)
	if !named {
		testbed.Everywhere(t, test)
		onH2(t, test)
	}
}

// eachBedWithManyWriters is eachBed without the embedded engine.
func eachBedWithManyWriters(t *testing.T, test bedTest) {
	t.Helper()
	named := testbed.OnUserServer(t, func(t *testing.T, bed testbed.Bed) {
		if !bed.Scheme.IsEmbedded() {
			test(t, bed)
		}
	})
	if !named {
		testbed.EachServer(t, test)
		testbed.EachRoute(t, testbed.Bridges(), test)
		testbed.EachRoute(t, testbed.StandIns(), test)
		onH2(t, test)
	}
}

func onH2(t *testing.T, test bedTest) {
	t.Helper()
	t.Run("h2", func(t *testing.T) { test(t, testbed.H2(t)) })
}

// skipOnNamed skips a test of dbdyno itself, which says nothing of a user's server.
func skipOnNamed(t *testing.T) {
	t.Helper()
	testbed.OnUserServer(t, func(t *testing.T, _ testbed.Bed) { t.Skip("it needs a server of the tests' own") })
}

// eachOwnBed runs a test on SQLite and on each of the tests' own servers.
func eachOwnBed(t *testing.T, test bedTest) {
	t.Helper()
	skipOnNamed(t)
	testbed.Each(t, test)
}

func eachOwnServer(t *testing.T, test bedTest) {
	t.Helper()
	skipOnNamed(t)
	testbed.EachServer(t, test)
}

// eachServerToHarm runs a test that freezes a server or kills its connections, natively and through the bridge.
func eachServerToHarm(t *testing.T, test bedTest) {
	t.Helper()
	eachOwnServer(t, test)
	testbed.EachRoute(t, testbed.Bridges(), test)
}
