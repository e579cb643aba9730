package engine

import (
	"strconv"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/jdbc"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
	"github.com/dbdyno/dbdyno/internal/db/postgres"
)

func newBridgeDialer(target db.Target) (dialer, error) {
	dialect := jdbc.Dialect{Code: yashanCode, AppendLiteral: jdbc.AppendLiteral}
	switch target.Scheme.Protocol() {
	case db.Postgres:
		dialect = jdbc.Dialect{Code: func(_ int, state, _ string) string { return state }, AppendLiteral: postgres.AppendLiteral}
	case db.MySQL:
		dialect = jdbc.Dialect{Code: byNumber, AppendLiteral: mysql.AppendLiteral}
	default:
	}
	return jdbc.NewDialer(target, dialect)
}

// byNumber falls back on the state for an error that is the driver's own.
func byNumber(number int, state, _ string) string {
	if number <= 0 {
		return state
	}
	return strconv.Itoa(number)
}

// bridge makes the engine one that is reached through a JDBC driver. The bridge runs a batch's statements one
// by one and stops at an error, on any server. What a driver makes of a JDBC batch is not known.
func (e *Engine) bridge() {
	e.Pipelining, e.Bulk, e.Dialect.Controls.CommitAlone = Proven, Unproven, false
}

// standardClasses is by SQLSTATE, for the errors of a product that only borrows an engine's dialect.
var standardClasses = map[string]Class{
	"40001": Conflict, "HYT00": Transient, "23505": Duplicate, "42S01": AlreadyExists, "28000": Denied, "42S02": Mismatched, "42S22": Mismatched,
}

// Helper is the id of the process that does a part of the client's work, or 0 if there is none.
func (d *Database) Helper() int {
	if bridge, ok := d.dialers[0].(*jdbc.Dialer); ok {
		return bridge.PID()
	}
	return 0
}

// FilesPerConnection is how many of this process's descriptors each takes.
func (d *Database) FilesPerConnection() int {
	switch {
	case d.Embedded:
		return 2 // the database and its log
	case d.Target.Bridged():
		return jdbc.FilesPerConnection
	default:
		return 1
	}
}
