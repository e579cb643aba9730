package tenant

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

// The codes of the errors that matter here.
const (
	codeTimedOut     = "4012"
	codeAccessDenied = "1045"
	// The next two say that an observer has yet to learn of a new tenant.
	codeTenantNotHere = "5150"
	codeStarting      = "8001"
)

// version is OceanBase's version. Empty stands for the newest.
type version string

// isBefore4 reports whether the version has the grammar and the views of 3.x.
func (v version) isBefore4() bool {
	major, _, _ := strings.Cut(string(v), ".")
	return len(major) == 1 && major < "4"
}

// views names the views of the database oceanbase that 4.0 has replaced.
type views struct{ tenants, units, pools, compactions string }

func (v version) views() views {
	if v.isBefore4() {
		return views{
			tenants:     "gv$tenant",
			units:       "__all_unit_config",
			pools:       "__all_resource_pool",
			compactions: "__all_zone",
		}
	}
	return views{
		tenants:     "DBA_OB_TENANTS",
		units:       "DBA_OB_UNIT_CONFIGS",
		pools:       "DBA_OB_RESOURCE_POOLS",
		compactions: "CDB_OB_MAJOR_COMPACTION",
	}
}

// cluster is a session in the sys tenant, which works on one other tenant.
type cluster struct {
	version version
	target  db.Target
	conn    db.Conn
	tenant  string
	// identity is the value for journal.Cluster.
	identity string
	// clientAddress is this host's address as the cluster sees it.
	clientAddress string
	report        *Report
}

func connect(ctx context.Context, target db.Target) (*engine.Database, db.Conn, error) {
	database, err := engine.Open(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	return database, conn, err
}

// openCluster connects, and makes sure that the target is a sys tenant. The caller must close the connection.
func openCluster(ctx context.Context, target db.Target, tenant string) (*cluster, error) {
	if target.Scheme.Protocol() != db.MySQL {
		return nil, usage.Errorf("%s has no tenants; name OceanBase's sys tenant, as in oceanbase://root@sys@HOST:2881",
			target.Scheme.Title())
	}
	target.Database = "oceanbase"
	database, conn, err := connect(ctx, target)
	if err != nil {
		return nil, err
	}

	c := &cluster{
		version: version(database.Version),
		target:  target,
		conn:    conn,
		tenant:  tenant,
		report:  newReport(tenant, database.Version),
	}
	if err := c.identify(ctx, db.Scheme(database.Name)); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) identify(ctx context.Context, product db.Scheme) error {
	if product != obinfo.Scheme {
		return usage.Errorf("%s is %s, and only OceanBase has tenants", c.target, product.Title())
	}
	current, err := c.queryText(ctx, "SHOW TENANT")
	if err != nil {
		return err
	}
	if current != sysTenant {
		return usage.Errorf("%s is in the tenant %s; tenants are managed from sys, so connect as root@sys",
			c.target.User, current)
	}

	c.identity, err = c.queryText(ctx, "SELECT gmt_create FROM oceanbase.__all_tenant WHERE tenant_id = 1")
	if err != nil {
		return err
	}
	userAtHost, err := c.queryText(ctx, "SELECT USER()")
	if err != nil {
		return err
	}
	c.clientAddress = userAtHost[strings.LastIndex(userAtHost, "@")+1:]
	return nil
}

// queryText returns the first value of a query. It is empty if the query has no row.
func (c *cluster) queryText(ctx context.Context, sql string) (string, error) {
	rows, err := c.conn.Query(ctx, sql)
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
	}
	if len(rows) == 0 {
		return "", nil
	}
	return rows[0][0], nil
}

// exec runs statements in sys, and adds each to the report once it has succeeded.
func (c *cluster) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := db.Exec(ctx, c.conn, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
		c.report.addInSys(sql)
	}
	return nil
}

// readJournal returns the journal in a directory, or nil if there is none. It makes sure that it is this cluster's.
func (c *cluster) readJournal(directory string) (*journal, error) {
	j, err := readJournal(directory, c.tenant)
	if err != nil {
		return nil, usage.Mark(err)
	}
	if j != nil && j.Cluster != c.identity {
		return nil, usage.Errorf("%s is about a cluster that was made at %s, and this one was made at %s; "+
			"if that one is gone, remove the file", j.path, j.Cluster, c.identity)
	}
	return j, nil
}

// inventory says which of a journal's objects the cluster has.
type inventory struct {
	hasUnit, hasPool bool
	// tenantID is the id of the tenant with the journal's name. It is empty if there is no such tenant.
	tenantID string
	// hasTenant is true if that tenant has the pool, and so is the one that dbdyno made.
	hasTenant bool
}

// hasForeignTenant reports whether someone else has made a tenant with the name.
func (i inventory) hasForeignTenant() bool { return i.tenantID != "" && !i.hasTenant }

// findTenantID is empty if the cluster has no such tenant.
func (c *cluster) findTenantID(ctx context.Context) (string, error) {
	return c.queryText(ctx,
		"SELECT tenant_id FROM oceanbase."+c.version.views().tenants+" WHERE tenant_name = "+quote(c.tenant))
}

// takeInventory looks for the tenant, and for the unit and the pool with some name.
func (c *cluster) takeInventory(ctx context.Context, resources string) (inventory, error) {
	tenantID, err := c.findTenantID(ctx)
	if err != nil {
		return inventory{}, err
	}
	views := c.version.views()
	byName := " WHERE name = " + quote(resources)
	unit, err := c.queryText(ctx, "SELECT name FROM oceanbase."+views.units+byName)
	if err != nil {
		return inventory{}, err
	}
	poolHolder, err := c.queryText(ctx, "SELECT COALESCE(tenant_id, -1) FROM oceanbase."+views.pools+byName)
	if err != nil {
		return inventory{}, err
	}
	return inventory{
		hasUnit:   unit != "",
		hasPool:   poolHolder != "",
		tenantID:  tenantID,
		hasTenant: tenantID != "" && tenantID == poolHolder,
	}, nil
}

// noLimit makes poll go on for as long as it takes.
const noLimit time.Duration = 0

// poll calls done until that returns true or an error. Running out of time is no error.
func poll(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	begun := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		finished, err := done()
		if finished || err != nil {
			return err
		}
		if limit != noLimit && time.Since(begun) > limit {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
