package postgres

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

var _ engine.Provider = Product{}

// NewEngine implements engine.Provider. The engine is the same for all versions.
func (Product) NewEngine(string) *engine.Engine { return New() }

// New returns PostgreSQL's engine, which the caller may change.
func New() *engine.Engine {
	return &engine.Engine{
		Name:      string(Scheme),
		Dialect:   newDialect(),
		Errors:    newErrors(),
		Schema:    Schema{},
		Inspector: Inspector{},
		Connector: connector{},
		Routines:  Routines{},
	}
}

func newDialect() engine.Dialect {
	return engine.Dialect{
		Controls: db.Controls{Begin: "BEGIN", BeginRead: "BEGIN READ ONLY"},
		Calling:  newCalling(),
		// This is the lock that UPDATE takes; FOR UPDATE would also block foreign key checks.
		ForUpdate:    " FOR NO KEY UPDATE",
		ForDelete:    " FOR UPDATE",
		JoinInOrder:  " JOIN ",
		GrantCreate:  "GRANT CREATE ON SCHEMA public TO the_user",
		ConcatFormat: "%s || %s",
		Clock:        "SELECT extract(epoch FROM clock_timestamp())",
		Isolation:    "SELECT 'level', current_setting('transaction_isolation')",
		Pooling: engine.Pooling{
			SessionID:          "SELECT pg_backend_pid()",
			AnnouncesSessionID: true,
			LocalSettings:      []string{"SET LOCAL statement_timeout = 0", "SET LOCAL lock_timeout = '60s'"},
		},
	}
}

func newErrors() engine.Errors {
	return engine.Errors{
		Classes: map[string]engine.Class{
			"40001": engine.Conflict,           // serialization_failure
			"40P01": engine.Conflict,           // deadlock_detected
			"55P03": engine.Conflict,           // lock_not_available
			"23505": engine.Duplicate,          // unique_violation
			"42P07": engine.AlreadyExists,      // duplicate_table
			"25006": engine.BecameReadOnly,     // read_only_sql_transaction
			"28P01": engine.Denied,             // invalid_password
			"42501": engine.Forbidden,          // insufficient_privilege
			"53300": engine.TooManyConnections, // too_many_connections
			"42P01": engine.Mismatched,         // undefined_table
			"42703": engine.Mismatched,         // undefined_column
			"42883": engine.Mismatched,         // undefined_function
			"42804": engine.Mismatched,         // datatype_mismatch
		},
		LockTableFull:    isLockTableFull,
		LockTableSetting: "max_locks_per_transaction",
	}
}

func isLockTableFull(err error) bool {
	const outOfMemory = "53200"
	return db.RefusedWith(err, outOfMemory) && strings.Contains(err.Error(), "shared memory")
}
