package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/db"
	protocol "github.com/dbdyno/dbdyno/internal/db/postgres"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/ddl"
)

const insufficientPrivilege = "42501"

func newCalling() db.Calling {
	return db.Calling{
		Language:   db.PLpgSQL,
		Verb:       "SELECT",
		Autocommit: true,
		// The server sends a function's row before it begins to commit.
		ProvesRollback: func(_ error, row []byte) bool { return row == nil },
	}
}

// Routines implements engine.Routines. The label is in a function's body, since a comment would outlast a user's
// CREATE OR REPLACE.
type Routines struct {
	// Settings holds statements of the form SET LOCAL, for the transaction that makes a function.
	Settings []string
}

// List implements engine.Routines.
func (Routines) List(ctx context.Context, conn db.Conn) ([]engine.StoredRoutine, error) {
	const sql = "SELECT proname, quote_ident(nspname), quote_ident(proname), oidvectortypes(proargtypes), prosrc" +
		" FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace" +
		" WHERE nspname = current_schema() AND strpos(proname, '" + engine.RoutinePrefix + "') = 1 ORDER BY 1"
	rows, err := conn.Query(ctx, sql)

	var stored []engine.StoredRoutine
	for _, row := range rows {
		reference := fmt.Sprintf("%s.%s(%s)", row[1], row[2], row[3])
		stored = append(stored, engine.StoredRoutine{Name: row[0], Reference: reference, Comment: row[4], Body: row[4]})
	}
	return stored, err
}

// MayHide implements engine.Routines. Every user sees every function.
func (Routines) MayHide(context.Context, db.Conn) bool { return false }

// Create implements engine.Routines. It replaces a function in one transaction, so that others' calls always find it.
func (r Routines) Create(ctx context.Context, conn db.Conn, routine *db.Routine, earlier []engine.StoredRoutine) error {
	statements := slices.Clone(r.Settings)
	for _, old := range earlier {
		statements = append(statements, "DROP FUNCTION IF EXISTS "+old.Reference)
	}
	err := ddl.InTransaction(ctx, conn, "BEGIN", append(statements, routine.Definition))

	needs := "CREATE on the schema, and USAGE on the language plpgsql"
	if len(earlier) > 0 {
		needs = "to own the other version of the function, and " + needs
	}
	return engine.MissingPrivilege(err, needs, insufficientPrivilege)
}

// Drop implements engine.Routines.
func (Routines) Drop(ctx context.Context, conn db.Conn, routine engine.StoredRoutine) error {
	err := db.Exec(ctx, conn, "DROP FUNCTION IF EXISTS "+routine.Reference)
	return engine.MissingPrivilege(err, "to own the function or its schema", insufficientPrivilege)
}

// CheckExecute implements engine.Routines.
func (Routines) CheckExecute(ctx context.Context, conn db.Conn, routine engine.StoredRoutine) error {
	reference := string(protocol.AppendLiteral(nil, new(db.Text([]byte(routine.Reference)))))
	sql := "SELECT quote_ident(current_user) WHERE NOT has_function_privilege(" + reference + ", 'EXECUTE')"
	user, err := db.QueryText(ctx, conn, sql)
	if err != nil || user == "" {
		return err
	}
	return fmt.Errorf("the user needs EXECUTE; its owner can give that with GRANT EXECUTE ON FUNCTION %s TO %s",
		routine.Reference, user)
}
