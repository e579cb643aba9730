package engine

import (
	"context"
	"errors"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/sqlite"
	"github.com/dbdyno/dbdyno/internal/result"
)

func newSQLite() *Engine {
	return &Engine{
		Name:     string(db.SQLite),
		Embedded: true,
		Lockless: true,
		Dialect: Dialect{
			// IMMEDIATE takes the one write lock at once, which stands in for row locks.
			Controls:       db.Controls{Begin: "BEGIN IMMEDIATE", BeginRead: "BEGIN"},
			JoinInOrder:    " CROSS JOIN ",
			ConcatFormat:   "%s || %s",
			NewID:          "(SELECT coalesce(max(id), 0) + 1 FROM %s)",
			ScaledIntegers: true,
		},
		Schema: sqliteSchema{},
		Server: sqliteServer{},
		// SQLITE_ERROR, SQLITE_BUSY with its variants, and SQLITE_CONSTRAINT_PRIMARYKEY and _UNIQUE.
		classes:   map[string]Class{"1": Mismatched, "5": Conflict, "261": Conflict, "517": Conflict, "1555": Duplicate, "2067": Duplicate},
		newDialer: func(target db.Target, _ db.Host) (dialer, error) { return sqlite.NewDialer(target) },
	}
}

type sqliteServer struct{}

func (sqliteServer) Setup(session Session) []string {
	if session.isTerminal() {
		return []string{"PRAGMA foreign_keys = ON"}
	}
	return []string{"PRAGMA foreign_keys = OFF", "PRAGMA busy_timeout = 10000"}
}

func (sqliteServer) Identify(ctx context.Context, conn db.Conn) (*Engine, string, error) {
	// Reading the schema fails on a file that is no database.
	version, err := queryText(ctx, conn, "SELECT count(*), sqlite_version() FROM sqlite_schema")
	return newSQLite(), version, err
}

func (sqliteServer) Isolation(context.Context, db.Conn) (db.Isolation, error) {
	return db.Serializable, nil
}

func (sqliteServer) ReadOnly(ctx context.Context, conn db.Conn) (bool, error) {
	value, err := queryText(ctx, conn, "PRAGMA query_only")
	return value == "1", err
}

func (sqliteServer) Encrypted(context.Context, db.Conn) (bool, error) { return false, nil }

func (sqliteServer) Limits(context.Context, db.Conn) (Limits, error) { return Limits{}, nil }

func (sqliteServer) Grants(context.Context, db.Conn, []*db.Table, *db.Catalog) ([]db.Row, error) {
	return nil, nil
}

func (sqliteServer) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	settings := map[string]string{}
	for _, name := range []string{"auto_vacuum", "cache_size", "journal_mode", "locking_mode", "mmap_size", "page_size", "synchronous", "temp_store", "wal_autocheckpoint"} {
		var err error
		if settings[name], err = queryText(ctx, conn, "PRAGMA "+name); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func (sqliteServer) MonitorSupport(context.Context, db.Conn) (*MonitorSupport, error) {
	return nil, errors.ErrUnsupported
}

func (sqliteServer) Durability(ctx context.Context, conn db.Conn, _ []*db.Table) (result.Durability, error) {
	settings, err := db.QueryPairs(ctx, conn, "SELECT 'journal_mode', journal_mode FROM pragma_journal_mode UNION ALL SELECT 'synchronous',"+
		" CASE synchronous WHEN 0 THEN 'off' WHEN 1 THEN 'normal' WHEN 2 THEN 'full' ELSE 'extra' END FROM pragma_synchronous")
	if err != nil {
		return result.Durability{}, err
	}
	judge := durabilityJudge{settings: settings}
	judge.lossIf("synchronous", "off", "normal")
	judge.lossIf("journal_mode", "off", "memory")
	// A rollback journal commits by being deleted, and only "extra" flushes its directory.
	if judge.is("journal_mode", "delete") {
		judge.doubtIf("synchronous", "full")
	}
	return judge.verdict("synchronous"), nil
}
