package engine

import (
	"context"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

// OceanBaseParameter is obinfo.Parameter.
type OceanBaseParameter = obinfo.Parameter

// OceanBaseVersion is obinfo.Version.
func OceanBaseVersion(text string) string { return obinfo.Version(text) }

// IsOceanBaseSecret is obinfo.IsSecret.
func IsOceanBaseSecret(name, value string) bool { return obinfo.IsSecret(name, value) }

// OceanBaseParameters is obinfo.Parameters.
func OceanBaseParameters(ctx context.Context, conn db.Conn, sql string) ([]obinfo.Parameter, error) {
	return obinfo.Parameters(ctx, conn, sql)
}

// OutOfLocks is Engine.OutOfLocks.
func OutOfLocks(err error) bool {
	e, _ := ForScheme(db.Postgres)
	return e.OutOfLocks(err)
}
