package tenant

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/db/mysql"
)

var errNoLogDisk = errors.New("--log-disk: on 3.x all tenants share the log's disk")

// Plan is what Create would do on a version, with a word for each thing that only a cluster knows. An empty version is the newest.
func Plan(assumed string, r Request) (*Report, error) {
	v, err := version(assumed), r.check()
	if v.isOld() && r.LogDisk != 0 {
		err = errors.Join(err, errNoLogDisk)
	}
	if err != nil {
		return nil, usage.Mark(err)
	}
	report, resources, unknown := newReport(r.Name, assumed), resourcesOf(r.Name, "xxxxxx"), room{zones: []string{"<zone>"}}
	report.Size = r.Size
	report.add(v.createUnit(resources, r.Size, unknown))
	report.add(createPool(resources, unknown))
	report.add(v.createTenant(r.Name, resources, unknown, nearHosts("<this host>")))
	report.Statements = append(report.Statements, r.furnishing()...)
	settings, notes := r.settings(v, r.CPUs, 1)
	for _, s := range settings {
		report.Statements = append(report.Statements, Change{Scope: s.scope, Name: s.name, Applied: s.value}.apply(r.Name))
	}
	report.Notes = slices.Concat(notes, []string{"only a cluster can tell whether the sizes fit, which parameters it has, and which of them are the tenant's"})
	return report, nil
}

func resourcesOf(tenant, token string) string { return strings.ToLower(tenant + "_dbdyno_" + token) }

// furnishing is the statements for a new tenant, with stars for the password. Only after that does it let other hosts in.
func (r *Request) furnishing() (statements []Statement) {
	if r.Password != "" {
		statements = []Statement{{r.Name, setPassword + quote(r.Password.String())},
			{r.Name, "SET GLOBAL " + invited + " = " + quote(cmp.Or(r.AllowHosts, "%"))}}
	}
	return append(statements, Statement{r.Name, createDatabase(r.Database)})
}

// Create makes a tenant and its database, and applies the settings. admin is root's account in the sys tenant.
// With the journal of an earlier Create, finished or not, it does what is missing.
func Create(ctx context.Context, admin db.Target, r Request) (*Report, error) {
	if err := r.check(); err != nil {
		return nil, usage.Mark(err)
	}
	c, err := open(ctx, admin, r.Name)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	release, err := lockJournal(r.Journal)
	if err != nil {
		return nil, err
	}
	defer release()
	j, free, p, err := c.prepare(ctx, &r)
	if err != nil {
		return nil, err
	}
	c.report.Journal, c.report.Size = j.path, j.Size
	if err = c.build(ctx, j, free, p); err == nil {
		err = c.furnish(ctx, &r, j, free, !p.own)
	}
	if err != nil && j.path != "" {
		err = fmt.Errorf("%w\nrun the command again to go on, or `dbdyno tenant revert %s --drop` to undo it", err, r.Name)
	}
	return c.report, err
}

// prepare checks all that can be checked before anything is changed, and then writes the journal.
func (c *cluster) prepare(ctx context.Context, r *Request) (j *journal, free room, p presence, err error) {
	if j, err = c.journal(r.Journal); err != nil {
		return nil, free, p, err
	}
	if j == nil {
		j = &journal{Format: Format, Tenant: r.Name, Version: string(c.version), Cluster: c.identity, Resources: resourcesOf(r.Name, rand.Text()[:6]),
			Changes: []Change{}, path: journalPath(r.Journal)}
	}
	if p, err = c.find(ctx, j.Resources); err == nil {
		free, err = c.survey(ctx, r.Parameters)
	}
	switch {
	case err != nil:
	case p.id != "" && !p.own:
		err = usage.Mark(fmt.Errorf("the cluster has a tenant %s, and no journal in %s says that dbdyno made it; choose another name", r.Name, r.Journal))
	case c.isOld() && r.LogDisk != 0:
		err = usage.Mark(errNoLogDisk)
	case p.unit && r.or(j.Size) != j.Size:
		err = usage.Mark(fmt.Errorf("the tenant was begun with %s; give the same sizes or none, or first run `dbdyno tenant revert %s --drop`", j.Size, r.Name))
	case p.pool && free.free.Memory == 0 && free.system+free.assigned > free.limit:
		err = usage.Mark(fmt.Errorf("a system_memory of %s does not fit beside the tenants' %s in a memory_limit of %s", free.system, free.assigned, free.limit))
	case p.unit && !p.pool:
		_, err = free.fit(j.Size, c.version)
	case !p.unit:
		j.Size, err = free.fit(r.Size, c.version)
	}
	if err == nil {
		err = c.checkNames(ctx, r)
	}
	if err != nil {
		return nil, free, p, err
	}
	if !p.own { // what was set on an earlier tenant of this name went with it
		j.Changes = slices.DeleteFunc(j.Changes, func(change Change) bool { return change.Scope != ClusterParameter })
	}
	return j, free, p, j.save()
}

