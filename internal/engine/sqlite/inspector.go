package sqlite

import (
	"context"
	"errors"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/inspect"
	"github.com/dbdyno/dbdyno/internal/result"
)

// inspector implements engine.Inspector.
type inspector struct{}

func (inspector) Setup(session engine.Session) []string {
	if session.IsTerminal() {
		return []string{"PRAGMA foreign_keys = ON"}
	}
	return []string{"PRAGMA foreign_keys = OFF", "PRAGMA busy_timeout = 10000"}
}

func (inspector) Identify(ctx context.Context, conn db.Conn) (*engine.Engine, string, error) {
	// Reading the schema fails on a file that is no database.
	version, err := db.QueryText(ctx, conn, "SELECT count(*), sqlite_version() FROM sqlite_schema")
	if err != nil {
		return nil, "", err
	}
	return Product{}.NewEngine(version), version, nil
}

func (inspector) Isolation(context.Context, db.Conn) (db.Isolation, error) {
	return db.Serializable, nil
}

func (inspector) ReadOnly(ctx context.Context, conn db.Conn) (bool, error) {
	value, err := db.QueryText(ctx, conn, "PRAGMA query_only")
	return value == "1", err
}

func (inspector) Encrypted(context.Context, db.Conn) (bool, error) { return false, nil }

func (inspector) Limits(context.Context, db.Conn) (engine.Limits, error) { return engine.Limits{}, nil }

func (inspector) Grants(context.Context, db.Conn, []*db.Table, *db.Catalog) ([]db.Row, error) {
	return nil, nil
}

// recordedPragmas lists the pragmas that a result records as the settings.
var recordedPragmas = []string{
	"auto_vacuum", "cache_size", "journal_mode", "locking_mode", "mmap_size", "page_size", "synchronous", "temp_store",
	"wal_autocheckpoint",
}

func (inspector) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	settings := map[string]string{}
	for _, name := range recordedPragmas {
		value, err := db.QueryText(ctx, conn, "PRAGMA "+name)
		if err != nil {
			return nil, err
		}
		settings[name] = value
	}
	return settings, nil
}

func (inspector) MonitorSupport(context.Context, db.Conn) (*engine.MonitorSupport, error) {
	return nil, errors.ErrUnsupported
}

func (inspector) Durability(ctx context.Context, conn db.Conn, _ []*db.Table) (result.Durability, error) {
	const sql = "SELECT 'journal_mode', journal_mode FROM pragma_journal_mode" +
		" UNION ALL SELECT 'synchronous'," +
		" CASE synchronous WHEN 0 THEN 'off' WHEN 1 THEN 'normal' WHEN 2 THEN 'full' ELSE 'extra' END" +
		" FROM pragma_synchronous"
	settings, err := db.QueryPairs(ctx, conn, sql)
	if err != nil {
		return result.Durability{}, err
	}

	judge := inspect.DurabilityJudge{Settings: settings}
	judge.LossIf("synchronous", "off", "normal")
	judge.LossIf("journal_mode", "off", "memory")
	// A rollback journal commits by being deleted, and only "extra" flushes its directory.
	if judge.Is("journal_mode", "delete") {
		judge.DoubtIf("synchronous", "full")
	}
	return judge.Verdict("synchronous"), nil
}
