package tenant

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
)

// version is OceanBase's. Before 4.0 it has another grammar and other views.
type version string

func (v version) isOld() bool { return v != "" && v[0] < '4' && (len(v) == 1 || v[1] == '.') }

// either picks the form for 3.x or for 4.x.
func (v version) either(before4, from4 string) string {
	if v.isOld() {
		return before4
	}
	return from4
}

// cluster is a session in the sys tenant, which works on one other.
type cluster struct {
	version
	target db.Target
	conn   db.Conn
	tenant string
	// identity is for journal.Cluster, and client is this host's address as the cluster sees it.
	identity, client string
	report           *Report
}

func connect(ctx context.Context, target db.Target) (*engine.Database, db.Conn, error) {
	database, err := engine.Open(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	conn, err := database.Connect(ctx, engine.Session{})
	return database, conn, err
}

// open makes sure that the target is a sys tenant. The caller closes the connection.
func open(ctx context.Context, target db.Target, tenant string) (*cluster, error) {
	if target.Scheme.Protocol() != db.MySQL {
		return nil, usage.Mark(fmt.Errorf("%s has no tenants; name OceanBase's sys tenant, as in oceanbase://root@sys@HOST:2881", target.Scheme.Title()))
	}
	target.Database = "oceanbase"
	database, conn, err := connect(ctx, target)
	if err != nil {
		return nil, err
	}
	c := &cluster{version: version(database.Version), target: target, conn: conn, tenant: tenant, report: newReport(tenant, database.Version)}
	if database.Name != string(db.OceanBase) {
		err = usage.Mark(fmt.Errorf("%s is %s, and only OceanBase has tenants", target, db.Scheme(database.Name).Title()))
	} else {
		err = c.identify(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) identify(ctx context.Context) error {
	current, err := c.text(ctx, "SHOW TENANT")
	if err != nil {
		return err
	}
	if current != sys {
		return usage.Mark(fmt.Errorf("%s is in the tenant %s; tenants are managed from sys, so connect as root@sys", c.target.User, current))
	}
	if c.identity, err = c.text(ctx, "SELECT gmt_create FROM oceanbase.__all_tenant WHERE tenant_id = 1"); err != nil {
		return err
	}
	user, err := c.text(ctx, "SELECT USER()")
	c.client = user[strings.LastIndex(user, "@")+1:]
	return err
}

// text is the first value of a query, or empty if it has no row.
func (c *cluster) text(ctx context.Context, sql string) (string, error) {
	rows, err := c.conn.Query(ctx, sql)
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
	}
	if len(rows) == 0 {
		return "", nil
	}
	return rows[0][0], nil
}

// exec runs a statement in sys, and adds it to the report.
func (c *cluster) exec(ctx context.Context, sql string) error {
	if err := db.Exec(ctx, c.conn, sql); err != nil {
		return fmt.Errorf("%s: %w", sql, err)
	}
	c.report.add(sql)
	return nil
}

func (c *cluster) note(text string) { c.report.Notes = append(c.report.Notes, text) }

// journal reads the one in a directory, if there is any, and makes sure that it is this cluster's.
func (c *cluster) journal(directory string) (*journal, error) {
	j, err := readJournal(directory, c.tenant)
	if j != nil && j.Cluster != c.identity {
		err = fmt.Errorf("%s is about a cluster that was made at %s, and this one was made at %s; if that one is gone, remove the file", j.path, j.Cluster, c.identity)
	}
	return j, usage.Mark(err)
}

// presence is which of a journal's objects the cluster has.
type presence struct {
	unit, pool bool
	// id is that of the tenant with the name, if there is one, and own is true if it has the pool.
	id  string
	own bool
}

func (c *cluster) find(ctx context.Context, resources string) (presence, error) {
	id, idErr := c.text(ctx, "SELECT tenant_id FROM oceanbase."+c.either("gv$tenant", "DBA_OB_TENANTS")+" WHERE tenant_name = "+quote(c.tenant))
	unit, unitErr := c.text(ctx, "SELECT name FROM oceanbase."+c.either("__all_unit_config", "DBA_OB_UNIT_CONFIGS")+" WHERE name = "+quote(resources))
	holder, poolErr := c.text(ctx, "SELECT COALESCE(tenant_id, -1) FROM oceanbase."+c.either("__all_resource_pool", "DBA_OB_RESOURCE_POOLS")+" WHERE name = "+quote(resources))
	return presence{unit != "", holder != "", id, id != "" && id == holder}, cmp.Or(idErr, unitErr, poolErr)
}

// poll asks again and again until the answer is yes or an error, or its patience is over. One of 0 has no end.
func poll(ctx context.Context, patience time.Duration, done func() (bool, error)) error {
	begun := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if yes, err := done(); yes || err != nil || (patience > 0 && time.Since(begun) > patience) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
