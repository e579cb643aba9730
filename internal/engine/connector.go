package engine

import (
	"context"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// Connector reaches an engine's servers, by their own protocol or through a JDBC driver.
type Connector interface {
	// NewDialer returns the dialer for one of a target's hosts, and connects to nothing. A bridged target and an
	// embedded one have a single dialer, whose host is zero.
	NewDialer(target db.Target, host db.Host) (Dialer, error)
	// CompleteTarget implements the function of that name.
	CompleteTarget(target db.Target) (db.Target, error)
}

// Dialer opens connections to one host.
type Dialer interface {
	Address() string
	Dial(ctx context.Context) (db.Conn, error)
}

// bridgeDialer is a Dialer whose connections pass through a JDBC driver in another process.
type bridgeDialer interface {
	PID() int
	FilesPerConnection() int
}

// bridgedConn is a connection of a bridgeDialer.
type bridgedConn interface {
	// Driver names the JDBC driver and its Java.
	Driver() string
}

// FileCreator is the Connector of an embedded engine.
type FileCreator interface {
	// CreateFile makes an empty database unless the file exists.
	CreateFile(path string) error
}

// CompleteTarget adds to a target what this machine's variables and files say, so that it means the same on another
// machine. For a bridged target, it replaces each directory among the driver's jars with the jars in it.
func CompleteTarget(target db.Target) (db.Target, error) {
	engine, err := ForScheme(target.Scheme)
	if err != nil {
		return target, err
	}
	return engine.Connector.CompleteTarget(target)
}

// newDialers returns a dialer for each host. A JDBC driver gets the whole URL, and chooses among the hosts itself.
func (e *Engine) newDialers(target db.Target) ([]Dialer, error) {
	if target.Bridged() {
		dialer, err := e.Connector.NewDialer(target, db.Host{})
		if err != nil {
			return nil, err
		}
		return []Dialer{dialer}, nil
	}

	hosts := target.Hosts
	if e.Embedded {
		hosts = []db.Host{{}}
	}
	var dialers []Dialer
	for _, host := range hosts {
		dialer, err := e.Connector.NewDialer(target, host)
		if err != nil {
			return nil, fmt.Errorf("database URL: %w", err)
		}
		dialers = append(dialers, dialer)
	}
	return dialers, nil
}

// adaptToBridge changes an engine that is reached through a JDBC driver. The bridge runs a batch's statements one by
// one and stops at an error, on any server. What a driver makes of a JDBC batch is not known.
func (e *Engine) adaptToBridge() {
	e.Pipelining = Proven
	e.BulkLoading = Unproven
	e.Dialect.Controls.CommitAlone = false
}

// BridgePID returns the id of the process that runs the JDBC driver, or 0 if there is none.
func (d *Database) BridgePID() int {
	if bridge, ok := d.dialers[0].(bridgeDialer); ok {
		return bridge.PID()
	}
	return 0
}

// FilesPerConnection returns how many of this process's file descriptors a connection takes.
func (d *Database) FilesPerConnection() int {
	if d.Embedded {
		return 2 // the database and its log
	}
	if bridge, ok := d.dialers[0].(bridgeDialer); ok {
		return bridge.FilesPerConnection()
	}
	return 1
}
