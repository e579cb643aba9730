package lint

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/result"
)

func (s *subject) yashan() {
	const cleans = "deletes archived logs that no backup has, so a backup cannot be rolled forward"
	s.apply(
		rule{"COMMIT_WAIT", "nowait", result.TopicDurability, finding.Warning, "gives up durability: a crash loses commits that were acknowledged"},
		rule{"REDOFILE_IO_MODE", "default", result.TopicDurability, finding.Warning, "gives up durability: the redo log reaches only the system's cache. The default is DSYNC"},
		rule{"REDOFILE_IO_MODE", "direct", result.TopicDurability, finding.Note, "is documented as durable like the default DSYNC; test that on your storage"},
		rule{"DOUBLE_WRITE_ENABLED", catalog.Off, result.TopicDurability, finding.Warning, "gives up durability unless the storage writes whole blocks atomically"},
		rule{"ARCH_CLEAN_IGNORE_MODE", "backup", TopicRisk, finding.Warning, cleans},
		rule{"ARCH_CLEAN_IGNORE_MODE", "both", TopicRisk, finding.Warning, cleans},
		rule{"STATISTICS_LEVEL", "basic", TopicDiagnosis, finding.Note, "hides the waits that explain a result"},
	)
	if s.number("UNDO_RETENTION") < 60 {
		s.sayf("UNDO_RETENTION", TopicRisk, finding.Warning, "is far below the default of 300 s: longer queries can fail with \"snapshot too old\"")
	}
	if upper := s.size("ARCH_CLEAN_UPPER_THRESHOLD"); upper < s.size("ARCH_CLEAN_LOWER_THRESHOLD") && upper > 0 {
		s.sayf("ARCH_CLEAN_UPPER_THRESHOLD", TopicContradiction, finding.Error, "is below ARCH_CLEAN_LOWER_THRESHOLD")
	} else if upper > 0 && upper < 1<<20 {
		s.sayf("ARCH_CLEAN_UPPER_THRESHOLD", TopicRisk, finding.Warning, "cleans away each archived log at once")
	}
	if cpus := len(s.machine.CPUs); cpus > 0 && s.number("MAX_WORKERS") > float64(4*cpus) {
		s.sayf("MAX_WORKERS", TopicCPUs, finding.Note, "is many for %d CPUs; the default is two for each", cpus)
	}
	for _, t := range s.settings {
		if strings.HasPrefix(t.Key, "_") && t.key.Name != "_CLUSTER_ID" {
			s.Findings.Addf(t.Entry, TopicRisk, finding.Note, "%s is a hidden setting, whose meaning and range the vendor does not publish", t.Key)
		}
	}
	pools := s.sum("DATA_BUFFER_SIZE", "VM_BUFFER_SIZE", "LARGE_POOL_SIZE", "SHARE_POOL_SIZE", "WORK_AREA_POOL_SIZE", "REDO_BUFFER_SIZE")
	if s.checkMemory(pools, pools); s.is("USE_LARGE_PAGES", "only") {
		s.checkHugePages("USE_LARGE_PAGES", pools, finding.Error, "the server has nothing to fall back on")
	} else if s.is("USE_LARGE_PAGES", "true") {
		s.checkHugePages("USE_LARGE_PAGES", pools, finding.Warning, "the server will use ordinary pages")
	}
}
