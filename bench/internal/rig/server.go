// Package rig holds what the benchmarks share: a server, processes, and figures.
package rig

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// Server is the database under all tools. Each load and run starts from a saved copy of its directory.
type Server struct {
	*testbed.Server
	Database *engine.Database
}

// Empty names the copy in which the database has no tables.
const Empty = "empty"

// These settings keep the data in memory and let no commit wait for the disk, so that the processors are the limit.
var (
	postgresSettings = []string{
		"shared_buffers=4GB",
		"max_wal_size=20GB",
		"checkpoint_timeout=1h",
		"synchronous_commit=off",
		"max_connections=400",
	}
	mariaDBSettings = []string{
		"innodb_buffer_pool_size=4G",
		"innodb_log_file_size=2G",
		"innodb_flush_log_at_trx_commit=2",
		"innodb_buffer_pool_load_at_startup=OFF",
		"transaction_isolation=READ-COMMITTED",
		"max_connections=400",
	}
)

// WithServer runs a benchmark on a server of its own. A signal cancels the benchmark. The server is removed at the end.
func WithServer(engineName string, benchmark func(context.Context, *Server) error, settings ...string) error {
	ctx, stop := UntilSignal()
	defer stop()

	s, err := StartServer(ctx, engineName, settings...)
	if err != nil {
		return err
	}
	defer s.Remove()
	if err := s.Save(ctx, Empty); err != nil {
		return err
	}
	return benchmark(ctx, s)
}

// StartServer starts a server with an empty database. Settings of the form name=value override the usual ones.
// The caller must Remove the server.
func StartServer(ctx context.Context, engineName string, settings ...string) (*Server, error) {
	started, err := startProduct(ctx, engineName, settings)
	if err != nil {
		return nil, err
	}
	s := &Server{Server: started}
	if err := s.openNewDatabase(ctx); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func startProduct(ctx context.Context, engineName string, settings []string) (*testbed.Server, error) {
	switch db.Scheme(engineName) {
	case db.Postgres:
		return testbed.Start(ctx, testbed.Postgres15(), slices.Concat(postgresSettings, settings)...)
	case mysql.MariaDBScheme:
		return testbed.Start(ctx, testbed.MariaDB(), slices.Concat(mariaDBSettings, settings)...)
	default:
		return nil, fmt.Errorf("-engine %s: use postgres or mariadb", engineName)
	}
}

func (s *Server) openNewDatabase(ctx context.Context) error {
	target, err := s.NewDatabase(ctx)
	if err != nil {
		return err
	}
	s.Database, err = engine.Open(ctx, target)
	return err
}

// IsPostgres reports whether the server is PostgreSQL. Otherwise it is MariaDB.
func (s *Server) IsPostgres() bool { return s.Scheme == db.Postgres }

// Save keeps a copy under a name, and leaves the server stopped.
func (s *Server) Save(ctx context.Context, name string) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	_, err := s.Snapshot(ctx, name, true)
	return err
}

// Restore starts the server from a saved copy.
func (s *Server) Restore(ctx context.Context, name string) error {
	if err := s.Kill(ctx); err != nil {
		return err
	}
	if _, err := s.Server.Restore(ctx, name); err != nil {
		return err
	}
	return s.Start(ctx, server.Change{})
}

// execGenerated runs the statements that a query returns.
func execGenerated(ctx context.Context, conn db.Conn, query string) error {
	rows, err := conn.Query(ctx, query)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := db.Exec(ctx, conn, row[0]); err != nil {
			return err
		}
	}
	return nil
}

// Vacuum vacuums the tables that a loader has not, on PostgreSQL. Otherwise autovacuum would do so in mid-run.
func (s *Server) Vacuum(ctx context.Context) error {
	if !s.IsPostgres() {
		return nil
	}
	conn, err := s.Database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	return execGenerated(ctx, conn,
		"SELECT 'VACUUM ANALYZE ' || relname FROM pg_stat_user_tables WHERE last_vacuum IS NULL")
}

// Prewarm reads all tables and indexes into the server's memory.
func (s *Server) Prewarm(ctx context.Context) error {
	conn, err := s.Database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	if s.IsPostgres() {
		return db.Exec(ctx, conn, "CREATE EXTENSION pg_prewarm",
			"SELECT pg_prewarm(oid) FROM pg_class"+
				" WHERE relkind IN ('r', 'i') AND relnamespace = 'public'::regnamespace")
	}
	return execGenerated(ctx, conn,
		"SELECT DISTINCT CONCAT('SELECT COUNT(*) FROM ', table_name, ' FORCE INDEX (`', index_name, '`)')"+
			" FROM information_schema.statistics WHERE table_schema = DATABASE()")
}
