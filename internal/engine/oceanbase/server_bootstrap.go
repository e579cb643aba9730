package oceanbase

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/dbdyno/dbdyno/internal/base/scratch"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/tenant"
	"github.com/dbdyno/dbdyno/internal/server"
)

// execBeforeBootstrap runs statements on an observer that has not been bootstrapped. Such an observer has no database
// to log in to and no tables, so dbdyno's own connections would fail when they ask what it is.
func execBeforeBootstrap(ctx context.Context, at server.Address, statements ...string) error {
	err := execWithPlainDriver(ctx, at, statements)
	if refusal, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return &db.ServerError{Code: fmt.Sprint(refusal.Number), Message: refusal.Message}
	}
	return err
}

func execWithPlainDriver(ctx context.Context, at server.Address, statements []string) error {
	config := gomysql.NewConfig()
	config.User = "root"
	config.Net = "tcp"
	config.Addr = server.Address{Host: server.Loopback, Port: at.Port}.String()
	config.Logger = &gomysql.NopLogger{}
	plain, err := gomysql.NewConnector(config)
	if err != nil {
		return err
	}
	pool := sql.OpenDB(plain)
	defer func() { _ = pool.Close() }()

	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// checkObserverParameters makes sure that the observer is this one, and that it knew all its settings. An observer
// passes over a name that it lacks, and over a parameter that is a tenant's.
func checkObserverParameters(ctx context.Context, s *server.Server, at server.Address) error {
	known, err := readObserverParameters(ctx, s, at)
	if err != nil {
		return err
	}
	if filepath.Clean(known["data_dir"]) != observerStore(s) {
		return server.ErrOtherServer
	}

	var errs []error
	for _, name := range slices.Sorted(maps.Keys(observerOptions(s))) {
		if _, ok := known[name]; ok {
			continue
		}
		hint := spelling.Hint(name, slices.Sorted(maps.Keys(known)))
		errs = append(errs, fmt.Errorf("%s has no parameter %s for the cluster%s. "+
			"A tenant's parameters and variables are set in it, with SQL", s.Program, name, hint))
	}
	return usage.Mark(errors.Join(errs...))
}

func readObserverParameters(ctx context.Context, s *server.Server, at server.Address) (map[string]string, error) {
	root, err := logInAsRoot(ctx, s, at, observerSysTenant)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	rows, err := root.Query(ctx,
		"SELECT name, value FROM oceanbase.__all_virtual_sys_parameter_stat WHERE scope = 'CLUSTER'")
	if err != nil {
		return nil, err
	}
	parameters := map[string]string{}
	for _, row := range rows {
		parameters[row[0]] = row[1]
	}
	return parameters, nil
}

// CreateUserAndDatabase implements server.Driver. It bootstraps the cluster, and at once gives root a password, since
// an observer listens on all addresses.
func (serverDriver) CreateUserAndDatabase(ctx context.Context, s *server.Server, at server.Address) error {
	mark := s.MarkLogs()
	slog.Debug("bootstrapping an observer", "directory", s.Directory)
	bootstrap := fmt.Sprintf("ALTER SYSTEM BOOTSTRAP ZONE '%s' SERVER '%s'", observerZone, observerRPCAddress(at))
	if err := execBeforeBootstrap(ctx, at, "SET SESSION ob_query_timeout = 1000000000", bootstrap); err != nil {
		return fmt.Errorf("bootstrap: %w%s", err, s.CauseSince(mark))
	}

	root, err := observerRootTarget(s, at, observerSysTenant)
	if err != nil {
		return err
	}
	err = execBeforeBootstrap(ctx, at,
		"ALTER USER root IDENTIFIED BY "+server.QuotePassword(root.Password),
		"SET GLOBAL ob_tcp_invited_nodes = '"+server.Loopback+"'")
	if err != nil {
		return fmt.Errorf("give root a password: %w", err)
	}

	if err := awaitObserverService(ctx, root); err != nil {
		return fmt.Errorf("wait for the observer to serve: %w%s", err, s.CauseSince(mark))
	}
	if err := checkObserverParameters(ctx, s, at); err != nil {
		return err
	}
	tenantRoot, err := createServerTenant(ctx, s, root)
	if err != nil {
		return err
	}
	return createServerUser(ctx, tenantRoot, root.Password)
}

// awaitObserverService waits for the observer's first heartbeat, before which the cluster has no place for a unit.
func awaitObserverService(ctx context.Context, root db.Target) error {
	const query = "SELECT 1 FROM oceanbase.__all_server WHERE UPPER(status) = 'ACTIVE' AND start_service_time > 0"
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	conn, err := server.Dial(ctx, root)
	if err != nil {
		return err
	}
	defer conn.Close()

	var queryErr error
	waitErr := server.Await(ctx, func() bool {
		var serves bool
		serves, queryErr = engine.Exists(ctx, conn, query)
		return serves || queryErr != nil
	})
	if waitErr != nil {
		return waitErr
	}
	return queryErr
}

// createServerTenant makes a tenant with all that sys leaves, and returns the target of the tenant's root. The
// tenant's journal is not kept, since destroying the server undoes everything.
func createServerTenant(ctx context.Context, s *server.Server, root db.Target) (db.Target, error) {
	journal, removeJournal, err := scratch.Make("", "tenant-")
	if err != nil {
		return db.Target{}, err
	}
	defer removeJournal()

	request := tenant.Request{
		Name:       ServerTenant,
		Database:   server.Database,
		Password:   root.Password,
		AllowHosts: "%",
		Journal:    journal,
		// The server's own settings are named, so that no parameter for benchmarks takes their place.
		Parameters: observerOptions(s),
	}
	if net.ParseIP(s.Listen).IsLoopback() {
		request.AllowHosts = server.Loopback
	}
	created, err := tenant.Create(ctx, root, request)
	if err == nil {
		return created.Target, nil
	}
	if ctx.Err() != nil {
		return db.Target{}, ctx.Err()
	}
	if unfinished, ok := errors.AsType[*tenant.UnfinishedError](err); ok {
		err = unfinished.Cause // its advice is not for a server that is about to go
	}
	// The error is not wrapped, since a tenant that does not fit is no mistake on this command's line.
	return db.Target{}, errors.New("create the tenant: " + err.Error())
}

func createServerUser(ctx context.Context, tenantRoot db.Target, password db.Secret) error {
	conn, err := server.Dial(ctx, tenantRoot)
	if err != nil {
		return err
	}
	defer conn.Close()
	return db.Exec(ctx, conn,
		"CREATE USER "+server.User+" IDENTIFIED BY "+server.QuotePassword(password),
		"GRANT ALL PRIVILEGES ON *.* TO "+server.User+" WITH GRANT OPTION")
}
