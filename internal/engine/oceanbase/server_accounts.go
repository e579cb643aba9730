package oceanbase

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/server"
)

// An observer cannot leave its port, so only passwords keep clients from committing to leased data. The three accounts
// that dbdyno made get another password for that time, and a server with any further account is not leased.

const (
	observerSysTenant      = "sys"
	observerSystemDatabase = "oceanbase"
	codeAccessDenied       = "1045"
)

// LeasePassword implements server.PasswordChanger. The password follows from the usual one, so that no kill and no
// snapshot can leave an observer to which nobody has the password. Stored data depends on this very formula.
func (serverDriver) LeasePassword(usual db.Secret) db.Secret {
	digest := sha256.Sum256([]byte("on loan: " + string(usual)))
	return db.Secret(fmt.Sprintf("%XXx9-", digest[:13]))
}

// observerRootTarget returns the target of a tenant's root, with the usual password. It is on loopback, since root in
// sys is open only to this machine.
func observerRootTarget(s *server.Server, at server.Address, tenantName string) (db.Target, error) {
	target, err := s.TargetAt(server.Address{Host: server.Loopback, Port: at.Port})
	if err != nil {
		return db.Target{}, err
	}
	target.User = "root@" + tenantName
	if tenantName == observerSysTenant {
		target.Database = observerSystemDatabase
	}
	target.Password, err = s.UsualPassword()
	return target, err
}

// rootConn is a connection of a tenant's root.
type rootConn struct {
	db.Conn
	tookLeasePassword bool
}

// logInAsRoot tries the usual password and the lease's, the likelier one first. The caller must close the connection.
func logInAsRoot(ctx context.Context, s *server.Server, at server.Address, tenantName string) (rootConn, error) {
	target, err := observerRootTarget(s, at, tenantName)
	if err != nil {
		return rootConn{}, err
	}
	usual := target.Password
	passwords := []db.Secret{usual, serverDriver{}.LeasePassword(usual)}
	if s.IsLeased() {
		slices.Reverse(passwords)
	}

	var conn db.Conn
	for _, password := range passwords {
		target.Password = password
		conn, err = server.Dial(ctx, target)
		if !db.RefusedWith(err, codeAccessDenied) {
			break
		}
	}
	return rootConn{Conn: conn, tookLeasePassword: target.Password != usual}, err
}

// execAsRoot runs statements in a tenant, on a connection of their own.
func execAsRoot(ctx context.Context, s *server.Server, at server.Address, tenantName string, sql ...string) error {
	root, err := logInAsRoot(ctx, s, at, tenantName)
	if err != nil {
		return err
	}
	defer root.Close()
	return db.Exec(ctx, root, sql...)
}

// SetPasswords implements server.PasswordChanger. Root in sys comes last, so its password vouches for the other two.
func (serverDriver) SetPasswords(ctx context.Context, s *server.Server, password db.Secret) error {
	identified := " IDENTIFIED BY " + server.QuotePassword(password)
	alterUser := "ALTER USER " + server.User + identified
	alterRoot := "ALTER USER root" + identified
	if err := execAsRoot(ctx, s, s.Address(), ServerTenant, alterUser, alterRoot); err != nil {
		return err
	}
	return execAsRoot(ctx, s, s.Address(), observerSysTenant, alterRoot)
}

// HasLeasePassword implements server.PasswordChanger.
func (serverDriver) HasLeasePassword(ctx context.Context, s *server.Server) (bool, error) {
	root, err := logInAsRoot(ctx, s, s.Address(), observerSysTenant)
	if err != nil {
		return false, err
	}
	root.Close()
	return root.tookLeasePassword, nil
}

// CheckNoOtherAccounts implements server.PasswordChanger.
func (serverDriver) CheckNoOtherAccounts(ctx context.Context, s *server.Server) error {
	var others []string
	for _, tenantName := range []string{observerSysTenant, ServerTenant} {
		found, err := otherLoginsIn(ctx, s, tenantName)
		if err != nil {
			return fmt.Errorf("list the accounts of the tenant %s: %w", tenantName, err)
		}
		others = append(others, found...)
	}
	if len(others) == 0 {
		return nil
	}
	return usage.Errorf("an observer keeps its port during trials, so these could commit there and lose it: %s; "+
		"lock each account with ALTER USER NAME ACCOUNT LOCK, or use a server of its own", server.ListFirstFew(others))
}

// otherLoginsIn lists a tenant's other accounts. For sys it adds the other tenants.
func otherLoginsIn(ctx context.Context, s *server.Server, tenantName string) ([]string, error) {
	root, err := logInAsRoot(ctx, s, s.Address(), tenantName)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	accounts, err := otherAccounts(ctx, root, tenantName)
	if err != nil || tenantName != observerSysTenant {
		return accounts, err
	}
	tenants, err := otherTenants(ctx, root)
	return append(accounts, tenants...), err
}

// otherAccounts lists a tenant's unlocked accounts that neither dbdyno nor the vendor made.
func otherAccounts(ctx context.Context, root db.Conn, tenantName string) ([]string, error) {
	rows, err := root.Query(ctx, "SELECT user_name, host FROM oceanbase.__all_user WHERE is_locked = 0 ORDER BY 1, 2")
	if err != nil {
		return nil, err
	}
	var others []string
	for _, row := range rows {
		name, host := row[0], row[1]
		isAdministrator := name == server.User && tenantName == ServerTenant
		isOurs := host == "%" && (name == "root" || isAdministrator)
		isVendors := name == "ORAAUDITOR" || name == "proxyro" || strings.HasPrefix(name, "__oceanbase_inner")
		if !isOurs && !isVendors {
			others = append(others, fmt.Sprintf("'%s'@'%s' in %s", name, host, tenantName))
		}
	}
	return others, nil
}

func otherTenants(ctx context.Context, sysRoot db.Conn) ([]string, error) {
	rows, err := sysRoot.Query(ctx, "SELECT tenant_name FROM oceanbase.__all_tenant ORDER BY 1")
	if err != nil {
		return nil, err
	}
	var others []string
	for _, row := range rows {
		name := row[0]
		// Version 4 keeps a tenant's own records in another tenant, to which nobody logs in.
		isMeta := strings.HasPrefix(name, "META$")
		if name != observerSysTenant && name != ServerTenant && !isMeta {
			others = append(others, "the tenant "+name)
		}
	}
	return others, nil
}
