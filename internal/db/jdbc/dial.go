// Package jdbc reaches a database through its JDBC driver, which runs in a JVM that belongs to this process.
package jdbc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
)

// connectTimeout leaves a new JVM the time to load its driver.
const connectTimeout = 20 * time.Second

// Dialect is what the bridge has to know of a server's SQL.
type Dialect struct {
	// Code chooses what an error is known by.
	Code          func(number int, state, message string) string
	AppendLiteral func([]byte, *db.Value) []byte
}

// About is what a driver says of its server and of itself.
type About struct {
	Product, Version, Driver, Java string
	// Isolation is the level that the connection began with, or empty if that is the vendor's own.
	Isolation db.Isolation
}

// Describe returns false for a connection that is not the bridge's.
func Describe(connection db.Conn) (About, bool) {
	c, bridged := connection.(*conn)
	if !bridged {
		return About{}, false
	}
	return c.about, true
}

// Driver names the JDBC driver and its Java.
func (c *conn) Driver() string { return c.about.Driver + " on Java " + c.about.Java }

// CodeByState is a Dialect.Code for a server whose errors are known by their SQLSTATE.
func CodeByState(_ int, state, _ string) string { return state }

// CodeByNumber is a Dialect.Code for a server that numbers its errors. An error of the driver's own has no number,
// and is known by its SQLSTATE.
func CodeByNumber(number int, state, _ string) string {
	if number <= 0 {
		return state
	}
	return strconv.Itoa(number)
}

// Complete replaces each directory among a target's jars with the jars in it, and checks them.
func Complete(target db.Target) (db.Target, error) {
	jars, err := FindJars(target)
	target.Bridge.Jars = jars
	return target, err
}

// FilesPerConnection returns how many of this process's file descriptors a connection takes.
func (*Dialer) FilesPerConnection() int { return FilesPerConnection }

// Dialer gives the driver the whole URL, so that it is the driver that chooses among hosts.
type Dialer struct {
	target  db.Target
	dialect Dialect
	// machine keeps to one JVM: were that to end, a second would hide it.
	machine func() (*jvm, error)
}

// NewDialer looks for the JDK and the jars. It starts nothing.
func NewDialer(target db.Target, dialect Dialect) (*Dialer, error) {
	jars, jarErr := FindJars(target)
	kit, kitErr := findKit()
	if err := errors.Join(jarErr, kitErr); err != nil {
		return nil, err
	}
	return &Dialer{target, dialect, sync.OnceValues(func() (*jvm, error) { return shared(kit, jars) })}, nil
}

// Address is the URL's first host.
func (d *Dialer) Address() string { return d.target.Hosts[0].String() }

// PID is that of the JVM, or 0 if none could be started.
func (d *Dialer) PID() int {
	machine, err := d.machine()
	if err != nil {
		return 0
	}
	return machine.pid
}

// Dial opens a connection.
func (d *Dialer) Dial(ctx context.Context) (db.Conn, error) {
	machine, err := d.machine()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	c := &conn{dialer: d, dialect: d.dialect}
	if c.channel, err = machine.open(ctx); err != nil {
		return nil, d.explain(err)
	}
	c.out.reset()
	c.out.add(connect).string(string(d.target.JDBC)).string(d.target.Bridge.Driver).string(d.target.User).string(string(d.target.Password))
	if err = c.ask(ctx); err == nil {
		err = c.status()
	}
	if err != nil {
		c.Close()
		return nil, d.explain(cmp.Or(errors.Unwrap(err), err))
	}
	c.about = About{c.in.string(), c.in.string(), c.in.string(), c.in.string(), levels[c.in.byte()]}
	return c, nil
}

// explain takes the URL out of what a driver says, since it may hold a password.
func (d *Dialer) explain(err error) error {
	refusal, refused := errors.AsType[*db.ServerError](err)
	switch message := d.target.Conceal(err.Error()); {
	case refused && refusal.State == "no driver":
		return fmt.Errorf("no driver in %s takes this URL; name the right jar with --jdbc-jar, or its class with --jdbc-driver", strings.Join(d.target.Bridge.Jars, ", "))
	case refused:
		refusal.Message = d.target.Conceal(refusal.Message)
		return refusal
	case strings.Contains(message, "UnsupportedClassVersionError"):
		return fmt.Errorf("%s; the driver needs a newer JDK, which JAVA_HOME can name", message)
	case message != err.Error():
		return errors.New(message)
	default:
		return err
	}
}

// AppendLiteral writes a value as the SQL standard does.
func AppendLiteral(b []byte, v *db.Value) []byte {
	switch v.Kind {
	case db.KindNull:
		return append(b, "NULL"...)
	case db.KindTime:
		return append(v.AppendText(append(b, "TIMESTAMP '"...)), '\'')
	case db.KindText:
		b = append(b, '\'')
		for _, c := range v.Bytes {
			if b = append(b, c); c == '\'' {
				b = append(b, c)
			}
		}
		return append(b, '\'')
	default:
		return v.AppendText(b)
	}
}
