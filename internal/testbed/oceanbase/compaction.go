package oceanbase

import (
	"strings"
	"time"
)

// majorFreeze begins a compaction. On 3.x that is for the whole cluster, and fails while another is under way. On 4.x
// it then does nothing.
func (c *session) majorFreeze(match []string) *sqlError {
	tenantName := match[1]
	if c.isVersion3() && tenantName != "" {
		return syntaxError("TENANT")
	}
	if c.isVersion3() && !c.inSys() {
		return needsPrivilege("SUPER")
	}
	t, err := c.namedOrOwnTenant(tenantName)
	if err != nil {
		return err
	}

	if !c.isCompacting(t) {
		t.Freezes++
		t.Frozen = time.Now()
	} else if c.isVersion3() {
		return generalError(4213, "last major freeze not finish")
	}
	return nil
}

func (c *session) suspendOrResumeMerge(match []string) *sqlError {
	c.tenant.Suspended = strings.EqualFold(match[1], "SUSPEND")
	return nil
}

func (s *Server) isCompacting(t *tenant) bool {
	return t.Freezes > 0 && (t.Suspended || time.Since(t.Frozen) < s.options.Compaction)
}

// dataVersions returns the versions of the last freeze and of the last compaction. A freeze shows only after a third
// of the compaction's time.
func (s *Server) dataVersions(t *tenant) (frozen, merged int) {
	frozen = t.Freezes + 1
	merged = frozen
	if s.isCompacting(t) {
		merged--
	}
	if time.Since(t.Frozen) < s.options.Compaction/3 {
		frozen--
	}
	return frozen, merged
}

const compactionColumns = "frozen_scn last_scn status is_error is_suspended"

// compactionCells returns the values for compactionColumns, which are those of 4.x.
func (s *Server) compactionCells(t *tenant) []any {
	frozen, merged := s.dataVersions(t)
	status := "COMPACTING"
	if frozen == merged {
		status = "IDLE"
	}
	return []any{frozen, merged, status, "NO", yesOrNo(t.Suspended)}
}

// zoneView is where 3.x shows a compaction.
func (c *session) zoneView() string {
	frozen, merged := c.dataVersions(c.tenant)
	return table("zone name value info",
		values("", "frozen_version", frozen, ""),
		values("", "last_merged_version", merged, ""),
		values("", "is_merge_error", 0, ""),
		values(c.options.Zone, "last_merged_version", merged, ""),
		values(c.options.Zone, "suspend_merging", oneOrZero(c.tenant.Suspended), ""),
	)
}
