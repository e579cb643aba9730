package tenant

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/base/usage"
	"github.com/dbdyno/dbdyno/internal/db"
)

func (v version) freeze(name string) string {
	return "ALTER SYSTEM MAJOR FREEZE" + v.either("", " TENANT = `"+name+"`")
}

// PlanCompact is what Compact would do on a version.
func PlanCompact(assumed, name string) *Report {
	report := newReport(name, assumed)
	report.add(version(assumed).freeze(name))
	return report
}

// Compact runs a major compaction of any tenant, and waits for its end. On 3.x that is one of the whole cluster.
func Compact(ctx context.Context, admin db.Target, name string) (*Report, error) {
	c, err := open(ctx, admin, name)
	if err != nil {
		return nil, err
	}
	defer c.conn.Close()
	p, err := c.find(ctx, "")
	if err != nil {
		return nil, err
	}
	if p.id == "" {
		return nil, usage.Mark(fmt.Errorf("the cluster has no tenant %s", name))
	}
	state := c.either("SELECT MAX(IF(name = 'frozen_version', value, 0)), MIN(IF(name = 'last_merged_version', value, NULL)),"+
		" MAX(IF(name IN ('is_merge_error', 'suspend_merging'), value, 0)) FROM oceanbase.__all_zone",
		"SELECT frozen_scn, last_scn, 'YES' IN (is_error, is_suspended) FROM oceanbase.CDB_OB_MAJOR_COMPACTION WHERE tenant_id = "+p.id)
	var frozen, merged, stuck int64
	await := func(after int64) error {
		err := poll(ctx, 0, func() (bool, error) {
			err := db.QueryInts(ctx, c.conn, state, &frozen, &merged, &stuck)
			if err == nil && stuck != 0 {
				err = errors.New("it has failed or is suspended; see oceanbase." + c.either("__all_zone", "CDB_OB_MAJOR_COMPACTION"))
			}
			return merged >= frozen && merged > after, err
		})
		if err != nil {
			return fmt.Errorf("wait for the compaction: %w", err)
		}
		return nil
	}
	// A freeze does nothing while another is under way, and shows only after a while.
	if err = await(-1); err == nil {
		err = c.exec(ctx, c.freeze(name))
	}
	if err == nil {
		err = await(merged)
	}
	c.report.Exists = true
	return c.report, err
}
