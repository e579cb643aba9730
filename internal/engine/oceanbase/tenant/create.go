package tenant

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

var errLogDiskBefore4 = errors.New("--log-disk: on 3.x all tenants share the log's disk")

// Plan returns what Create would do on a version, with a placeholder for each thing that only a cluster knows.
// An empty version is the newest.
func Plan(assumedVersion string, r Request) (*Report, error) {
	v := version(assumedVersion)
	problems := r.problems()
	if v.isBefore4() && r.LogDisk != 0 {
		problems.Add(errLogDiskBefore4)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}

	report := newReport(r.Name, assumedVersion)
	report.Size = r.Size
	resources := resourceName(r.Name, "xxxxxx")
	unknown := freeCapacity{zones: []string{"<zone>"}}
	report.addInSys(
		createUnitSQL(v, resources, r.Size, unknown),
		createPoolSQL(resources, unknown),
		createTenantSQL(v, r.Name, resources, unknown.zones, localHosts("<this host>")),
	)
	report.add(r.setupStatements()...)

	settings, notes := r.settings(v, r.CPUs, 1)
	for _, setting := range settings {
		change := Change{Scope: setting.scope, Name: setting.name, Applied: setting.value}
		report.add(change.applyStatement(r.Name))
	}
	report.Notes = append(report.Notes, notes...)
	report.notef("only a cluster can tell whether the sizes fit, which parameters it has, " +
		"and which of them are the tenant's")
	return report, nil
}

// resourceName returns the name of a tenant's unit and pool.
func resourceName(tenant, token string) string { return strings.ToLower(tenant + "_dbdyno_" + token) }

// UnfinishedError is the error of a Create that has left a journal, and perhaps changes to the cluster.
type UnfinishedError struct {
	Tenant string
	Cause  error
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("%v\nrun the command again to go on, or `dbdyno tenant revert %s --drop` to undo it",
		e.Cause, e.Tenant)
}

func (e *UnfinishedError) Unwrap() error { return e.Cause }

// creation is one call of Create.
type creation struct {
	*cluster
	request Request
	journal *journal
	free    freeCapacity
	// existing is what the cluster had when the call began.
	existing inventory
}

// Create makes a tenant and its database, and applies the settings. The admin is root in the sys tenant.
// With the journal of an earlier Create, finished or not, it does what is missing.
func Create(ctx context.Context, admin db.Target, r Request) (*Report, error) {
	problems := r.problems()
	if err := problems.Err(); err != nil {
		return nil, err
	}
	cluster, err := openCluster(ctx, admin, r.Name)
	if err != nil {
		return nil, err
	}
	defer cluster.conn.Close()
	release, err := lockJournal(r.Journal)
	if err != nil {
		return nil, err
	}
	defer release()

	c := &creation{cluster: cluster, request: r}
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	c.report.Journal = c.journal.path
	c.report.Size = c.journal.Size
	err = c.carryOut(ctx)
	if err != nil && !c.journal.removed {
		return c.report, &UnfinishedError{Tenant: r.Name, Cause: err}
	}
	return c.report, err
}

// prepare checks all that can be checked before anything is changed, and then writes the journal.
func (c *creation) prepare(ctx context.Context) (err error) {
	c.journal, err = c.readJournal(c.request.Journal)
	if err != nil {
		return err
	}
	if c.journal == nil {
		c.journal = c.newJournal()
	}
	c.existing, err = c.takeInventory(ctx, c.journal.Resources)
	if err != nil {
		return err
	}
	c.free, err = c.readFreeCapacity(ctx, c.request.Parameters)
	if err != nil {
		return err
	}

	if c.existing.hasForeignTenant() {
		return usage.Errorf("the cluster has a tenant %s, and no journal in %s says that dbdyno made it; "+
			"choose another name", c.tenant, c.request.Journal)
	}
	if err := c.settleSize(); err != nil {
		return err
	}
	if err := c.checkSettingsExist(ctx); err != nil {
		return err
	}

	if !c.existing.hasTenant { // what was set on an earlier tenant of this name went with that tenant
		c.journal.Changes = slices.DeleteFunc(c.journal.Changes, Change.goesWithTenant)
	}
	return c.journal.save()
}

