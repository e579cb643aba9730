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
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

// The versions that the tests use.
const (
	// FirstVersion3 is the only one whose max_connections is low.
	FirstVersion3 = "3.1.0"
	Version3      = "3.1.4"
	Version4      = "4.3.3.0"
	// LaterVersion4 keeps a session awake while it waits for a row.
	LaterVersion4 = "4.3.5.0"
)

// Pipelining says what becomes of commands that arrive before the previous command has been answered.
type Pipelining uint8

// The ways to treat pipelined commands.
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
	// Cluster, if it is set, makes the stand-in act as the proxy of a cluster with that name.
	Cluster string
	// Blank leaves it to ALTER SYSTEM BOOTSTRAP to make the cluster, which must name the Zone.
	Blank bool
	Zone  string
	// File, if it is set, keeps the cluster from one start to the next.
	File string

	CPUs                               int
	MemoryLimit, SystemMemory, LogDisk bytesize.Size
	// Parameters replaces defaults. As on a real server, _ob_enable_prepared_statement is off on 3.x,
	// and open_cursors bounds the prepared statements of a session on 4.x.
	Parameters map[string]string
	// Compaction is how long a major compaction takes.
	Compaction time.Duration
	Pipelining Pipelining
	// RefusePreparedCalls has CALL work only as text.
	RefusePreparedCalls bool
}

func (o Options) withDefaults() Options {
	o.Listen = cmp.Or(o.Listen, "127.0.0.1:0")
	o.Version = cmp.Or(o.Version, Version4)
	o.Zone = cmp.Or(o.Zone, "zone1")
	o.CPUs = cmp.Or(o.CPUs, 16)
	o.MemoryLimit = cmp.Or(o.MemoryLimit, 80*bytesize.GB)
	o.SystemMemory = cmp.Or(o.SystemMemory, 30*bytesize.GB)
	o.LogDisk = cmp.Or(o.LogDisk, 200*bytesize.GB)
	return o
}

// Server is a running stand-in.
type Server struct {
	options             Options
	major, minor, patch int
	address             *net.TCPAddr
	started             time.Time

	mutex   sync.Mutex
	cluster cluster
	faults  []*Injection
	log     []Logged
	// rowWaits counts the waits for a row that faults have made, which took rowWaitTime together.
	rowWaits    int64
	rowWaitTime time.Duration
}

// Logged is a statement that changed the cluster, with the tenant of the session that sent it.
type Logged struct{ Tenant, SQL string }

// Start serves until ctx ends.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options.withDefaults(), started: time.Now()}
	_, err := fmt.Sscanf(s.options.Version, "%d.%d.%d", &s.major, &s.minor, &s.patch)
	if err != nil || len(options.Backend.Hosts) != 1 {
		return nil, errors.New("the stand-in needs a version such as 4.3.3.0, and a backend with one host")
	}
	if err := s.loadCluster(); err != nil {
		return nil, err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.options.Listen)
	if err != nil {
		return nil, err
	}
	s.address = listener.Addr().(*net.TCPAddr)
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

func (s *Server) isVersion3() bool { return s.major < 4 }

// isBefore4 reports whether the version is older than 4.minor.
func (s *Server) isBefore4(minor int) bool {
	return s.isVersion3() || (s.major == 4 && s.minor < minor)
}

// Port returns the port that the stand-in listens on.
func (s *Server) Port() int { return s.address.Port }

// Target returns the account of a user in a tenant. At first root@sys has no password.
func (s *Server) Target(user, tenant, database string) db.Target {
	target := db.Target{
		Scheme:   obinfo.Scheme,
		Hosts:    []db.Host{{Name: s.address.IP.String(), Port: s.Port()}},
		User:     user + "@" + tenant,
		Database: database,
		Params:   map[string]string{},
	}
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

// Tenant describes a tenant that a test adds without statements. It takes none of the cluster's resources.
type Tenant struct {
	Name   string
	Oracle bool
	// Passwords holds each user's password. All users but root have rights on tables alone.
	Passwords map[string]string
	// Databases are added to "test", which every tenant has.
	Databases []string
}

// AddTenant adds a tenant. If it exists, its users are replaced.
func (s *Server) AddTenant(added Tenant) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t := s.cluster.Tenants[added.Name]
	if t == nil {
		t = s.cluster.addTenant(added.Name)
	}
	t.Oracle = added.Oracle
	t.Passwords = added.Passwords
	t.Databases = append(t.Databases, added.Databases...)
}

// SetStandby makes a tenant a standby, which only reads, or the primary again. Its read_only stays as it is.
func (s *Server) SetStandby(tenant string, isStandby bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.cluster.Tenants[tenant].Standby = isStandby
}

// NewDatabase returns root's account on an empty database, in the tenant "bench".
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
