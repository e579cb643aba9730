// Package oceanbase stands in for OceanBase, as a proxy in front of a real MySQL.
//
// It has OceanBase's logins, variables, parameters, tenant commands, table groups and views, as the vendor's
// manuals and source give them for the version, and refuses what that version lacks. The tables, and so the
// planner, the locks and the isolation levels, are MySQL's.
package oceanbase

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The versions that the tests use.
const (
	Version3 = "3.1.4"
	Version4 = "4.3.3.0"
)

// Pipelining is what becomes of commands that arrive before the answer to the one before them.
type Pipelining uint8

// The ways with such commands.
const (
	Answer Pipelining = iota
	Drop              // they are lost, and the connection goes on
	Hang              // nothing is answered any more
	Cut               // the connection is closed
)

// Options describes a cluster of one observer. All but Backend have defaults.
type Options struct {
	// Backend is an administrator's account on a MySQL, by TCP or socket.
	Backend db.Target
	Listen  string
	Version string
	// Cluster, if it is set, makes this the proxy of a cluster with that name.
	Cluster string
	// Blank leaves it to ALTER SYSTEM BOOTSTRAP to make the cluster, with this zone.
	Blank bool
	Zone  string
	// File, if it is set, keeps the cluster from one start to the next.
	File string

	CPUs                               int
	MemoryLimit, SystemMemory, LogDisk bytesize.Size
	// Parameters replaces defaults. As on a real server, _ob_enable_prepared_statement is off on 3.x,
	// and open_cursors bounds the prepared statements of a session on 4.x.
	Parameters map[string]string
	// Compaction is how long one takes.
	Compaction time.Duration
	Pipelining Pipelining
}

// Server is a running stand-in.
type Server struct {
	options      Options
	major, minor int
	address      *net.TCPAddr
	started      time.Time

	mutex   sync.Mutex
	cluster cluster
	faults  []*Injection
	log     []Logged
}

// Logged is a statement that changed the cluster, with the tenant of the session that sent it.
type Logged struct{ Tenant, SQL string }

// Start serves until ctx ends.
func Start(ctx context.Context, options Options) (*Server, error) {
	o := &options
	o.Version, o.Zone, o.CPUs = cmp.Or(o.Version, Version4), cmp.Or(o.Zone, "zone1"), cmp.Or(o.CPUs, 16)
	o.MemoryLimit, o.SystemMemory, o.LogDisk = cmp.Or(o.MemoryLimit, 80*bytesize.GB), cmp.Or(o.SystemMemory, 30*bytesize.GB), cmp.Or(o.LogDisk, 200*bytesize.GB)
	s := &Server{options: options, started: time.Now()}
	if _, err := fmt.Sscanf(o.Version, "%d.%d", &s.major, &s.minor); err != nil || len(o.Backend.Hosts) != 1 {
		return nil, errors.New("the stand-in needs a version such as 4.3.3.0, and a backend with one host")
	}
	if err := s.restore(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s.address, _ = listener.Addr().(*net.TCPAddr)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(ctx, client)
		}
	}()
	return s, nil
}

// since4 is true from that release of 4.x on.
func (s *Server) since4(minor int) bool { return s.major > 4 || (s.major == 4 && s.minor >= minor) }

// Port is the one that it listens on.
func (s *Server) Port() int { return s.address.Port }

// Target is the account of a user in a tenant. That of root@sys has no password at first.
func (s *Server) Target(user, tenant, database string) db.Target {
	target := db.Target{Scheme: db.OceanBase, Hosts: []db.Host{{Name: s.address.IP.String(), Port: s.Port()}}, User: user + "@" + tenant,
		Database: database, Params: map[string]string{}}
	if s.options.Cluster != "" {
		target.User += "#" + s.options.Cluster
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if t := s.cluster.Tenants[tenant]; t != nil {
		target.Password = db.Secret(t.Passwords[user])
	}
	return target
}

// Tenant is one that is added without statements, and takes none of the cluster's resources.
type Tenant struct {
	Name   string
	Oracle bool
	// Passwords is by user. All but root have rights on tables alone.
	Passwords map[string]string
	Databases []string // beside test
}

// AddTenant adds a tenant, or replaces the users of one.
func (s *Server) AddTenant(added Tenant) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t := s.cluster.Tenants[added.Name]
	if t == nil {
		t = s.addTenant(added.Name)
	}
	t.Oracle, t.Passwords, t.Databases = added.Oracle, added.Passwords, append(t.Databases, added.Databases...)
}

// NewDatabase returns root's account on an empty database, in the tenant bench.
func (s *Server) NewDatabase(password string) db.Target {
	name := "db" + strings.ToLower(rand.Text()[:8])
	s.AddTenant(Tenant{Name: "bench", Passwords: map[string]string{"root": password}, Databases: []string{name}})
	return s.Target("root", "bench", name)
}

// Log returns the statements that have changed the cluster so far.
func (s *Server) Log() []Logged {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.log)
}
