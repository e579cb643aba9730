package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Behind a pooler in transaction mode, each transaction may get another session of the server, which other clients use
// after it. So a connection sets nothing for its session there, and gives each transaction what it needs.

// sharing is what each transaction of such a connection begins with.
type sharing struct {
	// level is as in "ISOLATION LEVEL SERIALIZABLE".
	level string
	// settings holds statements of the form SET LOCAL, for the transactions of Query.
	settings []string
	// enterSchema is the SET LOCAL that every transaction begins with. It is empty for the session's own schema.
	enterSchema string
}

// ShareSessions implements db.Poolable.
func (c *conn) ShareSessions(isolation db.Isolation, schema string, settings []string) {
	c.sharing = &sharing{level: "ISOLATION LEVEL " + isolation.SQL(), settings: settings}
	if schema != "" {
		c.sharing.enterSchema = `SET LOCAL search_path = "` + strings.ReplaceAll(schema, `"`, `""`) + `"`
		c.sharing.settings = append(slices.Clone(settings), c.sharing.enterSchema)
	}
}

// entersSchema reports whether each transaction has to enter a schema.
func (c *conn) entersSchema() bool { return c.sharing != nil && c.sharing.enterSchema != "" }

// autocommitPreamble returns what goes before each statement outside a transaction. Statements that are sent as one
// text make one transaction.
func (s *sharing) autocommitPreamble() string {
	preamble := "SET TRANSACTION " + s.level + "; "
	if s.enterSchema != "" {
		preamble += s.enterSchema + "; "
	}
	return preamble
}

func isBegin(statement *db.Statement) bool {
	return statement.Role == db.RoleControl && strings.HasPrefix(statement.SQL, "BEGIN")
}

// AnnouncedProcess implements db.Poolable.
func (c *conn) AnnouncedProcess() string { return strconv.FormatUint(uint64(c.pg.PID()), 10) }

// KeepsPreparedStatements implements db.Poolable. A pooler that keeps statements gives them names of its own on the
// server. The trial lies within one transaction, so it leaves nothing in the session of any other pooler.
func (c *conn) KeepsPreparedStatements(ctx context.Context) (bool, error) {
	name := "dbdyno_" + strings.ToLower(rand.Text())
	if err := db.Exec(ctx, c, "BEGIN"); err != nil {
		return false, err
	}
	if _, err := c.pg.Prepare(ctx, name, "SELECT 1", nil); err != nil {
		return false, c.translate(err)
	}
	underOwnName, err := c.Query(ctx, "SELECT 1 FROM pg_prepared_statements WHERE name = '"+name+"'")
	if err != nil {
		return false, err
	}
	if len(underOwnName) > 0 {
		return false, db.Exec(ctx, c, "DEALLOCATE "+name, "ROLLBACK")
	}
	return true, db.Exec(ctx, c, "ROLLBACK")
}

// withLevel returns the statement that is sent in place of a statement of the catalog: a BEGIN names the level.
func (c *conn) withLevel(statement *db.Statement) *db.Statement {
	if c.sharing == nil || !isBegin(statement) {
		return statement
	}
	begin := *statement
	begin.SQL += " " + c.sharing.level
	return &begin
}

// neverInTransaction lists the statements that cannot be given a transaction of their own.
var neverInTransaction = []string{"COMMIT", "ROLLBACK", "VACUUM", "CREATE TABLESPACE"}

// needsOwnTransaction reports whether a statement of Query has to be given a transaction, to have the settings.
func (c *conn) needsOwnTransaction(sql string) bool {
	const idle = 'I'
	if c.sharing == nil || c.pg.TxStatus() != idle {
		return false
	}
	for _, prefix := range neverInTransaction {
		if strings.HasPrefix(sql, prefix) {
			return false
		}
	}
	return true
}

// queryInOwnTransaction takes one round trip. If the statement is BEGIN, the transaction stays open.
func (c *conn) queryInOwnTransaction(ctx context.Context, sql string) *pgconn.Result {
	statements := append([]string{"BEGIN " + c.sharing.level}, c.sharing.settings...)
	askedFor := 0
	if sql != "BEGIN" {
		askedFor = len(statements)
		statements = append(statements, sql, "COMMIT")
	}

	var batch pgconn.Batch
	for _, statement := range statements {
		batch.ExecParams(statement, nil, nil, nil, nil)
	}
	results, err := c.pg.ExecBatch(ctx, &batch).ReadAll()
	switch {
	case err != nil && !c.pg.IsClosed():
		rollbackErr := c.pg.Exec(ctx, "ROLLBACK").Close()
		return &pgconn.Result{Err: errors.Join(err, rollbackErr)}
	case err != nil:
		return &pgconn.Result{Err: err}
	case len(results) != len(statements):
		return &pgconn.Result{Err: errOutOfStep}
	default:
		return results[askedFor]
	}
}
