package tenant

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

func freezeSQL(v version, tenant string) string {
	if v.isBefore4() {
		return "ALTER SYSTEM MAJOR FREEZE"
	}
	return "ALTER SYSTEM MAJOR FREEZE TENANT = `" + tenant + "`"
}

// compactionQuery selects the last version that was frozen, the last that was merged, and whether merging is stuck.
func compactionQuery(v version, tenantID string) string {
	if v.isBefore4() {
		return "SELECT MAX(IF(name = 'frozen_version', value, 0))," +
			" MIN(IF(name = 'last_merged_version', value, NULL))," +
			" MAX(IF(name IN ('is_merge_error', 'suspend_merging'), value, 0))" +
			" FROM oceanbase.__all_zone"
	}
	return "SELECT frozen_scn, last_scn, 'YES' IN (is_error, is_suspended)" +
		" FROM oceanbase.CDB_OB_MAJOR_COMPACTION WHERE tenant_id = " + tenantID
}

// planCompact returns what compact would do on a version.
func planCompact(assumedVersion, name string) *Report {
	report := newReport(name, assumedVersion)
	report.addInSys(freezeSQL(version(assumedVersion), name))
	return report
}

// compact runs a major compaction of any tenant, and waits for its end. On 3.x it compacts the whole cluster.
func compact(ctx context.Context, admin db.Target, name string) (*Report, error) {
	c, err := openCluster(ctx, admin, name)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	tenantID, err := c.findTenantID(ctx)
	if err != nil {
		return nil, err
	}
	if tenantID == "" {
		return nil, usage.Errorf("the cluster has no tenant %s", name)
	}
	c.report.Exists = true

	// A freeze does nothing while another compaction is under way, and shows only after a while.
	const anyVersion = -1
	before, err := c.awaitMerge(ctx, tenantID, anyVersion)
	if err != nil {
		return c.report, err
	}
	if err := c.exec(ctx, freezeSQL(c.version, name)); err != nil {
		return c.report, err
	}
	_, err = c.awaitMerge(ctx, tenantID, before)
	return c.report, err
}

// awaitMerge waits until no compaction is under way and a version after some other has been merged. It returns the
// merged version.
func (c *cluster) awaitMerge(ctx context.Context, tenantID string, after int64) (int64, error) {
	query := compactionQuery(c.version, tenantID)
	var frozen, merged, stuck int64
	err := poll(ctx, noLimit, func() (bool, error) {
		if err := db.QueryInts(ctx, c.conn, query, &frozen, &merged, &stuck); err != nil {
			return false, err
		}
		if stuck != 0 {
			return false, errors.New("it has failed or is suspended; see oceanbase." + c.version.views().compactions)
		}
		return merged >= frozen && merged > after, nil
	})
	if err != nil {
		return 0, fmt.Errorf("wait for the compaction: %w", err)
	}
	return merged, nil
}
