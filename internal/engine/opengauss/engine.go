package opengauss

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/postgres"
)

var _ engine.Derivative = Product{}

// NewEngine implements engine.Provider. The engine is the same for all versions: it keeps to what PostgreSQL 9.2 and
// openGauss 2.0 have in common with the later ones. No query may have an empty string in it, which is NULL in the
// default compatibility mode.
func (Product) NewEngine(string) *engine.Engine {
	e := postgres.New()
	e.Name = string(Scheme)
	e.Schema = schema{}
	e.Inspector = inspector{}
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
		"YY003": engine.Conflict,    // a lock timeout
		"YY016": engine.Conflict,    // an update that a parallel plan cannot redo
		"YY006": engine.OutOfMemory, // max_process_memory
		"53200": engine.OutOfMemory, // out_of_memory
	})
	return e
}

// Recognize implements engine.Derivative.
func (p Product) Recognize(ctx context.Context, conn db.Conn, serverVersion string) (*engine.Engine, string, error) {
	version, err := askVersion(ctx, conn, serverVersion)
	if err != nil {
		return nil, "", err
	}
	if version == "" {
		return nil, "", nil
	}
	return p.NewEngine(version), version, nil
}

// brandAndVersion finds a product of the family in version(), and its version if one follows.
var brandAndVersion = regexp.MustCompile(`(?i)\b(openGauss|MogDB|GaussDB)(?:-lite| Kernel)? (\d[\w.-]*)?`)

// askVersion returns a version such as "2.1.1 (MogDB)", or the empty string for a server of another family.
// All products of this family call themselves PostgreSQL 9.2.4 in server_version.
func askVersion(ctx context.Context, conn db.Conn, serverVersion string) (string, error) {
	banner, err := db.QueryText(ctx, conn, "SELECT version()")
	if err != nil {
		return "", err
	}
	// A banner may name the family first, and its own product after that.
	for _, match := range slices.Backward(brandAndVersion.FindAllStringSubmatch(banner, -1)) {
		brand, version := match[1], match[2]
		if version != "" {
			return version + " (" + brand + ")", nil
		}
	}

	if !strings.HasPrefix(serverVersion, "9.2") {
		return "", nil
	}
	derived, err := engine.Exists(ctx, conn, "SELECT 1 FROM pg_settings WHERE name = 'sql_compatibility'")
	if !derived {
		return "", err
	}
	name, _, _ := strings.Cut(banner, " compiled ")
	return serverVersion + " " + name, nil
}