// checkNames finds the user's own settings that this version lacks.
func (c *cluster) checkNames(ctx context.Context, r *Request) error {
	var unknown []error
	for _, name := range slices.Sorted(maps.Keys(r.Parameters)) {
		if now, err := c.parameter(ctx, name, false); err != nil {
			return err
		} else if now.scope == "" {
			unknown = append(unknown, fmt.Errorf("--set %s: OceanBase %s shows no such parameter; a variable takes --set-global", name, c.version))
		}
	}
	variables, err := db.QueryPairs(ctx, c.conn, showVariables)
	if err != nil {
		return fmt.Errorf("read the variables: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Variables)) {
		if _, known := variables[name]; !known {
			unknown = append(unknown, fmt.Errorf("--set-global %s: OceanBase %s has no such variable; a parameter takes --set", name, c.version))
		}
	}
	return usage.Mark(errors.Join(unknown...))
}

const showVariables = "SHOW GLOBAL VARIABLES"

// build makes the unit, the pool and the tenant. If the cluster refuses one, it takes the others back.
func (c *cluster) build(ctx context.Context, j *journal, free room, p presence) error {
	var err error
	if !p.unit {
		err = c.exec(ctx, c.createUnit(j.Resources, j.Size, free))
	}
	if err == nil && !p.pool {
		err = c.exec(ctx, createPool(j.Resources, free))
	}
	if err == nil && !p.own {
		err = c.exec(ctx, c.createTenant(j.Tenant, j.Resources, free, nearHosts(c.client)))
	}
	if !db.RefusedWith(err) || db.RefusedWith(err, timedOut) || len(j.Changes) > 0 {
		return err
	}
	if p, findErr := c.find(ctx, j.Resources); findErr == nil && !p.own && db.Exec(ctx, c.conn, dropAll(j, p)...) == nil && j.remove() == nil {
		j.path = ""
	}
	return err
}

// The codes that matter here. The last two say that an observer has yet to learn of a new tenant.
const timedOut, denied, notHere, starting = "4012", "1045", "5150", "8001"

// enter logs in to the tenant, whose root has either no password yet or the one that was asked for.
func (c *cluster) enter(ctx context.Context, r *Request, isNew bool) (conn db.Conn, err error) {
	passwords := []db.Secret{r.Password, ""}
	if isNew {
		passwords = passwords[1:]
	}
	// What ~/.my.cnf or MYSQL_PWD may hold is that of sys.
	root := rootOf(c.target, r.Name, "oceanbase", "")
	root.Params = map[string]string{mysql.SkipPassword: "1"}
	maps.Copy(root.Params, c.target.Params)
	attempt := func() error {
		_, conn, err = connect(ctx, root)
		return err
	}
	stopped := poll(ctx, time.Minute, func() (bool, error) {
		for _, password := range passwords {
			if root.Password = password; !db.RefusedWith(attempt(), denied) {
				break
			}
		}
		return !db.RefusedWith(err, notHere, starting) && (!isNew || !db.RefusedWith(err, denied)), nil
	})
	if db.RefusedWith(err, denied) && !isNew {
		err = fmt.Errorf("%w; the tenant's own is in DBDYNO_TENANT_PASSWORD or --tenant-password-file", err)
	}
	if err = cmp.Or(err, stopped); err != nil {
		return nil, fmt.Errorf("log in to the tenant: %w", err)
	}
	return conn, nil
}

func (c *cluster) furnish(ctx context.Context, r *Request, j *journal, free room, isNew bool) error {
	inside, err := c.enter(ctx, r, isNew)
	if err != nil {
		return err
	}
	defer inside.Close()
	if !isNew && r.AllowHosts == "" { // hosts that were chosen stay so
		variables, err := db.QueryPairs(ctx, inside, showVariables)
		if err != nil {
			return fmt.Errorf("read the tenant's variables: %w", err)
		}
		if variables[invited] != nearHosts(c.client) {
			r.AllowHosts = variables[invited]
		}
	}
	for _, statement := range r.furnishing() {
		sql, secret := statement.SQL, strings.HasPrefix(statement.SQL, setPassword)
		if secret {
			sql = setPassword + quote(string(r.Password))
		}
		err := db.Exec(ctx, inside, sql)
		if refusal, refused := errors.AsType[*db.ServerError](err); refused && secret { // whose message may quote it
			return fmt.Errorf("the tenant refused root's password, with error %s", refusal.Code)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", statement.SQL, err)
		}
		c.report.Statements = append(c.report.Statements, statement)
	}
	if r.Password == "" {
		c.note("the tenant's root has no password, and only " + cmp.Or(r.AllowHosts, nearHosts(c.client)) + " may connect; to let other hosts in, run this again with DBDYNO_TENANT_PASSWORD")
	}
	settings, notes := r.settings(c.version, j.Size.CPUs, free.units*len(free.zones))
	c.report.Notes = append(c.report.Notes, notes...)
	if err := c.apply(ctx, inside, j, settings); err != nil {
		return err
	}
	c.report.Exists, c.report.Target = true, rootOf(c.target, r.Name, r.Database, r.Password)
	c.report.URL = c.report.Target.String()
	return nil
}
