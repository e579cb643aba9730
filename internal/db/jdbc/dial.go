// Package jdbc reaches a database through its JDBC driver, which runs in a JVM that belongs to this process.
package jdbc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/db"
)

// connectTimeout leaves a new JVM the time to load its driver.
const connectTimeout = 20 * time.Second

// About is what a driver says of its server and of itself.
type About struct {
	Product, Version, Driver, Java string
	// Isolation is the level that the connection began with, or empty if that level is the vendor's own.
	Isolation db.Isolation
}

// Describe returns what a connection's driver has said. It returns false for a connection that is not the bridge's.
func Describe(connection db.Conn) (About, bool) {
	c, bridged := connection.(*conn)
	if !bridged {
		return About{}, false
	}
	return c.about, true
}

// Dialer gives the driver the whole URL, so that it is the driver that chooses among hosts.
type Dialer struct {
	target  db.Target
	dialect Dialect
	// jvm always returns the same JVM: were that one to end, a second would hide it.
	jvm func() (*jvm, error)
}

// NewDialer looks for the JDK and the jars, and reports what is wrong with both. It starts nothing.
func NewDialer(target db.Target, dialect Dialect) (*Dialer, error) {
	jars, jarsErr := findJars(target)
	kit, jdkErr := findJDK()
	if err := errors.Join(jarsErr, jdkErr); err != nil {
		return nil, err
	}
	return &Dialer{
		target:  target,
		dialect: dialect,
		jvm:     sync.OnceValues(func() (*jvm, error) { return sharedJVM(kit, jars) }),
	}, nil
}

// Address returns the URL's first host.
func (d *Dialer) Address() string { return d.target.Hosts[0].String() }

// PID returns the process id of the JVM, or 0 if none could be started.
func (d *Dialer) PID() int {
	vm, err := d.jvm()
	if err != nil {
		return 0
	}
	return vm.pid
}

// FilesPerConnection returns how many of this process's file descriptors a connection takes: one for each pipe.
func (*Dialer) FilesPerConnection() int { return 2 }

// Dial opens a connection.
func (d *Dialer) Dial(ctx context.Context) (db.Conn, error) {
	vm, err := d.jvm()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	log := db.NewLog(ctx, d.Address())
	pipes, err := vm.openChannel(ctx)
	if err != nil {
		return nil, d.explain(err)
	}
	c := &conn{channel: pipes, dialer: d, dialect: d.dialect, log: log}
	if err := c.logIn(ctx, d.target); err != nil {
		c.Close()
		cause := cmp.Or(errors.Unwrap(err), err) // a connection that never was is not lost
		return nil, d.explain(cause)
	}
	return c, nil
}

func (c *conn) logIn(ctx context.Context, target db.Target) error {
	c.out.reset()
	c.out.addCommand(commandConnect)
	c.out.addString(string(target.JDBC))
	c.out.addString(target.Bridge.Driver)
	c.out.addString(target.User)
	c.out.addString(string(target.Password))
	if err := c.askOne(ctx); err != nil {
		return err
	}

	c.about.Product = c.in.string()
	c.about.Version = c.in.string()
	c.about.Driver = c.in.string()
	c.about.Java = c.in.string()
	c.about.Isolation = isolationLevels[c.in.byte()]
	return nil
}

// explain takes the URL out of what a driver says, since it may hold a password.
func (d *Dialer) explain(err error) error {
	if refusal, refused := errors.AsType[*db.ServerError](err); refused {
		if refusal.State == stateNoDriver {
			return spelling.Errorf("no driver in %s takes this URL; name the right jar with %v, or its class with %v",
				strings.Join(d.target.Bridge.Jars, ", "), db.JDBCJarFlag, db.JDBCDriverFlag)
		}
		refusal.Message = d.target.Conceal(refusal.Message)
		return refusal
	}

	message := d.target.Conceal(err.Error())
	switch {
	case strings.Contains(message, "UnsupportedClassVersionError"):
		return fmt.Errorf("%s; the driver needs a newer JDK, which JAVA_HOME can name", message)
	case message != err.Error():
		return errors.New(message)
	default:
		return err
	}
}
