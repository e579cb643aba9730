package server

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
)

// askBlank runs statements on an observer that has not been bootstrapped. That has no database to log in to and no
// tables, so dbdyno's own connections, which ask what it is, would fail.
func askBlank(ctx context.Context, at address, statements ...string) error {
	config := gomysql.NewConfig()
	config.User, config.Net, config.Addr, config.Logger = "root", "tcp", address{Loopback, at.port}.String(), &gomysql.NopLogger{}
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return err
	}
	pool := sql.OpenDB(connector)
	defer func() { _ = pool.Close() }()
	conn, err := pool.Conn(ctx)
	if err == nil {
		defer func() { _ = conn.Close() }()
	}
	for i := 0; err == nil && i < len(statements); i++ {
		_, err = conn.ExecContext(ctx, statements[i])
	}
	if refusal, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return &db.ServerError{Code: fmt.Sprint(refusal.Number), Message: refusal.Message}
	}
	return err
}

// rootTarget is root's account in the sys tenant, which is open only to this machine.
func (s *Server) rootTarget(at address) (db.Target, error) {
	target, err := s.target(address{Loopback, at.port})
	target.User, target.Database = "root@sys", "oceanbase"
	if err == nil {
		target.Password, err = s.usualPassword()
	}
	return target, err
}

// checkParameters makes sure that the observer is this one, and that it knew all its settings: it passes over a name
// that it lacks, and over one that is a tenant's.
func checkParameters(ctx context.Context, s *Server, at address) error {
	conn, err := s.loginAsRoot(ctx, at, sysTenant)
	if err != nil {
		return err
	}
	defer conn.Close()
	rows, err := conn.Query(ctx, "SELECT name, value FROM oceanbase.__all_virtual_sys_parameter_stat WHERE scope = 'CLUSTER'")
	if err != nil {
		return err
	}
	known := map[string]string{}
	for _, row := range rows {
		known[row[0]] = row[1]
	}
	if filepath.Clean(known["data_dir"]) != observerStore(s) {
		return errStranger
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(observerOptions(s))) {
		if _, has := known[name]; !has {
			errs = append(errs, fmt.Errorf("%s has no parameter %s for the cluster%s. A tenant's parameters and variables are set in it, with SQL",
				s.Program, name, spelling.Hint(name, slices.Sorted(maps.Keys(known)))))
		}
	}
	return usage.Mark(errors.Join(errs...))
}

// furnish bootstraps the cluster, and at once gives root a password, since an observer listens on all addresses.
func (oceanBase) furnish(ctx context.Context, s *Server, at address) error {
	mark := s.markLogs()
	err := askBlank(ctx, at, "SET SESSION ob_query_timeout = 1000000000", fmt.Sprintf("ALTER SYSTEM BOOTSTRAP ZONE '%s' SERVER '%s'", observerZone, rpcAddress(at)))
	if err != nil {
		return fmt.Errorf("bootstrap: %w%s", err, s.cause(s.logFrom(mark)))
	}
	root, err := s.rootTarget(at)
	if err != nil {
		return err
	}
	if err := askBlank(ctx, at, "ALTER USER root IDENTIFIED BY "+quote(root.Password), "SET GLOBAL ob_tcp_invited_nodes = '"+Loopback+"'"); err != nil {
		return fmt.Errorf("give root a password: %w", err)
	}
	if err := awaitService(ctx, root); err != nil {
		return fmt.Errorf("wait for the observer to serve: %w%s", err, s.cause(s.logFrom(mark)))
	}
	if err := checkParameters(ctx, s, at); err != nil {
		return err
	}
	return s.createTenant(ctx, root)
}

// awaitService waits for the observer's first heartbeat, before which the cluster has no place for a unit.
func awaitService(ctx context.Context, root db.Target) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	conn, err := dial(ctx, root)
	if err != nil {
		return err
	}
	defer conn.Close()
	stopped := await(ctx, func() (serves bool) {
		serves, err = engine.Exists(ctx, conn, "SELECT 1 FROM oceanbase.__all_server WHERE UPPER(status) = 'ACTIVE' AND start_service_time > 0")
		return serves || err != nil
	})
	return cmp.Or(stopped, err)
}

// createTenant gives the tenant all that sys leaves. Its journal is not kept, since destroying the server undoes all.
func (s *Server) createTenant(ctx context.Context, root db.Target) error {
	// The server's own settings are named, so that none for benchmarks takes their place.
	request := tenant.Request{Name: Tenant, Database: Database, Password: root.Password, AllowHosts: "%", Parameters: observerOptions(s)}
	if net.ParseIP(s.Listen).IsLoopback() {
		request.AllowHosts = Loopback
	}
	journal, remove, err := scratch.Make("", "tenant-")
	if err != nil {
		return err
	}
	defer remove()
	request.Journal = journal
	made, err := tenant.Create(ctx, root, request)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\nrun the command again") // which is not for a server that is about to go
		return cmp.Or(ctx.Err(), fmt.Errorf("create the tenant: %s", reason))
	}
	conn, err := dial(ctx, made.Target)
	if err != nil {
		return err
	}
	defer conn.Close()
	return db.Exec(ctx, conn, "CREATE USER "+User+" IDENTIFIED BY "+quote(root.Password), "GRANT ALL PRIVILEGES ON *.* TO "+User+" WITH GRANT OPTION")
}
