package postgres

import (
	"context"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// ConnectionCounts holds the limits on a user's connections, and how many connections count against each.
// A negative limit means none.
type ConnectionCounts struct {
	ServerLimit, ServerUsed     int64
	RoleLimit, RoleUsed         int64
	DatabaseLimit, DatabaseUsed int64
}

// Limits returns the limits that apply.
func (c ConnectionCounts) Limits() engine.Limits {
	limits := []engine.Limit{
		engine.NewLimit("max_connections", c.ServerLimit, c.ServerUsed),
		engine.NewLimit("the role's CONNECTION LIMIT", c.RoleLimit, c.RoleUsed),
		engine.NewLimit("the database's CONNECTION LIMIT", c.DatabaseLimit, c.DatabaseUsed),
	}
	limits = slices.DeleteFunc(limits, func(limit engine.Limit) bool { return limit.Value < 0 })
	return engine.Limits{Connections: limits}
}

// Limits implements engine.Inspector. Only max_connections binds a superuser.
func (Inspector) Limits(ctx context.Context, conn db.Conn) (engine.Limits, error) {
	// Without a privilege the backend_type of others is hidden, but only clients have both a user and a database.
	const countClients = "SELECT count(*) FROM pg_stat_activity WHERE usesysid IS NOT NULL AND datid IS NOT NULL" +
		" AND coalesce(backend_type, 'client backend') = 'client backend'"
	const sql = "SELECT current_setting('max_connections')," +
		" (SELECT sum(setting::int) FROM pg_settings" +
		" WHERE name IN ('superuser_reserved_connections', 'reserved_connections'))," +
		" (" + countClients + "), r.rolsuper::int," +
		" r.rolconnlimit, (" + countClients + " AND usesysid = r.oid)," +
		" d.datconnlimit, (" + countClients + " AND datid = d.oid)" +
		" FROM pg_roles r, pg_database d WHERE r.rolname = session_user AND d.datname = current_database()"

	var counts ConnectionCounts
	var reserved, superuser int64
	err := db.QueryInts(ctx, conn, sql,
		&counts.ServerLimit, &reserved, &counts.ServerUsed, &superuser,
		&counts.RoleLimit, &counts.RoleUsed,
		&counts.DatabaseLimit, &counts.DatabaseUsed)
	if superuser == 1 {
		counts.RoleLimit = -1
		counts.DatabaseLimit = -1
	} else {
		counts.ServerUsed += reserved
	}
	return counts.Limits(), err
}
