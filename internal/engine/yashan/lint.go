package yashan

import (
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/lint"
)

var _ lint.Provider = Product{}

// LintRules implements lint.Provider.
func (Product) LintRules() *lint.Rules {
	return &lint.Rules{Check: lintSettings, OutOfRange: lint.UnknownOutcome}
}

func lintSettings(c *lint.Checker) {
	c.Apply(
		lint.WarnIf("COMMIT_WAIT", "nowait", lint.TopicDurability,
			"gives up durability: a crash loses commits that were acknowledged"),
		lint.WarnIf("REDOFILE_IO_MODE", "default", lint.TopicDurability,
			"gives up durability: the redo log reaches only the system's cache. The default is DSYNC"),
		lint.NoteIf("REDOFILE_IO_MODE", "direct", lint.TopicDurability,
			"is documented as durable like the default DSYNC; test that on your storage"),
		lint.WarnIf("DOUBLE_WRITE_ENABLED", catalog.Off, lint.TopicDurability,
			"gives up durability unless the storage writes whole blocks atomically"),
		lint.NoteIf("STATISTICS_LEVEL", "basic", lint.TopicDiagnosis, "hides the waits that explain a result"),
	)
	if c.Number("UNDO_RETENTION") < 60 {
		c.Warnf("UNDO_RETENTION", lint.TopicRisk,
			`is far below the default of 300 s: longer queries can fail with "snapshot too old"`)
	}
	if cpus := len(c.Machine.CPUs); cpus > 0 && c.Number("MAX_WORKERS") > float64(4*cpus) {
		c.Notef("MAX_WORKERS", lint.TopicCPUs, "is many for %d CPUs; the default is two for each", cpus)
	}
	lintArchiveCleaning(c)
	lintHiddenSettings(c)
	lintMemory(c)
}

func lintArchiveCleaning(c *lint.Checker) {
	if c.Is("ARCH_CLEAN_IGNORE_MODE", "backup", "both") {
		c.Warnf("ARCH_CLEAN_IGNORE_MODE", lint.TopicRisk,
			"deletes archived logs that no backup has, so a backup cannot be rolled forward")
	}

	const upperName, lowerName = "ARCH_CLEAN_UPPER_THRESHOLD", "ARCH_CLEAN_LOWER_THRESHOLD"
	upper := c.Size(upperName)
	switch {
	case upper == 0:
	case upper < c.Size(lowerName):
		c.Errorf(upperName, lint.TopicContradiction, "is below %s", lowerName)
	case upper < bytesize.MB:
		c.Warnf(upperName, lint.TopicRisk, "cleans away each archived log at once")
	}
}

func lintHiddenSettings(c *lint.Checker) {
	for _, line := range c.Lines {
		if strings.HasPrefix(line.Key, "_") && line.Name() != "_CLUSTER_ID" {
			c.ReportAt(line.Entry, lint.TopicRisk, finding.Note,
				"%s is a hidden setting, whose meaning and range the vendor does not publish", line.Key)
		}
	}
}

func lintMemory(c *lint.Checker) {
	const largePages = "USE_LARGE_PAGES"
	pools := c.Sum("DATA_BUFFER_SIZE", "VM_BUFFER_SIZE", "LARGE_POOL_SIZE", "SHARE_POOL_SIZE",
		"WORK_AREA_POOL_SIZE", "REDO_BUFFER_SIZE")
	c.CheckMemory(pools, pools)

	switch c.Text(largePages) {
	case "only":
		c.CheckHugePages(largePages, pools, finding.Error, "the server has nothing to fall back on")
	case "true":
		c.CheckHugePages(largePages, pools, finding.Warning, "the server will use ordinary pages")
	}
}
