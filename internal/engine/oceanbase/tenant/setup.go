package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
)

// setUpTenant gives a tenant that exists its password, its database and its settings.
func (c *creation) setUpTenant(ctx context.Context) error {
	inside, err := c.logInToTenant(ctx)
	if err != nil {
		return err
	}
	defer inside.Close()

	r := &c.request
	if c.existing.hasTenant && r.AllowHosts == "" {
		if err := c.keepChosenHosts(ctx, inside); err != nil {
			return err
		}
	}
	for _, statement := range r.setupStatements() {
		if err := c.execInTenant(ctx, inside, statement); err != nil {
			return err
		}
	}
	if r.Password == "" {
		c.report.notef("the tenant's root has no password, and only %s may connect; "+
			"to let other hosts in, run this again with %s",
			cmp.Or(r.AllowHosts, localHosts(c.clientAddress)), PasswordVariable)
	}

	observers := c.free.unitsPerZone * len(c.free.zones)
	settings, notes := r.settings(c.version, c.journal.Size.CPUs, observers)
	c.report.Notes = append(c.report.Notes, notes...)
	if err := c.applySettings(ctx, inside, settings); err != nil {
		return err
	}

	c.report.Exists = true
	c.report.Target = rootTarget(c.target, r.Name, r.Database, r.Password)
	c.report.URL = c.report.Target.String()
	return nil
}

// logInToTenant waits until the observers know the tenant. Its root has either no password yet, or the requested one.
func (c *creation) logInToTenant(ctx context.Context) (db.Conn, error) {
	isNew := !c.existing.hasTenant
	passwords := []db.Secret{c.request.Password, ""}
	transientCodes := []string{codeTenantNotHere, codeStarting}
	if isNew {
		passwords = []db.Secret{""}
		transientCodes = append(transientCodes, codeAccessDenied)
	}

	var conn db.Conn
	var err error
	interrupted := poll(ctx, time.Minute, func() (bool, error) {
		conn, err = c.tryPasswords(ctx, passwords)
		return !db.RefusedWith(err, transientCodes...), nil
	})
	switch {
	case !isNew && db.RefusedWith(err, codeAccessDenied):
		return nil, fmt.Errorf("log in to the tenant: %w; the tenant's own is in %s or --tenant-password-file",
			err, PasswordVariable)
	case err != nil:
		return nil, fmt.Errorf("log in to the tenant: %w", err)
	case interrupted != nil:
		return nil, fmt.Errorf("log in to the tenant: %w", interrupted)
	default:
		return conn, nil
	}
}

// tryPasswords logs in as the tenant's root with the first password that is not denied.
func (c *creation) tryPasswords(ctx context.Context, passwords []db.Secret) (conn db.Conn, err error) {
	root := rootTarget(c.target, c.tenant, "oceanbase", "")
	// A password in ~/.my.cnf or MYSQL_PWD is the password of sys.
	root.Params = map[string]string{mysql.SkipPassword: "1"}
	maps.Copy(root.Params, c.target.Params)

	for _, password := range passwords {
		root.Password = password
		_, conn, err = connect(ctx, root)
		if !db.RefusedWith(err, codeAccessDenied) {
			break
		}
	}
	return conn, err
}

// keepChosenHosts takes into the request the hosts that the tenant admits, if somebody has chosen them.
func (c *creation) keepChosenHosts(ctx context.Context, inside db.Conn) error {
	variables, err := readTenantVariables(ctx, inside)
	if err != nil {
		return err
	}
	if hosts := variables[invitedNodes]; hosts != localHosts(c.clientAddress) {
		c.request.AllowHosts = hosts
	}
	return nil
}

// execInTenant runs one of the setup statements, with the real password in place of its stars.
func (c *creation) execInTenant(ctx context.Context, inside db.Conn, statement Statement) error {
	sql := statement.SQL
	setsPassword := strings.HasPrefix(sql, setPasswordPrefix)
	if setsPassword {
		sql = setPasswordPrefix + quote(string(c.request.Password))
	}

	err := db.Exec(ctx, inside, sql)
	if refusal, ok := errors.AsType[*db.ServerError](err); ok && setsPassword { // whose message may quote the password
		return fmt.Errorf("the tenant refused root's password, with error %s", refusal.Code)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", statement.SQL, err)
	}
	c.report.add(statement)
	return nil
}
