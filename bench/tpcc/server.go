package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

// server is the database under all tools. Each load and run starts from a saved copy of its directory.
type server struct {
	*testbed.Server
	database *engine.Database
}

// empty is the copy in which the database has no tables.
const empty = "empty"

// startServer sets the server up so that the data fits in memory and no commit waits for the disk, which
// leaves the processors as the limit.
func startServer(ctx context.Context, name string) (*server, error) {
	var product testbed.Product
	var settings []string
	switch db.Scheme(name) {
	case db.Postgres:
		product = testbed.Postgres15()
		settings = []string{"shared_buffers=4GB", "max_wal_size=20GB", "checkpoint_timeout=1h", "synchronous_commit=off"}
	case db.MariaDB:
		product = testbed.MariaDB()
		settings = []string{"innodb_buffer_pool_size=4G", "innodb_log_file_size=2G", "innodb_flush_log_at_trx_commit=2",
			"innodb_buffer_pool_load_at_startup=OFF", "transaction_isolation=READ-COMMITTED"}
	default:
		return nil, fmt.Errorf("-engine %s: use postgres or mariadb", name)
	}
	started, err := testbed.Start(ctx, product, append(settings, "max_connections=400")...)
	if err != nil {
		return nil, err
	}
	s := &server{Server: started}
	target, err := s.NewDatabase(ctx)
	if err == nil {
		s.database, err = engine.Open(ctx, target)
	}
	if err == nil {
		err = s.save(ctx, empty)
	}
	if err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func (s *server) isPostgres() bool { return s.Scheme == db.Postgres }

// save leaves the server stopped.
func (s *server) save(ctx context.Context, name string) error {
	s.Stop()
	return replace(ctx, s.Path(name), s.DataDirectory())
}

func (s *server) restore(ctx context.Context, name string) error {
	s.Kill()
	if err := replace(ctx, s.DataDirectory(), s.Path(name)); err != nil {
		return err
	}
	syscall.Sync() // or the copy would be written out during the measurement
	return s.Resume(ctx)
}

func replace(ctx context.Context, path, with string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "cp", "-a", with, path).CombinedOutput(); err != nil {
		return fmt.Errorf("copy %s: %w: %s", with, err, output)
	}
	return nil
}

// eachOf runs the statements that a query returns.
func eachOf(ctx context.Context, conn db.Conn, query string) error {
	rows, err := conn.Query(ctx, query)
	for _, row := range rows {
		if err == nil {
			err = db.Exec(ctx, conn, row[0])
		}
	}
	return err
}

// tidy does on PostgreSQL what a loader left undone and autovacuum would do in the middle of a run.
func (s *server) tidy(ctx context.Context) error {
	if !s.isPostgres() {
		return nil
	}
	conn, err := s.database.Connect(ctx, engine.Session{})
	if err != nil {
		return err
	}
	defer conn.Close()
	return eachOf(ctx, conn, "SELECT 'VACUUM ANALYZE ' || relname FROM pg_stat_user_tables WHERE last_vacuum IS NULL")
}

// prewarm reads all tables and indexes into the server's memory.
func (s *server) prewarm(ctx context.Context, conn db.Conn) error {
	if s.isPostgres() {
		return db.Exec(ctx, conn, "CREATE EXTENSION pg_prewarm",
			"SELECT pg_prewarm(oid) FROM pg_class WHERE relkind IN ('r', 'i') AND relnamespace = 'public'::regnamespace")
	}
	return eachOf(ctx, conn, "SELECT DISTINCT CONCAT('SELECT COUNT(*) FROM ', table_name, ' FORCE INDEX (`', index_name, '`)')"+
		" FROM information_schema.statistics WHERE table_schema = DATABASE()")
}