func (c *creation) newJournal() *journal {
	return &journal{
		Format:    Format,
		Tenant:    c.tenant,
		Version:   string(c.version),
		Cluster:   c.identity,
		Resources: resourceName(c.tenant, rand.Text()[:6]),
		Changes:   []Change{},
		path:      journalPath(c.request.Journal),
	}
}

// settleSize puts the size of a new unit in the journal. It checks the size of a unit that exists.
func (c *creation) settleSize() (err error) {
	asked := c.request.Size
	begun := c.journal.Size
	memory := c.free.memory
	switch {
	case c.version.isBefore4() && asked.LogDisk != 0:
		return usage.Mark(errLogDiskBefore4)
	case c.existing.hasUnit && asked.withDefaults(begun) != begun:
		return usage.Errorf("the tenant was begun with %s; give the same sizes or none, "+
			"or first run `dbdyno tenant revert %s --drop`", begun, c.tenant)
	case c.existing.hasPool && memory.system+memory.assigned > memory.limit:
		return usage.Errorf("a system_memory of %s does not fit beside the tenants' %s in a memory_limit of %s",
			memory.system, memory.assigned, memory.limit)
	case !c.existing.hasUnit:
		c.journal.Size, err = c.free.fit(asked, c.version)
		return err
	case !c.existing.hasPool: // a unit takes nothing until it is in a pool
		_, err = c.free.fit(begun, c.version)
		return err
	default:
		return nil
	}
}

// checkSettingsExist finds the user's own settings that this version lacks.
func (c *creation) checkSettingsExist(ctx context.Context) error {
	var problems usage.Problems
	for _, name := range slices.Sorted(maps.Keys(c.request.Parameters)) {
		current, err := c.readSysParameter(ctx, name)
		if err != nil {
			return err
		}
		if !current.exists() {
			problems.Addf("--set %s: OceanBase %s shows no such parameter; a variable takes --set-global",
				name, c.version)
		}
	}

	variables, err := db.QueryPairs(ctx, c.conn, showVariables)
	if err != nil {
		return fmt.Errorf("read the variables: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.request.Variables)) {
		if _, ok := variables[name]; !ok {
			problems.Addf("--set-global %s: OceanBase %s has no such variable; a parameter takes --set",
				name, c.version)
		}
	}
	return problems.Err()
}

func (c *creation) carryOut(ctx context.Context) error {
	if err := c.exec(ctx, c.missingObjectsSQL()...); err != nil {
		if surelyRefused(err) && len(c.journal.Changes) == 0 {
			c.dropPartialWork(ctx)
		}
		return err
	}
	return c.setUpTenant(ctx)
}

// missingObjectsSQL returns the statements that create the unit, the pool and the tenant, as far as they are missing.
func (c *creation) missingObjectsSQL() []string {
	var statements []string
	resources := c.journal.Resources
	if !c.existing.hasUnit {
		statements = append(statements, createUnitSQL(c.version, resources, c.journal.Size, c.free))
	}
	if !c.existing.hasPool {
		statements = append(statements, createPoolSQL(resources, c.free))
	}
	if !c.existing.hasTenant {
		hosts := localHosts(c.clientAddress)
		statements = append(statements, createTenantSQL(c.version, c.tenant, resources, c.free.zones, hosts))
	}
	return statements
}

// dropPartialWork drops the unit and the pool of a tenant that the cluster has refused, and then removes the journal.
// If any step fails the journal stays, and the command's error says how to go on.
func (c *creation) dropPartialWork(ctx context.Context) {
	existing, err := c.takeInventory(ctx, c.journal.Resources)
	if err != nil || existing.hasTenant {
		return
	}
	if err := db.Exec(ctx, c.conn, dropSQL(c.journal, existing)...); err != nil {
		return
	}
	_ = c.journal.remove()
}
