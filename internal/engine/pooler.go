package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/result"
)

// pooling is what stands between dbdyno and one host. It is found out on the first connection.
type pooling struct {
	mutex  sync.Mutex
	known  bool
	pooler result.Pooler
}

// poolPatience is how long a pooler may take to lend a session before its pool counts as used up.
const poolPatience = 2 * time.Second

var errBridgedPooler = errors.New("it is a pooler in transaction mode, where a JDBC driver would leave its settings and statements in" +
	" other clients' sessions; leave out --jdbc-jar, or name the server itself")

// Pooler is the strongest kind of pooler in front of any host that has been reached.
func (d *Database) Pooler() result.Pooler {
	strongest := result.NoPooler
	for host := range d.poolings {
		if strongest != result.TransactionPooler {
			strongest = cmp.Or(d.PoolerOf(host), strongest)
		}
	}
	return strongest
}

// PoolerOf is the pooler in front of a host that has been reached.
func (d *Database) PoolerOf(host int) result.Pooler {
	p := &d.poolings[host]
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.pooler
}

// findPooler is given a connection to the host that has not been set up.
func (d *Database) findPooler(ctx context.Context, host int, conn db.Conn) (result.Pooler, error) {
	p := &d.poolings[host]
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.known || d.Dialect.Process == "" {
		return p.pooler, nil
	}
	process, err := queryText(ctx, conn, d.Dialect.Process)
	if err != nil {
		return result.NoPooler, err
	}
	// openGauss announces another number than its process's, and a JDBC driver does not tell what was announced.
	native, isNative := conn.(db.Poolable)
	comparesIDs := isNative && d.Name == string(db.Postgres)
	switch {
	case comparesIDs && native.AnnouncedProcess() == process:
	case d.sharesSessions(ctx, host, conn, process):
		p.pooler = result.TransactionPooler
	case comparesIDs:
		p.pooler = result.SessionPooler
	}
	p.known = ctx.Err() == nil
	return p.pooler, ctx.Err()
}

// sharesSessions reports whether a connection gets another process than it just had, or a second one gets that same process.
// One of the two happens, whether a pooler lends its sessions in turn or lends the last one used.
func (d *Database) sharesSessions(ctx context.Context, host int, conn db.Conn, process string) bool {
	again, err := queryText(ctx, conn, d.Dialect.Process)
	if err == nil && again != process {
		return true
	}
	// A second connection may find no room, which is then no sign of sharing.
	second, err := d.dialers[host].Dial(ctx)
	if err != nil {
		return false
	}
	defer second.Close()
	patient, cancel := context.WithTimeout(ctx, poolPatience)
	defer cancel()
	other, _ := queryText(patient, second, d.Dialect.Process)
	if other == "" || other == process {
		return other == process
	}
	// On a busy pool the two may have got different sessions by chance, which does not go on for long.
	for range 8 {
		first, _ := queryText(ctx, conn, d.Dialect.Process)
		last, _ := queryText(patient, second, d.Dialect.Process)
		if (first != "" && first != process) || (last != "" && last != other) {
			return true
		}
	}
	return false
}

// setUp readies a new connection for a session.
func (d *Database) setUp(ctx context.Context, host int, conn db.Conn, session Session) error {
	pooler, err := d.findPooler(ctx, host, conn)
	if err != nil {
		return err
	}
	if pooler != result.TransactionPooler {
		return db.Exec(ctx, conn, d.Server.Setup(session)...)
	}
	native, isNative := conn.(db.Poolable)
	if !isNative {
		return errBridgedPooler
	}
	if session.isTerminal() {
		native.ShareSessions(session.Isolation, nil)
	} else {
		native.ShareSessions(db.ReadCommitted, d.Dialect.LocalSettings)
	}
	return nil
}

// formBehindPooler is the form that a catalog's statements can have on a host, and a note if that is not the one asked for.
func (d *Database) formBehindPooler(ctx context.Context, host int, catalog *db.Catalog, form db.Form) (db.Form, []string) {
	if form == db.AsText || catalog.Prepared() == 0 || d.Dialect.Process == "" {
		return form, nil
	}
	conn, err := d.connect(ctx, Session{}, host)
	if err != nil { // the run will not use this host either
		return form, nil
	}
	defer conn.Close()
	if d.PoolerOf(host) != result.TransactionPooler {
		return form, nil
	}
	note := fmt.Sprintf("statements are sent as text, since %s is a pooler in transaction mode", d.dialers[host].Address())
	if catalog.Autocommit {
		return db.AsText, []string{note + ", where each statement outside a transaction has to name its isolation level"}
	}
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	if keeps, _ := conn.(db.Poolable).KeepsPreparedStatements(ctx); keeps { // one that fails the trial does not
		return form, nil
	}
	return db.AsText, []string{note + " that does not keep prepared statements"}
}

// FreePoolSessions is how many sessions a pooler lends at once, up to the given number. Without a pooler it is that number.
func (d *Database) FreePoolSessions(ctx context.Context, most int) int {
	if d.Pooler() == result.NoPooler {
		return most
	}
	for room := range most {
		conn, err := d.borrowSession(ctx)
		if err != nil {
			return room
		}
		defer conn.Close()
		defer func() { _ = db.Exec(ctx, conn, "ROLLBACK") }() // or the pooler closes that session
	}
	return most
}

// borrowSession returns a connection in a transaction, unless the pool is used up.
func (d *Database) borrowSession(ctx context.Context) (db.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, poolPatience)
	defer cancel()
	conn, err := d.ConnectTo(ctx, Session{}, int(d.answered.Load()))
	if err != nil {
		return nil, err
	}
	if err := db.Exec(ctx, conn, "BEGIN"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
