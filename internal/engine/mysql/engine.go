package mysql

import (
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

var _ engine.Provider = Product{}

// isolationSQL has both names of the variable, since some versions know only one.
const isolationSQL = "SHOW VARIABLES WHERE variable_name IN ('transaction_isolation', 'tx_isolation')"

// NewEngine implements engine.Provider. The engine is the same for all versions, and the caller may change it.
func (p Product) NewEngine(string) *engine.Engine {
	return &engine.Engine{
		Name:      string(p.Identity().Scheme),
		Dialect:   newDialect(),
		Errors:    newErrors(),
		Schema:    Schema{mariaDB: p.MariaDB},
		Inspector: Inspector{mariaDB: p.MariaDB},
		Connector: connector{},
		Routines:  Routines{},
	}
}

func newDialect() engine.Dialect {
	return engine.Dialect{
		// Terminals have autocommit off, so they need no BEGIN.
		Controls:  db.Controls{CommitAlone: true},
		Calling:   newCalling(),
		ForUpdate: " FOR UPDATE",
		ForDelete: " FOR UPDATE",
		// InnoDB samples twenty pages for its statistics, and can take ten warehouses for ten thousand.
		// Reading all of a warehouse's stock then looks cheaper than looking up ten items.
		ByPrimaryKey: " FORCE INDEX (PRIMARY)",
		JoinInOrder:  " STRAIGHT_JOIN ",
		ASCII:        " CHARACTER SET ascii",
		ConcatFormat: "CONCAT(%s, %s)",
		NewID:        "0",
		GrantCreate:  "GRANT ALL ON the_database.* TO the_user",
		Clock:        "SELECT UNIX_TIMESTAMP(NOW(6))",
		Isolation:    isolationSQL,
		LockingReads: true,
		Cancellation: engine.Cancellation{
			FindSessions: "SELECT id FROM information_schema.processlist WHERE info LIKE '%s%%'",
			Cancel:       "KILL QUERY %d",
		},
	}
}

func newErrors() engine.Errors {
	return engine.Errors{
		Classes: map[string]engine.Class{
			"1213": engine.Conflict,           // deadlock
			"1205": engine.Conflict,           // lock wait timeout
			"1020": engine.Conflict,           // the row has changed since it was read
			"3101": engine.Conflict,           // a replication plugin rolled the transaction back
			"1062": engine.Duplicate,          // duplicate entry
			"1050": engine.AlreadyExists,      // the table exists
			"1290": engine.BecameReadOnly,     // an option such as read_only prevents the statement
			"1792": engine.BecameReadOnly,     // read-only transaction
			"1836": engine.BecameReadOnly,     // read-only mode
			"1874": engine.BecameReadOnly,     // InnoDB is in read-only mode
			"1047": engine.Unavailable,        // a Galera node is not ready, or rejects queries
			"3032": engine.Unavailable,        // offline_mode
			"3100": engine.Unavailable,        // a member of a group refuses commits, as it does while it leaves
			"3796": engine.Unavailable,        // a member of a group is not online
			"1180": engine.TimedOut,           // an error during the commit, as when a Galera node loses the others
			"1045": engine.Denied,             // access denied
			"1698": engine.Denied,             // access denied, without a password
			"1142": engine.Forbidden,          // no right on the table
			"1370": engine.Forbidden,          // no right on the procedure
			"1040": engine.TooManyConnections, // max_connections
			"1203": engine.TooManyConnections, // max_user_connections
			"1226": engine.TooManyConnections, // a limit of the account
			"1054": engine.Mismatched,         // unknown column
			"1146": engine.Mismatched,         // no such table
			"1305": engine.Mismatched,         // no such procedure
			"1176": engine.Mismatched,         // no such index
			"1136": engine.Mismatched,         // wrong number of values
			"1364": engine.Mismatched,         // a column without a default
			"1665": engine.Mismatched,         // the binary log's format does not go with the isolation level
		},
		Remedies: map[string]string{
			"1305": "something dropped the procedures during the run; the next run makes them anew",
			"1665": "set binlog_format = ROW on the server, or pass --isolation repeatable-read",
		},
	}
}
