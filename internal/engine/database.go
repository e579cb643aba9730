package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/jdbc"
	"github.com/dbdyno/dbdyno/internal/db/sqlite"
	"github.com/dbdyno/dbdyno/internal/result"
)

// AnswerTimeout bounds a question that a server answers at once unless it hangs.
const AnswerTimeout = 15 * time.Second

// Database is the hosts of one URL, and the engine that they run.
type Database struct {
	*Engine
	Target  db.Target
	Version string
	// Driver names the JDBC driver and its Java, if the bridge is taken.
	Driver string

	dialers  []dialer
	poolings []pooling    // by host
	answered atomic.Int64 // the host that Connect reached last
}

// Open asks the target what it is. It keeps no connection.
func Open(ctx context.Context, target db.Target) (*Database, error) {
	engine, err := ForScheme(target.Scheme)
	if err != nil {
		return nil, usage.Mark(err)
	}
	d := &Database{Engine: engine, Target: target}
	if d.dialers, err = engine.dialersFor(target); err != nil {
		return nil, usage.Mark(err)
	}
	d.poolings = make([]pooling, len(d.dialers))
	conn, err := d.sticking(func(host int) (db.Conn, error) { return d.dialers[host].Dial(ctx) })
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	if d.Engine, d.Version, err = engine.Server.Identify(ctx, conn); err != nil {
		return nil, fmt.Errorf("ask %s for its version: %w", target, err)
	}
	if about, bridged := jdbc.Describe(conn); bridged {
		d.bridge()
		d.Driver = about.Driver + " on Java " + about.Java
	}
	host := int(d.answered.Load())
	pooler, err := d.findPooler(ctx, host, conn)
	if err != nil {
		return nil, d.explain(host, err)
	}
	d.Lockless = d.Lockless || pooler == result.TransactionPooler
	return d, nil
}

func (e *Engine) dialersFor(target db.Target) (dialers []dialer, err error) {
	hosts := target.Hosts
	switch {
	case target.Bridged() || e.newDialer == nil:
		bridge, err := newBridgeDialer(target)
		return []dialer{bridge}, err
	case e.Embedded:
		hosts = []db.Host{{}}
	}
	for _, host := range hosts {
		dialer, err := e.newDialer(target, host)
		if err != nil {
			return nil, fmt.Errorf("database URL: %w", err)
		}
		dialers = append(dialers, dialer)
	}
	return dialers, nil
}

// Ping makes a round trip that asks nothing of the server.
func (d *Database) Ping(ctx context.Context, conn db.Conn) error {
	return db.Exec(ctx, conn, "SELECT 1"+d.Dialect.FromNothing)
}

// Create is Open, but first makes an embedded database's file if there is none.
func Create(ctx context.Context, target db.Target) (*Database, error) {
	if target.Scheme == db.SQLite {
		if _, err := sqlite.NewDialer(target); err != nil {
			return nil, usage.Mark(fmt.Errorf("database URL: %w", err))
		}
		if err := sqlite.Create(target.Database); err != nil {
			return nil, fmt.Errorf("create the database: %w", err)
		}
	}
	return Open(ctx, target)
}

// Addresses lists the hosts.
func (d *Database) Addresses() []string {
	addresses := make([]string, len(d.dialers))
	for i, dialer := range d.dialers {
		addresses[i] = dialer.Address()
	}
	return addresses
}

// Connect connects to the first host that will do, and keeps to that host while it does.
func (d *Database) Connect(ctx context.Context, session Session) (db.Conn, error) {
	return d.sticking(func(host int) (db.Conn, error) { return d.connect(ctx, session, host) })
}

// sticking begins with the host that answered last, so that a silent one costs its timeout only once.
func (d *Database) sticking(connect func(host int) (db.Conn, error)) (db.Conn, error) {
	return d.firstToAnswer(int(d.answered.Load()), func(host int) (db.Conn, error) {
		conn, err := connect(host)
		if err == nil {
			d.answered.Store(int64(host))
		}
		return conn, err
	})
}

// ConnectFrom tries each host in turn, beginning with the one whose index is first.
func (d *Database) ConnectFrom(ctx context.Context, session Session, first int) (db.Conn, error) {
	return d.firstToAnswer(first, func(host int) (db.Conn, error) { return d.connect(ctx, session, host) })
}

// ConnectTo connects to one host only.
func (d *Database) ConnectTo(ctx context.Context, session Session, host int) (db.Conn, error) {
	conn, err := d.connect(ctx, session, host)
	if err != nil {
		return nil, d.explain(host, err)
	}
	return conn, nil
}

func (d *Database) firstToAnswer(first int, connect func(host int) (db.Conn, error)) (db.Conn, error) {
	var errs []error
	for i := range d.dialers {
		host := (first + i) % len(d.dialers)
		conn, err := connect(host)
		if err == nil {
			return conn, nil
		}
		errs = append(errs, d.explain(host, err))
	}
	return nil, errors.Join(errs...)
}

func (d *Database) connect(ctx context.Context, session Session, host int) (db.Conn, error) {
	conn, err := d.dialers[host].Dial(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	err = d.setUp(ctx, host, conn, session)
	if err == nil && session.Writes {
		var readOnly bool
		if readOnly, err = d.Server.ReadOnly(ctx, conn); readOnly {
			err = errors.New("the database is read-only; name the primary")
		}
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (d *Database) explain(host int, err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		err = failure.Err // without the address a second time
	}
	verb, advice := "connect to", ""
	switch {
	case d.Embedded:
		verb = "open"
	case d.Classify(err) == Denied:
		advice = "; check the user, and give the password in DBDYNO_PASSWORD or --password-file"
	case d.Classify(err) == TooManyConnections:
		advice = "; raise the server's connection limit, or use fewer terminals or workers"
	case errors.Is(err, context.DeadlineExceeded) && d.PoolerOf(host) == result.SessionPooler:
		advice = "; it is a pooler in session mode, whose pool needs a session for each terminal or worker, and one more"
	case errors.Is(err, context.DeadlineExceeded):
		advice = "; the server did not answer in time"
	}
	return fmt.Errorf("%s %s: %w%s", verb, d.dialers[host].Address(), err, advice)
}

// Tables returns the names of the tables and sequences that the connection's schema holds.
func (d *Database) Tables(ctx context.Context, conn db.Conn) (map[string]bool, error) {
	rows, err := d.Schema.List(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	names := make(map[string]bool, len(rows))
	for _, row := range rows {
		names[row[0]] = true
	}
	return names, nil
}

// Settings is the server's effective settings, with stars for secrets.
func (d *Database) Settings(ctx context.Context, conn db.Conn) (map[string]string, error) {
	settings, err := d.Server.Settings(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	for name, value := range settings {
		settings[name] = db.RedactSetting(name, value)
	}
	return settings, nil
}
