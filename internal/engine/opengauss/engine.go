package opengauss

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
)

var _ engine.Derivative = Product{}

// NewEngine implements engine.Provider.
func (Product) NewEngine(version string) *engine.Engine {
	number, err := installed.ParseVersion(version)
	isNewest := err != nil
	isFrom3 := isNewest || number.AtLeast(3, 0, 0)
	e := newEngine(schema{movesRows: isFrom3})
	if isFrom3 {
		e.IndexBuilder = indexBuilder{}
	}
	return e
}

// newEngine keeps to what PostgreSQL 9.2 and openGauss 2.0 have in common with the later versions. No query may have an
// empty string in it, which is NULL in the default compatibility mode.
func newEngine(tables schema) *engine.Engine {
	e := postgres.New()
	e.Name = string(Scheme)
	e.Schema = tables
	e.Inspector = inspector{}
	e.Routines = routines{}
	e.Pipelining = engine.Unproven
	e.BulkLoading = engine.Unproven
	// The server takes serializable too, and runs it as repeatable read.
	e.IsolationLevels = []db.Isolation{db.ReadCommitted, db.RepeatableRead}

	e.Dialect.ForUpdate = " FOR UPDATE"        // the weaker lock came with 3.0
	e.Dialect.ConcatFormat = "textcat(%s, %s)" // in the mode for MySQL's users, || may mean OR
	e.Dialect.GrantCreate = "CREATE SCHEMA the_user AUTHORIZATION the_user"
	e.Dialect.Pooling = engine.Pooling{
		// With a thread pool, the process is whichever thread is free. The login announces yet another number.
		SessionID:     "SELECT pg_current_sessid()",
		LocalSettings: []string{"SET LOCAL statement_timeout = 0"},
	}

	maps.Copy(e.Errors.Classes, map[string]engine.Class{
		"40000": engine.Conflict,    // a row was deleted meanwhile, in a table whose rows may move between partitions
		"YY003": engine.Conflict,    // a lock timeout
		"YY016": engine.Conflict,    // an update that a parallel plan cannot redo
		"YY006": engine.OutOfMemory, // max_process_memory
		"53200": engine.OutOfMemory, // out_of_memory
	})
	return e
}

// Recognize implements engine.Derivative. All products of this family call themselves PostgreSQL 9.2.4 in
// server_version.
func (p Product) Recognize(ctx context.Context, conn db.Conn, serverVersion string) (*engine.Engine, string, error) {
	banner, err := db.QueryText(ctx, conn, "SELECT version()")
	if err != nil {
		return nil, "", err
	}
	if version := versionIn(banner); version != "" {
		return p.NewEngine(version), version, nil
	}

	if !strings.HasPrefix(serverVersion, "9.2") {
		return nil, "", nil
	}
	derived, err := engine.Exists(ctx, conn, "SELECT 1 FROM pg_settings WHERE name = 'sql_compatibility'")
	if !derived {
		return nil, "", err
	}
	// Its numbers do not say which openGauss it comes from, so it gets the statements that all of them take.
	name, _, _ := strings.Cut(banner, " compiled ")
	return newEngine(schema{}), serverVersion + " " + name, nil
}

// brandAndVersion finds a product of the family in version(), and its version if one follows.
var brandAndVersion = regexp.MustCompile(`(?i)\b(openGauss|MogDB|GaussDB)(?:-lite| Kernel)? (\d[\w.-]*)?`)

// versionIn returns a version such as "2.1.1 (MogDB)", or the empty string if a banner has none of a known product.
func versionIn(banner string) string {
	// A banner may name the family first, and its own product after that.
	for _, match := range slices.Backward(brandAndVersion.FindAllStringSubmatch(banner, -1)) {
		brand, version := match[1], match[2]
		if version != "" {
			return version + " (" + brand + ")"
		}
	}
	return ""
}
