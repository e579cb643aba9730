package oceanbase

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

var _ engine.Derivative = Product{}

// release is the first two numbers of a version.
type release struct{ major, minor int }

// parseRelease takes a version that lacks a number for the newest release that fits.
func parseRelease(version string) release {
	const newestMajor, newestMinor = 4, 99
	var r release
	numbers, _ := fmt.Sscanf(version, "%d.%d", &r.major, &r.minor)
	if numbers < 2 {
		return release{major: cmp.Or(r.major, newestMajor), minor: newestMinor}
	}
	return r
}

// isFrom4 reports whether the release is 4.minor or later.
func (r release) isFrom4(minor int) bool {
	return r.major > 4 || (r.major == 4 && r.minor >= minor)
}

// deployment describes the tenant that a URL reaches.
type deployment struct {
	release
	// sysTenant is true for the tenant that runs the cluster.
	sysTenant bool
}

// NewEngine implements engine.Provider.
func (Product) NewEngine(version string) *engine.Engine {
	return deployment{release: parseRelease(version)}.newEngine()
}

// Recognize implements engine.Derivative.
func (Product) Recognize(ctx context.Context, conn db.Conn, banner string) (*engine.Engine, string, error) {
	version := obinfo.Version(banner)
	if version == "" {
		return nil, "", nil
	}
	tenantName, err := db.QueryText(ctx, conn, "SHOW TENANT")
	if db.IsLost(err) {
		return nil, "", err
	}
	found := deployment{release: parseRelease(version), sysTenant: tenantName == "sys"}
	return found.newEngine(), version, nil
}

func (d deployment) newEngine() *engine.Engine {
	e := mysql.Product{}.NewEngine("")
	e.Name = string(Scheme)
	e.Schema = schema{deployment: d}
	e.Inspector = inspector{deployment: d}
	e.Routines = mysql.Routines{RewritesBodies: true}
	maps.Copy(e.Errors.Classes, errorClasses)

	// 3.x has no STRAIGHT_JOIN, and its manual disowns FORCE INDEX.
	e.Dialect.ByPrimaryKey = ""
	e.Dialect.JoinInOrder = " JOIN "
	// No manual has a locking subquery, so Deliveries find out from their DELETE that they have met.
	e.Dialect.ForDelete = ""
	e.Dialect.LockingReads = false
	e.Dialect.ASCII = "" // Only later releases have that character set.
	// Neither of the statements could be tried on a real server.
	e.Dialect.Cancellation = engine.Cancellation{}

	// LOAD DATA is not atomic there, so a chunk could not commit together with its row in the journal.
	e.BulkLoading = engine.Unfit
	e.Pipelining = engine.Unproven
	// 3.x hands each command to a worker as it arrives, so a trial that keeps their order may have been lucky.
	if !d.isFrom4(0) {
		e.Pipelining = engine.Unfit
	}
	// The community's 3.x has no stored procedures.
	if !d.isFrom4(0) {
		e.Dialect.Calling = db.Calling{}
		e.Routines = nil
	}
	return e
}

// errorClasses holds the errors that OceanBase adds to MySQL's.
var errorClasses = map[string]engine.Class{
	"6001": engine.Conflict,
	"6002": engine.Conflict,
	"6005": engine.Conflict,
	"6235": engine.Conflict,
	"4023": engine.Transient,
	"4038": engine.Transient,
	"4138": engine.Transient,
	"4225": engine.Transient,
	"4653": engine.Transient,
	"4654": engine.Transient,
	"6231": engine.Transient,
	"4012": engine.TimedOut,
	"4013": engine.OutOfMemory,
	"4030": engine.OutOfMemory,
	"4688": engine.BecameReadOnly,
	"1044": engine.Forbidden,
	"1227": engine.Forbidden,
}
