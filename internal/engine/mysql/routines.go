package mysql

import (
	"context"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

// The errors that concern stored procedures.
const (
	databaseDenied  = "1044"
	privilegeDenied = "1227"
	noSuchRoutine   = "1305"
	wrongArguments  = "1318"
	routineDenied   = "1370"
)

func newCalling() db.Calling {
	return db.Calling{Language: db.MySQLRoutines, Verb: "CALL", ProvesRollback: provesRollback}
}

// provesRollback takes the word of a procedure's handler, which returns a row once it has rolled back. Any other error
// may have come at the commit or after it, as that of KILL QUERY or of a proxy may, unless the procedure never began.
func provesRollback(refusal error, row []byte) bool {
	return string(row) == "rolled back" || db.RefusedWith(refusal, noSuchRoutine, wrongArguments, routineDenied)
}

// Routines implements engine.Routines.
type Routines struct {
	// RewritesBodies is true of a server that is not known to show a procedure's body as it was written.
	RewritesBodies bool
}

// List implements engine.Routines. It leaves out functions, whose names are apart from those of procedures.
// The server shows a body only to some users, and a procedure only to those with a privilege on it.
func (r Routines) List(ctx context.Context, conn db.Conn) ([]engine.StoredRoutine, error) {
	const sql = "SELECT routine_name, routine_comment, routine_definition FROM information_schema.routines" +
		" WHERE routine_schema = DATABASE() AND routine_type = 'PROCEDURE'" +
		" AND INSTR(LOWER(routine_name), '" + engine.RoutinePrefix + "') = 1 ORDER BY 1"
	rows, err := conn.Query(ctx, sql)

	var stored []engine.StoredRoutine
	for _, row := range rows {
		routine := engine.StoredRoutine{
			Name:      strings.ToLower(row[0]), // The server ignores the case.
			Reference: ddl.Quote(row[0], "`"),
			Comment:   row[1],
		}
		if !r.RewritesBodies {
			routine.Body = row[2]
		}
		stored = append(stored, routine)
	}
	return stored, err
}

// MayHide implements engine.Routines. A user who may call every procedure is told that this one does not exist.
func (Routines) MayHide(ctx context.Context, conn db.Conn) bool {
	return db.RefusedWith(db.Exec(ctx, conn, "CALL "+engine.RoutinePrefix+"none()"), routineDenied)
}

// Create implements engine.Routines. It changes the connection's sql_mode, since a procedure is parsed and always runs
// in that of its maker.
func (r Routines) Create(ctx context.Context, conn db.Conn, routine *db.Routine, earlier []engine.StoredRoutine) error {
	for _, old := range earlier {
		if err := r.Drop(ctx, conn, old); err != nil {
			return err
		}
	}
	const needs = "CREATE ROUTINE on the database, or EXECUTE if another user has made the procedures"
	err := db.Exec(ctx, conn, "SET sql_mode = 'STRICT_TRANS_TABLES'", routine.Definition)
	return engine.MissingPrivilege(err, needs, databaseDenied, privilegeDenied, routineDenied)
}

// Drop implements engine.Routines.
func (Routines) Drop(ctx context.Context, conn db.Conn, routine engine.StoredRoutine) error {
	err := db.Exec(ctx, conn, "DROP PROCEDURE IF EXISTS "+routine.Reference)
	return engine.MissingPrivilege(err, "ALTER ROUTINE", databaseDenied, privilegeDenied, routineDenied)
}

// CheckExecute implements engine.Routines. It leaves out the procedure's arguments, so that nothing runs.
func (Routines) CheckExecute(ctx context.Context, conn db.Conn, routine engine.StoredRoutine) error {
	err := db.Exec(ctx, conn, "CALL "+routine.Reference+"()")
	if !db.RefusedWith(err, routineDenied) {
		return db.IgnoreRefusal(err)
	}
	return engine.MissingPrivilege(err, "EXECUTE", routineDenied)
}
