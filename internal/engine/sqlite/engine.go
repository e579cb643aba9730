package sqlite

import (
	"github.com/dbdyno/dbdyno/internal/db"
	protocol "github.com/dbdyno/dbdyno/internal/db/sqlite"
	"github.com/dbdyno/dbdyno/internal/engine"
)

var _ engine.Provider = Product{}

// NewEngine implements engine.Provider. The version is always the one that is built in.
func (Product) NewEngine(string) *engine.Engine {
	return &engine.Engine{
		Name:     string(Scheme),
		Embedded: true,
		Lockless: true,
		Dialect: engine.Dialect{
			// IMMEDIATE takes the one write lock at once, which stands in for row locks.
			Controls:       db.Controls{Begin: "BEGIN IMMEDIATE", BeginRead: "BEGIN"},
			JoinInOrder:    " CROSS JOIN ",
			ConcatFormat:   "%s || %s",
			NewID:          "(SELECT coalesce(max(id), 0) + 1 FROM %s)",
			ScaledIntegers: true,
		},
		Errors: engine.Errors{
			Classes: map[string]engine.Class{
				"1":    engine.Mismatched, // SQLITE_ERROR
				"5":    engine.Conflict,   // SQLITE_BUSY
				"261":  engine.Conflict,   // SQLITE_BUSY_RECOVERY
				"517":  engine.Conflict,   // SQLITE_BUSY_SNAPSHOT
				"1555": engine.Duplicate,  // SQLITE_CONSTRAINT_PRIMARYKEY
				"2067": engine.Duplicate,  // SQLITE_CONSTRAINT_UNIQUE
			},
		},
		Schema:    schema{},
		Inspector: inspector{},
		Connector: connector{},
	}
}

// connector implements engine.Connector.
type connector struct{}

var _ engine.FileCreator = connector{}

func (connector) NewDialer(target db.Target, _ db.Host) (engine.Dialer, error) {
	return protocol.NewDialer(target)
}

func (connector) CompleteTarget(target db.Target) (db.Target, error) { return target, nil }

func (connector) CreateFile(path string) error { return protocol.Create(path) }
