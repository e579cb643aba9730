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
	"github.com/dbdyno/dbdyno/internal/engine/opengauss"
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

// Options describes the server that the stand-in plays. All but Backend have defaults.
type Options struct {
	// Backend is PostgreSQL and a superuser of it, who becomes a system administrator with the same password.
	// CREATE USER makes more users.
	Backend db.Target
	// Listen is by default a free port on 127.0.0.1.
	Listen string
	// TLS, if it is set, makes the stand-in offer encryption.
	TLS *tls.Config

	// Product and Version are by default openGauss and 5.0.0.
	Product, Version string
	// HBA is the method that pg_hba.conf names, and Stored is how passwords are kept. Both are SHA256 by default.
	// MD5 with SHA256 makes the login that is called md5_sha256.
	HBA, Stored Method
	// Iterations is auth_iteration_count.
	Iterations int
	// Settings holds what postgresql.conf would say, in each setting's own unit. Only session_timeout,
	// track_activities and sql_compatibility have an effect; the others are just shown.
	Settings map[string]string

	// These are faults that openGauss is not known to have.
	RefuseBinaryCopy, GoOnAfterError bool
}

func (o Options) withDefaults() Options {
	o.Listen = cmp.Or(o.Listen, "127.0.0.1:0")
	o.Product = cmp.Or(o.Product, "openGauss")
	o.Version = cmp.Or(o.Version, "5.0.0")
	o.HBA = cmp.Or(o.HBA, SHA256)
	o.Stored = cmp.Or(o.Stored, SHA256)
	o.Iterations = cmp.Or(o.Iterations, 10000)

	settings := map[string]string{
		"server_version":     "9.2.4",
		"server_version_num": "90204",
		"sql_compatibility":  "A",
		"session_timeout":    "600",
	}
	maps.Copy(settings, o.Settings)
	o.Settings = settings
	return o
}

// StandIn is a running stand-in.
type StandIn struct {
	options  Options
	version  installed.Version
	settings *catalog.Catalog
	listener net.Listener
	stop     context.CancelFunc
	sessions sync.WaitGroup

	// installing is held while the stand-in's catalog is put into a database.
	installing sync.Mutex

	mutex    sync.Mutex
	accounts map[string]*account
	logins   []Login
}

// Login is a client's attempt to get in.
type Login struct {
	Protocol int    // the minor version
	Method   string // sha256, md5_sha256, md5, sm3 or trust
	TLS      bool
	// Answered is false if the client hung up in place of giving a password, which does not count as a failure.
	Answered, Accepted bool
}

// Start starts a stand-in, which listens until Close. The context is only for starting.
func Start(ctx context.Context, options Options) (*StandIn, error) {
	if len(options.Backend.Hosts) != 1 {
		return nil, errors.New("the stand-in needs the one host of a PostgreSQL server")
	}
	options = options.withDefaults()
	version, err := installed.ParseVersion(options.Version)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &StandIn{
		options:  options,
		version:  version,
		settings: catalog.Nearest(opengauss.Scheme, version),
		listener: listener,
		stop:     stop,
		accounts: map[string]*account{},
	}
	s.addAccount(options.Backend.User, string(options.Backend.Password))
	s.sessions.Go(func() { s.accept(ctx) })
	return s, nil
}

func (s *StandIn) accept(ctx context.Context) {
	for {
		client, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.sessions.Go(func() { s.serve(ctx, client) })
	}
}

// Host returns the address that the stand-in listens on.
func (s *StandIn) Host() db.Host {
	address := s.listener.Addr().(*net.TCPAddr)
	return db.Host{Name: address.IP.String(), Port: address.Port}
}

// Target returns the way to one of the backend's databases through the stand-in.
func (s *StandIn) Target(backend db.Target) db.Target {
	target := backend
	target.Scheme = opengauss.Scheme
	target.Hosts = []db.Host{s.Host()}
	target.Params = map[string]string{}
	return target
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
