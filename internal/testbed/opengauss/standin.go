// Package opengauss is a stand-in for openGauss: a proxy in front of PostgreSQL 15 that logs clients in, answers and
// refuses as openGauss's source does, and translates what only openGauss has. The SQL is still run by PostgreSQL, so
// it says nothing of openGauss's planner, locks or speed.
package opengauss

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// Method is a method of pg_hba.conf, or a way to store passwords.
type Method string

// The methods.
const (
	SHA256 Method = "sha256"
	MD5    Method = "md5"
	SM3    Method = "sm3"
	Trust  Method = "trust"      // only in pg_hba.conf
	Both   Method = "sha256+md5" // only for storing
	// Bare is only for storing: sha256 with 2048 iterations that the stored text does not name. No released openGauss
	// has that, but its JDBC driver assumes it for md5_sha256.
	Bare Method = "bare"
)

// Options says what the stand-in is. All but Backend may be left out.
type Options struct {
	// Backend is PostgreSQL and a superuser of it, who becomes a system administrator with the same password.
	// CREATE USER makes more users.
	Backend db.Target
	// Listen is a free port on 127.0.0.1 unless it is given.
	Listen string
	// TLS makes it offer encryption.
	TLS *tls.Config

	// Product and Version are openGauss and 5.0.0 unless they are given.
	Product, Version string
	// HBA is the method that pg_hba.conf names, and Stored how passwords are kept. Both are SHA256 by default, and
	// md5_sha256 is MD5 with SHA256.
	HBA, Stored Method
	// Iterations is auth_iteration_count.
	Iterations int
	// Settings is what postgresql.conf would say, in each setting's own unit. Only session_timeout, track_activities
	// and sql_compatibility have an effect; the others are just shown.
	Settings map[string]string

	// These are faults that openGauss is not known to have.
	RefuseBinaryCopy, GoOnAfterError bool
}

// StandIn is a running stand-in.
type StandIn struct {
	options  Options
	version  installed.Version
	settings *catalog.Catalog
	listener net.Listener
	stop     context.CancelFunc
	sessions sync.WaitGroup

	installing sync.Mutex
	mutex      sync.Mutex
	accounts   map[string]*account
	logins     []Login
}

// Login is a client's attempt to get in.
type Login struct {
	Protocol int    // the minor version
	Method   string // sha256, md5_sha256, md5, sm3 or trust
	TLS      bool
	// Answered is false if the client hung up instead, which is no failure.
	Answered, Accepted bool
}

// Start listens until Close. The context is only for starting.
func Start(ctx context.Context, options Options) (*StandIn, error) {
	if len(options.Backend.Hosts) != 1 {
		return nil, errors.New("the stand-in needs the one host of a PostgreSQL server")
	}
	options.Product, options.Version = cmp.Or(options.Product, "openGauss"), cmp.Or(options.Version, "5.0.0")
	options.HBA, options.Stored, options.Iterations = cmp.Or(options.HBA, SHA256), cmp.Or(options.Stored, SHA256), cmp.Or(options.Iterations, 10000)
	settings := map[string]string{"server_version": "9.2.4", "server_version_num": "90204", "sql_compatibility": "A", "session_timeout": "600"}
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	version, err := installed.ParseVersion(options.Version)
	if err != nil {
		return nil, err
	}
	s := &StandIn{options: options, version: version, settings: catalog.Nearest(db.OpenGauss, version), accounts: map[string]*account{}}
	s.addAccount(options.Backend.User, string(options.Backend.Password))
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(options.Listen, "127.0.0.1:0")); err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.sessions.Go(func() {
		for {
			client, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.sessions.Go(func() { s.serve(ctx, client) })
		}
	})
	return s, nil
}

// Host is where it listens.
func (s *StandIn) Host() db.Host {
	address := s.listener.Addr().(*net.TCPAddr)
	return db.Host{Name: address.IP.String(), Port: address.Port}
}

// Target is a database of the backend as it is reached through the stand-in.
func (s *StandIn) Target(backend db.Target) db.Target {
	backend.Scheme, backend.Hosts, backend.Params = db.OpenGauss, []db.Host{s.Host()}, map[string]string{}
	return backend
}

// Logins lists the attempts that have ended.
func (s *StandIn) Logins() []Login {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.logins)
}

// Close ends all connections.
func (s *StandIn) Close() {
	_ = s.listener.Close()
	s.stop()
	s.sessions.Wait()
}
