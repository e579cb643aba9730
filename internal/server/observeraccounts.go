package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

// An observer cannot leave its port, so only passwords keep clients from committing to data that is on loan. The three
// accounts that dbdyno made get another password for that time, and a server with any further account is not lent.

const (
	sysTenant    = "sys"
	accessDenied = "1045"
)

// lentPassword is that of an observer's accounts while its data is on loan. It follows from the usual one, so that no
// kill and no snapshot can leave an observer to which nobody has the password.
func lentPassword(usual db.Secret) db.Secret {
	digest := sha256.Sum256([]byte("on loan: " + string(usual)))
	return db.Secret(fmt.Sprintf("%XXx9-", digest[:13]))
}

// rootLogin is a connection of a tenant's root.
type rootLogin struct {
	db.Conn
	// lent is true if it took the password for data on loan.
	lent bool
}

// loginAsRoot takes whichever of the two passwords holds. The caller must close the connection.
func (s *Server) loginAsRoot(ctx context.Context, at address, tenant string) (rootLogin, error) {
	target, err := s.rootTarget(at)
	if err != nil {
		return rootLogin{}, err
	}
	if tenant != sysTenant {
		target.User, target.Database = "root@"+tenant, Database
	}
	usual := target.Password
	passwords := []db.Secret{usual, lentPassword(usual)}
	if s.borrowed {
		slices.Reverse(passwords)
	}
	var conn db.Conn
	for _, target.Password = range passwords {
		conn, err = dial(ctx, target)
		if !db.RefusedWith(err, accessDenied) {
			break
		}
	}
	return rootLogin{conn, target.Password != usual}, err
}

// execAsRoot runs statements in a tenant, on a connection of their own.
func (s *Server) execAsRoot(ctx context.Context, at address, tenant string, statements ...string) error {
	root, err := s.loginAsRoot(ctx, at, tenant)
	if err != nil {
		return err
	}
	defer root.Close()
	return db.Exec(ctx, root, statements...)
}

// setObserverPasswords gives one password to the administrator and to both roots. That of sys is last.
func (s *Server) setObserverPasswords(ctx context.Context, password db.Secret) error {
	identified := " IDENTIFIED BY " + quote(password)
	if err := s.execAsRoot(ctx, s.address(), Tenant, "ALTER USER "+User+identified, "ALTER USER root"+identified); err != nil {
		return err
	}
	return s.execAsRoot(ctx, s.address(), sysTenant, "ALTER USER root"+identified)
}

// restoreObserverPasswords gives the accounts their usual password back.
func (s *Server) restoreObserverPasswords(ctx context.Context) error {
	usual, err := s.usualPassword()
	if err == nil {
		err = s.setObserverPasswords(ctx, usual)
	}
	if err != nil {
		return fmt.Errorf("give %s and root their password back: %w", User, err)
	}
	return nil
}

// restorePasswordsIfLent is for an observer that has just started on data of its own. That may come from a snapshot
// which was taken during a loan.
func (s *Server) restorePasswordsIfLent(ctx context.Context) error {
	root, err := s.loginAsRoot(ctx, s.address(), sysTenant)
	if err != nil {
		return err
	}
	root.Close()
	if !root.lent {
		return nil
	}
	return s.restoreObserverPasswords(ctx)
}

// checkNoOtherAccounts refuses a running observer to which anyone could log in with a password that dbdyno does not change.
func (s *Server) checkNoOtherAccounts(ctx context.Context) error {
	var others []string
	for _, tenant := range []string{sysTenant, Tenant} {
		found, err := s.otherAccounts(ctx, tenant)
		if err != nil {
			return fmt.Errorf("list the accounts of the tenant %s: %w", tenant, err)
		}
		others = append(others, found...)
	}
	if len(others) == 0 {
		return nil
	}
	return usage.Mark(fmt.Errorf("an observer keeps its port during trials, so these could commit there and lose it: %s; "+
		"lock each account with ALTER USER NAME ACCOUNT LOCK, or use a server of its own", Brief(others)))
}

// otherAccounts lists a tenant's unlocked accounts that neither dbdyno nor the vendor made. For sys it adds the other tenants.
func (s *Server) otherAccounts(ctx context.Context, tenant string) (others []string, err error) {
	root, err := s.loginAsRoot(ctx, s.address(), tenant)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	accounts, err := root.Query(ctx, "SELECT user_name, host FROM oceanbase.__all_user WHERE is_locked = 0 ORDER BY 1, 2")
	if err != nil {
		return nil, err
	}
	for _, row := range accounts {
		name, host := row[0], row[1]
		ours := host == "%" && (name == "root" || (name == User && tenant == Tenant))
		vendors := name == "ORAAUDITOR" || name == "proxyro" || strings.HasPrefix(name, "__oceanbase_inner")
		if !ours && !vendors {
			others = append(others, fmt.Sprintf("'%s'@'%s' in %s", name, host, tenant))
		}
	}
	if tenant != sysTenant {
		return others, nil
	}
	tenants, err := root.Query(ctx, "SELECT tenant_name FROM oceanbase.__all_tenant ORDER BY 1")
	for _, row := range tenants {
		// Version 4 keeps a tenant's own records in another, to which nobody logs in.
		if name := row[0]; name != sysTenant && name != Tenant && !strings.HasPrefix(name, "META$") {
			others = append(others, "the tenant "+name)
		}
	}
	return others, err
}
